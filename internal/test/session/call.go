package session

import (
	"io"
	"os"
	"slices"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
)

// A Call is one use of a command.
type Call struct {
	*Test
	Args           []string // without the command's name
	Dir            string
	Env            proc.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StdinFrom is the Stdout of the call whose text Stdin carries. It is not
	// needed if the two are one file, or the ends of one of the system's pipes.
	StdinFrom io.Writer
	// Pin, if set, sends all of the call's rewrites to one process.
	Pin *worker.Pin
}

// NewCall returns a call in the test's directory, with its streams going to the log.
func (t *Test) NewCall(args ...string) *Call {
	if t.StartEnv == nil {
		t.StartEnv = t.Environ()
	}
	return &Call{Test: t, Args: args, Dir: t.Scratch, Env: t.StartEnv, Stdout: &t.Log, Stderr: &t.Log}
}

// Standalone returns a call with this process's directory, environment and streams.
func (s *Session) Standalone(cfg *config.Config, args ...string) *Call {
	t := s.NewTest("", cfg, s.Root)
	t.StartEnv = os.Environ()
	return &Call{Test: t, Args: args, Env: t.StartEnv, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr}
}

// Path resolves a name against the call's directory.
func (c *Call) Path(name string) string { return proc.Resolve(c.Dir, name) }

// RewriterEnv is the rewriter's own environment with the test's changes. Leaving
// out what is merely the test's own lets one worker serve many tests.
func (c *Call) RewriterEnv() proc.Env {
	if c.keepsStartEnv() {
		return c.Rewriter.Env.WithoutDirs()
	}
	now := c.Env.WithoutDirs()
	kept := c.Rewriter.Env.Only(func(key string) bool {
		unset := c.StartEnv.Has(key) && !now.Has(key)
		return !unset
	})
	return append(kept, c.setByTest()...)
}

// keepsStartEnv is true of nearly every call, and quick to tell.
func (c *Call) keepsStartEnv() bool { return slices.Equal(c.Env, c.StartEnv) }

// setByTest returns the variables to which the test has given a value.
func (c *Call) setByTest() proc.Env {
	if c.keepsStartEnv() {
		return nil
	}
	return slices.DeleteFunc(c.Env.WithoutDirs(), func(entry string) bool { return slices.Contains(c.StartEnv, entry) })
}
