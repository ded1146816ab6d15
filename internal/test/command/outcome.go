package command

import (
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
)

// A Timeout is the cause with which a test's context ends when its time is up.
type Timeout time.Duration

func (t Timeout) Error() string { return fmt.Sprintf("timed out after %v", time.Duration(t)) }

// Panicked is the error for what recover returned. Call it in the deferred function, while the stack is the panic's.
func Panicked(value any) error { return fmt.Errorf("hotlit panicked: %v\n%s", value, debug.Stack()) }

// A Located is an error at a line of a test.
type Located struct {
	File    string
	Line    int
	Command string // may be empty
	Err     error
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

// ErrUnstable is a rewrite whose output changes when it is rewritten again.
var ErrUnstable = errors.New("a second rewrite does not leave the output as it is")

// Signature says what kind of failure err is, in words that stay the same when
// the code moves or shrinks.
func Signature(err error) string {
	if crash, ok := errors.AsType[*proc.Crash](err); ok {
		// Every failed assertion raises the same signal.
		said := regexp.MustCompile(`Assertion .* failed|UNREACHABLE executed|LLVM ERROR: .*|\w+Sanitizer: [\w-]+`).FindString(crash.Stderr)
		if !strings.HasPrefix(said, "Assertion") {
			said = Generalize(said)
		}
		return strings.TrimSuffix(fmt.Sprintf("crash: %s: %s", Generalize(crash.Cause), said), ": ")
	}
	if wrong, ok := errors.AsType[*Rejected](err); ok {
		return wrong.signature()
	}
	if m, ok := errors.AsType[*filecheck.Mismatch](err); ok {
		return fmt.Sprintf("check: %s: %s", m.Directive, m.Pattern)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return strings.TrimSuffix(fmt.Sprintf("refused: %v: %s", refusal.Status, Generalize(refusal.Reason)), ": ")
	}
	switch {
	case errors.As(err, new(Timeout)):
		return "timeout"
	case errors.Is(err, ErrUnstable):
		return "second rewrite differs"
	case errors.As(err, new(*elfcheck.Mismatch)):
		return "elfcheck"
	}
	if e, ok := errors.AsType[*Located](err); ok {
		err = e.Err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return Generalize(line)
}

// Generalize takes addresses, numbers, registers and quoted names out of a message.
func Generalize(message string) string {
	return regexp.MustCompile(`\b0[xX][0-9a-fA-F]+\b|\b[vs]\[\d+:\d+\]|\b[vs]?\d+\b|\B'[^' ]*'\B|"[^" ]*"`).ReplaceAllString(message, "_")
}
