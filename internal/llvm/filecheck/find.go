package filecheck

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// find returns the first match of d, and sets the variables that it defines.
// The edges of within count as the start and the end of a line.
func (r *run) find(d *directive, within textRange) (found textRange, ok bool, err error) {
	if err = r.ctx.Err(); err == nil {
		if d.pattern.plain != nil {
			found, ok = r.findPlain(d, within)
		} else {
			found, ok, err = r.findRegexp(d, within)
		}
	}
	if err != nil && !errors.As(err, new(*Mismatch)) {
		err = fmt.Errorf("%s: %s: %w", place(r.src.Name, r.lineOf(d)), d.name, err)
	}
	return found, ok, err
}

func (r *run) findPlain(d *directive, within textRange) (textRange, bool) {
	for from := within.Start; ; from++ {
		at := bytes.Index(r.searched[from:within.End], d.pattern.plain)
		if at < 0 {
			return textRange{}, false
		}
		from += at
		if end := from + len(d.pattern.plain); r.mayEnd(d, end) {
			return textRange{Start: from, End: end}, true
		}
	}
}

func (r *run) findRegexp(d *directive, within textRange) (textRange, bool, error) {
	re, err := r.regexp(d)
	if re == nil {
		return textRange{}, false, err
	}
	text := r.text[within.Start:within.End]
	groups, err := re.Find(r.ctx, text, func(end int) bool { return r.mayEnd(d, within.Start+end) })
	if groups == nil {
		return textRange{}, false, err
	}
	for name, g := range d.pattern.stringDefs {
		r.vars.strings[name] = string(text[groups[g].Start:groups[g].End])
	}
	for v, g := range d.pattern.numberDefs {
		if r.vars.numbers[v.name], err = v.format.read(string(text[groups[g].Start:groups[g].End])); err != nil {
			return textRange{}, false, err
		}
	}
	found := textRange{Start: within.Start + groups[0].Start, End: within.Start + groups[0].End}
	if d.kind == kindEmpty {
		found.Start++ // the line break belongs to the line before
	}
	return found, true, nil
}

// regexp returns d's expression with the present values of its variables, or
// nil if it can match nothing.
func (r *run) regexp(d *directive) (*ere.Regexp, error) {
	if d.pattern.re != nil {
		return d.pattern.re, nil
	}
	if d.line != 0 {
		r.vars.numbers[lineVariable] = big.NewInt(int64(d.line))
	}
	pieces, err := r.vars.substitute(d.pattern.pieces)
	if errors.Is(err, errNumberTooLarge) || errors.Is(err, ere.ErrTooLarge) {
		return nil, err // our limit, so no verdict
	}
	if err != nil {
		return nil, r.mismatch(d, err.Error())
	}
	expr := joinPieces(pieces)
	if expr == "" {
		return nil, nil // only empty variables: FileCheck finds no match
	}
	return compileJoined(expr, r.opts.IgnoreCase)
}

func (r *run) mayEnd(d *directive, end int) bool {
	return !r.wholeWords || d.kind == kindNot || !insideWord(r.text, end)
}

// insideWord reports whether pos splits a word, or a number such as 1.0.
func insideWord(text []byte, pos int) bool {
	if pos == 0 || pos == len(text) {
		return false
	}
	isPoint := func(i int) bool {
		if text[i] != '.' || i == 0 || i+1 == len(text) {
			return false
		}
		return isDigit(text[i-1]) && isDigit(text[i+1])
	}
	splitsWord := ere.IsWord(text[pos-1]) && ere.IsWord(text[pos])
	return splitsWord || isPoint(pos) || isPoint(pos-1)
}
