package result

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/host/suggest"
)

// A Class is the broad sort of a failure.
type Class string

// The classes.
const (
	ClassWrong    Class = "wrong"    // the verifier found a fault
	ClassUnproven Class = "unproven" // the verifier could not decide
	ClassCrash    Class = "crash"
	ClassTimeout  Class = "timeout"
	ClassRefused  Class = "refused"  // a status other than SUCCESS
	ClassUnstable Class = "unstable" // a second rewrite changes the output
	ClassCheck    Class = "check"    // one of the test's own checks said no
	ClassError    Class = "error"    // anything else, such as a missing file
)

var classes = []string{string(ClassWrong), string(ClassUnproven), string(ClassCrash), string(ClassTimeout),
	string(ClassRefused), string(ClassUnstable), string(ClassCheck), string(ClassError)}

// A Cause is what is left of a failure without addresses, register numbers and
// names. Two failures are the same if their causes are equal. Users store the
// text form, which is one line:
//
//	wrong: RULE [MNEMONIC] KIND
//	crash: SIGSEGV
//	timeout
type Cause struct {
	Class Class
	// Rule and Mnemonic are set for the verifier's two classes alone, and
	// Mnemonic only if an instruction is at fault.
	Rule, Mnemonic string
	// Kind is one word for a finding of the verifier, and any words otherwise.
	Kind string
}

// NewCause returns a cause that is not the verifier's. The caller takes
// addresses and names out of kind, usually with Generalize.
func NewCause(class Class, kind string) Cause {
	separates := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	words := strings.FieldsFunc(strings.ToValidUTF8(kind, "?"), separates)
	return Cause{Class: class, Kind: strings.Join(words, " ")}
}

// FromVerifier reports whether the cause is a finding of one of the verifier's rules.
func (c Cause) FromVerifier() bool { return c.Class == ClassWrong || c.Class == ClassUnproven }

func (c Cause) String() string {
	parts := slices.DeleteFunc([]string{c.Rule, c.Mnemonic, c.Kind}, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return string(c.Class)
	}
	return string(c.Class) + ": " + strings.Join(parts, " ")
}

// ParseCause is the inverse of Cause.String.
func ParseCause(text string) (Cause, error) {
	class, detail, _ := strings.Cut(text, ":")
	class = strings.TrimSpace(class)
	if !slices.Contains(classes, class) {
		return Cause{}, fmt.Errorf("%q is not a cause, which starts with one of %s%s",
			text, strings.Join(classes, ", "), suggest.Hint(class, classes))
	}
	c := NewCause(Class(class), detail)
	if !c.FromVerifier() {
		return c, nil
	}
	switch words := strings.Fields(c.Kind); len(words) {
	case 2:
		return Cause{Class: c.Class, Rule: words[0], Kind: words[1]}, nil
	case 3:
		return Cause{Class: c.Class, Rule: words[0], Mnemonic: words[1], Kind: words[2]}, nil
	}
	return Cause{}, fmt.Errorf("%q is not a cause; want %s: RULE [MNEMONIC] KIND", text, class)
}

// MarshalText makes a Cause a string in JSON.
func (c Cause) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// UnmarshalText is the inverse of MarshalText.
func (c *Cause) UnmarshalText(text []byte) (err error) {
	*c, err = ParseCause(string(text))
	return err
}

// A CauseCount is a cause, and at how many sites it was found.
type CauseCount struct {
	Cause Cause `json:"cause"`
	Sites int   `json:"sites"`
	// Example is the first of the verifier's findings, on one line.
	Example string `json:"example,omitempty"`
	// Finding is the same in parts, with its site. Only an entry's own failures have it.
	Finding *Finding `json:"finding,omitempty"`
	// Known is set if the known failures expect it.
	Known bool `json:"known,omitempty"`
}

// AddCauses adds more to counts, keeping each cause once, in the order in which they came.
func AddCauses(counts []CauseCount, more ...CauseCount) []CauseCount {
	for _, next := range more {
		i := indexOfCause(counts, next.Cause)
		if i < 0 {
			counts = append(counts, next)
		} else {
			counts[i].Sites += next.Sites
		}
	}
	return counts
}

// HasCause reports whether cause is among counts.
func HasCause(counts []CauseCount, cause Cause) bool { return indexOfCause(counts, cause) >= 0 }

// SitesOf returns 0 if cause is not among counts.
func SitesOf(counts []CauseCount, cause Cause) int {
	if i := indexOfCause(counts, cause); i >= 0 {
		return counts[i].Sites
	}
	return 0
}

func indexOfCause(counts []CauseCount, cause Cause) int {
	return slices.IndexFunc(counts, func(c CauseCount) bool { return c.Cause == cause })
}

// Headline puts causes on one line, for people.
func Headline(counts []CauseCount) string {
	const shown = 3
	var parts []string
	for _, count := range counts[:min(len(counts), shown)] {
		parts = append(parts, count.Cause.String())
	}
	if len(counts) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(counts)-shown))
	}
	return strings.Join(parts, "; ")
}

// VerifierCauses returns the causes of a report's findings with one verdict,
// in the order of the rules. Waived rules are left out.
func VerifierCauses(report *verify.Report, verdict verify.Verdict) (counts []CauseCount) {
	for _, rule := range report.Rules {
		for _, found := range rule.Causes {
			if found.Verdict != verdict || rule.Waived {
				continue
			}
			cause := causeOf(rule, found)
			counts = AddCauses(counts, CauseCount{Cause: cause, Sites: found.Sites, Example: found.Example.String()})
		}
	}
	return counts
}

func causeOf(rule verify.RuleResult, found verify.Cause) Cause {
	return Cause{Class: Class(found.Verdict.String()), Rule: rule.Name, Mnemonic: found.Mnemonic, Kind: cmp.Or(found.Kind, "other")}
}

// ExampleOf returns the first finding with a cause, and the note of its rule.
func ExampleOf(report *verify.Report, cause Cause) (example verify.Finding, note string) {
	for _, rule := range report.Rules {
		for _, found := range rule.Causes {
			if causeOf(rule, found) == cause {
				return found.Example, rule.Note
			}
		}
	}
	return verify.Finding{}, ""
}

// A Failure is one step of a test that failed, or that holds an unproven rewrite.
type Failure struct {
	// Step is one word that names the step and survives edits to the test's
	// other lines. It is empty for a fault of the test as a whole.
	Step    string       `json:"step,omitempty"`
	Line    int          `json:"line,omitempty"`
	Message string       `json:"message"`
	Causes  []CauseCount `json:"causes"`
	// Site is the change nearest to a check that failed.
	Site *Site `json:"site,omitempty"`
	// Preface is the message without its findings or its site, if it has any.
	Preface *string `json:"preface,omitempty"`
}

// Words returns what the message says that the findings and the site do not.
func (f Failure) Words() string {
	if f.Preface != nil {
		return *f.Preface
	}
	return f.Message
}

// Known reports whether the known failures expect all of the failure.
func (f Failure) Known() bool {
	return len(f.Causes) > 0 && !slices.ContainsFunc(f.Causes, func(count CauseCount) bool { return !count.Known })
}

var particulars = sync.OnceValue(func() *regexp.Regexp {
	const (
		address       = `\b0[xX][0-9a-fA-F]+\b`
		registerRange = `\b[vs]\[\d+:\d+\]`
		number        = `\b[vs]?\d+\b` // or one register
		quotedName    = `\B'[^' ]*'\B|"[^" ]*"`
	)
	return regexp.MustCompile(strings.Join([]string{address, registerRange, number, quotedName}, "|"))
})

// quotedInstruction matches a mnemonic, its operands and modifiers, and the address that follows them.
var quotedInstruction = lazy.Regexp(`\b([a-z]+_\w+) (?:[vs][\d\[]|-?\d|m0|vcc|null)[^\n]*? at 0x`)

// Generalize takes addresses, numbers, registers, quoted names and an instruction's operands out of a message.
func Generalize(message string) string {
	return particulars().ReplaceAllString(quotedInstruction().ReplaceAllString(message, "$1 at 0x"), "_")
}
