package session

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
)

// A Failure is a check that ran and said no. Only a Failure satisfies "!":
// bad usage, a missing file, a crash and a timeout never do.
type Failure struct{ Err error }

func (f *Failure) Error() string { return f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }
func (*Failure) negatable() bool { return true }

// Failuref returns a Failure.
func Failuref(format string, args ...any) error { return &Failure{fmt.Errorf(format, args...)} }

// A verdict is an error that says whether "!" may accept it. The outermost one decides.
type verdict interface {
	error
	negatable() bool
}

// IsFailure reports whether err is a Failure.
func IsFailure(err error) bool {
	v, ok := errors.AsType[verdict](err)
	return ok && v.negatable()
}

type notFailure struct{ error }

func (e notFailure) Unwrap() error { return e.error }
func (notFailure) negatable() bool { return false }

// NotFailure is for a fault of the test itself, which "!" must not accept.
func NotFailure(err error) error {
	if IsFailure(err) {
		return notFailure{err}
	}
	return err
}

// Failures are several errors of one step or one test. Together they are a Failure if each is one.
type Failures []error

// Join returns the errors that are not nil: nil, the only one, or Failures.
func Join(errs ...error) error {
	var all Failures
	for _, err := range errs {
		all = append(all, Parts(err)...)
	}
	switch len(all) {
	case 0:
		return nil
	case 1:
		return all[0]
	}
	return all
}

// Parts is the inverse of Join.
func Parts(err error) []error {
	if several, ok := err.(Failures); ok || err == nil { //nolint:errorlint // wrapped ones are one part
		return several
	}
	return []error{err}
}

func (f Failures) Error() string   { return errors.Join(f...).Error() }
func (f Failures) Unwrap() []error { return f }

func (f Failures) negatable() bool {
	return !slices.ContainsFunc(f, func(err error) bool { return !IsFailure(err) })
}

// A Timeout is the cause with which a test's context ends when its time is up.
type Timeout time.Duration

func (t Timeout) Error() string { return fmt.Sprintf("timed out after %v", time.Duration(t)) }

// Panicked is the error for what recover returned. Call it in the deferred function, while the stack is the panic's.
func Panicked(value any) error { return fmt.Errorf("hotlit panicked: %v\n%s", value, debug.Stack()) }

// A Located is an error at a line of a file.
type Located struct {
	File string
	Line int
	// Step and Command are the name and the text of the step that was running, if one was.
	Step, Command string
	Err           error
}

func (e *Located) Error() string {
	if e.Command == "" {
		return fmt.Sprintf("%s:%d: %v", e.File, e.Line, e.Err)
	}
	return fmt.Sprintf("%s:%d: %s\n%v", e.File, e.Line, e.Command, e.Err)
}

func (e *Located) Unwrap() error { return e.Err }

// LineOf returns the line of file that an error is best shown at, or 0.
func LineOf(file string, err error) int {
	if m, ok := errors.AsType[*filecheck.Mismatch](err); ok && m.File == file && m.Line > 0 {
		return m.Line
	}
	if e, ok := errors.AsType[*Located](err); ok && e.File == file {
		return e.Line
	}
	return 0
}

// ResultOf returns the result of a test that ended with err.
func ResultOf(err error) result.Result {
	switch {
	case err == nil:
		return result.Pass
	case errors.As(err, new(Timeout)):
		return result.Timeout
	case errors.As(err, new(*proc.Crash)):
		return result.Crash
	}
	return result.Fail
}

// A Refusal is a status other than SUCCESS.
type Refusal struct {
	Status hotswap.Status
	Reason string
}

func (r *Refusal) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("the rewriter refused with %v: %s", r.Status, r.Reason), ": ")
}

// These are rewrites that change what they should not.
var (
	ErrUnstable = errors.New("a second rewrite does not leave the output as it is")
	ErrNotSame  = errors.New("the rewrite's output differs from its input")
)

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
