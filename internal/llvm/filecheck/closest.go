package filecheck

import (
	"bytes"
	"sort"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// maxGuessBytes bounds the text in which a near miss is sought.
const maxGuessBytes = 4 << 20

// closest returns the offset at which the line that d most likely meant first
// differs from it.
func (r *run) closest(d *directive, within textRange) (int, bool) {
	// An error leaves no pieces, and so no guess.
	pieces, _ := r.vars.substitute(d.pattern.pieces)
	line := textRange{Start: within.Start, End: lineAround(r.text, within.Start).End}
	switch d.kind {
	case kindSame:
	case kindNext, kindEmpty:
		if line.End+1 >= within.End {
			return 0, false
		}
		line = lineAround(r.text, line.End+1)
	default:
		var ok bool
		if line, ok = r.mostAlike(pieces, within); !ok {
			return 0, false
		}
	}
	line.End = min(line.End, within.End)
	text := r.text[line.Start:line.End]
	indent := len(text) - len(bytes.TrimLeft(text, blanks))
	return line.Start + max(r.agreement(pieces, text), indent), true
}

// mostAlike returns the first line that shares the most triples of bytes with
// the literal pieces, provided that it has a third of them.
func (r *run) mostAlike(pieces []piece, within textRange) (best textRange, ok bool) {
	lastSeen := map[[3]byte]int{} // the start of the last line that held each
	for _, p := range pieces {
		for text := lowerASCII([]byte(p.literal)); len(text) >= 3; text = text[1:] {
			lastSeen[[3]byte(text)] = -1
		}
	}
	start, bestScore := within.Start, len(lastSeen)/3
	for line := range bytes.Lines(lowerASCII(r.text[start:min(within.End, start+maxGuessBytes)])) {
		score := 0
		for text := line; len(text) >= 3; text = text[1:] {
			if seen, wanted := lastSeen[[3]byte(text)]; wanted && seen != start {
				lastSeen[[3]byte(text)] = start
				score++
			}
		}
		if score > bestScore {
			best, bestScore, ok = textRange{Start: start, End: lineAround(r.text, start).End}, score, true
		}
		start += len(line)
	}
	return best, ok
}

// agreement returns where in line the longest matching start of the pattern ends.
func (r *run) agreement(pieces []piece, line []byte) int {
	var atoms []piece
	for _, p := range pieces {
		if p.regex != "" {
			atoms = append(atoms, p)
		}
		for i := range len(p.literal) {
			atoms = append(atoms, piece{literal: p.literal[i : i+1]})
		}
	}
	if len(atoms) > 0 && atoms[0].literal != "" && ere.IsWord(atoms[0].literal[0]) {
		atoms[0].regex = "[[:<:]]" // or the s_ of s_nop would agree with ds_load
	}
	matchEnd := func(n int) int {
		// An error costs only the marker's precision.
		if re, err := ere.Compile(joinPieces(atoms[:n]), r.opts.IgnoreCase); err == nil {
			if found, _ := re.Find(r.ctx, line, nil); found != nil {
				return found[0].End
			}
		}
		return -1
	}
	return matchEnd(sort.Search(len(atoms), func(n int) bool { return matchEnd(n+1) < 0 }))
}
