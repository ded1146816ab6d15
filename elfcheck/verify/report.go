package verify

import (
	"fmt"
	"strings"
)

// A Verdict is a rule's answer. A greater one is worse.
type Verdict uint8

// The verdicts.
const (
	OK       Verdict = iota
	Unproven         // hotlit cannot tell
	Wrong
)

var verdictNames = [...]string{"ok", "unproven", "wrong"}

// String returns "ok", "unproven" or "wrong".
func (v Verdict) String() string {
	if v > Wrong {
		return fmt.Sprintf("Verdict(%d)", uint8(v))
	}
	return verdictNames[v]
}

// MarshalText makes a Verdict a string in JSON.
func (v Verdict) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (v *Verdict) UnmarshalText(text []byte) error {
	for i, name := range verdictNames {
		if name == string(text) {
			*v = Verdict(i)
			return nil
		}
	}
	return fmt.Errorf("unknown verdict %q", text)
}

// A Report has the answer of every rule.
type Report struct {
	// Version is that of the JSON form: 1.
	Version int          `json:"version"`
	Rules   []RuleResult `json:"rules"`
}

// A RuleResult is one rule's answer.
type RuleResult struct {
	Name string `json:"name"`
	// Verdict is the worst of the findings.
	Verdict Verdict `json:"verdict"`
	// Findings has the first few, Wrong before Unproven, and Omitted counts the rest.
	Findings []Finding `json:"findings"`
	Omitted  int       `json:"omitted,omitempty"`
	// Causes sorts all findings, the omitted ones too, by what they have in common.
	Causes []Cause `json:"causes,omitempty"`
	// Doc says what holds when the verdict is OK.
	Doc string `json:"doc"`
	// Note says how the verdict was reached, if that was by sampling.
	Note   string `json:"note,omitempty"`
	Waived bool   `json:"waived,omitempty"`
}

// A Cause is what findings of one rule share once addresses, register numbers
// and names are taken away. Users store causes, so their spelling is kept from
// one release to the next.
type Cause struct {
	Verdict Verdict `json:"verdict"`
	// Mnemonic is that of the instruction at fault, if there is one.
	Mnemonic string `json:"mnemonic,omitempty"`
	// Kind names the kind of finding in a few words joined by hyphens.
	Kind string `json:"kind"`
	// Sites counts the findings, and Example is the first of them.
	Sites   int     `json:"sites"`
	Example Finding `json:"example"`
}

// A Finding is a place where a rule is broken or cannot be decided.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	// Kernel is the kernel or function, if there is one.
	Kernel string `json:"kernel"`
	// Address and Instruction are those of the input, except in the residue and hazards rules.
	Address     uint64 `json:"address"`
	Instruction string `json:"instruction"`
	Reason      string `json:"reason"`
}

// String returns the finding on one line.
func (f Finding) String() string {
	var parts []string
	if where := describe(f.Kernel, f.Address); where != "" {
		parts = append(parts, where)
	}
	if f.Instruction != "" {
		parts = append(parts, f.Instruction)
	}
	return strings.Join(append(parts, f.Reason), ": ")
}

func describe(kernel string, addr uint64) string {
	if addr == 0 {
		return kernel
	}
	return strings.TrimSpace(fmt.Sprintf("%s %#x", kernel, addr))
}

// Count returns how many rules gave the verdict v. Waived rules are left out.
func (r *Report) Count(v Verdict) int {
	n := 0
	for _, rule := range r.Rules {
		if rule.Verdict == v && !rule.Waived {
			n++
		}
	}
	return n
}

// String returns a line for each rule, with its findings beneath.
func (r *Report) String() string {
	var b strings.Builder
	for _, rule := range r.Rules {
		fmt.Fprintf(&b, "%-11s %v", rule.Name, rule.Verdict)
		if rule.Waived {
			b.WriteString(" (waived)")
		}
		if rule.Note != "" {
			fmt.Fprintf(&b, " (%s)", rule.Note)
		}
		b.WriteByte('\n')
		for _, f := range rule.Findings {
			if b.WriteString("  "); f.Verdict != rule.Verdict {
				fmt.Fprintf(&b, "(%v) ", f.Verdict)
			}
			fmt.Fprintln(&b, f)
		}
		if rule.Omitted > 0 {
			fmt.Fprintf(&b, "  and %d more\n", rule.Omitted)
		}
	}
	return b.String()
}
