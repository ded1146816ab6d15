// Package ere matches POSIX extended regular expressions as FileCheck does.
//
// Go's regexp cannot stand in: it reads UTF-8 where FileCheck reads bytes, has
// no back-references, divides a match among groups differently and cannot be
// cancelled.
package ere

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

const (
	// MaxSize limits an expression, once its repetitions are written out.
	MaxSize  = 100_000
	maxDepth = 200
)

var (
	// ErrTooLarge refuses an expression that is valid but beyond the limits.
	ErrTooLarge = fmt.Errorf("the expression is too large: the limits are %d elements, with repetitions written out, and %d nested groups",
		MaxSize, maxDepth)
	// ErrTooCostly ends a search that could not be decided.
	ErrTooCostly = errors.New("too many ways to match a variable that is defined and used in one pattern; make its expression more specific")
)

// A Regexp is a compiled expression. It is safe for concurrent use.
type Regexp struct {
	groups int
	// In nfa a back-reference stands for its group's expression, so it accepts too much.
	nfa   *program
	exact *program // nil without back-references
	first byteSet  // where a match may start; full if it may be empty
	// literal occurs in every match. It is set only if a match cannot span lines.
	literal []byte
	anchors anchorRule
}

// A Range is a half-open range of byte offsets.
type Range struct{ Start, End int }

// Compile parses expr. With fold, ASCII letters match in either case.
func Compile(expr string, fold bool) (*Regexp, error) {
	p := parser{rest: expr, fold: fold}
	tree, err := p.parse()
	if err != nil {
		return nil, err
	}
	re := &Regexp{groups: len(p.groups), anchors: p.anchors}
	if re.nfa, err = assemble(tree, nil); err != nil {
		return nil, err
	}
	if len(p.referenced) > 0 {
		if re.exact, err = assemble(tree, p.referenced); err != nil {
			return nil, err
		}
	}
	re.anchors.short = re.nfa.isShort()
	re.first = re.nfa.firstBytes()
	if !re.nfa.matchesNewline() {
		re.literal = re.nfa.longestLiteral()
	}
	return re, nil
}

// CountGroups checks the syntax of expr, and returns its number of groups.
func CountGroups(expr string) (int, error) {
	p := parser{rest: expr}
	_, err := p.parse()
	return len(p.groups), err
}

// Quote returns an expression that matches s itself.
func Quote(s string) string {
	var b strings.Builder
	for i := range len(s) {
		if strings.IndexByte(`\.[]{}()*+?|^$`, s[i]) >= 0 {
			b.WriteByte('\\')
		}
		b.WriteByte(s[i])
	}
	return b.String()
}

// Find returns the leftmost-longest match in text, followed by its groups, or
// nil. Only groups outside every repetition and alternative are meaningful.
// If mayEnd is not nil, a match must end at an offset that it accepts.
func (re *Regexp) Find(ctx context.Context, text []byte, mayEnd func(int) bool) ([]Range, error) {
	m := newMachine(ctx, re, text, mayEnd)
	found := m.find()
	if m.err != nil {
		return nil, m.err
	}
	return found, nil
}
