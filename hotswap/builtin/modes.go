package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// unreached is the mode of a block that no path has led to.
const unreached = isa.UnknownMode + 1

func (b *block) exitMode() isa.Mode {
	if b.sets == unreached {
		return b.mode
	}
	return b.sets
}

// solveModes finds the bank mode on entry to each block, and so which are reached.
func (p *program) solveModes() {
	var work []int32
	reach := func(i int32, mode isa.Mode) {
		if b := &p.blocks[i]; b.mode != joinModes(b.mode, mode) {
			b.mode = joinModes(b.mode, mode)
			work = append(work, i)
		}
	}
	for addr := range p.marked(isEntry) {
		if p.has(addr, isInst) {
			reach(p.blockAt(addr), 0)
		}
	}
	for len(work) > 0 {
		i := work[len(work)-1]
		work = work[:len(work)-1]
		mode := p.blocks[i].exitMode()
		for _, s := range p.successors(i) {
			if s != noBlock {
				reach(s, mode)
			}
		}
	}
}

func joinModes(a, b isa.Mode) isa.Mode {
	switch {
	case a == unreached:
		return b
	case a == b || b == unreached:
		return a
	}
	return isa.UnknownMode
}

// modeAt returns the bank mode before the instruction at addr.
func (p *program) modeAt(addr isa.Addr) isa.Mode {
	if !p.banked {
		return 0
	}
	b := &p.blocks[p.blockAt(addr)]
	mode := b.mode
	for setter := range p.within(b, setsMode) {
		if setter >= addr {
			break
		}
		in := p.inst(setter)
		mode = in.NextMode(mode)
	}
	if p.function(addr).opaque {
		return joinModes(mode, p.blocks[p.hub].mode)
	}
	return mode
}

// guessDeadModes reads the code that never runs in listing order. Any mode would do there.
func (p *program) guessDeadModes() {
	for i := range p.hub {
		b := &p.blocks[i]
		if b.mode != unreached {
			continue
		}
		if b.mode, b.dead = 0, true; i > 0 && p.blocks[i-1].exits[0] == i {
			b.mode = p.blocks[i-1].exitMode()
		}
	}
}
