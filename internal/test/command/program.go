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
)

// ErrNoProgram is wrapped by the error for a program that cannot be found.
var ErrNoProgram = errors.New("cannot run")

// Exited is the exit status of an in-process command, with what lies behind it.
type Exited struct {
	Status proc.Exit
	Cause  error
}

func (e *Exited) Error() string { return e.Status.Error() }
func (e *Exited) Unwrap() error { return e.Status }

// Program runs Args as a command line, in process if it is one of ours. It
// returns nil, a proc.Exit, or an error that no "!" or "not" may accept.
func (c *Call) Program(ctx context.Context) error {
	name := c.Args[0]
	c.Args = c.Args[1:]
	switch name {
	case "hotswap-rewrite":
		return Driver(ctx, c)
	case "FileCheck", c.Shim("FileCheck"):
		return FileCheck(ctx, c)
	}
	path, err := c.Env.LookPath(c.Dir, name)
	if err != nil {
		return c.missing(name, err)
	}
	c.Uses(c.Dir, path)
	var stderr proc.Capture
	lateTriple := slices.IndexFunc(c.Args, func(arg string) bool { return strings.Contains(arg, "amdgpu12") })
	if lateTriple >= 0 {
		c.Stderr = io.MultiWriter(&stderr, c.Stderr)
	}
	err = c.Exec(ctx, path)
	if fatal := c.ShimFailure(); fatal != nil {
		return fatal
	}
	if errors.Is(err, syscall.EPIPE) || proc.BrokenPipe(err) {
		return proc.Exit(141) // as a shell reports SIGPIPE
	}
	if err != nil && strings.HasPrefix(filepath.Base(path), "clang") && strings.Contains(stderr.String(), "triple") {
		version, _ := c.LLVM.Version()
		fmt.Fprintf(c.Stderr, "hotlit: this clang is too old for %s, which needs LLVM 23 or later: it is %s\n", c.Args[lateTriple], version)
	}
	return err
}

// missing tells an LLVM that is absent, which ends the run, from one test's missing program.
func (c *Call) missing(name string, err error) error {
	if dir, _ := c.LLVM.Dir(); filepath.Dir(name) == dir {
		if tool := filepath.Base(name); slices.Contains([]string{"clang", "llvm-objdump", "llvm-readelf"}, tool) {
			_, err = c.LLVM.Tool(tool)
		}
	}
	return fmt.Errorf("%w %w", ErrNoProgram, err)
}
