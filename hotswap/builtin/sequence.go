package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A sequence is a run of instructions that adds a constant to the PC, and may jump to the sum.
type sequence struct {
	isa.PCRel
	// secondArm is where a signed jump's own branch leads, or 0.
	secondArm isa.Addr
}

// A codeReader reads the code that starts at an address.
type codeReader struct {
	code  []byte
	start isa.Addr
}

// scalarRun returns the scalar instructions from addr up to a jump, without the waits and bank switches among them.
func (r codeReader) scalarRun(addr isa.Addr) (run []isa.Inst) {
	const longest = 16
	for range longest {
		if addr-r.start >= isa.Addr(len(r.code)) {
			break
		}
		in, err := isa.Decode(r.code[addr-r.start:], addr)
		if addr = in.End(); err != nil || !in.Family.IsScalar() {
			break
		}
		if in.Flow() != isa.Next {
			return append(run, in)
		}
		if in.Family != isa.SOPP {
			run = append(run, in)
		}
	}
	return run
}

// matchRun is isa.MatchPCRel for instructions that need not be adjacent.
func matchRun(run []isa.Inst) (isa.PCRel, bool) {
	var buf [128]byte
	code := buf[:0]
	for _, in := range run {
		code = in.Append(code)
	}
	seq, ok := isa.MatchPCRel(code, run[0].Addr)
	length := int(seq.End - seq.Start)
	for _, in := range run {
		if length -= int(in.Size); length == 0 {
			seq.End = in.End()
		}
	}
	return seq, ok
}

// matchSequence reads the code that starts with an s_get_pc_i64 at addr.
func matchSequence(code []byte, addr isa.Addr) (sequence, bool) {
	r := codeReader{code, addr}
	run := r.scalarRun(addr)
	if seq, ok := matchRun(run); ok {
		return sequence{PCRel: seq}, true
	}
	return r.matchSignedJump(run)
}

// matchSignedJump recognises the long branch of a code generator that does not know its
// direction: it builds the offset, tests the sign, and has an arm with a jump for each.
func (r codeReader) matchSignedJump(run []isa.Inst) (sequence, bool) {
	const longestArm = 64
	opening := []isa.Op{isa.S_GET_PC_I64, isa.S_ADD_CO_I32, isa.S_CMP_GE_I32, isa.S_CBRANCH_SCC1}
	if !slices.EqualFunc(run, opening, func(in isa.Inst, op isa.Op) bool { return in.Op == op }) {
		return sequence{}, false
	}
	getPC, add, compare, branch := run[0], run[1], run[2], run[3]
	distance := add.Operand(isa.Dst, 0)
	secondArm, _ := branch.Target()
	if compare.Words != isa.Encode(isa.S_CMP_GE_I32, distance, isa.Const(0)).Words || secondArm-branch.End() > longestArm {
		return sequence{}, false
	}
	// An arm is read as if it followed the addition. It matches only if that adds two constants.
	matchArm := func(start isa.Addr) (isa.PCRel, bool) {
		seq, ok := matchRun(append([]isa.Inst{getPC, add}, r.scalarRun(start)...))
		return seq, ok && seq.Flow == isa.IndirectJump
	}
	backward, backwardOK := matchArm(branch.End())
	seq, forwardOK := matchArm(secondArm)
	if int32(add.Operand(isa.Src0, 0).Value+add.Operand(isa.Src1, 0).Value) < 0 {
		seq.Value = backward.Value
	}
	return sequence{seq, secondArm}, backwardOK && forwardOK
}

func (p *program) markPointer(seq sequence) {
	p.markRange(seq.Start, seq.End, isPinned|inSequence)
	if seq.Flow != isa.Next {
		p.mark(seq.Value, isTarget)
		return
	}
	p.keepPointer(seq)
}

// keepPointer records that a sequence's value may be used anywhere later.
func (p *program) keepPointer(seq sequence) {
	f := p.function(seq.Start)
	p.markTaken(seq.Value, f)
	switch {
	case p.function(seq.Value) != f || !p.has(seq.Value, isInst):
	case seq.Value == f.start:
		f.entered = true
	default:
		f.hasLabelPointers = true
		p.labelPointers = append(p.labelPointers, seq.PCRel)
	}
}

// resolveJump gives a sequence's jumps their target, unless a branch enters the sequence.
func (p *program) resolveJump(seq sequence) {
	kept := seq.Flow == isa.Next
	if kept {
		seq.End = p.endOfUse(seq.PCRel)
	}
	for addr := seq.Start + 4; addr < seq.End; addr += 4 {
		if p.has(addr, isTarget) && addr != seq.secondArm {
			if !kept {
				p.keepPointer(seq)
			}
			return
		}
	}
	for addr := seq.Start; addr < seq.End && !p.file.Relocatable(); addr += 4 {
		if p.has(addr, isControl) {
			p.resolved[addr] = seq.Value
		}
	}
}

// endOfUse returns the end of a jump or call to a sequence's value that follows in the same straight run, or else the sequence's own end.
func (p *program) endOfUse(seq isa.PCRel) isa.Addr {
	const limit = 32
	for in := range p.straightRun(seq.End, limit) {
		source := in.Operand(isa.Src0, 0)
		if (in.Op == isa.S_SET_PC_I64 || in.Op == isa.S_SWAP_PC_I64) && source.Kind == isa.Register && source.Reg == seq.Pair {
			return in.End()
		}
		if _, writes := in.Scalars(); writes.Meets(isa.ScalarRun(seq.Pair, 2)) {
			break
		}
	}
	return seq.End
}
