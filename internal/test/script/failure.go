package script

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A recorder is the testscript.T of one script, on a goroutine of its own.
type recorder struct {
	*run
	log             string
	beforeFirstLine error
}

// FailNow is called when a line has failed, and once more at the end of a script in which any has.
// By returning it lets the script go on.
func (t *recorder) FailNow() {
	switch {
	case t.current == 0:
		failure := &loggedError{}
		t.unread = append(t.unread, failure)
		t.beforeFirstLine = &session.Located{File: t.test.File, Line: 1, Err: failure}
	case t.ended:
	default:
		l := t.lines[t.current-1]
		failure := t.lineFailure(l)
		t.test.FailAt(l.step, failure)
		t.failure = nil
		if t.ctx.Err() == nil && t.goesOnAfter(l, failure) {
			return
		}
		if slices.ContainsFunc(t.lines[t.current:], func(later line) bool { return later.name != "" }) {
			t.test.EndedEarly()
		}
	}
	runtime.Goexit()
}

func (t *recorder) Skip(args ...any) {
	t.skipped = errors.New(strings.TrimSuffix("the script says skip: "+fmt.Sprint(args...), ": "))
	runtime.Goexit()
}

func (t *recorder) Fatal(args ...any) {
	t.beforeFirstLine = fmt.Errorf("%s: %s", t.test.File, fmt.Sprint(args...))
	runtime.Goexit()
}

func (t *recorder) Log(args ...any)                    { t.log += fmt.Sprint(args...) }
func (t *recorder) Run(_ string, f func(testscript.T)) { f(t) }
func (*recorder) Parallel()                            {}
func (*recorder) Verbose() bool                        { return false }

// goesOnAfter reports whether later lines still mean something, so that one failure does not hide theirs.
func (r *run) goesOnAfter(l line, failure error) bool {
	cmd := command.Lookup(l.name)
	isCheck := cmd != nil && cmd.Asserts || r.test.KeepGoing && slices.Contains(matchers, l.name)
	onlySaidNo := isCheck && session.IsFailure(failure)
	return onlySaidNo || slices.ContainsFunc(r.lines[r.current-1:], line.independent)
}

// lineFailure returns why the current line failed.
func (r *run) lineFailure(l line) error {
	if r.failure != nil {
		return r.failure
	}
	failure := &loggedError{line: r.current}
	r.unread = append(r.unread, failure)
	switch words := r.expanded(l.words); {
	case l.name == "stdout" || l.name == "stderr":
		failure.detail = "[" + l.name + "]\n" + r.ts.ReadFile(l.name)
	case l.name == "cmp" && len(words) == 2 && !l.negated:
		failure.cause = r.test.Differ(r.ts.MkAbs(words[0]), r.ts.MkAbs(words[1]))
	}
	if slices.Contains(matchers, l.name) {
		return &session.Failure{Err: failure}
	}
	return failure
}

// A loggedError is the failure of one of testscript's commands, or of the
// user's. testscript tells its message only in the log, when the script has ended.
type loggedError struct {
	line            int // 0 if the script could not be unpacked
	message, detail string
	cause           error
}

func (e *loggedError) read(log string) {
	if e.line > 0 {
		_, log, _ = strings.Cut(log, fmt.Sprintf("> [%sat:%d] ", ours, e.line))
		_, log, _ = strings.Cut(log, "\n")
		log, _, _ = strings.Cut(log, "> ["+ours)
		log, _, _ = strings.Cut(log, "> "+ours)
	}
	printed, message, _ := strings.Cut("\n"+log, "\nFAIL: ")
	// The message starts with a place in the copy that testscript was given.
	_, message, _ = strings.Cut(message, copyName+":")
	_, message, _ = strings.Cut(message, ": ")
	e.message, e.detail = strings.TrimSpace(message), cmp.Or(e.detail, printed)
}

func (e *loggedError) Error() string {
	if e.cause != nil {
		return fmt.Sprintf("%s: %v", e.message, e.cause)
	}
	return strings.TrimSpace(e.message + "\n" + session.Excerpt(strings.TrimSpace(e.detail)))
}

func (e *loggedError) Unwrap() error { return e.cause }
