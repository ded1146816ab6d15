package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/tool/inspect"
)

func inspectCommand() *cobra.Command {
	var asked command.Asked
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "inspect FILE",
		Short:   "Show a code object's identity, sections, kernels and the sites that need a patch",
		Example: "  hotlit inspect kernel.co --json",
		Args:    arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			return inspect.File(os.Stdout, args[0], asked.Options(), asJSON)
		},
	}
	asked.RewriteFlags(cmd.Flags())
	asked.TriggerFlag(cmd.Flags())
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
