package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/tool/repro"
)

func reproCommand() *cobra.Command {
	var flags sessionFlags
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
			replay.Timeout = replay.Bundle.Limit(flags.timeout)
			return flags.with(cmd.Context(), ".", func(s *session.Session, _ *config.Config) (err error) {
				replay.Session = s
				if replay.Debug, err = debugger.attacher(s); err != nil {
					return err
				}
				return replay.Run(cmd.Context())
			})
		},
	}
	flags.define(cmd.Flags(), true)
	debugger.define(cmd.Flags())
	cmd.Flags().BoolVar(&replay.Script, "script", false, "run the whole test, and any program that it names; only for a bundle that you trust")
	cmd.MarkFlagsMutuallyExclusive("script", "debugger")
	return cmd
}
