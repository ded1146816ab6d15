package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

// ErrNoReplay is wrapped by the error for evidence that cannot be replayed.
var ErrNoReplay = errors.New("cannot be replayed")

// Replay repeats the rewrite and the check of some evidence, and returns the
// check's error. The evidence may be a stranger's: it names no program and no path that is used.
func Replay(ctx context.Context, t *session.Test, e evidence.Evidence) error {
	c := t.NewCall()
	safe, withheld := evidence.Switches(e.Variables)
	c.Env = c.Env.With(safe...)
	if err := replay(ctx, c, e); err != nil {
		return err
	}
	for _, key := range append(withheld, e.OtherVariables...) {
		if !t.Rewriter.Env.Has(key) {
			return fmt.Errorf("the step passes without %s, but that was set for the test and is not taken from a bundle; until you set it, the step %w", key, ErrNoReplay)
		}
	}
	return nil
}

func replay(ctx context.Context, c *session.Call, e evidence.Evidence) error {
	driverLine := append([]string{"in.co", e.Task.From, e.Task.To}, e.DriverArgs...)
	checksDriver := e.Step == evidence.FileCheck && slices.Contains([]string{evidence.ViewStdout, evidence.ViewStderr, evidence.ViewBoth}, e.View)
	switch d := parseDriverArgs(driverLine); {
	case !e.Step.Known():
		return fmt.Errorf("what failed %w from a stored input alone", ErrNoReplay)
	case len(d.unknown) > 0: // it might name a file
		return fmt.Errorf("the driver's flag %s %w", d.unknown[0], ErrNoReplay)
	case e.Step == evidence.Driver || checksDriver:
		return replayDriver(ctx, c, e, driverLine)
	case d.toggle:
		return fmt.Errorf("a check after --check-displacement-toggle %w", ErrNoReplay)
	}
	out, err := replayRewrite(ctx, c, e)
	if err != nil {
		return err
	}
	s := &stanza{Call: c, task: e.Task, in: e.Input, out: out}
	switch e.Step {
	case evidence.Verify:
		_, err = c.Judge(ctx, e.Input, out, e.Judged)
	case evidence.ElfCheck:
		err = checkObject("the rewritten object", out, e.Expressions)
	case evidence.Unchanged:
		err = s.sameCode()
	case evidence.Same:
		if !bytes.Equal(e.Input, out) {
			err = &session.Failure{Err: session.ErrNotSame}
		}
	case evidence.Stable:
		err = c.Again(ctx, out, e.Task)
	case evidence.FileCheck:
		err = s.replayView(ctx, e)
	}
	return err
}

func replayRewrite(ctx context.Context, c *session.Call, e evidence.Evidence) ([]byte, error) {
	if e.Step == evidence.Trial || e.Stanza {
		trial, err := c.Try(ctx, e.Input, e.Task)
		return trial.Object, err
	}
	res, err := c.Patch(ctx, e.Input, e.Task)
	return res.Object, err
}

func replayDriver(ctx context.Context, c *session.Call, e evidence.Evidence, args []string) error {
	for i := driverPositionals + 1; i < len(args); i++ {
		if args[i-1] == "--output" || args[i-1] == "--dump" {
			args[i] = "out.co"
		}
	}
	if err := files.Write(c.Path("in.co"), e.Input); err != nil {
		return err
	}
	stdout, stderr := proc.Capture{Limit: session.MaxText}, proc.Capture{Limit: session.MaxText}
	c.Args, c.Stdout, c.Stderr = args, &stdout, &stderr
	run, err := drive(ctx, c)
	both := slices.Concat(stderr.Bytes(), stdout.Bytes())
	_, _ = c.Log.Write(both)
	if err != nil || e.Step == evidence.Driver {
		return cmp.Or(err, run.complaint)
	}
	texts := map[string][]byte{evidence.ViewStdout: stdout.Bytes(), evidence.ViewStderr: stderr.Bytes(), evidence.ViewBoth: both}
	err = replayChecks(ctx, e, filecheck.Input{Name: "the driver's output", Text: texts[e.View]})
	switch failed := run.exit != 0; {
	case failed == e.DriverFailed:
	case err == nil:
		return fmt.Errorf("the checks hold, but the driver's exit status has changed, and what the test expects of that %w", ErrNoReplay)
	case failed:
		return run.complaint
	}
	return err
}

func (s *stanza) replayView(ctx context.Context, e evidence.Evidence) error {
	if e.View == evidence.ViewListing {
		_, after, err := s.views(ctx)
		if err != nil {
			return err
		}
		return replayChecks(ctx, e, after)
	}
	args := append(slices.Clone(e.ViewArgs), "out.co")
	if !evidence.IsViewer(e.View) || !toolchain.ReadsOnly(e.View, args, "out.co") {
		return fmt.Errorf("%s %w", proc.Quote(append([]string{e.View}, args...)...), ErrNoReplay)
	}
	if err := files.Write(s.Path("out.co"), s.out); err != nil {
		return err
	}
	text, err := s.ToolOutput(ctx, e.View, args...)
	if err != nil {
		return err
	}
	return replayChecks(ctx, e, filecheck.Input{Name: "the output of " + e.View, Text: text})
}

func replayChecks(ctx context.Context, e evidence.Evidence, in filecheck.Input) error {
	opts, err := filecheck.ParseArgs(e.CheckArgs)
	if err != nil {
		return fmt.Errorf("the checks %w: %w", ErrNoReplay, err)
	}
	opts.WholeWords = e.View == evidence.ViewListing
	checks, err := filecheck.Compile(filecheck.Source{Name: e.CheckFile, FirstLine: e.CheckFirstLine, Text: e.Checks}, opts)
	if err != nil {
		return fmt.Errorf("the checks %w: %w", ErrNoReplay, err)
	}
	return asFailure(checks.Match(ctx, in))
}
