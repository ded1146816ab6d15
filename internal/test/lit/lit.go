// Package lit runs LIT files as llvm-lit does with comgr's configuration, without Python.
package lit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/command"
)

// MaxSize bounds a LIT file.
const MaxSize = 64 << 20

// Run runs the LIT file t.File. The error says why the result is not Pass.
func Run(ctx context.Context, t *command.Test) (result.Result, error) {
	text, err := textfile.Read(t.File, MaxSize)
	if err != nil {
		return result.Unresolved, err
	}
	f, err := parse(t.File, string(text))
	if err != nil {
		return result.Unresolved, err
	}
	skip, xfail, err := f.decide(t)
	switch {
	case err != nil:
		return result.Unresolved, err
	case skip != "":
		return result.Unsupported, errors.New(skip)
	}
	t.Locate = func(path string) (string, int, bool) { return t.File, 1, path == proc.Abs("", t.File) }
	commands, err := f.commands(t)
	if err != nil {
		return result.Unresolved, err
	}
	var inBash bool
	for attempt := 1; ; attempt++ {
		if inBash, err = runCommands(ctx, t, commands); !command.IsFailure(err) || attempt > f.retries {
			break
		}
		t.Notef("attempt %d of %d failed at line %d", attempt, f.retries+1, command.LineOf(t.File, err))
	}
	switch {
	case err == nil && xfail != nil:
		return result.XPass, &command.Located{File: t.File, Line: xfail.line, Err: errors.New("XFAIL: expects this test to fail, and it passed")}
	case err == nil:
		f.lint(t, text, inBash)
	case command.IsFailure(err) && xfail != nil: // a crash or a timeout is never expected
		return result.XFail, nil
	}
	return command.ResultOf(err), err
}

// decide returns why the test is skipped, and the XFAIL that holds, if any.
func (f *file) decide(t *command.Test) (skip string, xfail *directive, err error) {
	for _, d := range f.conditions {
		holds := d.keyword == "XFAIL:"
		if d.text != "*" || !holds {
			if holds, err = featureTest(t, d)(d.text); err != nil {
				return "", nil, &command.Located{File: t.File, Line: d.line, Err: fmt.Errorf("%s %w", d.keyword, err)}
			}
		}
		switch {
		case d.keyword == "XFAIL:" && holds:
			xfail = &d
		case d.keyword == "REQUIRES:" && !holds, d.keyword == "UNSUPPORTED:" && holds:
			skip = fmt.Sprintf("%s:%d: %s %s", t.File, d.line, d.keyword, d.text)
		}
	}
	return skip, xfail, nil
}

// featureTest evaluates the expressions of a directive, and notes the features in them that look misspelt.
func featureTest(t *command.Test, d directive) func(string) (bool, error) {
	return func(expression string) (bool, error) {
		holds, names, err := evaluate(expression, t.Config.AvailableFeatures())
		known := t.Config.KnownFeatures()
		for _, name := range names {
			if hint := suggest.Hint(name, known); hint != "" && !slices.Contains(known, name) {
				t.Hollowf("%s:%d: %s unknown feature %s%s", t.File, d.line, d.keyword, name, hint)
			}
		}
		return holds, err
	}
}

// tempName is %t.
func tempName(t *command.Test) string {
	return filepath.Join(t.Scratch, "Output", filepath.Base(t.File)+".tmp")
}

// commands returns the RUN lines with their substitutions made.
func (f *file) commands(t *command.Test) (commands []directive, err error) {
	temp := tempName(t)
	if err := os.Mkdir(filepath.Dir(temp), 0o777); err != nil {
		return nil, err
	}
	const noLLVM = "\x00"
	llvm, missing := t.LLVM.Dir()
	if missing != nil {
		llvm = noLLVM
	}
	list := substitutions(t, llvm, temp)
	for _, d := range f.script {
		if d.keyword != "RUN:" {
			list, err = define(list, d)
		} else if d.text, err = substitute(d.text, list, featureTest(t, d)); missing != nil && strings.Contains(d.text, noLLVM) {
			err = missing
		} else if d.text != "" {
			commands = append(commands, d)
		}
		if err != nil {
			return nil, &command.Located{File: t.File, Line: d.line, Err: err}
		}
	}
	return commands, nil
}

// lint runs once a test has passed, to see whether the pass means anything.
func (f *file) lint(t *command.Test, text []byte, inBash bool) {
	// These may select a prefix on another machine, or in a process of their own.
	var unseen []string
	for _, d := range f.script {
		if inBash || d.keyword != "RUN:" || slices.ContainsFunc([]string{"%if ", "sh -c", "xargs ", "timeout ", "nice ", "||", "/FileCheck"}, func(s string) bool { return strings.Contains(d.text, s) }) {
			unseen = append(unseen, d.text)
		}
	}
	t.Lint(proc.Abs("", t.File), filecheck.Source{Name: t.File, Text: text}, unseen)
	t.LintShared()
	if !t.Asserted() {
		t.Hollowf("%s:%d: the test asserts nothing: no RUN line checks what another made", t.File, f.script[0].line)
	}
}
