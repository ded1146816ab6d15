package isa

// addModifiers gives a VALU operand the half that op_sel picks, and its neg and abs.
func (in *Inst) addModifiers(a *arg, o *Operand) {
	// A source with no field of its own is the destination again.
	isSource := Src0 <= a.role && a.role <= Src2 && a.flags&unprinted == 0
	if in.Family == VOP3 && o.Half {
		const dstSelect = 3
		selectBit := Role(dstSelect)
		if isSource {
			selectBit = a.role - Src0
		}
		o.Hi = in.OpSel()>>selectBit&1 != 0
	}
	if isSource {
		o.Neg, o.Abs = in.signs(uint8(a.role - Src0))
	}
}

// The bits of the first source's neg and abs in VOP3 and VOP3P. Those of the others follow.
const (
	absShift = 8  // in the first word
	negShift = 29 // in the second
)

// signs returns neg and abs of source n.
func (in *Inst) signs(n uint8) (neg, abs bool) {
	switch in.Family {
	case VOP3, VOP3P, VOP3PX2:
		// A scaled WMMA has them after its prefix, and a carry out takes the place of abs.
		word := layouts[in.Family].word
		return in.flag(word+1, negShift+n), in.flag(word, absShift+n) && in.Op.arg(SDst) == nil
	case VOPD3:
		const firstNegOfX, firstNegOfY = 9, 12
		if rows[in.Op].family == dual3Y {
			return in.flag(1, firstNegOfY+n), false
		}
		return in.flag(1, firstNegOfX+n), false
	case VOP1, VOP2, VOPC:
		// The short encodings have them only in a DPP16 word, for two sources.
		if in.firstSourceCode() == codeDPP16 && n < 2 {
			return in.flag(1, 20+2*n), in.flag(1, 21+2*n)
		}
	}
	return false, false
}

// Clamp returns the clamp bit of VOP3 and VOP3P.
func (in Inst) Clamp() bool {
	switch in.Family {
	case VOP3, VOP3P, VOP3PX2:
		return in.flag(layouts[in.Family].word, 15)
	}
	return false
}

// OpSel returns bits 14:11 of a VOP3 or VOP3P: op_sel of Src0, Src1, Src2 and,
// in VOP3, Dst. Some opcodes keep byte_sel or reuse flags there.
func (in *Inst) OpSel() uint8 {
	if in.Family == VOP3P || in.Family == VOP3 && in.Op.arg(SDst) == nil {
		return in.field(0, 11, 4)
	}
	return 0
}

// OMod returns the output modifier of a VOP3: 0 none, 1 times 2, 2 times 4, 3 halved.
func (in Inst) OMod() uint8 {
	if in.Family != VOP3 {
		return 0
	}
	return in.field(1, 27, 2)
}

// ByteSel returns the byte that an 8-bit conversion reads or writes, if it has that field.
func (in Inst) ByteSel() (n int, ok bool) {
	switch sel := int(in.OpSel()); in.Op.Base() {
	case V_CVT_F32_FP8, V_CVT_F32_BF8, V_CVT_F16_FP8, V_CVT_F16_BF8:
		// The two bits are in the opposite order here.
		return sel>>1&1 | sel&1<<1, true
	case V_CVT_SR_FP8_F32, V_CVT_SR_BF8_F32, V_CVT_SR_FP8_F16, V_CVT_SR_BF8_F16:
		return sel >> 2, true
	}
	return 0, false
}

// OpSelHi returns op_sel_hi of a VOP3P, with a bit for each source.
func (in Inst) OpSelHi() uint8 {
	if in.Family != VOP3P {
		return 0
	}
	return in.field(1, 27, 2) | in.field(0, 14, 1)<<2
}

// TruthTable returns the table of a v_bitop3, which lies where other opcodes
// have neg, abs and omod, or of a v_dual_bitop2. Src0 is the highest bit of a row's number.
func (in Inst) TruthTable() uint8 {
	if in.Family == VOPD3 {
		return in.field(2, 16, 8)
	}
	return in.field(1, negShift, 3) | in.field(0, absShift, 3)<<3 | in.OMod()<<6
}

// HasStrayBits reports whether a VOP3 sets bits that no assembler would: neg
// or abs of a source that has no field, or the top bit of a scalar destination.
func (in Inst) HasStrayBits() bool {
	if in.Family != VOP3 || in.Op == Unknown || in.Op.hasTruthTable() {
		return false
	}
	signs := in.field(1, negShift, 3)
	if in.Op.arg(SDst) == nil {
		signs |= in.field(0, absShift, 3)
	}
	dst := in.Op.arg(Dst)
	scalarDst := dst != nil && dst.class == sourceField
	return signs>>in.countSources() != 0 || scalarDst && in.flag(0, 7)
}

// Imm returns the 16-bit immediate of SOPP and SOPK.
func (in *Inst) Imm() uint16 { return uint16(in.Words[0]) }

// Offset returns the immediate byte offset of a memory instruction. A DS
// instruction with two addresses has offset0 in its low byte and offset1 above.
func (in *Inst) Offset() int {
	switch in.Family {
	case DS:
		return int(in.Imm())
	case SMEM:
		return int(int32(in.Words[1]<<8) >> 8)
	case Flat, Scratch, Global, Buffer:
		return int(int32(in.Words[2]) >> 8)
	}
	return 0
}
