package command

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hotlit/hotlit/internal/config"
	"github.com/hotlit/hotlit/internal/proc"
	"github.com/hotlit/hotlit/internal/rewriter"
)

const shimRole = "command"

func init() {
	proc.Serve(shimRole, func(args []string) int {
		if args[2] == "FileCheck" {
			return FileCheckMain(args[3:])
		}
		// The SPEC is relative to where hotlit was started, the arguments to here.
		dir, _ := os.Getwd()
		if err := os.Chdir(args[0]); err != nil {
			return exitStatus(err)
		}
		return driverMain(args[1], dir, args[3:])
	})
}

// Standalone returns a call with this process's directory, environment and streams.
func Standalone(s *Session, cfg *config.Config, args ...string) *Call {
	t := s.NewTest("", cfg, s.Root)
	t.StartEnv = os.Environ()
	return &Call{Test: t, Args: args, Env: t.StartEnv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

// FileCheckMain runs FileCheck as a program and returns its exit status.
func FileCheckMain(args []string) int {
	return exitStatus(FileCheck(context.Background(), Standalone(&Session{}, &config.Config{}, args...)))
}

// DriverMain runs hotswap-rewrite as a program, on the rewriter that
// HOTLIT_REWRITER names, and returns its exit status.
func DriverMain(args []string) int { return driverMain(os.Getenv("HOTLIT_REWRITER"), "", args) }

func driverMain(spec, dir string, args []string) int {
	chosen, err := rewriter.Choose(spec)
	if err != nil {
		return exitStatus(err)
	}
	c := Standalone(&Session{Rewriter: chosen}, &config.Config{}, args...)
	c.Dir = dir
	// One call after another in one process, as in comgr's driver: no retry hides a crash.
	err = Driver(context.Background(), c)
	for _, retry := range c.Record().Retries {
		err = errors.Join(err, &proc.Crash{Program: spec, Cause: "SIGABRT", Stderr: retry})
	}
	return exitStatus(err)
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[proc.Exit](err); ok || err == nil {
		return int(exit)
	}
	fmt.Fprintln(os.Stderr, "hotswap-rewrite:", err)
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		proc.DieLike(crash) // lit's "not" accepts any exit status, but no signal
	}
	return 2
}
