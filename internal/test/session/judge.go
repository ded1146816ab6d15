package session

import (
	"bytes"
	"cmp"
	"context"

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

// Rules returns the names of the rules, not waived, that gave a verdict.
func Rules(r *verify.Report, verdict verify.Verdict) (names []string) {
	for _, rule := range r.Rules {
		if rule.Verdict == verdict && !rule.Waived {
			names = append(names, rule.Name)
		}
	}
	return names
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
	rejected := &Rejected{Report: report, rewrite: &judged{t.Session, in, out, task.Options()}}
	if report.Count(verify.Wrong) > 0 {
		rejected.Verdicts = append(rejected.Verdicts, verify.Wrong)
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
	t.noteOffered(Offered{Input: in, Task: task})
	if !t.Verify { // Only --coverage or --against is watching.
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
