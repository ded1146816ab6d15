package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A sequence is a run of instructions that adds a constant to the PC.
type sequence struct {
	isa.PCRel
	// secondArm is where a signed jump's own branch leads, or 0.
	secondArm isa.Addr
}

func matchSequence(code []byte, addr isa.Addr) (sequence, bool) {
	if seq, ok := isa.MatchPCRel(code, addr); ok {
		return sequence{PCRel: seq}, true
	}
	return matchSignedJump(code, addr)
}

// matchSignedJump recognises the long branch of a code generator that does not know its
// direction: it builds the offset, tests the sign, and has an arm with a jump for each.
func matchSignedJump(code []byte, addr isa.Addr) (sequence, bool) {
	const longestArm = 64
	var insts [4]isa.Inst
	firstArm := addr
	for i, op := range [...]isa.Op{isa.S_GET_PC_I64, isa.S_ADD_CO_I32, isa.S_CMP_GE_I32, isa.S_CBRANCH_SCC1} {
		if insts[i], _ = isa.Decode(code[firstArm-addr:], firstArm); insts[i].Op != op {
			return sequence{}, false
		}
		firstArm = insts[i].End()
	}
	add, compare := insts[1], insts[2]
	if compare.Words != isa.Encode(isa.S_CMP_GE_I32, add.Operand(isa.Dst, 0), isa.Const(0)).Words {
		return sequence{}, false
	}
	secondArm, _ := insts[3].Target()
	if secondArm <= firstArm || secondArm-addr > min(2*longestArm, isa.Addr(len(code))) {
		return sequence{}, false
	}
	// An arm is read as if it followed the addition. It matches only if that adds two constants.
	matchArm := func(start isa.Addr) (isa.PCRel, bool) {
		arm := code[start-addr:]
		seq, ok := isa.MatchPCRel(slices.Concat(code[:add.End()-addr], arm[:min(len(arm), longestArm)]), addr)
		seq.End += start - add.End()
		return seq, ok && seq.Flow == isa.IndirectJump
	}
	backward, backwardOK := matchArm(firstArm)
	seq, forwardOK := matchArm(secondArm)
	if int32(add.Operand(isa.Src0, 0).Value+add.Operand(isa.Src1, 0).Value) < 0 {
		seq.Value = backward.Value
	}
	return sequence{seq, secondArm}, backwardOK && forwardOK
}
