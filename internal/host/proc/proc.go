// Package proc starts child processes that cannot outlive their test or hotlit,
// and tells a crash from an ordinary failure.
package proc

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
)

// An Exit is a program's own report of failure: its exit status.
type Exit int

func (e Exit) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// CouldNotStart reports whether the status is one with which a shell or the
// dynamic loader says that it could not run a program.
func (e Exit) CouldNotStart() bool {
	const notExecutable, notFound = 126, 127
	return e == notExecutable || e == notFound
}

// A Crash is a program that ended without giving an answer.
type Crash struct {
	Program string
	Cause   string // a signal's name, such as SIGSEGV, or how else it ended
	Stderr  string // set by callers that captured it
}

func (c *Crash) Error() string {
	msg := fmt.Sprintf("%s crashed: %s", c.Program, c.Cause)
	if c.Stderr != "" {
		msg += "\n" + c.Stderr
	}
	return msg
}

// A Process is a started child, the leader of its own process group.
type Process struct {
	cmd     *exec.Cmd
	ctx     context.Context
	release func() bool
}

// Start starts cmd. When ctx ends, or this process dies, its whole group is killed.
func Start(ctx context.Context, cmd *exec.Cmd) (*Process, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err := startGroup(cmd); err != nil {
		return nil, err
	}
	p := &Process{cmd: cmd, ctx: ctx}
	p.release = context.AfterFunc(ctx, func() {
		killGroup(cmd.Process)
		forgetGroup(cmd.Process)
	})
	return p, nil
}

// Wait returns nil, an Exit, a *Crash, or the cause of the context's end.
func (p *Process) Wait() error {
	err := p.cmd.Wait()
	// An empty group's number can be reused, so it must not be killed later.
	if !groupAlive(p.cmd.Process) && p.release() {
		forgetGroup(p.cmd.Process)
	}
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	return Classify(p.cmd.Args[0], err)
}

// Classify turns an *exec.ExitError into an Exit or a *Crash.
func Classify(program string, err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if name := signalName(exit.ProcessState); name != "" {
		return &Crash{Program: program, Cause: name}
	}
	return Exit(exit.ExitCode())
}

// Run starts cmd and waits for it.
func Run(ctx context.Context, cmd *exec.Cmd) error {
	p, err := Start(ctx, cmd)
	if err != nil {
		return err
	}
	return p.Wait()
}

// BrokenPipe reports whether err is a writer killed because its reader left,
// which is an ordinary end for a stage of a pipeline.
func BrokenPipe(err error) bool {
	crash, ok := errors.AsType[*Crash](err)
	return ok && crash.Cause == "SIGPIPE"
}

// SeeThroughShell turns the status with which a wrapper script reports its
// child's fatal signal, 128 and the signal's number, into a crash.
func SeeThroughShell(program string, err error) error {
	exit, _ := errors.AsType[Exit](err)
	name, fatal := map[Exit]string{132: "SIGILL", 133: "SIGTRAP", 134: "SIGABRT", 135: "SIGBUS", 136: "SIGFPE", 137: "SIGKILL", 139: "SIGSEGV"}[exit]
	if !fatal {
		return err
	}
	return &Crash{Program: program, Cause: fmt.Sprintf("%s (%v)", name, exit)}
}
