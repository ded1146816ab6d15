package isa

import "strings"

// A Field is a place in an encoding for an operand that the programmer chooses.
type Field struct {
	Role Role
	// Width is the most registers that the operand can have.
	Width int
	// Vector, Scalar and Value say what the field has codes for: VGPRs, scalar registers, and constants.
	// An opcode may accept less than that.
	Vector, Scalar, Value bool
}

var roleNames = [NumRoles]string{
	Dst: "dst", SDst: "sdst", Src0: "src0", Src1: "src1", Src2: "src2", Src3: "src3", ScaleA: "scale_a", ScaleB: "scale_b",
	VAddr: "vaddr", SAddr: "saddr", SOffset: "soffset", LDSAddr: "ldsaddr", Data0: "data0", Data1: "data1",
}

func (r Role) String() string { return roleNames[r] }

// Fields returns op's fields in assembly order.
func (op Op) Fields() []Field {
	var fields []Field
	for _, a := range op.appendPrintedArgs(nil) {
		if a.class == vccField || a.class == literalField {
			continue
		}
		f := Field{Role: a.role, Width: int(a.width), Vector: a.class == vectorField || a.class == otherParityField}
		f.Scalar = !f.Vector
		if a.class == sourceField {
			const codeBits = 9 // With fewer, a field has no codes for VGPRs.
			f.Vector = a.bits == codeBits && (a.slot != NoSlot || a.role == ScaleA || a.role == ScaleB) && !op.wantsScalar(a.role)
			f.Value = a.bits >= codeBits-1 && a.role > SDst && rows[op].family != Tensor
		}
		if a.role == VAddr && rows[op].family != DS {
			f.Width = 2
		}
		fields = append(fields, f)
	}
	return fields
}

// wantsScalar reports whether a source is a lane mask or a choice of lanes, although its field could name a VGPR.
func (op Op) wantsScalar(r Role) bool {
	name := op.Mnemonic()
	takesMask := strings.Contains(name, "cndmask") || strings.Contains(name, "_co_ci_")
	choosesLanes := strings.Contains(name, "lane") && !strings.Contains(name, "_var_")
	return takesMask && r == Src2 || choosesLanes && r > Src0
}

// IsAtomic reports whether op is a vector memory instruction that reads, changes and writes in one step.
func (op Op) IsAtomic() bool { return op.is(atomic) }

// HasFormats reports whether op is an f8f6f4 WMMA, whose fields say what A and B hold.
func (op Op) HasFormats() bool { return op.is(hasFormats) }

// IsDualHalf reports whether op exists only within a dual instruction.
func (op Op) IsDualHalf() bool { return rows[op].family >= dualX }

// Plain returns op with no modifiers, and with the bits that it does not use as LLVM's assembler sets them.
// Its operands are yet to be set. Half of a dual instruction gets v_dual_mov_b32 for its other half.
func Plain(op Op) Inst {
	if op.IsDualHalf() {
		return plainPair(op)
	}
	in := Encode(op)
	word := layouts[in.Family].word
	switch in.Family {
	case VOP3P, VOP3PX2:
		// These are op_sel_hi, unless the opcode has another use for them.
		if !op.is(hasFormats) && !strings.Contains(op.Mnemonic(), "_mix") {
			in.setBits(word+1, 27, 2, 3)
			in.setBits(word, 14, 1, bit(!op.IsMatrix() || strings.HasSuffix(op.Mnemonic(), "_f4")))
		}
		if in.Family == VOP3PX2 {
			in.setBits(1, 18, 9, codeV0)
		}
	case VOP3:
		if op.arg(Dst) == nil && op.is(writesExec) {
			in.setBits(0, 0, 8, uint32(ExecLo-S0))
		}
	case Flat, Global, Scratch:
		in.setBits(0, 0, 7, codeNull)
		in.setBits(1, 17, 1, bit(in.Family == Scratch))
	case Buffer:
		const format, offen = 23, 30
		in.Words[1] |= 1<<format | 1<<offen
	case Tensor:
		in.Words[0] |= 1<<22 | 1
		in.setBits(1, 24, 8, codeNull)
	}
	return FromWords(in.Words[:]...)
}

func plainPair(half Op) Inst {
	const move = 8 // the opcode of v_dual_mov_b32
	own := uint32(rows[half].opcode)
	switch rows[half].family {
	case dualX:
		return FromWords(layouts[VOPD].blank | own<<22 | move<<17)
	case dualY:
		return FromWords(layouts[VOPD].blank | move<<22 | own<<17)
	case dual3X:
		return FromWords(layouts[VOPD3].blank | own<<18 | move<<12)
	}
	return FromWords(layouts[VOPD3].blank | move<<18 | own<<12)
}

// Try returns in with another operand in role r, under the same modifiers, unless the field cannot hold that.
// Given one of a dual instruction's Halves, it returns the whole instruction.
func (in Inst) Try(r Role, o Operand) (Inst, bool) {
	op, a := in.Op, in.Op.arg(r)
	if a == nil || !in.hasRoomFor(a, &o) {
		return in, false
	}
	old := in.Operand(r, 0)
	o.Neg, o.Abs, o.Hi = old.Neg, old.Abs, old.Hi && in.Family == VOP3
	if a.class == otherParityField && o.IsVGPR() {
		in.setBits(a.word, a.shift, a.bits, uint32(o.Reg%BankSize)/2)
	} else if !in.setField(a, &o) {
		return in, false
	}
	in.classify()
	part := in
	part.Op = op
	return in, (in.Op == op || in.Op == V_DUAL) && part.holds(a, &o, 0)
}

// FitsScalarBus reports whether a vector instruction reads no more scalar values than the hardware can deliver.
func (in Inst) FitsScalarBus() bool {
	if !in.Family.IsVALU() || in.Op.IsMatrix() {
		return true
	}
	args := in.Op.appendPrintedArgs(nil)
	operands := make([]Operand, len(args))
	for i, a := range args {
		operands[i] = in.Operand(a.role, 0)
	}
	return fitsScalarBus(args, operands)
}
