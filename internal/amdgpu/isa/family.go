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

// scale16Opcodes is added to the opcode of a WMMA that follows the scale16 prefix.
const scale16Opcodes = 0x100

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

func (f Family) takesDPP() bool { return VOP1 <= f && f <= VOP3P }

// IsScalar reports whether f is a scalar ALU, program control or scalar memory family.
func (f Family) IsScalar() bool { return SOP1 <= f && f <= SMEM }
