// Package script runs a .txtar test on go-internal's testscript, with hotlit's
// commands, and with that engine's roads to a false pass closed.
package script

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A Func is a command as testscript has them.
type Func = func(ts *testscript.TestScript, negated bool, args []string)

// An Engine runs scripts. The zero value has hotlit's commands alone.
type Engine struct {
	// Commands are the user's own.
	Commands map[string]Func
}

// A run is one run of one script.
type run struct {
	Engine
	ctx  context.Context // testscript's commands take none
	test *session.Test
	*archive
	work string
	ts   *testscript.TestScript
	env  proc.Env

	current int // the number of the line that is running
	ran     []bool
	// failure is why the current line failed, if one of our commands has said so.
	failure error
	// unread are the failures of other commands, whose messages come with the log.
	unread []*loggedError
	// ended is set once the script has no more lines to run, and skipped if it said skip.
	ended   bool
	skipped error

	stdin          *input
	stdout, stderr io.Writer // of the last command
	tty            bool
	cut            bool // the last command's output was too long to keep
	background     []*job
	compared       []string // golden files, under --update
}

// Run runs the script t.File with hotlit's commands alone.
func Run(ctx context.Context, t *session.Test) (result.Result, error) { return Engine{}.Run(ctx, t) }

// Run runs the script t.File. The error says why the result is not Pass.
func (e Engine) Run(ctx context.Context, t *session.Test) (result.Result, error) {
	raw, err := files.Read(t.File, MaxSize)
	if err != nil {
		return result.Unresolved, err
	}
	r, got, err := e.run(ctx, t, raw)
	if got != result.Pass || len(t.Edits()) == 0 {
		return got, err
	}
	err = r.update(ctx)
	return session.ResultOf(err), err
}

// run runs a script's text, and changes no file of the user's.
func (e Engine) run(ctx context.Context, t *session.Test, raw []byte) (*run, result.Result, error) {
	a, err := parse(t.File, raw, e.commandNames())
	if err != nil {
		return nil, result.Fail, err
	}
	if err := t.LinkShims(); err != nil {
		return nil, result.Unresolved, err
	}
	ctx, cancel := context.WithCancel(ctx)
	r := &run{Engine: e, ctx: ctx, test: t, archive: a, work: filepath.Join(t.Scratch, "script-work"), ran: make([]bool, len(a.lines))}
	defer r.reap()
	defer cancel()
	t.Locate = func(path string) (string, int, bool) {
		if i := a.member(r.work, path); i >= 0 {
			return t.File, a.firstLine[i], true
		}
		return "", 0, false
	}

	trouble := r.execute()
	err = session.Join(trouble, r.settleBackground())
	if r.ended {
		r.lint()
		err = session.Join(err, t.TakeWarnings())
	}
	if err = session.Join(t.Failed(), err); err == nil && r.skipped != nil {
		return r, result.Unsupported, r.skipped
	}
	return r, session.ResultOf(err), err
}

// lint runs once a script has reached its end, to see whether its checks mean anything.
func (r *run) lint() {
	var skipped []string
	for i, l := range r.lines {
		// Behind exec, a program may run FileCheck where we cannot see it.
		unseen := l.name == "exec" && len(l.words) > 0 && command.LookupProgram(r.test.Session, l.words[0]) == nil
		if unseen || l.name != "" && !r.ran[i] && r.mayRun(i) {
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
		r.test.Warnf(r.test.File, 1, "the script asserts nothing; add a check such as stanza, filecheck, elfcheck, verify or stdout")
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
