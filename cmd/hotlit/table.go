package main

import (
	"errors"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// tableCommands returns the test commands that are subcommands too.
func tableCommands() (all []*cobra.Command) {
	for _, row := range command.All {
		if row.Help != (command.Help{}) {
			all = append(all, tableCommand(row))
		}
	}
	return all
}

func tableCommand(row command.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:                   row.Name + " " + row.Usage,
		Short:                 row.Help.Short,
		Long:                  row.Help.Long,
		Example:               row.Help.Example,
		DisableFlagsInUseLine: true,
	}
	run := row.Run
	if row.Flags != nil {
		run = row.Flags(cmd.Flags())
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := config.For(".")
		if err != nil {
			return err
		}
		s := &session.Session{LLVM: toolchain.New(config.Tools{}.Resolve(cfg.Defaults).LLVM, nil)}
		debug.SetGCPercent(gcPercent(largestFile(args)))
		err = run(cmd.Context(), s.Standalone(cfg, args...))
		switch {
		case errors.Is(err, command.ErrUsage):
			return wrongArguments(cmd)
		case errors.As(err, new(*session.Rejected)):
			return proc.Exit(exitFailed) // the report has said why
		}
		return err
	}
	return cmd
}

func largestFile(names []string) (size int64) {
	for _, name := range names {
		file, _ := container.Split(name)
		if info, err := os.Stat(file); err == nil {
			size = max(size, info.Size())
		}
	}
	return size
}

// gcPercent is the collector's setting for one command on objects of some size. What it keeps of
// a large object has few pointers, so to collect often costs little and bounds the garbage.
func gcPercent(size int64) int {
	const scale, least, most = 32 << 20, 3, 400
	return int(min(max(scale/max(size, 1), least), most))
}

// realProgram returns the subcommand that args call if it stands for a real
// program, as filecheck does. Such a one has flags, exit codes and signals of its own.
func realProgram(args []string) *command.Command {
	if len(args) < 2 || args[1] == "--help" || args[1] == "-h" {
		return nil
	}
	row := command.Lookup(args[0])
	if row == nil || row.AsProgram == nil || row.Help == (command.Help{}) {
		return nil
	}
	return row
}
