// Package command holds hotlit's test commands. Each is written once, as a
// function of arguments, directory, environment and streams, and serves scripts,
// LIT files and the command line.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Call is one use of a command.
type Call struct {
	*Test
	Args           []string // without the command's name
	Dir            string
	Env            proc.Env
	Stdin          io.Reader
	Stdout, Stderr io.Writer
}

// Path resolves a name against the call's directory.
func (c *Call) Path(name string) string { return proc.Abs(c.Dir, name) }

// A Command is a row of the table of script commands.
type Command struct {
	Usage string
	Run   func(context.Context, *Call) error
	// Asserts is set if passing it proves something about a rewrite.
	Asserts bool
}

// Table returns the script commands by name.
func Table() map[string]Command {
	return map[string]Command{
		"compile":         {"SRC OUT [FLAG...]", compile, false},
		"elfcheck":        {"FILE KEY=VALUE...", elfCheck, true},
		"filecheck":       {"FILE [FLAG...]", scriptFileCheck, true},
		"hotswap-rewrite": {"IN [SOURCE-ISA TARGET-ISA] [FLAG...]", scriptDriver, false},
		"objdump":         {"[FLAG...] FILE", llvmTool("llvm-objdump"), false},
		"readelf":         {"[FLAG...] FILE", llvmTool("llvm-readelf"), false},
		"stanza":          {"FILE [FLAG...] [-- COMPILER-FLAG...]", runStanza, true},
		"verify":          {"IN OUT [FLAG...]", scriptVerify, true},
	}
}

// ErrUsage asks the caller to print the command's usage.
var ErrUsage = errors.New("usage")

// A Failure is a check that ran and said no. Only a Failure satisfies "!":
// bad usage, a missing file, a crash and a timeout never do.
type Failure struct{ Err error }

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// Failuref returns a Failure.
func Failuref(format string, args ...any) error { return &Failure{fmt.Errorf(format, args...)} }

// IsFailure reports whether err is a Failure.
func IsFailure(err error) bool { return errors.As(err, new(*Failure)) }

// NotFailure is for a fault of the test itself, which "!" must not accept.
func NotFailure(err error) error {
	if failure, ok := errors.AsType[*Failure](err); ok {
		return failure.Err
	}
	return err
}

// Excerpt returns the two ends of a long text, for a message or a log.
func Excerpt(text string) string {
	const lines, size = 20, 4 << 10
	text = strings.TrimRight(text, "\n")
	head, tail := strings.SplitAfter(text[:min(len(text), size)], "\n"), strings.SplitAfter(text[max(0, len(text)-size):], "\n")
	first, last := strings.Join(head[:min(len(head), lines)], ""), strings.Join(tail[max(0, len(tail)-lines):], "")
	if len(first)+len(last) >= len(text) {
		return text
	}
	return fmt.Sprintf("%s\n[%d bytes left out]\n%s", strings.TrimSuffix(first, "\n"), len(text)-len(first)-len(last), last)
}
