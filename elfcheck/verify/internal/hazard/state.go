package hazard

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A state is what is pending at one instruction, on any path to it.
type state struct {
	// marks is sorted by hazard and register.
	marks []savedMark
	// flags has a bit for each hazard.
	flags uint32
	// justChanged is set if one of the neighbours before the instruction has changed.
	justChanged bool
}

type savedMark struct {
	by                  isa.Addr
	reg                 isa.Reg
	hazard, age         uint8
	doubt               Doubt
	changed, fromCaller bool
}

func compareMarks(a, b savedMark) int {
	if a.hazard != b.hazard {
		return cmp.Compare(a.hazard, b.hazard)
	}
	return cmp.Compare(a.reg, b.reg)
}

// save writes the path's state to s, whose memory it reuses.
func (p *path) save(s *state) {
	*s = state{marks: s.marks[:0], justChanged: p.justChanged()}
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros32(todo)
		pending := &p.pending[i]
		if pending.flag {
			s.flags |= 1 << i
		}
		for reg := range pending.marked.All() {
			if m := &pending.marks[reg]; pending.has(reg) {
				age := min(pending.age(reg), maxAge)
				s.marks = append(s.marks, savedMark{m.by, reg, uint8(i), uint8(age), m.doubt, p.changedSince(m.step), m.fromCaller})
			}
		}
	}
}

// firstStep is where a restored path begins to count. Step 0 stands for every
// earlier change, and is far enough back to be no neighbour.
const firstStep = neighbours + 1

// restore goes on from a saved state.
func (p *path) restore(s *state) {
	p.eachBusy(func(pending *pending) {
		pending.dropAll()
		pending.flag = false
	})
	p.busy, p.inst.previous = s.flags, [neighbours]uint32{}
	p.eachBusy(func(pending *pending) { pending.flag = true })

	p.lastChange, p.steps = 0, firstStep
	if s.justChanged {
		p.lastChange = p.steps - 1
	}
	for _, saved := range s.marks {
		pending := &p.pending[saved.hazard]
		m := mark{by: saved.by, tick: pending.clock - int(saved.age), step: p.steps, doubt: saved.doubt, fromCaller: saved.fromCaller}
		if saved.changed {
			m.step = 0
		}
		pending.put(saved.reg, m)
		p.busy |= 1 << saved.hazard
	}
}

func (s *state) clone() *state {
	return &state{slices.Clone(s.marks), s.flags, s.justChanged}
}

// hasRestoredMarks reports whether any mark is left of those that the path began with.
func (p *path) hasRestoredMarks() bool {
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		pending := &p.pending[bits.TrailingZeros32(todo)]
		for reg := range pending.marked.All() {
			if pending.marks[reg].step <= firstStep && pending.has(reg) {
				return true
			}
		}
	}
	return false
}

// mergeFacts adds to s all of other but its marks, and reports whether s has grown.
func (s *state) mergeFacts(other *state) (grown bool) {
	grown = other.flags&^s.flags != 0 || other.justChanged && !s.justChanged
	s.flags |= other.flags
	s.justChanged = s.justChanged || other.justChanged
	return grown
}

// mergeMarks adds to s the marks of other, and reports whether s has grown.
func (s *state) mergeMarks(other *state) (grown bool) {
	known, next := len(s.marks), 0
	s.marks = slices.Grow(s.marks, max(0, len(other.marks)-known))
	for _, m := range other.marks {
		for next < known && compareMarks(s.marks[next], m) < 0 {
			next++
		}
		if next < known && compareMarks(s.marks[next], m) == 0 {
			grown = s.marks[next].merge(m) || grown
		} else {
			s.marks = append(s.marks, m)
		}
	}
	if len(s.marks) == known {
		return grown
	}
	slices.SortFunc(s.marks, compareMarks)
	return true
}

// merge makes m as dangerous as the worse of two marks on one register, and reports whether it has changed.
func (m *savedMark) merge(other savedMark) bool {
	before := *m
	if other.doubt < m.doubt || other.doubt == m.doubt && other.age < m.age {
		m.by = other.by
	}
	m.age, m.doubt = min(m.age, other.age), min(m.doubt, other.doubt)
	m.changed = m.changed || other.changed
	m.fromCaller = m.fromCaller && other.fromCaller
	return *m != before
}
