// Package rules is the verifier's last stage. A rule is one value in one file,
// and one line in all.go.
package rules

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
)

// A Rule is one thing that must hold of a rewrite. It has either hook, or both.
// A hook reports through its Pass, and only ever for its own rule.
type Rule struct {
	Name string
	// Doc says what holds when the rule has no finding.
	Doc string
	// Region judges one region, while the programs are being aligned. So it
	// cannot use Pass.Alignment, and may only decode Pass.Out. If a rule finds a
	// region wrong, the same place may be tried again with a later end, and only
	// the findings of one trial count.
	Region func(*Pass, *align.Region)
	// Object judges the objects as a whole, after all the regions.
	Object func(*Pass)
}

// A Pass is one comparison of two objects.
type Pass struct {
	In, Out   *image.Image
	Alignment *align.Alignment
	Request
	// Trial counts the regions that have been offered to the rules.
	// Rules that share their work on a region keep it until this changes.
	Trial int

	shared
	triggers triggerFacts
	results  []Result
	// rule is the index of the rule whose hook is running.
	rule int
	// held has the findings of the trial under way, if onTrial.
	held    []heldFinding
	onTrial bool
}

// Report records findings of the running rule.
func (p *Pass) Report(list ...finding.Finding) {
	for _, f := range list {
		if f.Verdict == finding.OK {
			continue
		}
		if p.onTrial {
			p.held = append(p.held, heldFinding{p.rule, f})
		} else {
			p.record(p.rule, f)
		}
	}
}

// Wrong reports that the running rule is broken.
func (p *Pass) Wrong(kind finding.Kind, at finding.Place, format string, args ...any) {
	p.Report(finding.New(finding.Wrong, kind, at, format, args...))
}

// Unproven reports that the running rule cannot be decided.
func (p *Pass) Unproven(kind finding.Kind, at finding.Place, format string, args ...any) {
	p.Report(finding.New(finding.Unproven, kind, at, format, args...))
}

// Note says how the running rule reached its verdict.
func (p *Pass) Note(text string) { p.results[p.rule].Note = text }
