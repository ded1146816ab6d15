package builtin

import (
	"math/bits"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// modifiers is a set of the things that change what an instruction does, apart from its operands.
type modifiers uint16

const (
	sign          modifiers = 1 << iota // neg or abs of a source; neg_lo and neg_hi
	clamp                               // clamp
	outputScale                         // mul:2, mul:4, div:2
	opSel                               // op_sel, op_sel_hi, byte_sel, the high half of a register
	dpp                                 // a source from other lanes
	offset                              // offset, offset0, offset1
	addressMode                         // scale_offset, idxen, offen, tfe
	cachePolicy                         // th, scope, nv
	matrixFormats                       // the formats of A and B, and the rows and formats of their scales

	// allModifiers suits a patch that emits the original, or only changes its opcode.
	allModifiers = matrixFormats<<1 - 1
)

var modifierNames = [...]string{
	"neg or abs", "clamp", "an output modifier", "op_sel", "DPP", "an offset", "an address mode", "a cache policy", "matrix formats",
}

func (m modifiers) String() string {
	var names []string
	for ; m != 0; m &= m - 1 {
		names = append(names, modifierNames[bits.TrailingZeros16(uint16(m))])
	}
	return strings.Join(names, ", ")
}

func (m *modifiers) addIf(present bool, modifier modifiers) {
	if present {
		*m |= modifier
	}
}

func modifiersOf(in *isa.Inst) (m modifiers) {
	if !in.Family.IsVALU() {
		hasBufferFlags := in.Family == isa.Buffer && in.BufferFlags() != isa.BufferFlags{}
		m.addIf(in.Offset() != 0, offset)
		m.addIf(in.ScaleOffset() || hasBufferFlags, addressMode)
		m.addIf(in.CachePolicy() != isa.CachePolicy{}, cachePolicy)
		return m
	}
	for _, role := range [...]isa.Role{isa.Dst, isa.Src0, isa.Src1, isa.Src2} {
		o := in.Operand(role, 0)
		m.addIf(o.Neg || o.Abs, sign)
		m.addIf(o.Hi, opSel)
	}
	_, hasDPP := in.DPP()
	m.addIf(hasDPP, dpp)
	m.addIf(in.Clamp(), clamp)
	m.addIf(in.OMod() != 0, outputScale)
	if in.Op.IsMatrix() {
		return m | matrixModifiersOf(in)
	}
	m.addIf(in.OpSel()&^filledOpSel(in) != 0 || in.OpSelHi() != usualOpSelHi(in), opSel)
	return m
}

// filledOpSel returns the bit of OpSel that belongs to op_sel_hi in a packed instruction.
func filledOpSel(in *isa.Inst) uint8 {
	if in.Family == isa.VOP3P {
		return 1 << 3
	}
	return 0
}

// usualOpSelHi returns what an assembler writes when op_sel_hi is not given.
func usualOpSelHi(in *isa.Inst) uint8 {
	const allHigh = 7
	if in.Family == isa.VOP3P && !strings.Contains(in.Mnemonic(), "_mix") {
		return allHigh
	}
	return 0
}

// matrixModifiersOf leaves out the reuse hints, which may always be dropped.
func matrixModifiersOf(in *isa.Inst) (m modifiers) {
	const selectBits = 3 << 11
	body := in.Words[0]
	if in.Family == isa.VOP3PX2 {
		body = in.Words[2]
		m.addIf(in.Words[0]&prefixScaleBits0 != 0 || in.Words[1]&prefixScaleBits1 != 0, matrixFormats)
	}
	if strings.HasSuffix(in.Mnemonic(), "_f8f6f4") {
		a, b := in.MatrixFormats()
		m.addIf(a != isa.FP8 || b != isa.FP8, matrixFormats)
	} else {
		m.addIf(body&selectBits != 0, opSel)
	}
	return m
}
