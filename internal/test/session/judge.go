package session

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// Verified is a rewrite that was put before the verifier.
type Verified struct {
	Step          Step
	Input, Output []byte
	// Task includes the suite's settings.
	Task rewriter.Task
	// Report is nil in a shim.
	Report *verify.Report `json:"-"`
}

// Rejected is a rewrite that the verifier did not accept.
type Rejected struct {
	Report *verify.Report
	// Verdicts are those in the report that count against it, the worst first.
	Verdicts []verify.Verdict
	// explain, if set, gives what is worth a second look at the objects only when someone reads it.
	explain func() string
}

// Rules returns the names of the rules, not waived, that gave a verdict.
func Rules(r *verify.Report, verdict verify.Verdict) (names []string) {
	for _, rule := range r.Rules {
		if rule.Verdict == verdict && !rule.Waived {
			names = append(names, rule.Name)
		}
	}
	return names
}

// Causes returns those of the findings that count.
func (e *Rejected) Causes() (causes []result.CauseCount) {
	for _, verdict := range e.Verdicts {
		causes = append(causes, result.VerifierCauses(e.Report, verdict)...)
	}
	return causes
}

func (e *Rejected) Error() string {
	var broken verify.Report
	for _, rule := range e.Report.Rules {
		if slices.Contains(e.Verdicts, rule.Verdict) {
			broken.Rules = append(broken.Rules, rule)
		}
	}
	worst := e.Verdicts[0]
	text := fmt.Sprintf("verify: %v: %s\n%v", worst, strings.Join(Rules(e.Report, worst), ", "), &broken)
	if e.explain != nil {
		text += e.explain()
	}
	return strings.TrimRight(text, "\n")
}

// WithSuite adds the suite's settings to a task.
func (t *Test) WithSuite(task rewriter.Task) rewriter.Task { return task.With(t.Config.Judging()) }

// Judge verifies a rewrite, and records it. Its Failure is a *Rejected.
func (t *Test) Judge(ctx context.Context, in, out []byte, task rewriter.Task) (*verify.Report, error) {
	task = t.WithSuite(task)
	report, err := verify.Objects(ctx, in, out, task.Options())
	if err = cmp.Or(context.Cause(ctx), err); err != nil {
		return nil, err
	}
	t.noteVerified(Verified{Input: in, Output: out, Task: task, Report: report})
	rejected := &Rejected{Report: report}
	if report.Count(verify.Wrong) > 0 {
		rejected.Verdicts = append(rejected.Verdicts, verify.Wrong)
		rejected.explain = sync.OnceValue(func() string {
			return ChangesNear(in, out, task, firstFinding(report, verify.Wrong))
		})
	}
	if task.Strict && len(result.VerifierCauses(report, verify.Unproven)) > 0 {
		rejected.Verdicts = append(rejected.Verdicts, verify.Unproven)
	}
	if len(rejected.Verdicts) > 0 {
		return report, &Failure{rejected}
	}
	return report, nil
}

func (t *Test) noteVerified(v Verified) {
	t.locked(func() {
		v.Step = t.step
		t.record.Verified = append(t.record.Verified, v)
	})
}

// Oversee applies --verify to a rewrite that the test itself does not verify. A
// wrong one fails the step whatever "!" or "not" expects of that, and the test goes on.
func (t *Test) Oversee(ctx context.Context, in, out []byte, task rewriter.Task, e *evidence.Evidence) error {
	if t.InShim {
		t.noteVerified(Verified{Input: in, Output: out, Task: task})
		return nil
	}
	if bytes.Equal(in, out) {
		if _, err := elfcheck.Parse(in); err != nil {
			return nil // a copy takes any bytes
		}
	}
	_, err := t.Judge(ctx, in, out, task)
	err = e.At(evidence.Verify).Attach(err)
	if IsFailure(err) {
		t.Fail(NotFailure(err))
		return nil
	}
	return err
}

func firstFinding(r *verify.Report, verdict verify.Verdict) uint64 {
	for _, rule := range r.Rules {
		for _, f := range rule.Findings {
			if f.Verdict == verdict && !rule.Waived && f.Address != 0 {
				return f.Address
			}
		}
	}
	return 0
}

// ChangesNear returns the part of the diff that starts with the site at or before addr.
func ChangesNear(in, out []byte, task rewriter.Task, addr uint64) string {
	const shown, worthASecondPass = 2, 16 << 20
	if len(in) > worthASecondPass {
		return ""
	}
	changes, _ := verify.Diff(in, out, task.Options())
	if len(changes) == 0 {
		return ""
	}
	first := 0
	for i, change := range changes {
		if change.Address != 0 && change.Address <= addr {
			first = i
		}
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\nwhat the rewrite changed (%d of %d):\n", min(shown, len(changes)-first), len(changes))
	for _, change := range changes[first:min(first+shown, len(changes))] {
		b.WriteString(strings.TrimRight(change.String(), "\n") + "\n")
	}
	return strings.TrimRight(b.String(), "\n")
}
