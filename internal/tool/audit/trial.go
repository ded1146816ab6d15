package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// secondRewrite stands among the verifier's rules for an output that changes when it is rewritten.
const secondRewrite = "second-rewrite"

// A trial is one rewriter's work on one object.
type trial struct {
	result.Trial
	call   *session.Call
	err    error // nil if it passed
	output []byte
	// cpu and wall have a sample for each time that the object was rewritten.
	cpu, wall []time.Duration
}

// limited runs f within the time limit. A panic in it costs one object.
func limited[T any](ctx context.Context, a *audit, f func(context.Context) (T, error)) (T, error) {
	return runner.Within(ctx, a.Timeout.Duration, func(ctx context.Context) (result T, err error) {
		defer runner.Recover(&err)
		return f(ctx)
	})
}

// try rewrites, verifies and rewrites again.
func (a *audit) try(ctx context.Context, s *session.Session, name string, object []byte) *trial {
	test := s.NewTest(name, &config.Config{}, s.Root)
	test.StartEnv = s.Rewriter.Env
	t := &trial{call: test.NewCall()}
	tried, err := limited(ctx, a, func(ctx context.Context) (session.Trial, error) { return t.call.Try(ctx, object, a.task) })
	t.err, t.output = err, tried.Object
	if t.output != nil {
		t.OutputSHA256 = files.Hash(t.output)
	}
	t.Outcome, t.Causes = classify(tried, err, s.Rewriter.Path)
	t.Found = session.CausesOf(err)
	if err == nil {
		t.Found = result.VerifierCauses(tried.Report, verify.Unproven)
	}
	if t.Outcome == result.Patched && bytes.Equal(t.output, object) {
		t.Outcome = result.Unchanged
	}
	t.measure(tried.Usage)
	return t
}

func classify(tried session.Trial, err error, program string) (result.Outcome, []string) {
	if err == nil {
		if rules := session.Rules(tried.Report, verify.Unproven); len(rules) > 0 {
			return result.Unproven, rules
		}
		return result.Patched, nil
	}
	if rejected, ok := errors.AsType[*session.Rejected](err); ok {
		worst := rejected.Verdicts[0]
		return result.Outcome(worst.String()), session.Rules(rejected.Report, worst)
	}
	stage := "in the rewrite"
	if tried.Report != nil {
		stage = "in the second rewrite"
	} else if tried.Object != nil {
		stage = "in the verifier"
	}
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		return result.Crashed, []string{stage + ": " + crash.Cause}
	}
	switch {
	case session.ResultOf(err) == result.Timeout:
		return result.TimedOut, []string{stage}
	case errors.Is(err, session.ErrUnstable):
		return result.Wrong, []string{secondRewrite}
	case errors.As(err, new(*session.Refusal)):
		return result.Refused, []string{session.CausesOf(err)[0].Cause.Kind}
	}
	return result.Unanswered, []string{result.Generalize(firstLine(strings.TrimPrefix(err.Error(), program+": ")))}
}

// measure keeps the median time and the highest memory.
func (t *trial) measure(usage hotswap.Usage) {
	t.cpu = append(t.cpu, usage.CPU)
	t.wall = append(t.wall, usage.Wall)
	if len(t.cpu) == 1 {
		t.CPU, t.PeakMemory = usage.CPU, usage.PeakMemory
		return
	}
	t.CPUStats = result.Summarize(t.cpu)
	t.CPU, t.PeakMemory = t.CPUStats.Median, max(t.PeakMemory, usage.PeakMemory)
}

// again repeats the rewrite alone, for its time and to see that the answer is the same.
func (a *audit) again(ctx context.Context, t *trial, object []byte) {
	if t.Outcome == result.Varied || t.output == nil && t.Outcome != result.Refused {
		return
	}
	res, err := limited(ctx, a, func(ctx context.Context) (hotswap.Result, error) {
		return t.call.Rewrite(ctx, t.call.Request(object, a.task))
	})
	run := len(t.cpu) + 1
	switch {
	case err != nil:
		t.err = fmt.Errorf("the first run answered, and in run %d: %w", run, err)
	case !bytes.Equal(res.Object, t.output):
		t.err = fmt.Errorf("run %d gave %v, and other bytes than the first", run, res.Status)
	default:
		t.measure(res.Usage)
		return
	}
	t.Outcome, t.Causes, t.Found = result.Varied, nil, nil
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}
