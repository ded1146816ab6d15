package command

import (
	"context"
	"os/exec"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// utilities exist only as shims. They give a test's programs, bash among them,
// the not and the count that RUN lines have in process.
var utilities = []Command{utility("not"), utility("count")}

func utility(name string) Command {
	run := func(ctx context.Context, c *session.Call) error {
		line := shell.Command{Args: append([]string{name}, c.Args...), Dir: c.Dir, Env: c.Env, Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr}
		return shell.WithUtilities(startPlainly)(ctx, line)
	}
	return Command{Program: name, AsProgram: run}
}

// startPlainly leaves the program in this process's group, which its test already watches.
func startPlainly(ctx context.Context, c shell.Command) error {
	path, err := c.Env.LookPath(c.Dir, c.Args[0])
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Dir, cmd.Env = c.Args, c.Dir, c.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	return proc.Classify(c.Args[0], cmd.Run())
}
