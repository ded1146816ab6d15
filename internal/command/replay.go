package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/filecheck"
	"github.com/hotlit/hotlit/internal/files"
	"github.com/hotlit/hotlit/internal/proc"
	"github.com/hotlit/hotlit/internal/rewriter"
	"github.com/hotlit/hotlit/internal/toolchain"
)

// ErrNoReplay is wrapped by the error for evidence that cannot be replayed.
var ErrNoReplay = errors.New("cannot be replayed")

var errNotSame = Failuref("the output differs from the input")

// TrialOf returns evidence whose replay is Try.
func TrialOf(object []byte, asked Asked) Evidence {
	return Evidence{Step: stepTrial, Asked: asked, Judged: asked, Input: object}
}

// Replay repeats the rewrite and the check of some evidence, and returns the
// check's error. The evidence may be a stranger's: it names no program and no path that is used.
func (t *Test) Replay(ctx context.Context, e Evidence) error {
	c := t.NewCall()
	steering := slices.DeleteFunc(rewriter.Variables(e.Variables), func(entry string) bool { return strings.ContainsAny(entry, `/\`) })
	c.Env = c.Env.With(steering...)
	fromDriver := e.Step == stepCheck && slices.Contains([]string{viewStdout, viewStderr, viewBoth}, e.View)
	switch {
	case e.Step == stepTrial:
		_, err := c.Try(ctx, e.Input, e.Asked)
		return err
	case e.Step == stepDriver || fromDriver:
		return c.replayDriver(ctx, e)
	case !slices.Contains([]Step{stepVerify, stepCheck, stepElfCheck, stepUnchanged, stepSame}, e.Step):
		return fmt.Errorf("the step that failed %w alone", ErrNoReplay)
	}
	res, err := c.Patch(ctx, e.Input, e.Asked)
	if err != nil {
		return err
	}
	s := &stanza{Call: c, asked: e.Asked, in: e.Input, out: res.Object}
	switch e.Step {
	case stepVerify:
		_, err = c.Judge(ctx, e.Input, res.Object, e.Judged)
	case stepElfCheck:
		err = checkObject("the rewritten object", res.Object, e.Expressions)
	case stepUnchanged:
		err = s.sameCode()
	case stepSame:
		if !bytes.Equal(e.Input, res.Object) {
			err = errNotSame
		}
	default:
		err = s.replayView(ctx, e)
	}
	return err
}

func (c *Call) replayDriver(ctx context.Context, e Evidence) error {
	c.Args = append([]string{"in.co", e.Asked.From, e.Asked.To}, e.DriverArgs...)
	if d := parseDriverArgs(c.Args); len(d.unknown) > 0 {
		return fmt.Errorf("the driver's flag %s %w", d.unknown[0], ErrNoReplay)
	}
	for i := 4; i < len(c.Args); i++ {
		if c.Args[i-1] == "--output" || c.Args[i-1] == "--dump" {
			c.Args[i] = "out.co"
		}
	}
	if err := files.Write(c.Path("in.co"), e.Input); err != nil {
		return err
	}
	stdout, stderr := proc.Capture{Limit: maxInput}, proc.Capture{Limit: maxInput}
	c.Stdout, c.Stderr = &stdout, &stderr
	run, err := drive(ctx, c)
	_, _ = c.Log.Write(slices.Concat(stderr.Bytes(), stdout.Bytes()))
	if err != nil || e.Step == stepDriver || run.exit != 0 {
		return cmp.Or(err, run.complaint)
	}
	text := map[string][]byte{viewStdout: stdout.Bytes(), viewStderr: stderr.Bytes(), viewBoth: slices.Concat(stderr.Bytes(), stdout.Bytes())}[e.View]
	return c.replayChecks(ctx, e, filecheck.Input{Name: "the driver's output", Text: text})
}

func (s *stanza) replayView(ctx context.Context, e Evidence) error {
	if e.View == viewListing {
		_, after, err := s.views(ctx)
		if err != nil {
			return err
		}
		return s.replayChecks(ctx, e, after)
	}
	args := append(slices.Clone(e.ViewArgs), "out.co")
	if !isViewer(e.View) || !toolchain.ReadsOnly(e.View, args, "out.co") {
		return fmt.Errorf("%s %w", proc.Quote(append([]string{e.View}, args...)...), ErrNoReplay)
	}
	if err := files.Write(s.Path("out.co"), s.out); err != nil {
		return err
	}
	text, err := s.toolOutput(ctx, e.View, args...)
	if err != nil {
		return err
	}
	return s.replayChecks(ctx, e, filecheck.Input{Name: "the output of " + e.View, Text: text})
}

func (c *Call) replayChecks(ctx context.Context, e Evidence, in filecheck.Input) error {
	opts, err := filecheck.ParseArgs(e.CheckArgs)
	if err != nil {
		return fmt.Errorf("the checks %w: %w", ErrNoReplay, err)
	}
	opts.WholeWords = e.View == viewListing
	checks, err := filecheck.Compile(filecheck.Source{Name: e.CheckFile, FirstLine: e.CheckFirstLine, Text: e.Checks}, opts)
	if err != nil {
		return fmt.Errorf("the checks %w: %w", ErrNoReplay, err)
	}
	return asFailure(checks.Match(ctx, in))
}
