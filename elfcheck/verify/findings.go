package verify

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maxFindings is how many findings a rule keeps.
const maxFindings = 20

// A place is what a finding is about: an instruction, a kernel, an address or nothing.
type place struct {
	image  *image // holds the instruction at addr, or is nil
	addr   isa.Addr
	kernel string
}

func (m *image) at(addr isa.Addr) place { return place{image: m, addr: addr} }

// A finding is a Finding that has not been put into words. Most never are.
type finding struct {
	rule    ruleID
	verdict Verdict
	place
	format string
	args   []any
}

func (id ruleID) finding(v Verdict, at place, format string, args ...any) finding {
	return finding{id, v, at, format, args}
}

func (id ruleID) wrong(at place, format string, args ...any) finding {
	return id.finding(Wrong, at, format, args...)
}

func (id ruleID) unproven(at place, format string, args ...any) finding {
	return id.finding(Unproven, at, format, args...)
}

// unjudged says of each rule that it cannot be decided at a place.
func unjudged(at place, why string, ids ...ruleID) []finding {
	var list []finding
	for _, id := range ids {
		list = append(list, id.unproven(at, "%s", why))
	}
	return list
}

func countWrong(list []finding) int {
	n := 0
	for i := range list {
		if list[i].verdict == Wrong {
			n++
		}
	}
	return n
}

// soften makes Wrong findings Unproven, because they rest on an assumption.
func soften(list []finding, assumption string) {
	for i := range list {
		if f := &list[i]; f.verdict == Wrong {
			f.verdict, f.format = Unproven, assumption+": "+f.format
		}
	}
}

// A tally collects a rule's findings.
type tally struct {
	kept    [Wrong + 1][]Finding
	omitted int
	causes  []Cause
}

// formatVerbs finds the parts of a finding's format that are not words.
var formatVerbs = regexp.MustCompile(`%[#+0-9]*[a-z]|[^a-zA-Z0-9]`)

// count adds a finding to its cause.
func (t *tally) count(worded Finding, format string) {
	mnemonic, _, _ := strings.Cut(worded.Instruction, " ")
	kind := strings.Join(strings.Fields(formatVerbs.ReplaceAllString(format, " ")), "-")
	for i := range t.causes {
		if c := &t.causes[i]; c.Verdict == worded.Verdict && c.Mnemonic == mnemonic && c.Kind == kind {
			c.Sites++
			return
		}
	}
	t.causes = append(t.causes, Cause{worded.Verdict, mnemonic, kind, 1, worded})
}

func (p *pass) add(list ...finding) {
	for _, f := range list {
		t := &p.results[f.rule]
		worded := Finding{Verdict: f.verdict, Kernel: f.kernel, Address: uint64(f.addr), Reason: fmt.Sprintf(f.format, f.args...)}
		if f.image != nil {
			worded.Kernel, worded.Instruction = p.owner(f.image, f.addr), f.image.text(f.addr)
		}
		if slices.Contains(t.kept[f.verdict], worded) {
			continue
		}
		t.count(worded, f.format)
		if len(t.kept[f.verdict]) == maxFindings {
			t.omitted++
			continue
		}
		t.kept[f.verdict] = append(t.kept[f.verdict], worded)
	}
}

func (p *pass) report(waived []string) *Report {
	report := &Report{Version: 1}
	for id, t := range p.results {
		r := rules[id]
		all := append(append([]Finding{}, t.kept[Wrong]...), t.kept[Unproven]...)
		n := min(len(all), maxFindings)
		result := RuleResult{Name: r.name, Doc: r.doc, Causes: t.causes, Findings: all[:n], Omitted: t.omitted + len(all) - n, Waived: slices.Contains(waived, r.name)}
		if n > 0 {
			result.Verdict = all[0].Verdict
		}
		report.Rules = append(report.Rules, result)
	}
	report.Rules[values].Note = p.samples.note()
	return report
}
