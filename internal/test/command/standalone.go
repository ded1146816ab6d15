package command

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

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
func DriverMain(args []string) int {
	return exitStatus(runDriver(os.Getenv("HOTLIT_REWRITER"), false, &config.Config{}, "", args))
}

func runDriver(spec string, verify bool, cfg *config.Config, dir string, args []string) error {
	chosen, err := rewriter.Choose(spec)
	if err != nil {
		return err
	}
	c := Standalone(&Session{Rewriter: chosen, Verify: verify}, cfg, args...)
	c.Dir = dir
	err = Driver(context.Background(), c)
	// comgr's driver makes its calls in one process, so no retry may hide a crash.
	if retries := c.Record().Retries; len(retries) > 0 {
		return &proc.Crash{Program: spec, Cause: "on a second call", Stderr: retries[0]}
	}
	return err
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
