package isa

// A Family is an encoding format.
type Family uint8

// The families.
const (
	NoFamily Family = iota
	SOP1
	SOP2
	SOPK
	SOPC
	SOPP
	SMEM
	VOP1
	VOP2
	VOPC
	VOP3
	VOP3P
	VOP3PX2 // a scaled WMMA: a prefix with the scales, then a VOP3P
	VOPD
	VOPD3
	DS
	Flat
	Scratch
	Global // cluster loads too
	Buffer
	Tensor

	// The halves of dual instructions have opcode spaces of their own.
	dualX
	dualY
	dual3X
	dual3Y
	numFamilies
)

// The top halves of the first word of a scaled WMMA.
const (
	scalePrefix   = 0xcc35
	scale16Prefix = 0xcc3a
)

var layouts = [numFamilies]struct {
	name string
	// blank is the first word with no opcode and no operands.
	blank uint32
	// words is the length without a literal or DPP word.
	words uint8
	// The opcode field.
	word, shift, bits uint8
}{
	NoFamily: {"no family", 0, 1, 0, 0, 0},
	SOP1:     {"SOP1", 0xbe800000, 1, 0, 8, 8},
	SOP2:     {"SOP2", 0x80000000, 1, 0, 23, 7},
	SOPK:     {"SOPK", 0xb0000000, 1, 0, 23, 5},
	SOPC:     {"SOPC", 0xbf000000, 1, 0, 16, 7},
	SOPP:     {"SOPP", 0xbf800000, 1, 0, 16, 7},
	SMEM:     {"SMEM", 0xf4000000, 2, 0, 13, 6},
	VOP1:     {"VOP1", 0x7e000000, 1, 0, 9, 8},
	VOP2:     {"VOP2", 0, 1, 0, 25, 6},
	VOPC:     {"VOPC", 0x7c000000, 1, 0, 17, 8},
	VOP3:     {"VOP3", 0xd4000000, 2, 0, 16, 10},
	VOP3P:    {"VOP3P", 0xcc000000, 2, 0, 16, 8},
	VOP3PX2:  {"VOP3PX2", scalePrefix << 16, 4, 2, 16, 8},
	VOPD:     {"VOPD", 0xc8000000, 2, 0, 0, 0},
	VOPD3:    {"VOPD3", 0xcf000000, 3, 0, 0, 0},
	DS:       {"DS", 0xd8000000, 2, 0, 18, 8},
	Flat:     {"FLAT", 0xec000000, 3, 0, 14, 8},
	Scratch:  {"SCRATCH", 0xed000000, 3, 0, 14, 8},
	Global:   {"GLOBAL", 0xee000000, 3, 0, 14, 8},
	Buffer:   {"BUFFER", 0xc4000000, 3, 0, 14, 8},
	Tensor:   {"TENSOR", 0xd0000000, 3, 0, 14, 8},
}

func (f Family) String() string { return layouts[f].name }

// IsVALU reports whether f runs on the vector ALU, as WMMAs do too.
func (f Family) IsVALU() bool { return VOP1 <= f && f <= VOPD3 }

// IsScalar reports whether f is a scalar ALU, program control or scalar memory family.
func (f Family) IsScalar() bool { return SOP1 <= f && f <= SMEM }

// measure returns the family and the size in bytes of the instruction that starts w.
func measure(w *[4]uint32) (Family, uint8) {
	w0, w1 := w[0], w[1]
	switch w0 >> 30 {
	case 0, 1:
		return measureShortVector(w0)
	case 2:
		return measureScalar(w0)
	}
	switch w0 >> 26 {
	case 0x31:
		return Buffer, 12
	case 0x32:
		if x, y := w0>>22&15, w0>>17&31; x == 1 || x == 2 || y == 1 || y == 2 { // fmaak, fmamk
			return VOPD, 12
		}
		return VOPD, 8 + max(literalSize(w0&511), literalSize(w1&511))
	case 0x34:
		return Tensor, 12
	case 0x35:
		return VOP3, longVectorSize(w1)
	case 0x36:
		return DS, 8
	case 0x3d:
		return SMEM, 8
	}
	switch w0 >> 24 {
	case 0xcc:
		if prefix, second := w0>>16, w[2]>>16; (prefix == scalePrefix || prefix == scale16Prefix) && (second == 0xcc33 || second == 0xcc88) {
			return VOP3PX2, 16
		}
		return VOP3P, longVectorSize(w1)
	case 0xcf:
		return VOPD3, 12
	case 0xec:
		return Flat, 12
	case 0xed:
		return Scratch, 12
	case 0xee:
		return Global, 12
	}
	return NoFamily, 4
}

func measureShortVector(w0 uint32) (Family, uint8) {
	size := 4 + literalSize(w0&511)
	if isDPP(w0 & 511) {
		size = 8
	}
	switch w0 >> 25 {
	case 0x3f:
		return VOP1, size
	case 0x3e:
		return VOPC, size
	case 0x2c, 0x2d, 0x37, 0x38: // fmamk and fmaak
		return VOP2, 8
	case 0x23, 0x24: // the same for f64
		return VOP2, 12
	}
	return VOP2, size
}

func measureScalar(w0 uint32) (Family, uint8) {
	size := 4 + max(literalSize(w0&255), literalSize(w0>>8&255))
	switch op := w0 >> 23 & 127; {
	case op == 0x7f:
		return SOPP, 4
	case op == 0x7e:
		return SOPC, size
	case op == 0x7d && w0>>9&127 == 0x26: // s_sendmsg_rtn has a message in its source field
		return SOP1, 4
	case op == 0x7d:
		return SOP1, 4 + literalSize(w0&255)
	case op == 0x73: // s_setreg_imm32_b32
		return SOPK, 8
	case op >= 0x60:
		return SOPK, 4
	case op == 0x45 || op == 0x46: // s_fmaak_f32, s_fmamk_f32
		return SOP2, 8
	}
	return SOP2, size
}

func longVectorSize(w1 uint32) uint8 {
	if isDPP(w1 & 511) {
		return 12
	}
	return 8 + max(literalSize(w1&511), literalSize(w1>>9&511), literalSize(w1>>18&511))
}

func literalSize(source uint32) uint8 {
	switch source {
	case codeLiteral64:
		return 8
	case codeLiteral:
		return 4
	}
	return 0
}

func isDPP(source uint32) bool {
	return source == codeDPP8 || source == codeDPP8FI || source == codeDPP16
}
