package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/tool/rewrite"
)

func rewriteCommand() *cobra.Command {
	var flags sessionFlags
	var debugger debuggerFlag
	var task rewriter.Task
	var output string
	cmd := &cobra.Command{
		Use:   "rewrite IN",
		Short: "Rewrite one code object",
		Example: `  hotlit rewrite kernel.co
  hotlit rewrite kernel.co -o out.co --rewriter build/libamd_comgr.so --entry-trampolines
  hotlit rewrite kernel.co --rewriter build --debugger gdb`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return flags.with(cmd.Context(), ".", func(s *session.Session, cfg *config.Config) error {
				attach, err := debugger.attacher(s)
				if err != nil {
					return err
				}
				if attach != nil {
					attach()
					flags.timeout.Duration = 0
				}
				return flags.limited(cmd.Context(), func(ctx context.Context) error {
					return rewrite.File(ctx, s.Standalone(cfg), args[0], output, task)
				})
			})
		},
	}
	flags.define(cmd.Flags(), false)
	debugger.define(cmd.Flags())
	task.RewriteFlags(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` (default: IN with .rewritten before its suffix)")
	return cmd
}
