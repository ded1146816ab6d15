package isa

// WithoutOperands returns the encoding with every operand's field cleared. What
// is left is the opcode, the modifiers and the immediates.
func (in Inst) WithoutOperands() [4]uint32 {
	extra := layouts[in.Family].words
	if _, dpp := in.DPP(); dpp {
		in.setBits(extra, 0, 8, 0)
	} else if in.Op != Unknown {
		clear(in.Words[extra:])
	}
	for _, op := range in.ops() {
		for _, a := range op.args() {
			in.setBits(a.word, a.shift, a.bits, 0)
		}
	}
	return in.Words
}

// Shape returns the encoding with every VGPR made v0, and each of s0 to s105 made s0.
// Two instructions have one shape if they differ only in the numbers of those registers.
func (in *Inst) Shape() [4]uint32 {
	shape := *in
	_, dpp := in.DPP()
	for _, op := range in.ops() {
		args := op.args()
		for i := range args {
			a := &args[i]
			switch code := in.code(a); {
			case code < NumSGPRs:
				shape.setBits(a.word, a.shift, a.bits, 0)
			case code >= codeV0 && dpp && a.role == Src0:
				shape.setBits(layouts[in.Family].words, 0, in.numberBits(a), 0)
			case code >= codeV0:
				shape.setBits(a.word, a.shift, min(a.bits, in.numberBits(a)), 0)
			}
		}
	}
	return shape.Words
}

// numberBits counts the low bits of a's field that give a VGPR's number.
func (in *Inst) numberBits(a *arg) uint8 {
	if in.keepsHalfInCode(a) {
		return 7
	}
	return 8
}

// ops returns the opcodes of both halves of a dual instruction, or else in's own and Unknown.
func (in *Inst) ops() [2]Op {
	if in.Op != V_DUAL {
		return [2]Op{in.Op, Unknown}
	}
	x, y, _ := in.halfOps()
	return [2]Op{x, y}
}
