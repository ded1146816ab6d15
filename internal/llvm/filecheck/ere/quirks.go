package ere

// FileCheck's engine departs from POSIX in two ways that can change a verdict.
// This file holds what is needed to depart with it.

// An anchorRule limits the anchors that one path may pass at one position.
// FileCheck tests word anchors last, so "a[[:>:]]$" matches nothing. In a
// short expression it passes one word anchor, and no more line anchors than
// were written, so "${2}" matches nothing either.
type anchorRule struct {
	short        bool
	starts, ends int // how often '^' and '$' were written
}

// A stage is the number of line anchors passed, or afterWordAnchor.
const (
	stageBits       = 3
	afterWordAnchor = 1<<stageBits - 1
)

// pass returns the stage after a, which holds at pos, if a path may pass it.
func (m *machine) pass(a anchor, stage, pos int) (next int, ok bool) {
	rule := m.re.anchors
	if a == wordStart || a == wordEnd {
		return afterWordAnchor, stage != afterWordAnchor || !rule.short
	}
	allowed := 0
	if m.holds(lineStart, pos) {
		allowed += rule.starts
	}
	if m.holds(lineEnd, pos) {
		allowed += rule.ends
	}
	if !rule.short || allowed >= afterWordAnchor {
		return stage, stage != afterWordAnchor
	}
	return stage + 1, stage < allowed
}

// isShort reports whether FileCheck's states for p fit into a 64-bit word.
func (p *program) isShort() bool { return len(p.insts)+p.extraStates+2 <= 64 }

// forgets reports whether FileCheck drops the match in progress on reading b.
// It does when the only live paths finish the last alternative of a choice
// that a new match could skip, so "(a*|b)c" matches only the "c" of "bc".
func (m *machine) forgets(b byte) bool {
	for _, t := range m.now {
		if in := &m.re.nfa.insts[t.pc]; in.set.has(b) && !in.forgettable {
			return false
		}
	}
	return true
}

func (p *program) markForgettable() {
	fresh := p.reachable(false)
	for _, end := range p.choiceEnds {
		p.insts[end-1].forgettable = fresh[end]
	}
}
