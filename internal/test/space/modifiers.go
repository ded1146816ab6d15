package space

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A modifier is a field of an encoding that is zero in a plain instruction.
type modifier struct {
	name        Trait
	word, shift int
	// width is in bits, and values has those that mean something.
	width  int
	values []uint32
}

func oneBit(name Trait, word, shift int) modifier { return modifier{name, word, shift, 1, []uint32{1}} }

func (m modifier) get(in isa.Inst) uint32 { return in.Words[m.word] >> m.shift & (1<<m.width - 1) }

func (m modifier) set(in isa.Inst, value uint32) isa.Inst {
	in.Words[m.word] ^= (m.get(in) ^ value) << m.shift
	return isa.FromWords(in.Words[:]...)
}

// modifiersOf returns the modifiers that an instruction's opcode accepts.
func modifiersOf(in isa.Inst) []modifier {
	switch {
	case in.Op.IsMatrix():
		return matrixModifiers(in)
	case in.Family == isa.VOP3:
		return arithmeticModifiers(in)
	case in.Family == isa.SMEM:
		return []modifier{{"scope", 0, 21, 2, []uint32{1, 2, 3}}}
	case in.Family > isa.DS:
		return memoryModifiers(in)
	}
	return nil
}

func memoryModifiers(in isa.Inst) []modifier {
	all := []modifier{{"scope", 1, 18, 2, []uint32{1, 2, 3}}, oneBit("nv", 0, 7)}
	if in.Op.IsAtomic() {
		return append(all, oneBit("returns", 1, 20))
	}
	all = append(all, modifier{"th", 1, 20, 3, []uint32{1, 2, 4, 5, 6}})
	if in.Family == isa.Global && in.Operand(isa.VAddr, 0).IsVGPR() && !nameHas(in.Op, "prefetch", "_block", "_tr") {
		all = append(all, oneBit("scale_offset", 1, 16))
	}
	return all
}

func arithmeticModifiers(in isa.Inst) (all []modifier) {
	const firstAbs, firstNeg, firstOpSel, dstOpSel = 8, 29, 11, 14
	op := in.Op
	hasCarry := in.Operand(isa.SDst, 0).Kind != isa.None
	// In these opcodes the sources after the first are integers.
	mixesTypes := nameHas(op, "_sr_", "ldexp", "class", "scale", "trig", "_u8_")
	takesSign := op.TakesSign() && !hasCarry && !nameHas(op, "scalef32")
	for _, field := range op.Fields() {
		n := int(field.Role) - int(isa.Src0)
		if takesSign && field.Vector && (n == 0 || n > 0 && !mixesTypes) {
			name := Trait(field.Role.String())
			all = append(all, oneBit("neg("+name+")", 1, firstNeg+n), oneBit("abs("+name+")", 0, firstAbs+n))
		}
	}
	switch op.Base() {
	case isa.V_CVT_F32_FP8:
		return append(all, oneBit("clamp", 0, 15), modifier{"byte_sel", 0, firstOpSel, 2, []uint32{1, 2, 3}})
	case isa.V_CVT_SR_FP8_F32:
		return append(all, oneBit("clamp", 0, 15), modifier{"byte_sel", 0, dstOpSel - 1, 2, []uint32{1, 2, 3}})
	case isa.V_CVT_PK_FP8_F32:
		return append(all, oneBit("clamp", 0, 15), oneBit("op_sel", 0, dstOpSel))
	}
	if takesSign && !nameHas(op, "v_cvt", "v_cmp", "cndmask", "frexp", "minmax", "maxmin", "dot", "pack", "bf16") {
		all = append(all, oneBit("clamp", 0, 15), modifier{"omod", 1, 27, 2, []uint32{1, 2, 3}})
	} else if nameHas(op, "_nc_u32", "_nc_i32", "_co_") {
		all = append(all, oneBit("clamp", 0, 15))
	}
	return all
}

func matrixModifiers(in isa.Inst) (all []modifier) {
	first := 0 // the first word of the WMMA proper
	if in.Family == isa.VOP3PX2 {
		first = 2
		all = append(all, oneBit("matrix_a_scale", 0, 11), oneBit("matrix_b_scale", 1, 27))
	}
	if in.Op != isa.V_WMMA_F32_16X16X128_F8F6F4 && in.Op != isa.V_WMMA_F32_32X16X128_F4 {
		all = append(all, oneBit("matrix_a_reuse", 0, 13), oneBit("matrix_b_reuse", 0, 14))
	}
	if isSparse(in.Op) {
		all = append(all, oneBit("index_key", 0, 11))
	}
	switch {
	case isInteger(in.Op):
		return append(all, oneBit("signed(src0)", 1, 29), oneBit("signed(src1)", 1, 30), oneBit("clamp", 0, 15))
	case !isSparse(in.Op):
		return append(all, oneBit("neg(src2)", first+1, 31), oneBit("abs(src2)", first, 10))
	}
	return all
}

func isInteger(op isa.Op) bool { return nameHas(op, "_iu8", "_iu4") }

// prefixSrc2 is the unused field of a scaled WMMA's prefix. LLVM 22 puts v0 there, and later versions a constant.
var prefixSrc2 = modifier{name: "prefix_src2", word: 1, shift: 18, width: 9, values: []uint32{0, 0x80}}

const prefixSrc2IsV0 = 0x100
