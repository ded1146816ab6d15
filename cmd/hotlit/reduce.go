package main

import (
	"os"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/tool/reduce"
)

func reduceCommand() *cobra.Command {
	var flags sessionFlags
	var opts reduce.Options
	cmd := &cobra.Command{
		Use:   "reduce INPUT -o OUT.txtar",
		Short: "Shrink a failing source, code object or bundle to a small test",
		Long: `Shrink a failing source, code object or bundle to a small test that fails with the same cause.
OUT is never overwritten. Ctrl-C writes the best so far.

Exit status: 0 OUT was written, 1 INPUT does not fail or no test shows it, 2 usage or environment.`,
		Example: `  hotlit reduce crash.zip -o crash.txtar --rewriter ~/comgr/build
  hotlit reduce gemm.co -o gemm.txtar --rewriter new/build --against old/build
  hotlit reduce gemm.co --cause 'values v_wmma' --lit -o hotswap-wmma.s --rewriter build`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			opts.Input, opts.Timeout = args[0], flags.timeout
			return flags.with(cmd.Context(), ".", func(s *session.Session, cfg *config.Config) error {
				return opts.Run(cmd.Context(), s, cfg, os.Stdout)
			})
		},
	}
	fs := cmd.Flags()
	flags.define(fs, true)
	// A hang is waited for once for each candidate.
	flags.timeout.Duration = 10 * time.Second
	timeout := fs.Lookup("timeout")
	timeout.DefValue = flags.timeout.String()
	timeout.Usage = "time limit for each candidate, in seconds or as 2m; 0 for none"
	opts.Task.Flags(fs)
	fs.StringVarP(&opts.Output, "output", "o", "", "write the test to `FILE`")
	fs.StringVar(&opts.Cause, "cause", "", "of several causes, keep the one that has these `WORDS`")
	fs.StringVar(&opts.Against, "against", "", "take the rewriter `SPEC` for correct; without --cause, keep the difference from its output")
	fs.BoolVar(&opts.LIT, "lit", false, "write a LIT fixture, whose name ends in .s")
	fs.IntVarP(&opts.Workers, "workers", "j", runtime.GOMAXPROCS(0), "try `N` candidates at a time")
	return cmd
}
