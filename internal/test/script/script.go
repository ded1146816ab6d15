// Package script runs a .txtar test on go-internal's testscript, with hotlit's
// commands, and with that engine's roads to a false pass closed.
package script

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/command"
)

// A run is one run of one script.
type run struct {
	ctx  context.Context // testscript's commands take none
	test *command.Test
	*archive
	work string
	ts   *testscript.TestScript
	env  proc.Env

	current int // the number of the line that is running
	ran     []bool
	failure error // set by our commands; testscript's own failures come as log text

	stdin      *string
	tty        bool
	cut        bool // the last command's output was too long to keep
	background []*job
	compared   []string // golden files, under --update
}

// Run runs the script t.File. The error says why the result is not Pass.
func Run(ctx context.Context, t *command.Test) (result.Result, error) {
	a, err := load(t.File)
	if err != nil {
		if errors.As(err, new(*command.Located)) {
			return result.Fail, err
		}
		return result.Unresolved, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &run{ctx: ctx, test: t, archive: a, work: filepath.Join(t.Scratch, "script-work"), ran: make([]bool, len(a.lines))}
	defer r.reap()
	defer cancel()
	t.Script = true
	t.Locate = func(path string) (string, int, bool) {
		if i := a.member(r.work, path); i >= 0 {
			return t.File, a.firstLine[i], true
		}
		return "", 0, false
	}

	end := r.execute()
	if fatal := t.ShimFailure(); fatal != nil { // from the background
		end.failed, r.failure = true, fatal
	}
	switch {
	case end.failed:
		return r.failed(end.log)
	case end.skipped:
		return result.Unsupported, errors.New(end.reason)
	}
	r.lint()
	if hollow := t.Record().Hollow; len(hollow) > 0 {
		return result.Fail, errors.New(strings.Join(hollow, "\n"))
	}
	if err := r.applyEdits(); err != nil {
		return result.Fail, err
	}
	return result.Pass, nil
}

func (r *run) failed(log string) (result.Result, error) {
	err := r.failure
	if err == nil {
		err = r.engineFailure(log)
	}
	if r.current == 0 {
		return result.Fail, fmt.Errorf("%s: %w", r.test.File, err)
	}
	return command.ResultOf(err), &command.Located{File: r.test.File, Line: r.current, Command: r.lines[r.current-1].text, Err: err}
}

// lint runs once a script has passed, to see whether the pass means anything.
func (r *run) lint() {
	var skipped []string
	for i, l := range r.lines {
		// Behind exec, FileCheck may run where we cannot see it.
		if l.name != "" && (!r.ran[i] && r.mayRun(i) || l.name == "exec" && l.words[0] != "FileCheck") {
			skipped = append(skipped, l.text)
		}
	}
	for _, f := range r.Files {
		if path := r.path(f); r.test.Checked(path) || toolchain.IsSource(f.Name) || !r.names(f) {
			r.test.Lint(path, r.test.Source(path, f.Name, f.Data), skipped)
		}
	}
	r.test.LintShared()
	if !r.test.Asserted() {
		r.test.Hollowf("%s:1: the script asserts nothing; add a check such as stanza, filecheck, elfcheck, verify or stdout", r.test.File)
	}
}

func (r *run) path(f txtar.File) string { return filepath.Join(r.work, f.Name) }

// names reports whether a command names a file or its directory, and so may use it as data.
func (r *run) names(f txtar.File) bool {
	first, _, _ := strings.Cut(filepath.ToSlash(f.Name), "/")
	return slices.ContainsFunc(r.lines, func(l line) bool { return strings.Contains(l.rest, first) })
}

// mayRun is false for a line that follows a stop with no condition.
func (r *run) mayRun(i int) bool {
	return !slices.ContainsFunc(r.lines[:i], func(l line) bool { return l.name == "stop" && len(l.conditions) == 0 })
}
