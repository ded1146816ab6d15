package session

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

const verboseLogs = "AMD_COMGR_EMIT_VERBOSE_LOGS"

// Request returns the request for a rewrite of object in this call's setting.
func (c *Call) Request(object []byte, task rewriter.Task) hotswap.Request {
	req := task.Request(object)
	req.Env, req.Dir = c.RewriterEnv(), c.Dir
	return req
}

// Rewrite calls the rewriter once, keeps the test's record and prints the rewriter's log.
func (c *Call) Rewrite(ctx context.Context, req hotswap.Request) (hotswap.Result, error) {
	policy := c.Policy
	policy.Pin, policy.Retried = c.Pin, c.noteRetry
	res, err := c.Rewriter.RewriteUnder(ctx, policy, req)
	if ResultOf(err) != result.Crash { // a crash carries its own
		fmt.Fprint(c.Stderr, res.Log)
	}
	c.NoteRewrite(req, res)
	if timeout, ok := errors.AsType[Timeout](err); ok {
		err = fmt.Errorf("the rewriter %w%s", timeout, strings.TrimRight("\n"+Excerpt(res.Log), "\n"))
	}
	return res, err
}

func (t *Test) noteRetry(crash error) {
	const why = "the rewriter crashed in a process that had served earlier rewrites, and not in a fresh one; --isolate avoids reuse"
	t.locked(func() { t.record.Retries = append(t.record.Retries, why+"\n"+crash.Error()) })
}

// Rewritten is a request that a test made, with the output if one was seen.
type Rewritten struct {
	Step    Step
	Request hotswap.Request
	Output  []byte
}

// NoteRewrite adds a rewrite's time and answer to the record.
func (t *Test) NoteRewrite(req hotswap.Request, res hotswap.Result) {
	t.noteIfRefused(req, res)
	key := files.HashStrings(files.Hash(req.Object), req.Source, req.Target, fmt.Sprint(req.Options))
	answer := files.Hash(res.Object)
	t.locked(func() {
		t.record.RewriteTime += res.Usage.Wall
		if _, repeated := t.record.Outputs[key]; t.KeepRewrites && !repeated {
			t.record.Rewrites = append(t.record.Rewrites, Rewritten{t.step, req, res.Object})
		}
		t.record.Outputs[key] = files.HashStrings(t.record.Outputs[key], res.Status.String(), answer)
	})
}

// Refusal returns the Failure for a status other than SUCCESS. comgr is silent
// unless asked, so it is asked here: asking every time would slow the rewrites that are being timed.
func (c *Call) Refusal(ctx context.Context, req hotswap.Request, res hotswap.Result) error {
	if res.Reason == "" && ctx.Err() == nil {
		req.Env = proc.Env(req.Env).With(verboseLogs + "=1")
		// A pinned process has read its variables already, and nobody wants to debug this call.
		policy := c.Policy
		policy.Debugger = nil
		again, _ := c.Rewriter.RewriteUnder(ctx, policy, req)
		res.Reason = again.Reason
	}
	return &Failure{&Refusal{res.Status, res.Reason}}
}

// Patch is Rewrite for callers to whom a refusal is a Failure.
func (c *Call) Patch(ctx context.Context, object []byte, task rewriter.Task) (hotswap.Result, error) {
	req := c.Request(object, task)
	res, err := c.Rewrite(ctx, req)
	if err == nil && res.Status != hotswap.Success {
		err = c.Refusal(ctx, req, res)
	}
	return res, err
}

// A Trial is a rewrite with the checks that need no author.
type Trial struct {
	hotswap.Result
	Report *verify.Report // nil unless the rewrite succeeded
}

// Try rewrites an object, verifies the output, and rewrites that again. It
// does so after a wrong rewrite too, lest a known fault hide another.
func (c *Call) Try(ctx context.Context, object []byte, task rewriter.Task) (trial Trial, err error) {
	trial.Result, err = c.Patch(ctx, object, task)
	if err == nil {
		c.noteOffered(Offered{Input: object, Task: task})
		trial.Report, err = c.Judge(ctx, object, trial.Object, task)
	}
	if trial.Report != nil {
		err = Join(err, c.Again(ctx, trial.Object, task))
	}
	return trial, c.Evidence(evidence.Trial, object, trial.Object, task).Attach(err)
}

// Again requires a second rewrite to leave an output as it is.
func (c *Call) Again(ctx context.Context, output []byte, task rewriter.Task) error {
	second, err := c.Patch(ctx, output, task)
	switch {
	case IsFailure(err):
		return Failuref("%w: %s", ErrUnstable, err.Error())
	case err == nil && !bytes.Equal(second.Object, output):
		return Failuref("%w (%d bytes, then %d)", ErrUnstable, len(output), len(second.Object))
	}
	return err
}
