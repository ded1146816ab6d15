package lit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// programs runs the commands of one RUN line, and remembers which of them failed.
type programs struct {
	test   *session.Test
	output *proc.Capture // the line's
	// sawDriver is the script's.
	sawDriver *atomic.Bool

	mu     sync.Mutex
	failed []string
	cause  error // behind the first failure of a command of ours
}

// run is the shell's Program.
func (p *programs) run(ctx context.Context, c shell.Command) (err error) {
	defer func() {
		if value := recover(); value != nil { // a stage of a pipeline has a goroutine of its own
			err = session.Panicked(value)
		}
	}()
	if c.Args[0] == "not" || c.Args[0] == "count" {
		p.test.Assert()
	}
	err = shell.WithUtilities(p.start)(ctx, c)
	if errors.As(err, new(proc.Exit)) {
		p.noteFailure(fmt.Sprintf("%s: %v", filepath.Base(c.Args[0]), err), err)
	}
	return err
}

func (p *programs) noteFailure(text string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ours, ok := errors.AsType[*command.Exited](err); ok && p.cause == nil {
		p.cause = ours.Cause
		// The driver's own line goes down the pipe, and never holds the reason.
		if !strings.Contains(p.output.String(), p.cause.Error()) {
			text += ": " + p.cause.Error()
		}
	}
	p.failed = append(p.failed, text)
}

// summary says why the line ended with a status.
func (p *programs) summary(status error) string {
	if len(p.failed) == 0 {
		return status.Error()
	}
	return strings.Join(slices.Sorted(slices.Values(p.failed)), "\n") // the stages of a pipeline end in any order
}

func (p *programs) opens(path string) { p.test.Uses(p.test.Scratch, path) }

// takeTurns picks the pipelines that nearly every line has: the driver or one of LLVM's tools, and then FileCheck.
func (p *programs) takeTurns(writer, reader string) bool {
	return reader == p.test.Shim("FileCheck") && (writer == driver || p.test.LLVM.Follows(writer))
}

// start runs a program, or the command that hotlit has in its place.
func (p *programs) start(ctx context.Context, c shell.Command) error {
	p.test.Uses(c.Dir, c.Args...)
	if c.Args[0] == driver {
		p.sawDriver.Store(true)
	}
	if command.LookupProgram(p.test.Session, c.Args[0]) == nil { // ours say for themselves
		p.assertIfJudges(c.Args[0])
	}
	call := &session.Call{Test: p.test, Args: c.Args, Dir: c.Dir, Env: c.Env, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
	isOption := func(arg string) bool { return strings.HasPrefix(arg, "-") }
	if len(c.Args) == 3 && c.Args[0] == "cmp" && !slices.ContainsFunc(c.Args, isOption) {
		return compare(ctx, call, call.Path(c.Args[1]), call.Path(c.Args[2]))
	}
	// In process it needs no hotlit on PATH, and its failure has the verifier's causes.
	if len(c.Args) > 2 && c.Args[0] == "hotlit" && c.Args[1] == "verify" {
		call.Args = c.Args[2:]
		return command.Verify(ctx, call)
	}
	return command.Program(ctx, call)
}

// compare starts cmp only for files that differ. Nearly every fixture ends with
// a cmp, and a process costs more than the fixture's rewrites.
func compare(ctx context.Context, call *session.Call, a, b string) error {
	const maxSize = 16 << 20
	first, errFirst := files.Read(a, maxSize)
	second, errSecond := files.Read(b, maxSize)
	if errFirst == nil && errSecond == nil && bytes.Equal(first, second) {
		return nil
	}
	err := command.Program(ctx, call)
	if status, exited := errors.AsType[proc.Exit](err); exited {
		if cause := call.Differ(a, b); cause != nil {
			return &command.Exited{Status: status, Cause: cause}
		}
	}
	return err
}

var producers = strings.Fields(": cat cp dd echo mkdir mv printf rm sed touch")

// assertIfJudges takes any program for a check, unless it is known only to produce something.
func (p *programs) assertIfJudges(program string) {
	name := filepath.Base(program)
	if !slices.Contains(llvmTools, name) && !slices.Contains(producers, name) {
		p.test.Assert()
	}
}
