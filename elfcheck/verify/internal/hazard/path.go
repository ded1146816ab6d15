package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// neighbours is how far back a hazard of adjacent instructions looks.
const neighbours = 2

// A path runs hazards along one path through the code.
//
// It reports only the hazards that have a changed instruction at either end or
// in between. Any other is the same in the input.
type path struct {
	inst    inst
	pending [mostHazards]pending
	// wanted has the hazards that are run, and busy those of them that are not idle.
	wanted, busy set
	// steps counts the instructions, and lastChange is the step of the last changed one.
	steps, lastChange int32
	found             func(Finding)
	descriptions      isa.Memo[description]
}

func newPath(codeSize uint64) *path {
	p := &path{descriptions: isa.NewMemo[description](codeSize)}
	for i, h := range all {
		p.pending[i].start(h, p)
	}
	return p
}

func (p *path) changedSince(step int32) bool { return p.lastChange >= step }

// justChanged reports whether the next instruction has a changed one among its neighbours.
func (p *path) justChanged() bool { return p.changedSince(p.steps + 1 - neighbours) }

// step runs the instruction that has been decoded into p.inst. Its place may give it more classes.
func (p *path) step(more class, changed bool) {
	in := &p.inst
	d, known := p.descriptions.Find(&in.Inst, in.mode)
	if !known {
		d.describe(&in.Inst, in.mode)
	}
	in.description, in.class = d, d.ownClass|more
	p.steps++
	if changed {
		p.lastChange = p.steps
	}
	if in.Op == isa.Unknown && !in.is(valu) {
		p.eachBusy(func(pending *pending) { pending.doubt(UnknownOpcode) })
	}
	for todo := p.concernedWith(in); todo != 0; todo &= todo - 1 {
		i := todo.first()
		pending := &p.pending[i]
		pending.hazard.step(pending, in)
		if pending.isIdle() {
			p.busy &^= 1 << i
		} else {
			p.busy |= 1 << i
		}
	}
	in.previous[0], in.previous[1] = in.Words[0], in.previous[0]
	in.mode = in.NextMode(in.mode)
}

// concernedWith returns the hazards that must see an instruction.
func (p *path) concernedWith(in *inst) set {
	concerned := in.starts & p.wanted
	for rest := p.busy &^ concerned; rest != 0; rest &= rest - 1 {
		if p.pending[rest.first()].isConcernedWith(in) {
			concerned |= rest & -rest
		}
	}
	return concerned
}

func (p *path) eachBusy(visit func(*pending)) {
	for todo := p.busy; todo != 0; todo &= todo - 1 {
		visit(&p.pending[todo.first()])
	}
}

func (p *path) eachMark(visit func(*mark)) {
	p.eachBusy(func(pending *pending) {
		for i := range pending.marks {
			visit(&pending.marks[i])
		}
	})
}
