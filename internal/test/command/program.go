package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
)

// ErrNoProgram is wrapped by the error for a program that cannot be found.
var ErrNoProgram = errors.New("cannot run")

// ErrBrokenPipe is a program that ended because its reader had left. It has the status that a shell gives SIGPIPE.
var ErrBrokenPipe = fmt.Errorf("%w", proc.Exit(141))

// Exited is the exit status of an in-process command, with what lies behind it.
type Exited struct {
	Status proc.Exit
	Cause  error
}

func (e *Exited) Error() string { return e.Status.Error() }
func (e *Exited) Unwrap() error { return e.Status }

// LookupProgram returns the command that a program's name or the path of its shim stands for, or nil.
func LookupProgram(s *session.Session, name string) *Command {
	return find(func(c Command) bool { return c.Program != "" && (name == c.Program || name == s.Shim(c.Program)) })
}

// asProgram returns nil, a proc.Exit, or an error that no "not" may accept.
func (cmd *Command) asProgram(ctx context.Context, c *session.Call) error {
	if cmd.Asserts {
		c.Assert()
	}
	if cmd.AsProgram != nil {
		return cmd.AsProgram(ctx, c)
	}
	err := cmd.Call(ctx, c)
	if session.IsFailure(err) {
		fmt.Fprintln(c.Stderr, err)
		return &Exited{1, err}
	}
	return err
}

// Program runs the call's Args as a command line, in process if it is one of
// ours. It returns nil, a proc.Exit, or an error that no "!" or "not" may accept.
func Program(ctx context.Context, c *session.Call) error {
	name := c.Args[0]
	c.Args = c.Args[1:]
	c.Uses(c.Dir, c.Args...)
	if cmd := LookupProgram(c.Session, name); cmd != nil {
		return cmd.asProgram(ctx, c)
	}
	path, err := c.LookPath(name)
	if err != nil {
		return missing(c, name, err)
	}
	var stderr proc.Capture
	lateTriple := slices.IndexFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "amdgpu12") })
	if lateTriple >= 0 {
		c.Stderr = io.MultiWriter(&stderr, c.Stderr)
	}
	err = c.Exec(ctx, path)
	if fatal := CollectShims(ctx, c.Test); fatal != nil {
		return fatal
	}
	if errors.Is(err, syscall.EPIPE) || proc.BrokenPipe(err) {
		return ErrBrokenPipe
	}
	if err != nil && strings.HasPrefix(filepath.Base(path), "clang") && strings.Contains(stderr.String(), "triple") {
		version, _ := c.LLVM.Version()
		fmt.Fprintf(c.Stderr, "hotlit: this clang is too old for %s, which needs LLVM 23 or later: it is %s\n", c.Args[lateTriple], version)
	}
	return err
}

// missing tells an LLVM that is absent, which ends the run, from one test's missing program.
func missing(c *session.Call, name string, err error) error {
	if dir, _ := c.LLVM.Dir(); filepath.Dir(name) == dir {
		if tool := filepath.Base(name); slices.Contains([]string{"clang", "llvm-objdump", "llvm-readelf"}, tool) {
			_, err = c.LLVM.Tool(tool)
		}
	}
	return fmt.Errorf("%w %w", ErrNoProgram, err)
}
