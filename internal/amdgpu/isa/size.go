package isa

import (
	"encoding/binary"
	"slices"
)

// A shape is what the top nine bits of an instruction say about its size.
// Looking that up, where branches would be mispredicted, halves the cost of a sweep.
type shape struct {
	family Family
	size   uint8 // without a literal or DPP word
	// The source fields that can add to it. The first is also the one that selects DPP.
	sources [3]sourceBits
}

// sourceBits locates a field in the first two words. A zero mask means none.
type sourceBits struct {
	shift uint8
	mask  uint16
}

var shapes = func() (table [512]shape) {
	for top := range table {
		table[top] = shapeOf(uint32(top) << 23)
	}
	return table
}()

// The fields that can name a literal or select DPP.
var (
	oneScalarSource    = [3]sourceBits{1: {0, 255}}
	twoScalarSources   = [3]sourceBits{1: {0, 255}, 2: {8, 255}}
	oneVectorSource    = [3]sourceBits{{0, 511}}
	threeVectorSources = [3]sourceBits{{32, 511}, {41, 511}, {50, 511}}
	dualSources        = [3]sourceBits{1: {0, 511}, 2: {32, 511}}
)

// shapeOf goes by the top two bits first: 0x is a short vector instruction, 10 a scalar one, and 11 any other.
func shapeOf(w0 uint32) shape {
	switch w0 >> 30 {
	case 0b10:
		return scalarShape(w0)
	case 0b11:
		return longShape(w0)
	}
	return shortVectorShape(w0)
}

// startsLike reports whether the top bits of a word are those of a family.
func startsLike(w0 uint32, f Family, bits int) bool { return (w0^layouts[f].blank)>>(32-bits) == 0 }

// hasOpcodeOf reports whether a first word has the opcode of one of some ops of its family.
func hasOpcodeOf(w0 uint32, ops ...Op) bool {
	return slices.ContainsFunc(ops, func(op Op) bool {
		l := &layouts[rows[op].family]
		return w0>>l.shift&(1<<l.bits-1) == uint32(rows[op].opcode)
	})
}

// shortVectorShape allows for the literal of fmamk and fmaak, which no field names.
func shortVectorShape(w0 uint32) shape {
	switch {
	case startsLike(w0, VOP1, 7):
		return shape{VOP1, 4, oneVectorSource}
	case startsLike(w0, VOPC, 7):
		return shape{VOPC, 4, oneVectorSource}
	case hasOpcodeOf(w0, V_FMAMK_F16, V_FMAAK_F16, V_FMAMK_F32, V_FMAAK_F32):
		return shape{family: VOP2, size: 8}
	case hasOpcodeOf(w0, V_FMAMK_F64, V_FMAAK_F64):
		return shape{family: VOP2, size: 12}
	}
	return shape{VOP2, 4, oneVectorSource}
}

func scalarShape(w0 uint32) shape {
	switch {
	case startsLike(w0, SOPP, 9):
		return shape{family: SOPP, size: 4}
	case startsLike(w0, SOPC, 9):
		return shape{SOPC, 4, twoScalarSources}
	case startsLike(w0, SOP1, 9):
		return shape{SOP1, 4, oneScalarSource}
	case startsLike(w0, SOPK, 4) && hasOpcodeOf(w0, S_SETREG_IMM32_B32):
		return shape{family: SOPK, size: 8}
	case startsLike(w0, SOPK, 4):
		return shape{family: SOPK, size: 4}
	case hasOpcodeOf(w0, S_FMAAK_F32, S_FMAMK_F32):
		return shape{family: SOP2, size: 8}
	}
	return shape{SOP2, 4, twoScalarSources}
}

// longFamilies has the families of two words or more, and how many top bits tell each from the others.
var longFamilies = []struct {
	family  Family
	bits    int
	sources [3]sourceBits
}{
	{family: SMEM, bits: 6},
	{VOP3, 6, threeVectorSources},
	{VOP3P, 8, threeVectorSources},
	{VOPD, 6, dualSources},
	{family: VOPD3, bits: 8},
	{family: DS, bits: 6},
	{family: Flat, bits: 8},
	{family: Scratch, bits: 8},
	{family: Global, bits: 8},
	{family: Buffer, bits: 6},
	{family: Tensor, bits: 6},
}

func longShape(w0 uint32) shape {
	for _, f := range longFamilies {
		if startsLike(w0, f.family, f.bits) {
			return shape{f.family, 4 * layouts[f.family].words, f.sources}
		}
	}
	return shape{family: NoFamily, size: 4}
}

// By operand code: the bytes that a literal adds, and that the first source of a vector instruction does.
var (
	literalSize     = [512]uint8{codeLiteral64: 8, codeLiteral: 4}
	firstSourceSize = [512]uint8{codeLiteral64: 8, codeLiteral: 4, codeDPP8: 4, codeDPP8FI: 4, codeDPP16: 4}
)

// measure returns the family and the size in bytes of the instruction that starts w.
func measure(w *[4]uint32) (Family, uint8) {
	w0 := w[0]
	s, both := &shapes[w0>>23], uint64(w0)|uint64(w[1])<<32
	code := func(i int) uint16 { return uint16(both>>(s.sources[i].shift&63)) & s.sources[i].mask & 511 }
	extra := max(firstSourceSize[code(0)], literalSize[code(1)], literalSize[code(2)])
	switch {
	case isScaledMatrix(w):
		return VOP3PX2, 16
	case s.family == VOPD && hasDualLiteral(w0):
		return VOPD, 12
	case isSendMessageReturn(w0):
		// Its source field holds a message, which may look like the code of a literal.
		return SOP1, 4
	}
	return s.family, s.size + extra
}

func isScaledMatrix(w *[4]uint32) bool {
	// The top halves of the first words of the two WMMAs that take scales.
	const f8f6f4, f4 = 0xcc33, 0xcc88
	prefix, second := w[0]>>16, w[2]>>16
	return (prefix == scalePrefix || prefix == scale16Prefix) && (second == f8f6f4 || second == f4)
}

// hasDualLiteral reports whether either half of a VOPD has a literal that no field names.
func hasDualLiteral(w0 uint32) bool {
	const fmaak, fmamk = 1, 2
	x, y := w0>>22&15, w0>>17&31
	return x == fmaak || x == fmamk || y == fmaak || y == fmamk
}

// isSendMessageReturn matches s_sendmsg_rtn_b32 and s_sendmsg_rtn_b64, whose opcodes differ in their lowest bit.
func isSendMessageReturn(w0 uint32) bool {
	const familyAndOpcode, sendMessageReturn = 0xff80fe00, 0xbe804c00
	return w0&familyAndOpcode == sendMessageReturn
}

// Measure returns the family and size of the instruction at the start of some bytes, in half the time of Decode.
func Measure(code *[16]byte) (Family, uint8) {
	le := binary.LittleEndian
	return measure(&[4]uint32{le.Uint32(code[:]), le.Uint32(code[4:]), le.Uint32(code[8:]), le.Uint32(code[12:])})
}
