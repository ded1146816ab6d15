// Package lit runs LIT files as llvm-lit does with comgr's configuration, without Python.
package lit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/session"
)

// MaxSize bounds a LIT file.
const MaxSize = 64 << 20

// Run runs the LIT file t.File. The error says why the result is not Pass.
func Run(ctx context.Context, t *session.Test) (result.Result, error) {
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
	case skip != nil:
		return result.Unsupported, skip
	}
	t.Locate = func(path string) (string, int, bool) { return t.File, 1, path == proc.Abs("", t.File) }
	commands, err := f.commands(t)
	if err != nil {
		return result.Unresolved, err
	}
	if err := t.LinkShims(); err != nil {
		return result.Unresolved, err
	}
	var inBash bool
	for attempt := 1; ; attempt++ {
		if inBash, err = runCommands(ctx, t, commands); !session.IsFailure(err) || t.Failed() != nil || attempt > f.retries {
			break
		}
		t.Notef("attempt %d of %d failed at line %d", attempt, f.retries+1, session.LineOf(t.File, err))
	}
	if err == nil && xfail == nil {
		f.lint(t, text, inBash)
	}
	err = session.Join(t.Failed(), err) // a wrong rewrite does not stop the later lines
	switch {
	case err == nil && xfail != nil:
		return result.XPass, &session.Located{File: t.File, Line: xfail.line, Err: errors.New("XFAIL: expects this test to fail, and it passed")}
	case session.IsFailure(err) && xfail != nil: // a crash or a timeout is never expected
		return result.XFail, nil
	}
	return session.ResultOf(err), err
}

// decide returns why the test is skipped, and the XFAIL that holds, if any.
func (f *file) decide(t *session.Test) (skip error, xfail *directive, err error) {
	for _, d := range f.conditions {
		holds := d.keyword == "XFAIL:"
		if d.text != "*" || !holds {
			if holds, err = featureTest(t, d)(d.text); err != nil {
				return nil, nil, &session.Located{File: t.File, Line: d.line, Err: fmt.Errorf("%s %w", d.keyword, err)}
			}
		}
		switch {
		case d.keyword == "XFAIL:" && holds:
			xfail = &d
		case d.keyword == "REQUIRES:" && !holds, d.keyword == "UNSUPPORTED:" && holds:
			skip = &session.Located{File: t.File, Line: d.line, Err: fmt.Errorf("%s %s", d.keyword, d.text)}
		}
	}
	return skip, xfail, nil
}

// featureTest evaluates the expressions of a directive, and notes the features in them that look misspelt.
func featureTest(t *session.Test, d directive) func(string) (bool, error) {
	return func(expression string) (bool, error) {
		holds, names, err := evaluate(expression, t.Config.AvailableFeatures())
		known := t.Config.KnownFeatures()
		for _, name := range names {
			if hint := suggest.Hint(name, known); hint != "" && !slices.Contains(known, name) {
				t.Warnf(t.File, d.line, "%s unknown feature %s%s", d.keyword, name, hint)
			}
		}
		return holds, err
	}
}

// tempName is %t.
func tempName(t *session.Test) string {
	return filepath.Join(t.Scratch, "Output", filepath.Base(t.File)+".tmp")
}

// commands returns the RUN lines with their substitutions made.
func (f *file) commands(t *session.Test) (commands []directive, err error) {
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
	names := session.StepNames{}
	for _, d := range f.script {
		written := d.text
		if d.keyword != "RUN:" {
			list, err = define(list, d)
		} else if d.text, err = substitute(d.text, list, featureTest(t, d)); missing != nil && strings.Contains(d.text, noLLVM) {
			err = missing
		} else if d.text != "" {
			d.step = session.Step{Name: names.Name(label(written), written), Line: d.line, Text: shorten(t, d.text)}
			commands = append(commands, d)
		}
		if err != nil {
			return nil, &session.Located{File: t.File, Line: d.line, Err: err}
		}
	}
	return commands, nil
}

// label returns the program that a RUN line starts with, to name its step.
func label(line string) string {
	for word := range strings.FieldsSeq(line) {
		isPrefix := word == "env" || word == "not" || word[0] == '-' || strings.Contains(word, "=")
		if !isPrefix {
			return path.Base(word)
		}
	}
	return ""
}

// lint runs once a test has passed, to see whether the pass means anything.
func (f *file) lint(t *session.Test, text []byte, inBash bool) {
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
		t.Warnf(t.File, f.script[0].line, "the test asserts nothing: no RUN line checks what another made")
	}
}
