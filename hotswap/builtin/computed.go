package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// matchSignedJump recognises the long branch of a code generator that does not
// know its direction: it builds the offset, tests the sign, and has a jump for each.
// A branch enters the sequence, so both jumps stay unresolved and its Value is taken.
func matchSignedJump(code []byte, addr isa.Addr) (isa.PCRel, bool) {
	const longestArm, forwardArm = 64, 12
	var insts [4]isa.Inst
	next := addr
	for i, op := range [...]isa.Op{isa.S_GET_PC_I64, isa.S_ADD_CO_I32, isa.S_CMP_GE_I32, isa.S_CBRANCH_SCC1} {
		if insts[i], _ = isa.Decode(code[next-addr:], next); insts[i].Op != op {
			return isa.PCRel{}, false
		}
		next = insts[i].End()
	}
	add, compare := insts[1], insts[2]
	if compare.Words != isa.Encode(isa.S_CMP_GE_I32, add.Operand(isa.Dst, 0), isa.Const(0)).Words {
		return isa.PCRel{}, false
	}
	forward, _ := insts[3].Target()
	// If the two are not constants, the match below fails.
	if int32(add.Operand(isa.Src0, 0).Value+add.Operand(isa.Src1, 0).Value) >= 0 {
		next = forward
	}
	if forward <= insts[3].End() || forward-addr > min(2*longestArm, isa.Addr(len(code))) {
		return isa.PCRel{}, false
	}
	arm := code[next-addr:]
	seq, ok := isa.MatchPCRel(slices.Concat(code[:add.End()-addr], arm[:min(len(arm), longestArm)]), addr)
	seq.End = forward + forwardArm
	return seq, ok && seq.Flow == isa.IndirectJump
}

// isComputed reports whether arithmetic just before an unresolved jump gives it its target.
func (p *program) isComputed(jump isa.Inst) bool {
	const limit = 32
	target := jump.Operand(isa.Src0, 0)
	for in, steps := jump, 0; steps < limit; steps++ {
		var ok bool
		if in, ok = p.previous(in.Addr); !ok || p.has(in.Addr, isControl) {
			break
		}
		if in.Operand(isa.Dst, 0).Overlaps(target) {
			selects := in.Op == isa.S_CSELECT_B32 || in.Op == isa.S_CSELECT_B64
			return in.Family == isa.SOP2 && !selects && !p.has(in.Addr, isPinned) // as those of a known sequence are
		}
	}
	return false
}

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
