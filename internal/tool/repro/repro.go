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

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/suite"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
)

// A Replay is one use of hotlit repro.
type Replay struct {
	Bundle  *bundle.Bundle
	Session *command.Session
	Timeout time.Duration
	// Script runs the whole test, and so whatever programs that names.
	Script bool
	// Debug, if set, is given the replay to run once more, after its verdict.
	Debug func(context.Context, func(context.Context) error) error
	Out   io.Writer
}

// A failure is what a replay saw. The zero value is none.
type failure struct{ signature, message string }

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
		if err := r.Debug(ctx, r.replay); saw == (failure{}) && command.ResultOf(err) == result.Crash {
			saw.signature = command.Signature(err)
		}
	}
	switch saw.signature {
	case "":
		fmt.Fprintf(r.Out, "no failure: %s\n", passed)
		return nil
	case b.Evidence.Signature:
		fmt.Fprintf(r.Out, "same failure: %s\n", terminal.Name(saw.signature))
	default:
		fmt.Fprintf(r.Out, "another failure: %s\n", terminal.Name(saw.signature))
	}
	return proc.Exit(1)
}

func (r *Replay) field(name, value string) {
	fmt.Fprintf(r.Out, "%-9s %s\n", name+":", terminal.Name(value))
}

func (r *Replay) replay(ctx context.Context) error {
	if limit := r.Bundle.MemoryLimit; limit > 0 {
		ctx = worker.With(ctx, func(p *worker.Policy) { p.MemoryLimit = limit })
	}
	t := r.Session.NewTest(r.Bundle.Name, &config.Config{}, r.Session.Root)
	err := t.Replay(ctx, r.Bundle.Evidence)
	if retries := t.Record().Retries; err == nil && len(retries) > 0 {
		return command.Failuref("%s", retries[0])
	}
	return err
}

func (r *Replay) step(ctx context.Context) (failure, error) {
	if r.Bundle.MemoryLimit > 0 {
		r.Session.Rewriter.Isolate()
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
	case command.IsFailure(err) || command.ResultOf(err) != result.Fail || command.Signature(err) == r.Bundle.Evidence.Signature:
		return failure{command.Signature(err), err.Error()}, nil
	}
	return failure{}, err
}

// script runs the test as hotlit run did, and reads the signature from the bundle of that run.
func (r *Replay) script(ctx context.Context) (failure, error) {
	s, script := r.Session, r.Bundle.Script
	if script == nil {
		return failure{}, errors.New("--script: this bundle holds no test")
	}
	file := suite.File{Path: filepath.Join(s.Root, "repro-"+r.Bundle.FileName()),
		Config: &config.Config{Features: script.Features, Triggers: script.Triggers, Substitutions: script.Substitutions}}
	if err := errors.Join(files.Write(file.Path, script.Text), s.WriteShims()); err != nil {
		return failure{}, err
	}
	safe, _ := command.Switches(script.Variables)
	s.Rewriter.Env, s.Verify, s.Trace = s.Rewriter.Env.With(safe...), script.Verify, true
	opts := suite.Options{Isolate: script.Isolate,
		Options: runner.Options{Timeout: config.Timeout{Duration: r.Timeout}, Repeat: max(script.Repeat, 1), CI: script.CI, Bundles: s.Root}}
	entry, err := opts.Job(s, file).Run(ctx, nil)
	rename := strings.NewReplacer(file.Path, r.Bundle.Name, command.Generalize(file.Path), command.Generalize(r.Bundle.Name)).Replace
	switch {
	case err != nil || ctx.Err() != nil:
		return failure{}, errors.Join(err, context.Cause(ctx))
	case entry.Result == result.Unsupported:
		return failure{}, fmt.Errorf("the test is skipped here, so it %w: %s", command.ErrNoReplay, rename(entry.Message))
	case !entry.Result.Failed():
		return failure{}, nil
	}
	again, err := bundle.Read(entry.Bundle)
	if err != nil {
		return failure{}, fmt.Errorf("the test failed, and %s", strings.Join(entry.Notes, "; "))
	}
	return failure{rename(again.Evidence.Signature), rename(entry.Message)}, nil
}
