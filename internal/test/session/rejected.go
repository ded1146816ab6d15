package session

import (
	"strings"
	"sync"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/sites"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// illustrated is an error whose text shows code. It gives a report the same in
// parts, so that each rendering can lay them out in its own way.
type illustrated interface {
	error
	illustrate(*result.Failure)
}

// setPreface takes the text that shows code out of a failure's message.
func setPreface(f *result.Failure, shown string) {
	preface := strings.TrimSpace(strings.Replace(f.Message, shown, "", 1))
	f.Preface = &preface
}

// Rejected is a rewrite that the verifier did not accept.
type Rejected struct {
	Report *verify.Report
	// Verdicts are those in the report that count against it, the worst first.
	Verdicts []verify.Verdict
	// rewrite, if set, is looked at a second time, but only when someone reads the error.
	rewrite *judged

	once      sync.Once
	explained []result.CauseCount
}

// judged is what the verifier was given.
type judged struct {
	session *Session
	in, out []byte
	opts    verify.Options
}

// Causes returns those of the findings that count.
func (e *Rejected) Causes() (causes []result.CauseCount) {
	for _, verdict := range e.Verdicts {
		causes = append(causes, result.VerifierCauses(e.Report, verdict)...)
	}
	return causes
}

func (e *Rejected) Error() string { return terminal.Findings(e.findings()) }

func (e *Rejected) illustrate(f *result.Failure) {
	for i := range f.Causes {
		for _, count := range e.findings() {
			if count.Cause == f.Causes[i].Cause {
				f.Causes[i].Finding = count.Finding
			}
		}
	}
	setPreface(f, e.Error())
}

// findings is Causes with the example of each in parts.
func (e *Rejected) findings() []result.CauseCount {
	e.once.Do(func() {
		var changes []verify.Change
		if r := e.rewrite; r != nil {
			// An output that cannot be read has a finding that says so.
			changes, _ = sites.Changes(r.in, r.out, r.opts)
		}
		e.explained = e.Causes()
		siblings := result.Siblings{}
		for i, count := range e.explained {
			if siblings.Admit(count.Cause) {
				e.explained[i].Finding = e.explain(count.Cause, changes)
			} else {
				e.explained[i].Finding = e.explain(count.Cause, nil)
			}
		}
	})
	return e.explained
}

func (e *Rejected) explain(cause result.Cause, changes []verify.Change) *result.Finding {
	example, note := result.ExampleOf(e.Report, cause)
	f := &result.Finding{Kernel: example.Kernel, Address: example.Address, Instruction: example.Instruction,
		Reason: example.Reason, Site: sites.About(changes, example)}
	if note != "" {
		f.Notes = append(f.Notes, note)
	}
	if e.rewrite == nil {
		return f
	}
	f.InputSize = len(e.rewrite.in)
	// Only this rule faults an instruction for having been passed over.
	if left := cause.Rule == "residue" && f.Instruction != "" && f.Site == nil; left {
		if note := e.rewrite.session.undecodable(e.rewrite.out, f.Address); note != "" {
			f.Notes = append(f.Notes, note)
		}
	}
	return f
}

// nearSite is a failed check, with the change that is nearest to it.
type nearSite struct {
	error
	site *result.Site
}

// WithSiteNear adds to an error the site at or before an address of the input, if the rewrite changed any.
func WithSiteNear(err error, in, out []byte, task rewriter.Task, addr uint64) error {
	changes, _ := sites.Changes(in, out, task.Options())
	if len(changes) == 0 {
		return err
	}
	return nearSite{err, sites.Near(changes, addr)}
}

func (e nearSite) shown() string {
	return strings.TrimSuffix("\n"+terminal.Changed(e.site, "", terminal.DefaultWidth), "\n")
}

func (e nearSite) Error() string { return e.error.Error() + e.shown() }
func (e nearSite) Unwrap() error { return e.error }

func (e nearSite) illustrate(f *result.Failure) {
	f.Site = e.site
	setPreface(f, e.shown())
}
