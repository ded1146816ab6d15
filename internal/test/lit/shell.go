package lit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A shell runs the RUN lines of one test, so that cd and variables carry over.
type shell struct {
	test  *session.Test
	abort context.CancelCauseFunc

	mu     sync.Mutex
	output *proc.Capture // of the current line
	exits  []string      // the programs of the current line that failed
	fatal  error
	cause  error // behind the first, if that is one of ours
}

func (s *shell) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

// runCommands returns a session.Failure if a line merely fails.
func runCommands(ctx context.Context, t *session.Test, commands []directive) (inBash bool, err error) {
	lines := make([]*syntax.Stmt, len(commands))
	for i, d := range commands {
		if lines[i], err = parseCommand(d.text); err != nil {
			return false, located(t, d, err)
		}
	}
	t.StartEnv = t.Environ().With("LIT_CURRENT_TESTCASE=hotlit :: " + t.File)
	if slices.ContainsFunc(lines, needsBash) {
		return true, runInBash(ctx, t, commands)
	}
	return false, interpret(ctx, t, commands, lines)
}

func located(t *session.Test, d directive, err error) error {
	return t.At(d.step, err)
}

func interpret(ctx context.Context, t *session.Test, commands []directive, lines []*syntax.Stmt) error {
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	s := &shell{test: t, abort: abort}
	runner, err := interp.New(interp.Dir(t.Scratch), interp.Env(expand.ListEnviron(t.StartEnv...)), interp.StdIO(nil, s, s),
		interp.Params("-o", "pipefail"), interp.CallHandler(s.onCall), interp.OpenHandler(s.open),
		interp.ExecHandlers(func(interp.ExecHandlerFunc) interp.ExecHandlerFunc { return s.exec }))
	if err != nil {
		return err
	}
	for i, d := range commands {
		t.Begin(d.step, display(d.text))
		s.reset()
		for word := range strings.FieldsSeq(d.text) {
			if strings.ContainsAny(word, "*?") { // a new file that it matches is a new input
				t.Uses(runner.Dir, display(word))
			}
		}
		err := runner.Run(ctx, lines[i])
		printed := session.Excerpt(s.output.String())
		if printed != "" {
			fmt.Fprintln(&t.Log, printed)
		}
		switch {
		case ctx.Err() != nil:
			return located(t, d, withOutput(s.ended(ctx), printed))
		case errors.As(err, new(interp.ExitStatus)):
			return located(t, d, s.failure(err, printed))
		case err != nil:
			return located(t, d, err)
		case runner.Exited():
			return nil
		}
	}
	return nil
}

// ended prefers a command's own word for the end of ctx, which carries the evidence.
func (s *shell) ended(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if errors.Is(s.fatal, context.Cause(ctx)) {
		return s.fatal
	}
	return context.Cause(ctx)
}

func (s *shell) reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.output, s.exits, s.cause = &proc.Capture{}, nil, nil
}

// A lineFailure shows what a line printed, and unwraps to the mismatch behind it.
type lineFailure struct {
	text  string
	cause error
}

func (e *lineFailure) Error() string { return e.text }
func (e *lineFailure) Unwrap() error { return e.cause }

func (s *shell) failure(status error, printed string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	summary := status.Error()
	if len(s.exits) > 0 {
		summary = strings.Join(s.exits, "\n")
	}
	return &session.Failure{Err: &lineFailure{strings.TrimSpace(printed + "\n" + summary), s.cause}}
}

// withOutput adds what the line printed, unless the error already shows it.
func withOutput(err error, printed string) error {
	if crash, ok := errors.AsType[*proc.Crash](err); printed == "" || ok && crash.Stderr != "" {
		return err
	}
	return fmt.Errorf("%w\n%s", err, printed)
}

// onCall sees every command, the shell's own too.
func (s *shell) onCall(ctx context.Context, args []string) ([]string, error) {
	s.test.Uses(interp.HandlerCtx(ctx).Dir, args...)
	if interp.IsBuiltin(args[0]) && !makesOnly(args) {
		s.test.Assert()
	}
	if wantsProgram(args) {
		return append([]string{"env"}, args...), nil
	}
	return args, nil
}

func (s *shell) open(ctx context.Context, path string, flag int, perm os.FileMode) (io.ReadWriteCloser, error) {
	hc := interp.HandlerCtx(ctx)
	// These would be hotlit's own streams.
	if w := map[string]io.Writer{"/dev/stdout": hc.Stdout, "/dev/fd/1": hc.Stdout, "/dev/stderr": hc.Stderr, "/dev/fd/2": hc.Stderr}[path]; w != nil {
		return stream{strings.NewReader(""), w}, nil
	}
	if path == "/dev/stdin" && hc.Stdin != nil {
		return stream{hc.Stdin, io.Discard}, nil
	}
	s.test.Uses(hc.Dir, path)
	return interp.DefaultOpenHandler()(ctx, path, flag, perm)
}

type stream struct {
	io.Reader
	io.Writer
}

func (stream) Close() error { return nil }

// exec runs a program for the shell. Whatever is worse than an exit status ends
// the test, so that neither "!" nor "|| true" can hide it.
func (s *shell) exec(ctx context.Context, args []string) (err error) {
	defer func() {
		if p := recover(); p != nil { // a stage of a pipeline has a goroutine of its own
			err = session.Panicked(p)
			s.abort(err)
		}
	}()
	hc := interp.HandlerCtx(ctx)
	c := &session.Call{Test: s.test, Args: args, Dir: hc.Dir, Env: proc.Env{}, Stdin: hc.Stdin, Stdout: hc.Stdout, Stderr: hc.Stderr}
	if f, ok := hc.Stdin.(*os.File); ok && f == nil {
		c.Stdin = nil
	}
	for name := range hc.Env.Each {
		if v := hc.Env.Get(name); v.Exported && v.IsSet() && v.Kind == expand.String {
			c.Env = append(c.Env, name+"="+v.Str)
		}
	}
	err = dispatch(ctx, c)
	exit, exited := errors.AsType[proc.Exit](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, command.ErrNoProgram):
		err = &session.Failure{Err: err}
	case exited:
		s.mu.Lock()
		defer s.mu.Unlock()
		text := fmt.Sprintf("%s: %v", filepath.Base(args[0]), exit)
		if ours, ok := errors.AsType[*command.Exited](err); ok && s.cause == nil {
			// The driver's own line goes down the pipe, and never holds the reason.
			if s.cause = ours.Cause; !strings.Contains(s.output.String(), s.cause.Error()) {
				text += ": " + s.cause.Error()
			}
		}
		s.exits = append(s.exits, text)
		return interp.ExitStatus(exit)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.fatal = cmp.Or(s.fatal, err)
	s.abort(err)
	return err
}
