package ere

import (
	"bytes"
	"slices"
)

// maxChoices bounds the memory of one attempt with back-references.
const maxChoices = 1 << 20

// maxReferenced is the number of groups that a back-reference can name, from \1 to \9.
const maxReferenced = 9

// A choice is all that decides how a match can go on from a fork. Never
// trying one twice is what keeps backtracking from taking exponential time.
type choice struct {
	pc, pos    int32
	referenced [maxReferenced]struct{ start, end int32 }
}

// A retreat is a path still to try or, if group is not 0, a value to restore.
type retreat struct {
	pc, pos int
	group   int
	was     Range
}

// backtrack returns the longest match that starts at within.Start and
// satisfies the back-references. Among equals the greediest path wins.
func (m *machine) backtrack(within Range) (best []Range) {
	prog := m.re.exact
	groups := make([]Range, m.re.groups+1)
	for i := range groups {
		groups[i] = Range{-1, -1}
	}
	ends := m.ends(0, len(m.re.nfa.insts), within) // these obey the anchorRule
	tried := map[choice]bool{}
	todo := []retreat{{pos: within.Start}}
	for len(todo) > 0 && m.spend() {
		r := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if r.group != 0 {
			groups[r.group] = r.was
			continue
		}
		pc, pos, alive := r.pc, r.pos, true
		for alive && pc < len(prog.insts) {
			in := &prog.insts[pc]
			pc++
			m.steps++
			switch in.op {
			case opByte:
				alive = pos < within.End && in.set.has(m.text[pos])
				pos++
			case opAnchor:
				alive = m.holds(in.anchor, pos)
			case opJump:
				pc = in.arg
			case opOpen:
				todo = append(todo, retreat{group: in.arg, was: groups[in.arg]})
				groups[in.arg] = Range{pos, -1}
			case opClose:
				todo = append(todo, retreat{group: in.arg, was: groups[in.arg]})
				groups[in.arg].End = pos
			case opBackref:
				g := groups[in.arg]
				alive = g.End >= 0 && bytes.HasPrefix(m.text[pos:within.End], m.text[g.Start:g.End])
				pos += g.End - g.Start
			case opSkip, opLoop:
				c := choice{pc: int32(pc), pos: int32(pos - within.Start)}
				for i, g := range prog.referenced {
					c.referenced[i].start, c.referenced[i].end = int32(groups[g].Start), int32(groups[g].End)
				}
				if tried[c] {
					alive = false
					break
				}
				tried[c] = true
				if len(tried) > maxChoices {
					m.err = ErrTooCostly
					return nil
				}
				other := in.arg
				if in.op == opLoop {
					pc, other = other, pc
				}
				todo = append(todo, retreat{pc: other, pos: pos})
			}
		}
		isLongest := alive && (best == nil || pos > best[0].End)
		if isLongest && m.mayEnd(pos) && slices.Contains(ends, pos) {
			best = append([]Range{{within.Start, pos}}, groups[1:]...)
			if pos == within.End {
				break
			}
		}
	}
	return best
}
