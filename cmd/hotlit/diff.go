package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/tool/inspect"
)

func diffCommand() *cobra.Command {
	var asked command.Asked
	cmd := &cobra.Command{
		Use:     "diff IN OUT",
		Short:   "Show each changed site, before and after, with trampolines followed",
		Example: "  hotlit diff in.co out.co",
		Args:    arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			return inspect.Diff(os.Stdout, args[0], args[1], asked.Options())
		},
	}
	asked.RewriteFlags(cmd.Flags())
	asked.TriggerFlag(cmd.Flags())
	return cmd
}
