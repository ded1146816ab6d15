package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
)

func rewriteCommand() *cobra.Command {
	var session sessionFlags
	var debugger debuggerFlag
	var asked command.Asked
	var output string
	cmd := &cobra.Command{
		Use:   "rewrite IN",
		Short: "Rewrite one code object",
		Example: `  hotlit rewrite kernel.co
  hotlit rewrite kernel.co -o out.co --rewriter build/libamd_comgr.so --entry-trampolines
  hotlit rewrite kernel.co --rewriter build --debugger gdb`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return session.with(cmd.Context(), ".", func(s *command.Session, cfg *config.Config) error {
				run, err := debugger.runner(s)
				if err != nil {
					return err
				}
				if run == nil {
					run = session.limited
				}
				return run(cmd.Context(), func(ctx context.Context) error {
					return command.Standalone(s, cfg).RewriteFile(ctx, args[0], output, asked)
				})
			})
		},
	}
	session.define(cmd.Flags(), false)
	debugger.define(cmd.Flags())
	asked.RewriteFlags(cmd.Flags())
	cmd.Flags().StringVarP(&output, "output", "o", "", "write to `FILE` (default: IN with .rewritten before its suffix)")
	return cmd
}
