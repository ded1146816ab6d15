package command

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
)

// A shim is a program that stands for an in-process command, for the sake of
// programs that start it themselves, such as sh -c or timeout. What must end
// the test it leaves in a file, since its exit status may be hidden or expected.
const (
	shimRole = "command"
	// These variables tell a shim which test it serves.
	shimReport = "HOTLIT_SHIM_REPORT"
	shimConfig = "HOTLIT_SHIM_CONFIG"
)

type shimFailure struct {
	Crash   *proc.Crash
	Message string
}

// Shim returns the path of a shim.
func (s *Session) Shim(name string) string { return filepath.Join(s.Root, "bin", name) }

// WriteShims must be called before tests run.
func (s *Session) WriteShims() error {
	if err := os.Mkdir(s.Shim(""), 0o777); err != nil {
		return err
	}
	for _, name := range []string{"hotswap-rewrite", "FileCheck"} {
		cmd, err := proc.Self(shimRole, name, proc.Abs("", "."), s.Rewriter.Spec, strconv.FormatBool(s.Verify))
		if err != nil {
			return err
		}
		if err := os.WriteFile(s.Shim(name), fmt.Appendf(nil, "#!/bin/sh\nexec %s \"$@\"\n", proc.Quote(cmd.Args...)), 0o777); err != nil {
			return err
		}
	}
	return nil
}

func (t *Test) shimReport() string { return filepath.Join(t.Scratch, ".shim-failure") }

// Environ returns the environment in which the test starts.
func (t *Test) Environ() proc.Env {
	return t.baseEnv().With(shimReport+"="+t.shimReport(), shimConfig+"="+t.Config.Path)
}

// ShimFailure returns, once, the crash or the wrong rewrite that a shim met.
func (t *Test) ShimFailure() error {
	data, err := os.ReadFile(t.shimReport())
	if err != nil {
		return nil
	}
	_ = os.Remove(t.shimReport())
	var failure shimFailure
	if err := json.Unmarshal(data, &failure); err != nil || failure.Crash == nil {
		return cmp.Or(err, errors.New(failure.Message))
	}
	return failure.Crash
}

func init() {
	proc.Serve(shimRole, func(args []string) int {
		name, home, spec, verify, args := args[0], args[1], args[2], args[3] == "true", args[4:]
		if name == "FileCheck" {
			return FileCheckMain(args)
		}
		// The SPEC is relative to where hotlit was started, the arguments to here.
		dir, cfg := proc.Abs("", "."), &config.Config{}
		err := os.Chdir(home)
		if path := os.Getenv(shimConfig); err == nil && path != "" {
			cfg, err = config.Finder{}.For(filepath.Dir(path))
		}
		if err == nil {
			err = runDriver(spec, verify, cfg, dir, args)
		}
		if path := os.Getenv(shimReport); path != "" && err != nil && !errors.As(err, new(proc.Exit)) {
			crash, _ := errors.AsType[*proc.Crash](err)
			data, _ := json.Marshal(shimFailure{crash, err.Error()})
			_ = files.Create(path, data) // the first failure stands
		}
		return exitStatus(err)
	})
}
