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
	sources [3]fieldBits
	opcode  fieldBits
	screen  screen
}

// A screen passes most instructions that have no more words than their shape says, in one test of all their sources.
// Every code that adds a word is one of 224 to 255, and those share their bits from the sixth on.
type screen struct {
	// bits has those of each source, and pattern their values in such a code.
	bits, pattern uint64
	// carries has the bit just above each source.
	carries uint64
}

func screenOf(s *shape) (sc screen) {
	const firstCode, lowBits = 224, 31
	for _, source := range s.sources {
		if source.mask != 0 {
			sc.bits |= uint64(source.mask&^lowBits) << source.shift
			sc.pattern |= firstCode << source.shift
			sc.carries |= uint64(source.mask+1) << source.shift
		}
	}
	if s.family == VOP3P || s.family == VOPD || s.family == VOPD3 {
		sc.carries |= 1 // Nothing carries into this bit. These families have prefixes, halves and unnamed literals.
	}
	return sc
}

// passes adds all ones to each source's difference from the pattern, which carries unless that is zero.
func (sc *screen) passes(words uint64) bool {
	return ((words^sc.pattern)&sc.bits+sc.bits)&sc.carries == sc.carries
}

// fieldBits locates a field in the first two words. A zero mask means none.
type fieldBits struct {
	shift uint8
	mask  uint16
}

var shapes = func() (table [512]shape) {
	for top := range table {
		s := shapeOf(uint32(top) << 23)
		s.opcode = fieldBits{layouts[s.family].shift, 1<<layouts[s.family].bits - 1}
		s.screen = screenOf(&s)
		table[top] = s
	}
	return table
}()

// The fields that can name a literal or select DPP.
var (
	oneScalarSource    = [3]fieldBits{1: {0, 255}}
	twoScalarSources   = [3]fieldBits{1: {0, 255}, 2: {8, 255}}
	oneVectorSource    = [3]fieldBits{{0, 511}}
	threeVectorSources = [3]fieldBits{{32, 511}, {41, 511}, {50, 511}}
	dualSources        = [3]fieldBits{1: {0, 511}, 2: {32, 511}}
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
		return shape{family: VOP1, size: 4, sources: oneVectorSource}
	case startsLike(w0, VOPC, 7):
		return shape{family: VOPC, size: 4, sources: oneVectorSource}
	case hasOpcodeOf(w0, V_FMAMK_F16, V_FMAAK_F16, V_FMAMK_F32, V_FMAAK_F32):
		return shape{family: VOP2, size: 8}
	case hasOpcodeOf(w0, V_FMAMK_F64, V_FMAAK_F64):
		return shape{family: VOP2, size: 12}
	}
	return shape{family: VOP2, size: 4, sources: oneVectorSource}
}

func scalarShape(w0 uint32) shape {
	switch {
	case startsLike(w0, SOPP, 9):
		return shape{family: SOPP, size: 4}
	case startsLike(w0, SOPC, 9):
		return shape{family: SOPC, size: 4, sources: twoScalarSources}
	case startsLike(w0, SOP1, 9):
		return shape{family: SOP1, size: 4, sources: oneScalarSource}
	case startsLike(w0, SOPK, 4) && hasOpcodeOf(w0, S_SETREG_IMM32_B32):
		return shape{family: SOPK, size: 8}
	case startsLike(w0, SOPK, 4):
		return shape{family: SOPK, size: 4}
	case hasOpcodeOf(w0, S_FMAAK_F32, S_FMAMK_F32):
		return shape{family: SOP2, size: 8}
	}
	return shape{family: SOP2, size: 4, sources: twoScalarSources}
}

// longFamilies has the families of two words or more, and how many top bits tell each from the others.
var longFamilies = []struct {
	family  Family
	bits    int
	sources [3]fieldBits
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
			return shape{family: f.family, size: 4 * layouts[f.family].words, sources: f.sources}
		}
	}
	return shape{family: NoFamily, size: 4}
}

// By operand code: the bytes that a literal adds, and that the first source of a vector instruction does.
var (
	literalSize     = [512]uint8{codeLiteral64: 8, codeLiteral: 4}
	firstSourceSize = [512]uint8{codeLiteral64: 8, codeLiteral: 4, codeDPP8: 4, codeDPP8FI: 4, codeDPP16: 4}
)

// op returns the opcode of an instruction that the screen has passed.
func (s *shape) op(words uint64) Op {
	return byOpcode[s.family][uint16(words>>(s.opcode.shift&63))&s.opcode.mask&1023]
}

func (f fieldBits) in(words uint64) uint16 { return uint16(words>>(f.shift&63)) & f.mask & 511 }

// measure returns the family and the size in bytes of an instruction of this shape, given four words in two pairs.
func (s *shape) measure(low, high uint64) (Family, uint8) {
	switch first := uint32(low); {
	case isScaledMatrix(first, uint32(high)):
		return VOP3PX2, 16
	case s.family == VOPD && hasDualLiteral(first):
		return VOPD, 12
	case isSendMessageReturn(first):
		// Its source field holds a message, which may look like the code of a literal.
		return SOP1, 4
	}
	first, second, third := s.sources[0].in(low), s.sources[1].in(low), s.sources[2].in(low)
	return s.family, s.size + max(firstSourceSize[first], literalSize[second], literalSize[third])
}

func isScaledMatrix(w0, w2 uint32) bool {
	// The top halves of the first words of the two WMMAs that take scales.
	const f8f6f4, f4 = 0xcc33, 0xcc88
	prefix, second := w0>>16, w2>>16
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
func Measure(code *[MaxSize]byte) (Family, uint8) {
	low := binary.LittleEndian.Uint64(code[:])
	s := &shapes[uint32(low)>>23]
	if s.screen.passes(low) {
		return s.family, s.size
	}
	return s.measure(low, binary.LittleEndian.Uint64(code[8:]))
}
