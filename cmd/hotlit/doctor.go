package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/tool/doctor"
)

func doctorCommand() *cobra.Command {
	var tools config.Tools
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what was found, what is missing and how to get it",
		Example: "  hotlit doctor --rewriter /opt/rocm",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.For(".")
			if err != nil {
				return err
			}
			if !doctor.Examine(cmd.Context(), os.Stdout, tools.Resolve(cfg.Defaults)) {
				return proc.Exit(exitUsage)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&tools.Rewriter, "rewriter", "", config.RewriterUsage)
	cmd.Flags().StringVar(&tools.LLVM, "llvm", "", config.LLVMUsage)
	return cmd
}
