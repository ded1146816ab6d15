// Package repro replays the failure in a bundle.
package repro

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/suite"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A Replay is one use of hotlit repro.
type Replay struct {
	Bundle  *bundle.Bundle
	Session *session.Session
	Timeout time.Duration
	// Script runs the whole test, and so whatever programs that names.
	Script bool
	// Debug, if set, puts the session under a debugger. The replay then runs once more, after its verdict.
	Debug func()
	Out   io.Writer
}

// A failure is what a replay saw. The zero value is none.
type failure struct {
	causes  []result.CauseCount
	message string
}

// Run prints the verdict. Its error is exit status 1 for a failure, the same or another.
func (r *Replay) Run(ctx context.Context) error {
	b := r.Bundle
	r.field("test", fmt.Sprintf("%s (%s)", b.Name, b.Result))
	r.field("recorded", b.Evidence.Signature)
	r.field("rewriter", r.Session.Rewriter.String())
	for _, difference := range differences(b, r.Session) {
		r.field("differs", difference)
	}
	replay, passed := r.step, "the step that failed now passes; the rest of the test was not run"
	if r.Script {
		replay, passed = r.script, "the test passes"
	}
	saw, err := replay(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(r.Out)
	if saw.message != "" {
		fmt.Fprintln(r.Out, terminal.Indent(saw.message, "  "))
	}
	if r.Debug != nil {
		// The verdict is the plain run's, since a debugger takes the signal and the log. A checker may find more.
		r.Debug()
		if err := r.replay(ctx); saw.causes == nil && session.ResultOf(err) == result.Crash {
			saw.causes = session.CausesOf(err)
		}
	}
	headline := terminal.Name(result.Headline(saw.causes))
	switch {
	case saw.causes == nil:
		fmt.Fprintf(r.Out, "no failure: %s\n", passed)
		return nil
	case b.SameFailure(saw.causes):
		fmt.Fprintf(r.Out, "same failure: %s\n", headline)
	default:
		fmt.Fprintf(r.Out, "another failure: %s\n", headline)
	}
	return proc.Exit(1)
}

func (r *Replay) field(name, value string) {
	fmt.Fprintf(r.Out, "%-9s %s\n", name+":", terminal.Name(value))
}

func (r *Replay) replay(ctx context.Context) error {
	t := r.Session.NewTest(r.Bundle.Name, &config.Config{}, r.Session.Root)
	err := command.Replay(ctx, t, r.Bundle.Evidence)
	if retries := t.Record().Retries; err == nil && len(retries) > 0 {
		return session.Failuref("%s", retries[0])
	}
	return err
}

func (r *Replay) step(ctx context.Context) (failure, error) {
	if r.Bundle.MemoryLimit > 0 {
		r.Session.Rewriter.Isolate()
		r.Session.Policy.MemoryLimit = r.Bundle.MemoryLimit
	}
	_, err := runner.Within(ctx, r.Timeout, func(ctx context.Context) (struct{}, error) { return struct{}{}, r.replay(ctx) })
	switch {
	case err == nil:
		return failure{}, nil
	case errors.Is(err, command.ErrNoReplay) && r.Bundle.Script != nil:
		err = fmt.Errorf("%w; --script runs the whole test, and any program that it names", err)
		fallthrough
	case errors.Is(err, command.ErrNoReplay):
		fmt.Fprintf(r.Out, "\nthe recorded message:\n%s\n", terminal.Indent(r.Bundle.Message, "  "))
	case session.IsFailure(err) || session.ResultOf(err) != result.Fail || r.Bundle.SameFailure(session.CausesOf(err)):
		return failure{session.CausesOf(err), err.Error()}, nil
	}
	return failure{}, err
}

// script runs the test as hotlit run did.
func (r *Replay) script(ctx context.Context) (failure, error) {
	s, script := r.Session, r.Bundle.Script
	if script == nil {
		return failure{}, errors.New("--script: this bundle holds no test")
	}
	file := suite.File{Path: filepath.Join(s.Root, "repro-"+r.Bundle.FileName()), Config: script.Config()}
	safe, _ := evidence.Switches(script.Variables)
	s.Rewriter.Env = s.Rewriter.Env.With(safe...)
	opts := suite.Options{Isolate: script.Isolate, Verify: script.Verify, KeepGoing: script.KeepGoing}
	opts.Timeout.Duration, opts.Repeat, opts.CI = r.Timeout, max(script.Repeat, 1), script.CI
	if err := errors.Join(files.Write(file.Path, script.Text), opts.Prepare(s)); err != nil {
		return failure{}, err
	}
	entry, err := opts.Job(s, file).Run(ctx, nil)
	saw := failure{message: strings.ReplaceAll(entry.Message, file.Path, r.Bundle.Name)}
	switch {
	case err != nil || ctx.Err() != nil:
		return failure{}, errors.Join(err, context.Cause(ctx))
	case entry.Result == result.Unsupported:
		return failure{}, fmt.Errorf("the test is skipped here, so it %w: %s", command.ErrNoReplay, saw.message)
	}
	for _, f := range entry.Failures {
		saw.causes = result.AddCauses(saw.causes, f.Causes...)
	}
	return saw, nil
}
