package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/tool/inspect"
)

func inspectCommand() *cobra.Command {
	var task rewriter.Task
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Show a code object's identity, sections, kernels and the sites that need a patch",
		Example: "  hotlit inspect kernel.co --json",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return inspect.File(os.Stdout, args[0], task.Options(), asJSON)
		},
	}
	task.RewriteFlags(cmd.Flags())
	task.ErrataFlags(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
