package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/suite"
	"github.com/hotlit/hotlit/internal/tool/doctor"
)

func doctorCommand() *cobra.Command {
	var rewriter, llvm string
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what was found, what is missing and how to get it",
		Example: "  hotlit doctor --rewriter /opt/rocm",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !doctor.Examine(cmd.Context(), os.Stdout, rewriter, llvm) {
				return proc.Exit(exitUsage)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&rewriter, "rewriter", "", runner.RewriterUsage)
	cmd.Flags().StringVar(&llvm, "llvm", "", suite.LLVMUsage)
	return cmd
}
