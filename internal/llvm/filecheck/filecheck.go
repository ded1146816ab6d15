// Package filecheck matches text against FileCheck directives, with the
// verdicts of LLVM 22's FileCheck. docs/filecheck.md lists the differences.
package filecheck

import (
	"context"
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// A Source is a check file. Name and FirstLine place it for messages, for
// instance inside an archive; @LINE counts from the top of Text regardless.
type Source struct {
	Name      string
	FirstLine int // 0 and 1 both mean the top of the file
	Text      []byte
}

func (s Source) fileLine(line int) int { return line + max(s.FirstLine, 1) - 1 }

// An Input is the text to be checked.
type Input struct {
	Name string
	Text []byte
	// Where, if set, describes a 1-based line for messages.
	Where func(line int) string
}

func (in Input) name() string {
	if in.Name == "" {
		return "input"
	}
	return in.Name
}

// Checks is a compiled check file. It is safe for concurrent use.
type Checks struct {
	src     Source
	opts    Options
	steps   []step
	initial variables // from -D
}

// A Span is a range of input lines in which a CHECK-NOT found nothing.
type Span struct {
	File               string
	Line               int // 0 for --implicit-check-not
	Directive, Pattern string
	Start, End         int // 1-based, inclusive
}

// Match returns nil if in satisfies the checks, a *Mismatch if it does not,
// and another error if that could not be decided.
func (c *Checks) Match(ctx context.Context, in Input) error {
	_, err := c.run(ctx, in)
	return err
}

// Passes is Match for a caller that wants no account of a mismatch, which costs more than the matching.
func (c *Checks) Passes(ctx context.Context, in Input) bool {
	r := c.newRun(ctx, in)
	r.quiet = true
	return (len(r.text) > 0 || c.opts.AllowEmpty) && r.sections() == nil
}

// MatchSpans is Match, and after a pass also returns what each CHECK-NOT and
// --implicit-check-not searched. Searches of no text are left out.
func (c *Checks) MatchSpans(ctx context.Context, in Input) ([]Span, error) {
	r, err := c.run(ctx, in)
	if err != nil {
		return nil, err
	}
	var spans []Span
	lines := lineCounter{text: r.text}
	for _, s := range r.excluded {
		// The line break after one match and the indent before the next are
		// no reason to name their lines.
		for s.Start < s.End && isBlankOrBreak(r.text[s.Start]) {
			s.Start++
		}
		for s.Start < s.End && isBlankOrBreak(r.text[s.End-1]) {
			s.End--
		}
		if s.Start == s.End {
			continue
		}
		start, end := lines.at(s.Start), lines.at(s.End-1)
		for _, d := range s.nots {
			spans = append(spans, Span{c.src.Name, c.lineOf(d), d.name, d.text, start, end})
		}
	}
	return spans, nil
}

func (c *Checks) run(ctx context.Context, in Input) (*run, error) {
	if len(trimBOM(in.Text)) == 0 && !c.opts.AllowEmpty {
		return nil, fmt.Errorf("%s: nothing to check: %s is empty (--allow-empty permits that)", c.src.Name, in.name())
	}
	r := c.newRun(ctx, in)
	return r, r.sections()
}

func (c *Checks) newRun(ctx context.Context, in Input) *run {
	text := canonical(trimBOM(in.Text), c.opts.StrictWhitespace)
	r := &run{Checks: c, ctx: ctx, in: in, text: text, vars: c.initial.clone()}
	r.searched, r.wholeWords = r.text, c.opts.WholeWords
	if c.opts.IgnoreCase {
		r.searched = lowerASCII(r.text)
	}
	return r
}

func (c *Checks) lineOf(d *directive) int {
	if d.line == 0 {
		return 0
	}
	return c.src.fileLine(d.line)
}

func place(file string, line int) string {
	if line == 0 {
		return file
	}
	return fmt.Sprintf("%s:%d", file, line)
}

type textRange = ere.Range

// exitOneError is a mistake of the user's for which FileCheck exits with 1.
type exitOneError struct{ error }

// ExitCode returns FileCheck's exit status for an error of this package.
// Status 1 alone does not prove a Mismatch: an unknown flag has it too.
func ExitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(*Mismatch)), errors.As(err, new(exitOneError)):
		return 1
	}
	return 2
}
