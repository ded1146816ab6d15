package hazard

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A state is what is pending at one instruction, on any path to it.
type state struct {
	// marks is in no order.
	marks []savedMark
	// flags has the hazards whose flag is set.
	flags set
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

// firstStep is where a restored path begins to count. Step 0 stands for every
// earlier change, and is far enough back to be no neighbour.
const firstStep = neighbours + 1

// restore goes on from a saved state.
func (p *path) restore(s *state) {
	p.eachBusy(func(pending *pending) {
		pending.dropAll()
		pending.flag, pending.clock = false, 0
	})
	p.busy, p.inst.previous = s.flags, [neighbours]uint32{}
	p.eachBusy(func(pending *pending) { pending.flag = true })

	p.lastChange, p.steps = 0, firstStep
	if s.justChanged {
		p.lastChange = p.steps - 1
	}
	for i := range s.marks {
		saved := &s.marks[i]
		pending := &p.pending[saved.hazard]
		tick := pending.clock - int32(saved.age)
		pending.expect(one(saved.reg), tick)
		m := pending.add(saved.reg)
		m.by, m.tick, m.doubt, m.fromCaller = saved.by, tick, saved.doubt, saved.fromCaller
		if !saved.changed {
			m.step = p.steps
		}
		p.busy |= 1 << saved.hazard
	}
}

// hasRestoredMarks reports whether any mark is left of those that the path began with.
func (p *path) hasRestoredMarks() bool {
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		pending := &p.pending[todo.first()]
		for i := range pending.marks {
			if m := &pending.marks[i]; m.step <= firstStep && pending.lives(m) {
				return true
			}
		}
	}
	return false
}

// addFactsTo adds all of the path's state but its marks to s, and reports whether s has grown.
func (p *path) addFactsTo(s *state) (grown bool) {
	flags, justChanged := s.flags, s.justChanged || p.justChanged()
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		if p.pending[todo.first()].flag {
			flags |= todo & -todo
		}
	}
	grown = flags != s.flags || justChanged != s.justChanged
	s.flags, s.justChanged = flags, justChanged
	return grown
}

// addMarksTo adds the path's marks to s, and reports whether s has grown.
func (p *path) addMarksTo(s *state) (grown bool) {
	unmatched := 0
	p.eachBusy(func(pending *pending) { unmatched += len(pending.marks) })
	for i := range s.marks {
		saved := &s.marks[i]
		pending := &p.pending[saved.hazard]
		if m := pending.find(saved.reg); pending.lives(m) {
			grown = saved.merge(m, pending) || grown
			m.isSaved = true
			unmatched--
		}
	}
	known := len(s.marks)
	s.marks = slices.Grow(s.marks, unmatched)
	p.eachBusy(func(pending *pending) { s.marks = pending.appendUnsaved(s.marks) })
	return grown || len(s.marks) > known
}

// appendUnsaved appends the marks that are not isSaved, and clears that of the others.
func (p *pending) appendUnsaved(list []savedMark) []savedMark {
	for i := range p.marks {
		m := &p.marks[i]
		if !m.isSaved && p.lives(m) {
			list = append(list, savedMark{})
			saved := &list[len(list)-1]
			saved.by, saved.reg, saved.hazard, saved.age = m.by, m.reg, p.hazard.number, p.savedAge(m)
			saved.doubt, saved.changed, saved.fromCaller = m.doubt, p.path.changedSince(m.step), m.fromCaller
		}
		m.isSaved = false
	}
	return list
}

func (p *pending) savedAge(m *mark) uint8 { return uint8(min(p.age(m), maxAge)) }

// merge makes s as dangerous as the worse of it and a mark on the same register, and reports whether it has changed.
func (s *savedMark) merge(m *mark, of *pending) (grown bool) {
	age, changed := of.savedAge(m), of.path.changedSince(m.step)
	if m.doubt < s.doubt || m.doubt == s.doubt && age < s.age {
		s.by = m.by
	}
	grown = age < s.age || m.doubt < s.doubt || changed && !s.changed || s.fromCaller && !m.fromCaller
	s.age, s.doubt = min(s.age, age), min(s.doubt, m.doubt)
	s.changed = s.changed || changed
	s.fromCaller = s.fromCaller && m.fromCaller
	return grown
}
