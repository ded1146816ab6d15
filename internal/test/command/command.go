// Package command holds hotlit's test commands. Each is written once, as a
// function of a session.Call, and one table gives it to scripts, to RUN lines
// and to the command line. A new command is a file like compile.go, and a line in All.
package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/test/session"
)

// All is the table of commands.
var All = []Command{
	compileCommand,
	elfCheckCommand,
	fileCheckCommand,
	driverCommand,
	objdumpCommand,
	readelfCommand,
	stanzaCommand,
	verifyCommand,
}

// A Func does a command's work. It returns a session.Failure if a check said
// no, ErrUsage, or any other error, which "!" and "not" never accept.
type Func func(context.Context, *session.Call) error

// A Command is a row of the table.
type Command struct {
	// Name is the command's in scripts, and Usage follows it in messages.
	Name, Usage string
	// Run does the work. A command with flags sets Flags in its place, which
	// defines them and returns the function that uses them.
	Run   Func
	Flags func(*pflag.FlagSet) Func

	// Asserts is set if passing it proves something about a rewrite.
	Asserts bool
	// Independent is set if each use is a test of its own, named by its
	// arguments: it runs after another line has failed, and later lines run after it has.
	Independent bool
	// ReadsOutput gives it the last command's standard output as its input, and leaves that text for the next line.
	ReadsOutput bool

	// Program, if set, is its name in RUN lines, behind exec, and in the PATH of a test's programs.
	Program string
	// AsProgram is set if that stands for a real program, whose output and exit statuses differ from Run's.
	AsProgram Func

	// Help, if set, makes it a subcommand of hotlit too. There it has LLVM, but no rewriter.
	Help Help
}

// Help is what hotlit --help says of a subcommand.
type Help struct{ Short, Long, Example string }

// ErrUsage asks the caller to print the command's usage.
var ErrUsage = errors.New("usage")

// Lookup returns the command of that name, or nil.
func Lookup(name string) *Command { return find(func(c Command) bool { return c.Name == name }) }

func find(match func(Command) bool) *Command {
	if i := slices.IndexFunc(All, match); i >= 0 {
		return &All[i]
	}
	return nil
}

// Call runs the command on the call's arguments.
func (cmd *Command) Call(ctx context.Context, c *session.Call) error {
	run := cmd.Run
	if cmd.Flags != nil {
		fs := newFlags()
		run = cmd.Flags(fs)
		if err := parseFlags(c, fs, c.Args); err != nil {
			return err
		}
		c.Args = fs.Args()
	}
	err := run(ctx, c)
	if errors.Is(err, ErrUsage) {
		return fmt.Errorf("usage: %s %s", cmd.Name, cmd.Usage)
	}
	return err
}

func newFlags() *pflag.FlagSet {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.SetOutput(io.Discard)
	return fs
}

// parseFlags lets a flag that reads a file find it in the call's directory.
func parseFlags(c *session.Call, fs *pflag.FlagSet, args []string) error {
	fs.VisitAll(func(flag *pflag.Flag) {
		if value, ok := flag.Value.(interface{ RelativeTo(dir string) }); ok {
			value.RelativeTo(c.Dir)
		}
	})
	return fs.Parse(args)
}
