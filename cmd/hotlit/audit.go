package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/tool/audit"
)

func auditCommand() *cobra.Command {
	var opts audit.Options
	cmd := &cobra.Command{
		Use:   "audit PATH...|-",
		Short: "Rewrite and verify every gfx1250 code object in real libraries",
		Long: `Find the gfx1250 code objects in files and directories, or with - in a list on standard input:
bare, in offload bundles, or inside host programs, libraries and archives. Rewrite each distinct
one in a process of its own, verify the output, and rewrite that again.

A refusal, a wrong output, a crash or a timeout fails, unless the baseline already holds it.
An input that cannot be read always fails. FILE#N names one member of a container.`,
		Example: `  hotlit audit /opt/rocm/lib --rewriter build --json main.json
  hotlit audit /opt/rocm/lib --rewriter build --baseline main.json --markdown review.md
  hotlit audit librocblas.so --rewriter new/build --against old/build --repeat 5`,
		Args: arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return verdict(opts.Run(cmd.Context(), cmd.Flags(), args, stdin{cmd.Context()}, os.Stdout))
		},
	}
	opts.Flags(cmd.Flags())
	return cmd
}
