package isa

func (in *Inst) addModifiers(a *arg, o *Operand) {
	w0, w1 := in.Words[0], in.Words[1]
	if in.Family == VOP3 && o.Half {
		bit := 3
		if a.flags&unprinted == 0 && a.role != Dst {
			bit = int(a.role - Src0)
		}
		o.Hi = in.OpSel()>>bit&1 != 0
	}
	if a.role < Src0 || a.role > Src2 || a.flags&unprinted != 0 {
		return
	}
	n := uint(a.role - Src0)
	switch in.Family {
	case VOP3PX2:
		w0, w1 = in.Words[2], in.Words[3]
		fallthrough
	case VOP3, VOP3P:
		o.Neg, o.Abs = w1>>(29+n)&1 != 0, w0>>(8+n)&1 != 0 && in.Op.arg(SDst) == nil
	case VOPD3:
		if rows[in.Op].family == dual3Y {
			n += 3
		}
		o.Neg = w1>>(9+n)&1 != 0
	case VOP1, VOP2, VOPC:
		if w0&511 == codeDPP16 && n < 2 {
			o.Neg, o.Abs = w1>>(20+2*n)&1 != 0, w1>>(21+2*n)&1 != 0
		}
	}
}

// Clamp returns the clamp bit of VOP3 and VOP3P.
func (in Inst) Clamp() bool {
	switch in.Family {
	case VOP3, VOP3P:
		return in.Words[0]>>15&1 != 0
	case VOP3PX2:
		return in.Words[2]>>15&1 != 0
	}
	return false
}

// OpSel returns bits 14:11 of a VOP3 or VOP3P: op_sel of Src0, Src1, Src2 and,
// in VOP3, Dst. Some opcodes keep byte_sel or reuse flags there.
func (in Inst) OpSel() uint8 {
	if in.Family == VOP3P || in.Family == VOP3 && in.Op.arg(SDst) == nil {
		return uint8(in.Words[0] >> 11 & 15)
	}
	return 0
}

// OMod returns the output modifier of a VOP3: 0 none, 1 times 2, 2 times 4, 3 halved.
func (in Inst) OMod() uint8 {
	if in.Family != VOP3 {
		return 0
	}
	return uint8(in.Words[1] >> 27 & 3)
}

// ByteSel returns the byte that an 8-bit conversion reads or writes, if it has that field.
func (in Inst) ByteSel() (n int, ok bool) {
	switch sel := int(in.OpSel()); in.Op.Base() {
	case V_CVT_F32_FP8, V_CVT_F32_BF8, V_CVT_F16_FP8, V_CVT_F16_BF8:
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
	return in.field(1, 29, 3) | in.field(0, 8, 3)<<3 | in.OMod()<<6
}

// HasStrayBits reports whether a VOP3 sets bits that no assembler would: neg
// or abs of a source that has no field, or the top bit of a scalar destination.
func (in Inst) HasStrayBits() bool {
	if in.Family != VOP3 || in.Op == Unknown || in.Op.hasTruthTable() {
		return false
	}
	signs := in.field(1, 29, 3)
	if in.Op.arg(SDst) == nil {
		signs |= in.field(0, 8, 3)
	}
	dst := in.Op.arg(Dst)
	scalarDst := dst != nil && dst.class == sourceField
	return signs>>in.countSources() != 0 || scalarDst && in.flag(0, 7)
}

// Imm returns the 16-bit immediate of SOPP and SOPK.
func (in Inst) Imm() uint16 { return uint16(in.Words[0]) }

// Offset returns the immediate byte offset of a memory instruction. A DS
// instruction with two addresses has offset0 in its low byte and offset1 above.
func (in Inst) Offset() int {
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

// A MatrixFormat is the element type of a matrix in an f8f6f4 WMMA.
type MatrixFormat uint8

// The formats.
const (
	FP8 MatrixFormat = iota
	BF8
	FP6
	BF6
	FP4
)

func (f MatrixFormat) width() uint8 {
	switch f {
	case FP6, BF6:
		return 12
	case FP4:
		return 8
	}
	return 16
}

// MatrixFormats returns the formats of A and B in an f8f6f4 WMMA, scaled or not.
func (in Inst) MatrixFormats() (a, b MatrixFormat) {
	w0, w1 := in.matrixWords()
	return MatrixFormat(w0 >> 11 & 7), MatrixFormat(w0>>12&4 | w1>>27&3)
}

// matrixWords skips the prefix of a scaled WMMA.
func (in *Inst) matrixWords() (w0, w1 uint32) {
	if in.Family == VOP3PX2 {
		return in.Words[2], in.Words[3]
	}
	return in.Words[0], in.Words[1]
}
