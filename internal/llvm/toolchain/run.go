package toolchain

import (
	"context"
	"io"
	"os/exec"
	"path/filepath"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Step is one run of a program.
type Step struct {
	Args           []string // without the program's name
	Dir            string
	Env            proc.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Scratch is the test's own directory, whose name differs from run to run.
	Scratch string
	// Reads, if set, is called before one of LLVM's tools runs.
	Reads ReadsFunc
}

// Run runs the named tool. Its errors are proc.Run's, or a *MissingError.
func (l *LLVM) Run(ctx context.Context, tool string, s Step) error {
	path, err := l.Tool(tool)
	if err != nil {
		return err
	}
	// clang looks for its linker in PATH.
	dir, _ := l.dir()
	s.Env = s.Env.Prepend("PATH", dir)
	return l.Exec(ctx, path, s)
}

// Exec runs the program at path, or replays it from the cache if it is an LLVM
// tool and everything that it reads can be accounted for.
func (l *LLVM) Exec(ctx context.Context, path string, s Step) (err error) {
	if s.Reads != nil && l.Follows(path) {
		if s, err = s.reportReads(filepath.Base(path)); err != nil {
			return err
		}
	}
	if l.cache != nil && l.owns(path) {
		return l.cached(ctx, path, s)
	}
	return s.run(ctx, path)
}

func (l *LLVM) owns(path string) bool {
	dir, err := l.dir()
	return err == nil && filepath.Dir(path) == dir
}

func (s Step) run(ctx context.Context, path string) error {
	cmd := exec.Command(path, s.Args...)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = s.Stdin, s.Stdout, s.Stderr
	return proc.Run(ctx, cmd)
}
