package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/tool/inspect"
)

func diffCommand() *cobra.Command {
	var task rewriter.Task
	cmd := &cobra.Command{
		Use:     "diff IN OUT",
		Short:   "Show each changed site, before and after, with trampolines followed",
		Example: "  hotlit diff in.co out.co",
		Args:    arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error {
			return inspect.Diff(os.Stdout, args[0], args[1], task.Options())
		},
	}
	task.RewriteFlags(cmd.Flags())
	task.ErrataFlags(cmd.Flags())
	return cmd
}
