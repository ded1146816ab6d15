package hotswap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/tempdir"
)

// maxOutput bounds the object that a program may hand back.
const maxOutput = 2 << 30

// Driver returns the rewriter behind a program with the command line of
// comgr's hotswap-rewrite test driver.
func Driver(path string) Rewriter { return driver(proc.Abs("", path)) }

type driver string

func (d driver) Rewrite(ctx context.Context, req Request) (Result, error) {
	return d.RewriteUnder(ctx, worker.Policy{}, req)
}

// RewriteUnder is Rewrite for hotlit itself, which limits and debugs the processes.
func (d driver) RewriteUnder(ctx context.Context, policy worker.Policy, req Request) (Result, error) {
	var flags []string
	if len(req.Object) == 0 {
		// The driver refuses an empty file before it calls the library.
		req.Object, flags = []byte{0}, []string{"--zero-size"}
	}
	return withFiles(req.Object, func(in, out string) (Result, error) {
		args := append(append([]string{in, req.Source, req.Target, "--output", out}, flags...), req.Options.driverFlags()...)
		if req.NullArgs {
			args = nil
		}
		var stdout proc.Capture
		log, usage, err := runProgram(ctx, policy, req, &stdout, string(d), args)
		if err != nil && !errors.As(err, new(proc.Exit)) {
			return Result{Log: log}, err
		}
		status, said := printedStatus(stdout.String())
		switch {
		case !said || status == Success && err != nil:
			cause := "it printed no result"
			if err != nil {
				cause = "it ended with " + err.Error()
			}
			return Result{Log: log}, &proc.Crash{Program: string(d), Cause: cause, Stderr: strings.TrimSpace(stdout.String() + log)}
		case status != Success:
			return answer(status, nil, log, usage), nil
		}
		object, err := files.Read(out, maxOutput)
		if err != nil {
			return Result{Log: log}, fmt.Errorf("%s printed SUCCESS, but its output cannot be read: %w", d, err)
		}
		return answer(Success, object, log, usage), nil
	})
}

func (o *Options) driverFlags() (flags []string) {
	if o == nil {
		return nil
	}
	if o.Size < OptionsSize {
		flags = append(flags, "--bad-options-size")
	}
	if o.Flags&^(EntryTrampolines|StrictMode) != 0 {
		flags = append(flags, "--bad-options-flags")
	}
	if o.Flags&EntryTrampolines != 0 {
		flags = append(flags, "--entry-trampolines")
	}
	if o.Flags&StrictMode != 0 {
		flags = append(flags, "--strict-mode")
	}
	return flags
}

func printedStatus(stdout string) (Status, bool) {
	for line := range strings.Lines(stdout) {
		for _, prefix := range []string{"RESULT: ", "NULL_ARGS: ", "FAILED: unexpected error status "} {
			if name, ok := strings.CutPrefix(strings.TrimSpace(line), prefix); ok {
				status, err := ParseStatus(name)
				return status, err == nil
			}
		}
	}
	return 0, false
}

// withFiles gives run a private copy of the input and a name for the output.
func withFiles(object []byte, run func(in, out string) (Result, error)) (Result, error) {
	dir, err := tempdir.Make()
	if err != nil {
		return Result{}, err
	}
	defer dir.Remove()
	in := filepath.Join(dir.Path, "in.co")
	if err := os.WriteFile(in, object, 0o666); err != nil {
		return Result{}, err
	}
	return run(in, filepath.Join(dir.Path, "out.co"))
}

func runProgram(ctx context.Context, policy worker.Policy, req Request, stdout io.Writer, path string, args []string) (log string, usage worker.Usage, err error) {
	var stderr proc.Capture
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = req.Dir, req.environment(), stdout, &stderr
	usage, err = worker.Run(ctx, policy, cmd)
	err = proc.SeeThroughShell(path, err)
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		crash.Stderr = strings.TrimSpace(stderr.String())
	}
	return stderr.String(), usage, err
}
