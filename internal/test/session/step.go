package session

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/files"
)

// A Step is one line of a test: a script's command, or a RUN line.
type Step struct {
	// Name is one word, by which known failures find the step. See StepNames.
	Name string
	Line int
	// Text is the line as messages show it.
	Text string
	// Negated is set if the line expects its command to fail.
	Negated bool
}

// StepNames gives each step of one test a name that depends on no other line, unless that is the same.
type StepNames map[string]int

// Name returns label alone if that is all the line's text says, and else adds
// a hash of the text, as in verify@3fa2c1. A repeat is numbered, as in ds.s~2.
func (seen StepNames) Name(label, text string) string {
	name := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("._-+/", r) {
			return r
		}
		return -1
	}, label)
	if text = strings.Join(strings.Fields(text), " "); text != name {
		name = fmt.Sprintf("%s@%.6s", name, files.Hash([]byte(text)))
	}
	seen[name]++
	if seen[name] > 1 {
		return fmt.Sprintf("%s~%d", name, seen[name])
	}
	return name
}

// Begin starts a step, and logs its command.
func (t *Test) Begin(step Step, command string) {
	t.Logf("%s", command)
	t.locked(func() { t.step = step })
}

// Logf logs what the test is about to do.
func (t *Test) Logf(format string, args ...any) { fmt.Fprintf(&t.Log, "> "+format+"\n", args...) }

// Step returns the step that is running.
func (t *Test) Step() (step Step) {
	t.locked(func() { step = t.step })
	return step
}

// At places an error at a step of the test.
func (t *Test) At(step Step, err error) *Located {
	return &Located{File: t.File, Line: step.Line, Step: step.Name, Command: step.Text, Err: err}
}

// Fail records that the running step failed, unless err is nil. The test may go on.
func (t *Test) Fail(err error) { t.FailAt(t.Step(), err) }

// FailAt is Fail for any step.
func (t *Test) FailAt(step Step, err error) {
	for _, part := range Parts(err) {
		t.locked(func() { t.failures = append(t.failures, t.At(step, part)) })
	}
}

// EndedEarly tells whoever keeps known failures that one in the running step would hide the lines after it.
func (t *Test) EndedEarly() {
	if t.KeepGoing {
		t.Notef("%s:%d: the test cannot go on after this failure, so its later lines were not tried", t.File, t.Step().Line)
	}
}

// Failed returns all that Fail has recorded, or nil.
func (t *Test) Failed() (err error) {
	t.locked(func() { err = Join(t.failures...) })
	return err
}

// TakeWarnings returns the warnings as an error, or nil, for a caller to whom they are failures.
func (t *Test) TakeWarnings() (err error) {
	t.locked(func() { err, t.record.Warnings = joinLocated(t.record.Warnings), nil })
	return err
}

func joinLocated(list []*Located) error {
	errs := make([]error, len(list))
	for i, e := range list {
		errs[i] = e
	}
	return Join(errs...)
}
