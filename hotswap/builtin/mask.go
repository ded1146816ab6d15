package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A multicast mask is the low half of a scalar register.
const maskBits = 0xffff

func move(to, from isa.Reg) isa.Inst { return isa.Encode(isa.S_MOV_B32, to.Operand(), from.Operand()) }

// clearMask leaves SCC alone, which s_and_b32 would not.
func clearMask(r isa.Reg) isa.Inst {
	return isa.Encode(isa.S_PACK_HH_B32_B16, r.Operand(), isa.Const(0), r.Operand())
}

// maskIsClear reports whether the mask in r is zero on every path to the site.
func (s *site) maskIsClear(r isa.Reg) bool {
	if in, ok := s.onlyAfter(s.in.Addr); ok && !s.masksAfter(&in, allScalars).Has(r) {
		// No analysis covers code that never runs, so a second rewrite must find the two together.
		s.markRange(in.Addr, s.in.End(), isPinned)
		return true
	}
	return !s.scratch.masks().at(s.in.Addr).Has(r)
}

// masksAfter returns the registers whose low half may be set after an instruction, given those before it.
func (p *program) masksAfter(in *isa.Inst, set scalars) scalars {
	_, writes := in.Scalars()
	after := set.Or(writes)
	dst := in.Operand(isa.Dst, 0)
	if in.Family > isa.SOPK || dst.Kind != isa.Register || p.has(in.Addr, isRelocated) {
		return after
	}
	// Of a pair, only the first register can hold a mask.
	if givesClearMask(in, set) {
		return after.Minus(isa.ScalarRun(dst.Reg, 1))
	}
	return after
}

func givesClearMask(in *isa.Inst, set scalars) bool {
	const maskWidth, shiftBits = 16, 31
	a, b := in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0)
	isConstant := func(o isa.Operand) bool { return o.Kind == isa.Constant || o.Kind == isa.Literal }
	isClear := func(o isa.Operand) bool {
		if o.Kind == isa.Register {
			return o.Reg == isa.Null || o.Reg != isa.SCC && !set.Has(o.Reg)
		}
		return isConstant(o) && o.Value&maskBits == 0
	}
	switch in.Op {
	case isa.S_MOV_B32, isa.S_MOV_B64, isa.S_PACK_LL_B32_B16, isa.S_PACK_LH_B32_B16:
		return isClear(a)
	case isa.S_MOVK_I32:
		return in.Imm() == 0
	case isa.S_PACK_HH_B32_B16, isa.S_PACK_HL_B32_B16:
		return isConstant(a) && uint32(a.Value)>>maskWidth == 0
	case isa.S_AND_B32:
		return isClear(a) || isClear(b)
	case isa.S_AND_NOT1_B32:
		return isClear(a) || isConstant(b) && b.Value&maskBits == maskBits
	case isa.S_OR_B32, isa.S_XOR_B32, isa.S_CSELECT_B32, isa.S_ADD_CO_U32, isa.S_ADD_CO_I32:
		return isClear(a) && isClear(b)
	case isa.S_LSHL_B32:
		return isClear(a) || isConstant(b) && b.Value&shiftBits >= maskWidth
	case isa.S_BITSET0_B32:
		return isClear(in.Operand(isa.Dst, 0))
	case isa.S_BITSET1_B32:
		return isClear(in.Operand(isa.Dst, 0)) && isConstant(a) && a.Value&shiftBits >= maskWidth
	}
	return false
}
