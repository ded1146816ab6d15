package main

import (
	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
)

func verifyCommand() *cobra.Command {
	var v command.Verification
	cmd := &cobra.Command{
		Use:   "verify IN OUT",
		Short: "Judge a rewrite's output against its input",
		Long:  "Judge a rewrite's output against its input. Every rule answers ok, unproven or wrong.\nThe exit status is 1 on wrong, and with --strict also on unproven.",
		Example: `  hotlit verify in.co out.co
  hotlit verify in.co out.co --entry-trampolines --trigger v_sqrt_f32 --json`,
		Args: arguments(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := config.Finder{}.For(".")
			if err != nil {
				return err
			}
			err = v.Run(cmd.Context(), command.Standalone(&command.Session{}, cfg), args[0], args[1])
			if command.IsFailure(err) {
				return proc.Exit(exitFailed) // the report has said why
			}
			return err
		},
	}
	v.Flags(cmd.Flags())
	return cmd
}
