// Package lit runs LIT files as llvm-lit does with comgr's configuration, without Python.
package lit

import (
	"context"
	"errors"
	"fmt"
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
func Run(ctx context.Context, t *session.Test) (result.Result, error) { return run(ctx, t, false) }

// RunWithoutXFail is Run for a test whose XFAIL lines are not to hold.
func RunWithoutXFail(ctx context.Context, t *session.Test) (result.Result, error) {
	return run(ctx, t, true)
}

func run(ctx context.Context, t *session.Test, ignoreXFail bool) (result.Result, error) {
	text, err := textfile.Read(t.File, MaxSize)
	if err != nil {
		return result.Unresolved, err
	}
	f, err := parse(ctx, t.File, string(text))
	if err != nil {
		return unresolved(err)
	}
	skip, xfail, err := f.decide(t)
	switch {
	case err != nil:
		return result.Unresolved, err
	case skip != nil:
		return result.Unsupported, skip
	case ignoreXFail:
		xfail = nil
	}
	own := proc.Abs("", t.File)
	t.Locate = func(path string) (string, int, bool) { return t.File, 1, path == own }
	lines, err := f.runLines(ctx, t, xfail != nil)
	switch {
	case errors.As(err, new(unknownSubstitution)): // lit would run the line, and fail
		return result.Fail, err
	case err != nil:
		return unresolved(err)
	}
	if err := t.LinkShims(); err != nil {
		return result.Unresolved, err
	}
	script := newScript(t, lines)
	// A test that expects to fail, or may try again, ends at its first failure as it does under lit.
	script.goesOn = t.KeepGoing && xfail == nil && f.retries == 0
	for attempt := 1; ; attempt++ {
		err = script.run(ctx)
		mayRetry := session.IsFailure(err) && t.Failed() == nil && attempt <= f.retries
		if !mayRetry {
			break
		}
		t.Notef("attempt %d of %d failed at line %d", attempt, f.retries+1, session.LineOf(t.File, err))
	}
	if err == nil && xfail == nil {
		f.lint(t, text, script.needsBash != nil)
		script.checkDriverWasOurs()
		doubtUnknownNames(t, lines)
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

// unresolved is the result of a file that could not be read to its end.
func unresolved(err error) (result.Result, error) {
	if errors.As(err, new(session.Timeout)) {
		return result.Timeout, err
	}
	return result.Unresolved, err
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

// lint runs once a test has passed, to see whether the pass means anything.
func (f *file) lint(t *session.Test, text []byte, inBash bool) {
	// These may select a prefix on another machine, or in a process of their own.
	outOfSight := []string{"%if ", "sh -c", "xargs ", "timeout ", "nice ", "env -", "PATH=", "||", "/FileCheck"}
	var unseen []string
	for _, d := range f.script {
		inLine := func(text string) bool { return strings.Contains(d.text, text) }
		if inBash || d.keyword != "RUN:" || slices.ContainsFunc(outOfSight, inLine) {
			unseen = append(unseen, d.text)
		}
	}
	t.Lint(proc.Abs("", t.File), filecheck.Source{Name: t.File, Text: text}, unseen)
	t.LintShared()
	if !t.Asserted() {
		t.Warnf(t.File, f.script[0].line, "the test asserts nothing: no RUN line checks what another made")
	}
}
