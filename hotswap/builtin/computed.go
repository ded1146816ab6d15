package builtin

import "github.com/hotlit/hotlit/internal/isa"

// findComputedJumps marks a function opaque if the address of a label in it is
// used for anything but a jump: it may be the base of a jump table. It reports
// whether it marked any.
func (p *program) findComputedJumps() (found bool) {
	var in isa.Inst
	step := func(addr isa.Addr) (t transfer, uses scalars) {
		p.decode(&in, addr)
		reads, writes := in.Scalars()
		t.kill = writes.Minus(reads)
		if pair, ok := p.labelPointers[in.End()]; ok {
			t.gen = isa.ScalarRun(pair, 2)
		}
		if in.Op == isa.S_SET_PC_I64 || in.Op == isa.S_SWAP_PC_I64 {
			return t, scalars{}
		}
		return t, reads
	}
	// Only the functions that make such a pointer are worth decoding again.
	holders := map[*function]bool{}
	for end := range p.labelPointers {
		holders[p.function(end-4)] = true
	}
	transfers := make([]transfer, len(p.blocks))
	for i := range p.hub {
		if !holders[p.function(p.blocks[i].start)] {
			continue
		}
		for addr := range p.within(&p.blocks[i], isInst) {
			t, _ := step(addr)
			transfers[i] = transfers[i].then(t)
		}
	}
	for i, pointers := range p.solveForward(transfers)[:p.hub] {
		f := p.function(p.blocks[i].start)
		if !holders[f] {
			continue
		}
		for addr := range p.within(&p.blocks[i], isInst) {
			t, uses := step(addr)
			if uses.Meets(pointers) {
				f.opaque, found = true, true
			}
			pointers = t.apply(pointers)
		}
	}
	return found
}
