package hazard

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// neighbours is how far back a hazard of adjacent instructions looks.
const neighbours = 2

// A path runs every hazard along one path through the code.
//
// It reports only the hazards that have a changed instruction at either end or
// in between. Any other is the same in the input.
type path struct {
	inst    inst
	pending []pending
	// busy has a bit for each hazard that is not idle.
	busy uint32
	// steps counts the instructions, and lastChange is the step of the last changed one.
	steps, lastChange int
	found             func(Finding)

	// starters remembers, for each class of instruction seen, the hazards that it starts.
	starters [1 << 12]struct {
		class   class
		hazards uint32
	}
}

func newPath(found func(Finding)) *path {
	classify()
	p := &path{found: found, pending: make([]pending, len(all))}
	for i, h := range all {
		p.pending[i].hazard, p.pending[i].path = h, p
	}
	return p
}

func (p *path) changedSince(step int) bool { return p.lastChange >= step }

// justChanged reports whether the next instruction has a changed one among its neighbours.
func (p *path) justChanged() bool { return p.changedSince(p.steps + 1 - neighbours) }

// step runs the instruction that p.inst describes.
func (p *path) step(changed bool) {
	in := &p.inst
	p.steps++
	if changed {
		p.lastChange = p.steps
	}
	if in.Op == isa.Unknown && !in.is(valu) {
		p.eachBusy(func(pending *pending) { pending.doubt(UnknownOpcode) })
	}
	for todo := p.busy | p.startedBy(in); todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros32(todo)
		pending := &p.pending[i]
		pending.hazard.step(pending, in)
		if pending.isIdle() {
			p.busy &^= 1 << i
		} else {
			p.busy |= 1 << i
		}
	}
	in.previous = [neighbours]uint32{in.Words[0], in.previous[0]}
	in.mode = in.NextMode(in.mode)
}

// startedBy returns a bit for each hazard that must see in even when it is idle.
func (p *path) startedBy(in *inst) uint32 {
	known := &p.starters[int(in.Op)%len(p.starters)]
	if known.class != in.class {
		known.class, known.hazards = in.class, 0
		for i, h := range all {
			if in.is(h.starts) {
				known.hazards |= 1 << i
			}
		}
	}
	return known.hazards
}

func (p *path) eachBusy(visit func(*pending)) {
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		visit(&p.pending[bits.TrailingZeros32(todo)])
	}
}

func (p *path) eachMark(visit func(*mark)) {
	p.eachBusy(func(pending *pending) {
		for reg := range pending.marked.All() {
			visit(&pending.marks[reg])
		}
	})
}
