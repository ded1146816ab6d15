package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/run/suite"
)

func runCommand(opts *suite.Options) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [PATH...|-]",
		Short: "Run .txtar scripts and LIT files",
		Long:  "Run .txtar scripts and LIT files: files, directories, or with - a list on standard input.\nNo path means testdata. comgr's BUILD/test-lit means its tests, driver and LLVM.\nllvm-lit's flags and LIT_ variables are obeyed, or refused with what to use.",
		Example: `  hotlit run testdata/hotswap
  hotlit run --verify ~/comgr/build/test-lit
  hotlit run --ci --rewriter build --shard 1/4 --state run.state --json shard1.json`,
		RunE: func(cmd *cobra.Command, args []string) error {
			return verdict(opts.Run(cmd.Context(), cmd.Flags(), args, stdin{cmd.Context()}, os.Stdout))
		},
	}
	opts.Flags(cmd.Flags())
	return cmd
}
