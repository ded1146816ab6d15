package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Command is a program's name and arguments, and what it starts with.
type Command struct {
	Args           []string
	Dir            string
	Env            proc.Env
	Stdin          io.Reader // nil for none
	Stdout, Stderr io.Writer
}

// A Program runs a command. It returns nil, a proc.Exit, or an error that must
// end the test whatever "!" or "||" stands around the command.
type Program func(context.Context, Command) error

// A Shell runs lines in process. Nothing in the grammar can change its directory or its environment.
type Shell struct {
	Dir string
	Env proc.Env
	// Program runs all but the builtins. The stages of a pipeline call it at the same time.
	Program Program
	// Opens hears of each file that a redirection names.
	Opens func(path string)
	// Builtin hears of each builtin that runs.
	Builtin func(name string)
	// TakeTurns, if set, reports whether the two commands of a pipeline need no pipe of the system's between them.
	// The writer must not wait for anything that the reader does, but for it to read.
	TakeTurns func(writer, reader string) bool
}

// These are the exit statuses to which shells give a meaning.
const (
	exitFailed     proc.Exit = 1
	exitBrokenPipe proc.Exit = 141
)

// ErrNotStarted is wrapped by the error for a negated command that failed
// before it began, as it does when the loader misses one of its libraries.
var ErrNotStarted = errors.New("could not start")

// notStarted returns an error if the status is one that no negation may accept.
func notStarted(name string, status proc.Exit) error {
	if !status.CouldNotStart() {
		return nil
	}
	return fmt.Errorf("%s %w (%v), and that is not the failure that the line expects", name, ErrNotStarted, status.Error())
}

// Run runs a line with pipefail on. Its results are those of a Program.
func (s *Shell) Run(ctx context.Context, line *Line, output io.Writer) error {
	ctx, cancel := context.WithCancelCause(ctx)
	// Unless the line aborts, ctx ends with the test's, so that a process which it left behind may serve a later line.
	r := &running{Shell: s, ctx: ctx, cancel: cancel}
	status := r.line(line, streams{out: output, err: output})
	if err := cmp.Or(r.fatal, context.Cause(ctx)); err != nil {
		return err
	}
	if status != 0 {
		return status
	}
	return nil
}

// running is one line's run. What is worse than an exit status ends its context.
type running struct {
	*Shell
	ctx    context.Context
	cancel context.CancelCauseFunc
	once   sync.Once
	// fatal is the first such error. After a timeout it may say more than the context's cause.
	fatal error
}

func (r *running) abort(err error) {
	r.once.Do(func() { r.fatal = err })
	r.cancel(err)
}

type streams struct {
	in       io.Reader
	out, err io.Writer
}

func (r *running) line(line *Line, std streams) (status proc.Exit) {
	for _, p := range line.pipelines {
		skipped := p.after == and && status != 0 || p.after == or && status == 0
		if !skipped && r.ctx.Err() == nil {
			status = r.pipeline(p, std)
		}
	}
	return status
}

func (r *running) pipeline(p pipeline, std streams) (status proc.Exit) {
	for _, own := range r.stages(p.stages, std) {
		if own != 0 {
			status = own
		}
		if err := notStarted("the command after !", own); err != nil && p.negated {
			r.abort(err)
		}
	}
	switch {
	case !p.negated:
		return status
	case status == 0:
		return exitFailed
	}
	return 0
}

// stages runs them side by side, joined by the system's pipes, and returns the status of each.
func (r *running) stages(stages []stage, std streams) []proc.Exit {
	if r.takeTurns(stages) {
		return r.inTurn(stages[0], stages[1], std)
	}
	statuses := make([]proc.Exit, len(stages))
	var group sync.WaitGroup
	defer group.Wait()
	var fromLast *os.File
	for i, s := range stages {
		own, ends := std, []*os.File{fromLast}
		if fromLast != nil {
			own.in = fromLast
		}
		if i < len(stages)-1 {
			reader, writer, err := os.Pipe()
			if err != nil {
				closeAll(ends)
				r.abort(err)
				break
			}
			own.out, ends, fromLast = writer, append(ends, writer), reader
		}
		run := func() {
			defer closeAll(ends)
			statuses[i] = r.stage(s, own)
		}
		if i < len(stages)-1 {
			group.Go(run)
		} else {
			run() // most pipelines have one stage, and a goroutine would cost as much as it does
		}
	}
	return statuses
}

func (s *Shell) takeTurns(stages []stage) bool {
	twoCommands := len(stages) == 2 && stages[0].subshell == nil
	return twoCommands && s.TakeTurns != nil && s.TakeTurns(stages[0].args[0], stages[1].args[0])
}

// closeAll passes over a file that is nil.
func closeAll(files []*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func (r *running) stage(s stage, std streams) proc.Exit {
	if s.subshell != nil {
		return r.line(s.subshell, std)
	}
	for _, redirection := range s.redirections {
		file, err := r.redirect(redirection, &std)
		if err != nil {
			fmt.Fprintln(std.err, err)
			return exitFailed
		}
		defer closeAll([]*os.File{file})
	}
	if output, isBuiltin := builtinOutput(s.args); isBuiltin {
		r.Builtin(s.args[0])
		return runBuiltin(s.args[0], output, std)
	}
	err := r.Program(r.ctx, Command{Args: s.args, Dir: r.Dir, Env: r.Env, Stdin: std.in, Stdout: std.out, Stderr: std.err})
	status, exited := errors.AsType[proc.Exit](err)
	if err != nil && !exited {
		r.abort(err)
		return exitFailed
	}
	return status
}

func runBuiltin(name, output string, std streams) proc.Exit {
	if name == "false" {
		return exitFailed
	}
	if output == "" {
		return 0
	}
	switch _, err := io.WriteString(std.out, output); {
	case errors.Is(err, syscall.EPIPE):
		return exitBrokenPipe
	case err != nil:
		fmt.Fprintf(std.err, "%s: %v\n", name, err)
		return exitFailed
	}
	return 0
}

// redirect changes std, and returns the file that it opened, if any.
func (r *running) redirect(to redirection, std *streams) (file *os.File, err error) {
	switch to.operator {
	case errToOut:
		std.err = std.out
		return nil, nil
	case outToErr:
		std.out = std.err
		return nil, nil
	}
	mode := os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	switch to.operator {
	case readIn:
		mode = os.O_RDONLY
	case appendOut:
		mode = os.O_WRONLY | os.O_CREATE | os.O_APPEND
	}
	// The path is not cleaned: only the system knows whether a/../b or a/ names a file.
	path := to.file
	if path != "" && !filepath.IsAbs(path) {
		path = r.Dir + string(os.PathSeparator) + path
	}
	r.Opens(path)
	if file, err = os.OpenFile(path, mode, 0o666); err != nil {
		return nil, err
	}
	switch to.operator {
	case readIn:
		std.in = file
	case writeErr:
		std.err = file
	default:
		std.out = file
	}
	return file, nil
}
