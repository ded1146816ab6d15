package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A use is what one instruction does with registers.
type use struct {
	unit          unit
	reads, writes isa.RegSet
}

func (u *use) set(in *isa.Inst, mode isa.Mode) {
	*u = use{unit: unitOf(in)}
	in.AddRegs(&u.reads, &u.writes, mode)
}

// touches reports whether u reads or writes any of the registers.
func (u *use) touches(regs *isa.RegSet) bool {
	return u.reads.Overlaps(regs) || u.writes.Overlaps(regs)
}

var allVGPRs = vgprRange(0, isa.NumVGPRs)

// vgprRange returns the VGPRs from first up to end.
func vgprRange(first, end int) (regs isa.RegSet) {
	regs.Add(isa.Reg(first), end-first)
	return regs
}

// without returns the registers of s that are not in t.
func without(s isa.RegSet, t *isa.RegSet) *isa.RegSet {
	s.Subtract(t)
	return &s
}

// A fence is the waits and v_nop that an instruction needs before it.
type fence struct {
	replay, vectorLoads, scalarLoads, expert bool
	slots                                    int
}

func (f fence) and(g fence) fence {
	return fence{
		replay:      f.replay || g.replay,
		vectorLoads: f.vectorLoads || g.vectorLoads,
		scalarLoads: f.scalarLoads || g.scalarLoads,
		expert:      f.expert || g.expert,
		slots:       max(f.slots, g.slots),
	}
}

// pending is what instructions that have been issued may still do with registers.
type pending struct {
	// replayed may be read again by a memory instruction, and loading written by one.
	replayed, loading isa.RegSet
	// In expert mode, the hardware does not hold back a write of memorySources,
	// nor a memory instruction that touches what the vector ALU is using.
	memorySources, inALU isa.RegSet
	matrix, trans        busyUnit
}

// A busyUnit works on its registers for some slots after an instruction's issue.
type busyUnit struct {
	sources, results isa.RegSet
	slots            int
}

func (b *busyUnit) add(u *use, slots int) {
	b.sources.Union(&u.reads)
	b.sources.Intersect(&allVGPRs)
	b.results.Union(&u.writes)
	b.slots = max(b.slots, slots)
}

func (b *busyUnit) pass(slots int) {
	if b.slots > slots {
		b.slots -= slots
	} else if b.slots > 0 {
		*b = busyUnit{}
	}
}

// issue adds an instruction to what is pending.
func (p *pending) issue(in *isa.Inst, u *use) {
	switch u.unit {
	case matrixUnit:
		p.matrix.add(u, slotsAfter(in)+1)
	case transcendental:
		p.trans.add(u, 1)
	}
	if u.unit.replays() {
		p.replayed.Union(&u.reads)
	}
	if u.unit.isMemory() {
		p.loading.Union(&u.writes)
		p.memorySources.Union(&u.reads)
		p.memorySources.Intersect(&allVGPRs)
	} else if u.unit.takesSlot() {
		p.inALU.Union(&u.reads)
		p.inALU.Union(&u.writes)
		p.inALU.Intersect(&allVGPRs)
	}
}

// pass removes what a fence waits for.
func (p *pending) pass(f fence) {
	if f.replay {
		p.replayed = isa.RegSet{}
	}
	if f.vectorLoads {
		p.loading.Subtract(&allVGPRs)
	}
	if f.scalarLoads {
		p.loading.Intersect(&allVGPRs)
	}
	if f.expert {
		p.memorySources, p.inALU = isa.RegSet{}, isa.RegSet{}
	}
	p.matrix.pass(f.slots)
	p.trans.pass(f.slots)
}

// fenceFor returns what u has to wait for.
func (p *pending) fenceFor(u *use, expertMode bool) (f fence) {
	f.replay = u.writes.Overlaps(&p.replayed)
	if u.touches(&p.loading) {
		scalarsLoading := without(p.loading, &allVGPRs)
		f.scalarLoads = u.touches(scalarsLoading)
		f.vectorLoads = u.touches(without(p.loading, scalarsLoading))
	}
	if expertMode {
		f.expert = u.writes.Overlaps(&p.memorySources) || u.unit.isMemory() && u.touches(&p.inALU)
	}
	if p.matrix.slots > 0 {
		f.slots = p.matrixSlotsBefore(u)
	}
	// Of the memory instructions only an asynchronous load minds a transcendental, but one v_nop is cheap.
	mindsTrans := u.unit == vectorALU || u.unit == matrixUnit || u.unit == vectorMemory
	if p.trans.slots > 0 && mindsTrans && (u.reads.Overlaps(&p.trans.results) || u.writes.Overlaps(&p.trans.sources)) {
		f.slots = max(f.slots, p.trans.slots)
	}
	return f
}

func (p *pending) matrixSlotsBefore(u *use) int {
	switch {
	case u.unit == matrixUnit:
		// Accumulating onto an earlier result costs nothing.
		if without(u.reads, &u.writes).Overlaps(&p.matrix.results) {
			return p.matrix.slots
		}
	case u.unit.takesSlot():
		if u.touches(&p.matrix.results) || u.writes.Overlaps(&p.matrix.sources) {
			return p.matrix.slots - 1
		}
	}
	return 0
}
