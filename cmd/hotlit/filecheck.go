package main

import (
	"github.com/spf13/cobra"
)

// fileCheckCommand is for help and completion; main runs FileCheck itself.
func fileCheckCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "filecheck FILE [FLAG...]",
		Short: "Match standard input against the checks in FILE, as FileCheck does",
		Long: `Match standard input against the checks in FILE, with FileCheck's exit codes and flags:
check-prefix, check-prefixes, comment-prefixes, input-file, match-full-lines, strict-whitespace,
ignore-case, implicit-check-not, enable-var-scope, D, allow-empty, allow-unused-prefixes,
allow-deprecated-dag-overlap and dump-input.`,
		Example: "  llvm-objdump -d out.co | hotlit filecheck test.s --check-prefix=DISASM",
		Args:    arguments(1, -1),
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}
