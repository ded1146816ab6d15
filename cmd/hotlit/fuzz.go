package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/tool/fuzz"
)

func fuzzCommand() *cobra.Command {
	var opts fuzz.Options
	cmd := &cobra.Command{
		Use:   "fuzz -o DIR",
		Short: "Look for new faults with generated kernels, and write a small test for each",
		Long: `Generate valid kernels around the instructions that the errata and triggers are about. Rewrite
each, verify the output, and rewrite that again. Each new cause of failure is reduced, and
written to DIR as a test that fails until the rewriter is mended.

The exit status is 1 if a cause was found that is not among the known failures.`,
		Example: `  hotlit fuzz -o finds --rewriter build --time 10m --known known.txt
  hotlit fuzz -o finds --rewriter build --only ds_load_2addr_b64 --count 2000
  hotlit fuzz -o finds --rewriter new/build --against old/build --seed 7 --shard 1/4`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			report, err := opts.Run(cmd.Context(), cmd.Flags(), os.Stdout)
			if err == nil && report.Failed() {
				return proc.Exit(exitFailed)
			}
			return err
		},
	}
	opts.Flags(cmd.Flags())
	return cmd
}
