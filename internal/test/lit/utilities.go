package lit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// dispatch runs a command line. env and not are ours, since the system's could not start an in-process command.
func dispatch(ctx context.Context, c *session.Call) error {
	switch name := c.Args[0]; {
	case strings.HasPrefix(name, "%"):
		return unknownSubstitution(name)
	case name == "env":
		return env(ctx, c)
	case !makesOnly(c.Args) && command.LookupProgram(c.Session, name) == nil: // ours say for themselves
		c.Assert()
	}
	switch args := c.Args[1:]; c.Args[0] {
	case "not":
		return not(ctx, c)
	case "count":
		return count(c)
	case "cmp":
		if len(args) == 2 && !strings.HasPrefix(args[0], "-") && !strings.HasPrefix(args[1], "-") {
			if equalFiles(c.Path(args[0]), c.Path(args[1])) {
				return nil // nearly every fixture ends this way, and a process costs more than its rewrites
			}
			if cause := c.Differ(c.Path(args[0]), c.Path(args[1])); cause != nil {
				return &command.Exited{Status: 1, Cause: cause}
			}
		}
	}
	return command.Program(ctx, c)
}

func equalFiles(a, b string) bool {
	first, errFirst := files.Read(a, 16<<20)
	second, errSecond := files.Read(b, 16<<20)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

// makesOnly reports whether a command is known to produce something and judge nothing.
func makesOnly(args []string) bool {
	name := filepath.Base(args[0])
	return slices.Contains(llvmTools, name) || slices.Contains(strings.Fields(": cat cd cp dd echo export mkdir mv printf rm sed touch"), name)
}

func env(ctx context.Context, c *session.Call) error {
	inner := *c
	args := c.Args[1:]
	for ; len(args) > 0; args = args[1:] {
		if arg := args[0]; arg == "-i" || arg == "-" {
			inner.Env = proc.Env{}
		} else if arg == "-u" && len(args) > 1 {
			inner.Env, args = inner.Env.Without(args[1]), args[1:]
		} else if strings.HasPrefix(arg, "-") {
			return command.Program(ctx, c)
		} else if strings.Contains(arg, "=") {
			inner.Env = inner.Env.With(arg)
		} else {
			break
		}
	}
	if len(args) == 0 || len(inner.Env) == 0 {
		return command.Program(ctx, c)
	}
	inner.Args = args
	return dispatch(ctx, &inner)
}

// not is LLVM's: it wants a failure, or with --crash a crash, and neither stands for the other.
func not(ctx context.Context, c *session.Call) error {
	c.Args = c.Args[1:]
	wantCrash := len(c.Args) > 0 && c.Args[0] == "--crash"
	if wantCrash {
		c.Args = c.Args[1:]
	}
	if len(c.Args) == 0 {
		return proc.Exit(1)
	}
	name := c.Args[0]
	err := dispatch(ctx, c)
	_, crashed := errors.AsType[*proc.Crash](err)
	_, exited := errors.AsType[proc.Exit](err)
	switch {
	case wantCrash && crashed, !wantCrash && exited:
		return nil
	case err == nil:
		fmt.Fprintf(c.Stderr, "not: %s succeeded\n", filepath.Base(name))
		return proc.Exit(1)
	case exited:
		fmt.Fprintf(c.Stderr, "not: %s failed without crashing\n", filepath.Base(name))
		return proc.Exit(1)
	}
	return err
}

type lineCounter int

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

func count(c *session.Call) error {
	want, err := strconv.Atoi(strings.Join(c.Args[1:], " "))
	if err != nil {
		fmt.Fprintln(c.Stderr, "usage: count LINES")
		return proc.Exit(2)
	}
	var got lineCounter
	if c.Stdin != nil {
		if _, err := io.Copy(&got, c.Stdin); err != nil {
			return err
		}
	}
	if int(got) != want {
		fmt.Fprintf(c.Stderr, "Expected %d lines, got %d.\n", want, got)
		return proc.Exit(1)
	}
	return nil
}
