// Command hotlit tests gfx1250 hotswap rewriters, such as comgr's, without a GPU.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/suite"
	"github.com/hotlit/hotlit/internal/test/litsite"
	"github.com/hotlit/hotlit/internal/test/session"
)

const (
	exitFailed      = 1
	exitUsage       = 2
	exitInterrupted = 130
)

func main() { os.Exit(run()) }

func run() int {
	root := newRoot
	if litsite.StartedAsLit() {
		root = litCommand
	} else if program := realProgram(os.Args[1:]); program != nil {
		return program.Main("", os.Args[2:])
	}
	ctx := interruptible()
	cmd, err := root().ExecuteContextC(ctx)
	exit, quiet := err.(proc.Exit) //nolint:errorlint // a wrapped one is some other program's
	switch {
	case ctx.Err() != nil:
		return exitInterrupted
	case err == nil || quiet:
		return int(exit)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", cmd.CommandPath(), terminal.Text(err.Error()))
	if session.IsFailure(err) || session.ResultOf(err) != result.Fail || errors.As(err, new(result.MergeError)) {
		return exitFailed
	}
	return exitUsage
}

// interruptible returns a context that the first signal ends. A second one ends the program.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	// A closed standard output must not stop reports from being written.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for <-signals == os.Interrupt && worker.InDebugger() { // that Ctrl-C is the debugger's
		}
		cancel(runner.ErrInterrupted)
		// timeout(1) and CI agents signal both the process and its group.
		for first := time.Now(); time.Since(first) < time.Second; {
			<-signals
		}
		os.Exit(exitInterrupted)
	}()
	return ctx
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "hotlit",
		Short: "Test a gfx1250 hotswap rewriter: compile, rewrite, verify. No GPU is needed.",
		Long: `hotlit tests gfx1250 hotswap rewriters, such as comgr's and rocjitsu: compile, rewrite, verify.
No GPU is needed. Without --rewriter it tests its own reference rewriter, which is neither.

Exit status: 0 all passed, 1 something failed, 2 usage or environment, 130 interrupted.`,
		Example:       "  hotlit init suite && hotlit run suite --rewriter ~/comgr/build",
		Version:       version.String(),
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			fmt.Fprint(os.Stderr, cmd.UsageString())
			return proc.Exit(exitUsage)
		},
	}
	root.SetFlagErrorFunc(pointToHelp)
	root.AddCommand(
		runCommand(&suite.Options{}),
		initCommand(),
		newCommand(),
		rewriteCommand(),
		inspectCommand(),
		diffCommand(),
		auditCommand(),
		fuzzCommand(),
		reproCommand(),
		reduceCommand(),
		mergeCommand(),
		doctorCommand(),
	)
	root.AddCommand(tableCommands()...)
	return root
}

func pointToHelp(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
}

// arguments wants between least and most of them; most < 0 means any number.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || most >= 0 && len(args) > most {
			return wrongArguments(cmd)
		}
		return nil
	}
}

func wrongArguments(cmd *cobra.Command) error {
	return fmt.Errorf("wrong number of arguments; usage: %s", cmd.UseLine())
}

// verdict turns a report that has been shown into an exit status.
func verdict(r *result.Report, err error) error {
	if err == nil && r != nil && r.Failed() {
		return proc.Exit(exitFailed)
	}
	return err
}
