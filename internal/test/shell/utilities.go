package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// WithUtilities returns a Program that runs env, not and count itself and
// leaves the rest to other. The system's env and LLVM's not could not start a
// command that runs in process, and an installed LLVM may lack not and count.
func WithUtilities(other Program) Program {
	var self Program
	self = func(ctx context.Context, c Command) error {
		switch c.Args[0] {
		case "not":
			return not(ctx, c, self)
		case "count":
			return count(c)
		case "env":
			if inner, ok := behindEnv(c); ok {
				return self(ctx, inner)
			}
		}
		return other(ctx, c)
	}
	return self
}

// behindEnv returns the command of "env NAME=VALUE... COMMAND". Options are for
// the system's env, and so is PATH, which decides what the command's name means.
func behindEnv(c Command) (inner Command, ok bool) {
	for i, arg := range c.Args[1:] {
		name, _, isAssignment := strings.Cut(arg, "=")
		switch {
		case name == "" || name == "PATH" || name[0] == '-':
			return Command{}, false
		case isAssignment:
			c.Env = c.Env.With(arg)
		default:
			c.Args = c.Args[1+i:]
			return c, true
		}
	}
	return Command{}, false
}

// not is LLVM's: it wants a failure, or with --crash a crash, and neither stands for the other.
func not(ctx context.Context, c Command, run Program) error {
	c.Args = c.Args[1:]
	wantCrash := len(c.Args) > 0 && c.Args[0] == "--crash"
	if wantCrash {
		c.Args = c.Args[1:]
	}
	if len(c.Args) == 0 {
		return errors.New("not: no command follows")
	}
	name := filepath.Base(c.Args[0])
	err := run(ctx, c)
	if _, crashed := errors.AsType[*proc.Crash](err); crashed {
		if wantCrash && !errors.As(err, new(unexpectedCrash)) {
			return nil
		}
		return unexpectedCrash{err}
	}
	status, exited := errors.AsType[proc.Exit](err)
	switch {
	case err == nil:
		return Disappointed(name + " succeeded")
	case !exited:
		return err
	case status == exitBrokenPipe:
		return fmt.Errorf("not: %s ended because its reader left (%v), and that is not the failure that the line expects", name, status.Error())
	}
	if err := notStarted(name, status); err != nil {
		return err
	}
	if wantCrash {
		return Disappointed(name + " failed without crashing")
	}
	return nil
}

// Disappointed is exit status 1 of not, with the reason. LLVM's not prints none, and a test may check that.
type Disappointed string

func (d Disappointed) Error() string { return string(d) }
func (Disappointed) Unwrap() error   { return exitFailed }

// An unexpectedCrash has passed through a not. LLVM's not does not crash in
// its turn, so a "not --crash" around it must not accept this.
type unexpectedCrash struct{ error }

func (e unexpectedCrash) Unwrap() error { return e.error }

type lineCounter uint64

func (n *lineCounter) Write(p []byte) (int, error) {
	*n += lineCounter(bytes.Count(p, []byte("\n")))
	return len(p), nil
}

// count is LLVM's: it wants a number of lines on standard input.
func count(c Command) error {
	argument := strings.Join(c.Args[1:], " ")
	want, err := strconv.ParseUint(argument, 10, 32)
	if err != nil {
		return fmt.Errorf("count wants a number of lines, not %q", argument)
	}
	var got lineCounter
	if c.Stdin != nil {
		if _, err := io.Copy(&got, c.Stdin); err != nil {
			return fmt.Errorf("count: %w", err)
		}
	}
	if uint64(got) != want {
		fmt.Fprintf(c.Stderr, "Expected %d lines, got %d.\n", want, got)
		return exitFailed
	}
	return nil
}
