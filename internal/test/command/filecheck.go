package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
)

var fileCheckCommand = Command{
	Name:        "filecheck",
	Usage:       "FILE [FLAG...]",
	Run:         scriptFileCheck,
	Asserts:     true,
	ReadsOutput: true,
	Program:     "FileCheck",
	AsProgram:   fileCheckProgram,
	Help: Help{
		Short: "Match standard input against the checks in FILE, as FileCheck does",
		Long: `Match standard input against the checks in FILE, with FileCheck's exit codes and flags:
check-prefix, check-prefixes, comment-prefixes, input-file, match-full-lines, strict-whitespace,
ignore-case, implicit-check-not, enable-var-scope, D, allow-empty, allow-unused-prefixes,
allow-deprecated-dag-overlap and dump-input.`,
		Example: "  llvm-objdump -d out.co | hotlit filecheck test.s --check-prefix=DISASM",
	},
}

var errWeak = errors.New("these checks also pass on the rewrite's input, so they prove nothing about the rewrite")

// fileCheckProgram is LLVM's FileCheck, which prints its own errors.
func fileCheckProgram(ctx context.Context, c *session.Call) error {
	c.Args = append(strings.Fields(c.Env.Get("FILECHECK_OPTS")), c.Args...)
	// A script has other ways to see a change, but a LIT file seldom does.
	weak := &session.Located{File: c.File, Line: c.Step().Line, Err: errWeak}
	err := fileCheck(ctx, c, weak)
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if errors.Is(err, filecheck.ErrInputTooLarge) { // it is our limit, and no verdict that "not" could expect
		return err
	}
	fmt.Fprintln(c.Stderr, err)
	return &Exited{proc.Exit(filecheck.ExitCode(err)), err}
}

func scriptFileCheck(ctx context.Context, c *session.Call) error {
	if len(c.Args) == 0 {
		return ErrUsage
	}
	return asFailure(fileCheck(ctx, c, nil))
}

// asFailure lets "!" accept a mismatch, and no other error of FileCheck's.
func asFailure(err error) error {
	if errors.As(err, new(*filecheck.Mismatch)) {
		return &session.Failure{Err: err}
	}
	return err
}

// fileCheck takes weak for Call.DoubtView.
func fileCheck(ctx context.Context, c *session.Call, weak *session.Located) error {
	opts, err := filecheck.ParseArgs(c.Args)
	// The input is read first and whole: a writer whose reader has left would fail too.
	c.Uses(c.Dir, opts.InputFile) // FILECHECK_OPTS may have named it
	input, from, readErr := readInput(c, opts.InputFile)
	if err != nil {
		return err
	}
	src, err := c.CheckSource(opts.CheckFile, opts.Prefixes)
	if err != nil {
		return err
	}
	checks, err := filecheck.Compile(src, opts)
	if err = cmp.Or(err, readErr); err != nil {
		return err
	}
	view := c.Trace.ViewOn(from, len(input.Text))
	if err := c.Match(ctx, checks, input); err != nil {
		return view.Checked(src, c.Args).Attach(err)
	}
	c.DoubtView(ctx, checks, input, view, weak)
	return nil
}

// readInput returns the text of a file or of standard input, and where that came from.
func readInput(c *session.Call, file string) (in filecheck.Input, from evidence.Stream, err error) {
	const stdinName = "<stdin>"
	if file != "" && file != "-" {
		f, err := os.Open(c.Path(file))
		if err != nil {
			return in, from, files.Plain(file, err)
		}
		defer func() { _ = f.Close() }()
		in, err = filecheck.ReadInput(file, f)
		return in, evidence.StreamOf(f), err
	}
	if c.Stdin == nil {
		return filecheck.Input{Name: stdinName}, from, nil
	}
	in, err = filecheck.ReadInput(stdinName, c.Stdin)
	if c.StdinFrom != nil {
		return in, evidence.StreamOf(c.StdinFrom), err
	}
	return in, evidence.StreamOf(c.Stdin), err
}
