package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
)

const verboseLogs = "AMD_COMGR_EMIT_VERBOSE_LOGS"

// Request returns the request for a rewrite of object in this call's setting.
func (c *Call) Request(object []byte, asked Asked) hotswap.Request {
	req := hotswap.Request{Object: object, Source: asked.From, Target: asked.To, Env: c.rewriterEnv(), Dir: c.Dir}
	if flags := asked.flags(); flags != 0 {
		req.Options = &hotswap.Options{Size: hotswap.OptionsSize, Flags: flags}
	}
	return req
}

// Rewrite calls the rewriter once, keeps the test's record and prints the rewriter's log.
func (c *Call) Rewrite(ctx context.Context, req hotswap.Request) (hotswap.Result, error) {
	ctx = worker.With(ctx, func(p *worker.Policy) {
		p.Retried = func(crash error) {
			c.locked(func() {
				c.record.Retries = append(c.record.Retries, fmt.Sprintf("the rewriter crashed in a process that had served earlier rewrites, and not in a fresh one; --isolate avoids reuse\n%v", crash))
			})
		}
	})
	res, err := c.Rewriter.Rewrite(ctx, req)
	if ResultOf(err) != result.Crash { // a crash carries its own
		fmt.Fprint(c.Stderr, res.Log)
	}
	c.note(req, res)
	if timeout, ok := errors.AsType[Timeout](err); ok {
		err = fmt.Errorf("the rewriter %w%s", timeout, strings.TrimRight("\n"+Excerpt(res.Log), "\n"))
	}
	return res, err
}

func (t *Test) note(req hotswap.Request, res hotswap.Result) {
	key := files.HashStrings(files.Hash(req.Object), req.Source, req.Target, fmt.Sprint(req.Options))
	answer := files.Hash(res.Object)
	t.locked(func() {
		t.record.RewriteTime += res.Usage.Wall
		t.record.Outputs[key] = files.HashStrings(t.record.Outputs[key], res.Status.String(), answer)
	})
}

// refusal explains a status. comgr is silent unless asked, so it is asked now:
// asking every time would slow the rewrites that are being timed.
func (c *Call) refusal(ctx context.Context, req hotswap.Request, res hotswap.Result) error {
	if res.Reason == "" && ctx.Err() == nil {
		req.Env = append(req.Env[:len(req.Env):len(req.Env)], verboseLogs+"=1")
		// A process that is already running has read its variables.
		again, _ := c.Rewriter.Rewrite(worker.With(ctx, func(p *worker.Policy) { p.Pin, p.Debugger = nil, nil }), req)
		res.Reason = again.Reason
	}
	return &Failure{&Refusal{res.Status, res.Reason}}
}

// Patch is Rewrite for callers to whom a refusal is a Failure.
func (c *Call) Patch(ctx context.Context, object []byte, asked Asked) (hotswap.Result, error) {
	req := c.Request(object, asked)
	res, err := c.Rewrite(ctx, req)
	if err == nil && res.Status != hotswap.Success {
		err = c.refusal(ctx, req, res)
	}
	return res, err
}

// A Trial is a rewrite with the checks that need no author.
type Trial struct {
	hotswap.Result
	Report *verify.Report // nil unless the rewrite succeeded
}

// Try rewrites an object, verifies the output, and rewrites that again.
func (c *Call) Try(ctx context.Context, object []byte, asked Asked) (trial Trial, err error) {
	defer func() { c.blame(c.evidence(stepTrial, object, trial.Object, asked), err) }()
	if trial.Result, err = c.Patch(ctx, object, asked); err != nil {
		return trial, err
	}
	if trial.Report, err = c.Judge(ctx, object, trial.Object, asked); err != nil {
		return trial, err
	}
	return trial, c.again(ctx, trial.Object, asked)
}

// again requires a second rewrite to leave an output as it is.
func (c *Call) again(ctx context.Context, output []byte, asked Asked) error {
	second, err := c.Patch(ctx, output, asked)
	switch {
	case IsFailure(err):
		return Failuref("%w: %s", ErrUnstable, err.Error())
	case err == nil && !bytes.Equal(second.Object, output):
		return Failuref("%w (%d bytes, then %d)", ErrUnstable, len(output), len(second.Object))
	}
	return err
}
