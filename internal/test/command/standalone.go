package command

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// These are the roles that any program which runs tests must be able to play, a test binary too.
func init() {
	proc.Serve(proc.Roles{shimRole: shimMain, rewriter.BuiltinRole: worker.Main(rewriter.OpenBuiltin)})
}

// exitTrouble is the status of a program of ours that could not do its work.
const exitTrouble = 2

// Main runs the command as the whole of this process, on the rewriter that
// spec names, and returns the exit status.
func (cmd *Command) Main(spec string, args []string) int {
	return cmd.exitStatus(cmd.standalone(new(session.Session).Standalone(&config.Config{}, args...), spec))
}

// DriverMain is the program hotswap-rewrite, on the rewriter that HOTLIT_REWRITER names.
func DriverMain(args []string) int {
	return driverCommand.Main(config.Tools{}.Resolve(config.Defaults{}).Rewriter, args)
}

func (cmd *Command) standalone(c *session.Call, spec string) (err error) {
	if c.Rewriter, err = rewriter.Choose(spec); err != nil {
		return err
	}
	err = cmd.asProgram(context.Background(), c)
	// comgr's driver makes its calls in one process, so no retry may hide a crash.
	if retries := c.Record().Retries; len(retries) > 0 {
		return &proc.Crash{Program: spec, Cause: "on a second call", Stderr: retries[0]}
	}
	return err
}

func (cmd *Command) exitStatus(err error) int {
	if exit, ok := errors.AsType[proc.Exit](err); ok || err == nil {
		return int(exit)
	}
	fmt.Fprintf(os.Stderr, "%s: %v\n", cmd.Program, err)
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		proc.DieLike(crash) // lit's "not" accepts any exit status, but no signal
	}
	return exitTrouble
}
