package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/tool/repro"
)

func reproCommand() *cobra.Command {
	var session sessionFlags
	var debugger debuggerFlag
	replay := repro.Replay{Out: os.Stdout}
	cmd := &cobra.Command{
		Use:   "repro BUNDLE",
		Short: "Replay a failure that run or audit stored with --bundles",
		Long: `Replay a failure that run or audit stored with --bundles, with the rewriter that you name.

Exit status: 1 the same failure or another, 0 none, 2 it cannot be replayed.`,
		Example: `  hotlit repro bundles/ds.txtar-*.zip --rewriter ~/comgr/build
  hotlit repro crash.zip --rewriter build/libamd_comgr.so --debugger gdb`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if replay.Bundle, err = bundle.Read(args[0]); err != nil {
				return err
			}
			replay.Timeout = replay.Bundle.Limit(session.timeout)
			return session.with(cmd.Context(), ".", func(s *command.Session, _ *config.Config) (err error) {
				replay.Session = s
				if replay.Debug, err = debugger.runner(s); err != nil {
					return err
				}
				return replay.Run(cmd.Context())
			})
		},
	}
	session.define(cmd.Flags(), true)
	debugger.define(cmd.Flags())
	cmd.Flags().BoolVar(&replay.Script, "script", false, "run the whole test, and any program that it names; only for a bundle that you trust")
	cmd.MarkFlagsMutuallyExclusive("script", "debugger")
	return cmd
}

type debuggerFlag struct{ worker.Debugger }

func (f *debuggerFlag) define(fs *pflag.FlagSet) {
	fs.Var(&f.Debugger, "debugger", "run the rewriter under `COMMAND`, with no time limit: gdb, lldb, or any prefix such as valgrind")
}

// runner returns what runs a function's rewrites under the debugger, or nil without the flag.
func (f *debuggerFlag) runner(s *command.Session) (func(context.Context, func(context.Context) error) error, error) {
	switch {
	case f.Debugger == nil:
		return nil, nil
	case s.Rewriter.Kind == rewriter.Builtin:
		return nil, errors.New("--debugger needs a library or a program to debug; name one with --rewriter")
	}
	return func(ctx context.Context, run func(context.Context) error) error {
		if len(f.Debugger) == 1 && f.Interactive() {
			fmt.Fprintln(os.Stderr, "In the debugger: set any breakpoints, then run; bt shows a crash, and quit returns here.")
		}
		return run(worker.With(ctx, func(p *worker.Policy) { p.Debugger = f.Debugger }))
	}, nil
}
