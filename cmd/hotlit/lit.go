package main

import (
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/run/suite"
)

// litCommand is hotlit run as a whole program, for a link that has lit's name.
func litCommand() *cobra.Command {
	var opts suite.Options
	opts.Lit.LitsNames, opts.Display.AsLit = true, true
	cmd := runCommand(&opts)
	cmd.Use, cmd.Example = filepath.Base(os.Args[0])+" PATH...", ""
	cmd.Long = "This is hotlit, standing in for lit. It does what hotlit run does.\n\n" + cmd.Long
	cmd.Version = version.String()
	cmd.SetVersionTemplate("hotlit version {{.Version}}\n")
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.CompletionOptions.DisableDefaultCmd = true
	cmd.SetFlagErrorFunc(pointToHelp)
	return cmd
}
