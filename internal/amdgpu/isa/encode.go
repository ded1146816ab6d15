package isa

import (
	"encoding/binary"
	"fmt"
	"slices"
)

// Operand returns r as an operand. Its width is the opcode's business.
func (r Reg) Operand() Operand { return Operand{Kind: Register, Reg: r, Width: 1, Slot: NoSlot} }

// Const returns a value as an operand. It is encoded inline if it can be.
func Const(value uint64) Operand { return Operand{Kind: Constant, Value: value} }

// Encode builds an instruction from its operands in assembly order, leaving out
// those that are always vcc_lo. Only a VGPR's number within its bank is encoded.
// It panics, as With does, if an operand does not fit: that is a bug in the caller.
func Encode(op Op, operands ...Operand) (in Inst) {
	in.Op, in.Family = op, rows[op].family
	in.Words[0] = layouts[in.Family].blank
	in.setOpcode(op)
	for i := range operands {
		in.set(op.explicitArg(i), &operands[i])
	}
	in.classify()
	return in
}

func (op Op) explicitArg(i int) *arg {
	args := op.args()
	for n := 0; ; n++ {
		if a := &args[n]; a.class != vccField && a.flags&unprinted == 0 {
			if i == 0 {
				return a
			}
			i--
		}
	}
}

// With returns in with another operand in role r. Of the modifiers it encodes
// Neg and Abs, in VOP3 and VOP3P. An operand of Kind None means "off".
func (in Inst) With(r Role, o Operand) Inst {
	in.set(in.Op.arg(r), &o)
	in.classify()
	return in
}

// WithOp returns in with another opcode of the same family, and all other bits kept.
func (in Inst) WithOp(op Op) Inst {
	in.setOpcode(op)
	in.classify()
	return in
}

// WithImm returns in with another immediate (SOPP, SOPK) or offset (DS).
func (in Inst) WithImm(imm uint16) Inst {
	in.setBits(0, 0, 16, uint32(imm))
	return in
}

// WithMatrixFormats returns an f8f6f4 WMMA with other formats for A and B.
func (in Inst) WithMatrixFormats(a, b MatrixFormat) Inst {
	word := layouts[in.Family].word
	in.setBits(word, 11, 4, uint32(a)|uint32(b)&4<<1)
	in.setBits(word+1, 27, 2, uint32(b))
	return in
}

// Nop returns s_nop n.
func Nop(n uint16) Inst { return Encode(S_NOP).WithImm(n) }

// SetMode returns the s_set_vgpr_msb that goes from one known mode to another.
func SetMode(from, to Mode) Inst { return Encode(S_SET_VGPR_MSB).WithImm(uint16(from<<8 | to)) }

// InBranchRange reports whether an s_branch at from can reach to.
func InBranchRange(from, to Addr) bool {
	words := int64(to-from-4) / 4
	return words == int64(int16(words))
}

// BranchTo returns an s_branch at from, unless to is out of its range.
func BranchTo(from, to Addr) (Inst, bool) {
	in := Encode(S_BRANCH).WithImm(uint16((to - from - 4) / 4))
	in.Addr = from
	return in, InBranchRange(from, to)
}

// Append appends the encoding to code.
func (in Inst) Append(code []byte) []byte {
	for _, w := range in.Words[:in.Size/4] {
		code = binary.LittleEndian.AppendUint32(code, w)
	}
	return code
}

func (in *Inst) setBits(word, shift, bits uint8, value uint32) {
	mask := uint32(1)<<bits - 1
	in.Words[word] = in.Words[word]&^(mask<<shift) | value&mask<<shift
}

func (in *Inst) setOpcode(op Op) {
	l, opcode := &layouts[in.Family], uint32(rows[op].opcode)
	in.setBits(l.word, l.shift, l.bits, opcode)
	if in.Family == VOP3PX2 {
		in.setBits(0, 16, 16, [...]uint32{scalePrefix, scale16Prefix}[opcode>>8])
		in.setBits(2, 24, 8, layouts[VOP3P].blank>>24)
	}
}

func (in *Inst) set(a *arg, o *Operand) {
	if !in.setField(a, o) {
		panic(fmt.Sprintf("isa: %v cannot be operand %d of %v", *o, a.role, in.Op))
	}
}

// setField reports false if o's code is too large for the field.
func (in *Inst) setField(a *arg, o *Operand) bool {
	code := in.placeOperand(a, o)
	switch a.class {
	case vectorField:
		code -= codeV0
	case pairField:
		code /= 2
	case literalField:
		code -= codeLiteral
	}
	if code >= 1<<a.bits {
		return false
	}
	in.setBits(a.word, a.shift, a.bits, code)
	if n := uint8(a.role - Src0); n < 3 && VOP3 <= in.Family && in.Family <= VOP3PX2 {
		in.setBits(a.word, 29+n, 1, bit(o.Neg))
		if in.Op.arg(SDst) == nil {
			in.setBits(a.word-1, 8+n, 1, bit(o.Abs))
		}
	}
	return true
}

func bit(b bool) uint32 {
	if b {
		return 1
	}
	return 0
}

// placeOperand returns o's operand code, and stores o as the literal if it needs to be.
func (in *Inst) placeOperand(a *arg, o *Operand) uint32 {
	switch {
	case o.Kind == None:
		return codeNull
	case o.Kind == Special:
		return uint32(o.Value)
	case o.Kind == Register && o.Reg.IsVGPR():
		return codeV0 + uint32(o.Reg%BankSize)
	case o.Kind == Register && o.Reg == SCC:
		return codeSCC
	case o.Kind == Register:
		return uint32(o.Reg - S0)
	}
	if code, ok := inlineCode(o.Value, a.typ); ok && o.Kind == Constant && a.class != literalField {
		return code
	}
	extra := layouts[in.Family].words
	in.Words[extra] = uint32(o.Value)
	// Below 2^31 it does not matter how an opcode widens a 32-bit literal.
	if a.typ == B64 && (o.Value >= 1<<31 || in.Op.is(doubleLiteral)) {
		in.Words[extra+1] = uint32(o.Value >> 32)
		if a.class != literalField {
			return codeLiteral64
		}
	}
	return codeLiteral
}

func inlineCode(value uint64, t Type) (uint32, bool) {
	n := int64(value)
	if t != B64 {
		n = int64(int32(value))
	}
	switch {
	case 0 <= n && n <= 64:
		return codeZero + uint32(n), true
	case -16 <= n && n < 0:
		return codeMinusOne + uint32(^n), true
	}
	i := slices.Index(floatConstants[t][:], value)
	return codeHalf + uint32(i), i >= 0
}
