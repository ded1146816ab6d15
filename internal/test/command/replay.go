package command

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// ErrNoReplay is wrapped by the error for evidence that cannot be replayed.
var ErrNoReplay = errors.New("cannot be replayed")

var errNotSame = errors.New("the rewrite's output differs from its input")

// Switches splits a rewriter's variables into the entries that a stranger may
// set, which can name no file, and the names of others that may steer a rewrite.
func Switches(variables []string) (safe, withheld []string) {
	plain := regexp.MustCompile(`^\w+=(\d*|[mun]s|(?i:true|false|on|off|yes|no))$`)
	for _, entry := range rewriter.Variables(variables) {
		switch key, _, _ := strings.Cut(entry, "="); {
		case key == "AMD_COMGR_REDIRECT_LOGS" || strings.HasPrefix(key, "AMD_COMGR_CACHE"): // they change no output
		case plain.MatchString(entry) && !regexp.MustCompile(`DIR|PATH|FILE`).MatchString(key):
			safe = append(safe, entry)
		default:
			withheld = append(withheld, key)
		}
	}
	return safe, withheld
}

// Replay repeats the rewrite and the check of some evidence, and returns the
// check's error. The evidence may be a stranger's: it names no program and no path that is used.
func (t *Test) Replay(ctx context.Context, e Evidence) error {
	c := t.NewCall()
	safe, withheld := Switches(e.Variables)
	c.Env = c.Env.With(safe...)
	if err := c.replay(ctx, e); err != nil {
		return err
	}
	for _, key := range append(withheld, e.OtherVariables...) {
		if !slices.ContainsFunc(t.Rewriter.Env, keyIs(key)) {
			return fmt.Errorf("the step passes without %s, but that was set for the test and is not taken from a bundle; until you set it, the step %w", key, ErrNoReplay)
		}
	}
	return nil
}

func (c *Call) replay(ctx context.Context, e Evidence) error {
	driverLine := append([]string{"in.co", e.Asked.From, e.Asked.To}, e.DriverArgs...)
	switch d := parseDriverArgs(driverLine); {
	case !slices.Contains([]Step{stepTrial, stepDriver, stepVerify, stepCheck, stepElfCheck, stepUnchanged, stepSame, stepStable}, e.Step):
		return fmt.Errorf("what failed %w from a stored input alone", ErrNoReplay)
	case len(d.unknown) > 0: // it might name a file
		return fmt.Errorf("the driver's flag %s %w", d.unknown[0], ErrNoReplay)
	case e.Step == stepDriver || e.Step == stepCheck && slices.Contains([]string{viewStdout, viewStderr, viewBoth}, e.View):
		return c.replayDriver(ctx, e, driverLine)
	case d.toggle:
		return fmt.Errorf("a check after --check-displacement-toggle %w", ErrNoReplay)
	}
	out, err := c.replayRewrite(ctx, e)
	if err != nil {
		return err
	}
	s := &stanza{Call: c, asked: e.Asked, in: e.Input, out: out}
	switch e.Step {
	case stepVerify:
		_, err = c.Judge(ctx, e.Input, out, e.Judged)
	case stepElfCheck:
		err = checkObject("the rewritten object", out, e.Expressions)
	case stepUnchanged:
		err = s.sameCode()
	case stepSame:
		if !bytes.Equal(e.Input, out) {
			err = &Failure{errNotSame}
		}
	case stepStable:
		err = c.again(ctx, out, e.Asked)
	case stepCheck:
		err = s.replayView(ctx, e)
	}
	return err
}

func (c *Call) replayRewrite(ctx context.Context, e Evidence) ([]byte, error) {
	if e.Step == stepTrial || e.Stanza {
		trial, err := c.Try(ctx, e.Input, e.Asked)
		return trial.Object, err
	}
	res, err := c.Patch(ctx, e.Input, e.Asked)
	return res.Object, err
}

func (c *Call) replayDriver(ctx context.Context, e Evidence, args []string) error {
	for i := 4; i < len(args); i++ {
		if args[i-1] == "--output" || args[i-1] == "--dump" {
			args[i] = "out.co"
		}
	}
	if err := files.Write(c.Path("in.co"), e.Input); err != nil {
		return err
	}
	stdout, stderr := proc.Capture{Limit: maxInput}, proc.Capture{Limit: maxInput}
	c.Args, c.Stdout, c.Stderr = args, &stdout, &stderr
	run, err := drive(ctx, c)
	_, _ = c.Log.Write(slices.Concat(stderr.Bytes(), stdout.Bytes()))
	if err != nil || e.Step == stepDriver {
		return cmp.Or(err, run.complaint)
	}
	err = c.replayChecks(ctx, e, filecheck.Input{Name: "the driver's output", Text: driverText(e.View, stderr.Bytes(), stdout.Bytes())})
	switch failed := run.exit != 0; {
	case failed == e.DriverFailed:
	case err == nil:
		return fmt.Errorf("the checks hold, but the driver's exit status has changed, and what the test expects of that %w", ErrNoReplay)
	case failed:
		return run.complaint
	}
	return err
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
