package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A multicast mask is the low half of a scalar register.

func move(to, from isa.Reg) isa.Inst { return isa.Encode(isa.S_MOV_B32, to.Operand(), from.Operand()) }

// clearMask leaves SCC alone, which s_and_b32 would not.
func clearMask(r isa.Reg) isa.Inst {
	return isa.Encode(isa.S_PACK_HH_B32_B16, r.Operand(), isa.Const(0), r.Operand())
}

// followsClearing reports whether the only way to the site is through an
// instruction that clears the mask in r. If so it pins the two together, for a
// window that parted them would give a second rewrite something to do.
func (s *site) followsClearing(r isa.Reg) bool {
	in, ok := s.onlyAfter(s.in.Addr)
	if !ok || !clearsMask(in, r) {
		return false
	}
	s.markRange(in.Addr, s.in.End(), isPinned)
	return true
}

func clearsMask(in isa.Inst, r isa.Reg) bool {
	zeroIn := func(role isa.Role, bits uint64) bool {
		o := in.Operand(role, 0)
		return (o.Kind == isa.Constant || o.Kind == isa.Literal) && o.Value&bits == 0
	}
	switch in.Op {
	case isa.S_PACK_HH_B32_B16:
		return in.Operand(isa.Dst, 0).Reg == r && zeroIn(isa.Src0, 0xffff0000)
	case isa.S_AND_B32:
		return in.Operand(isa.Dst, 0).Reg == r && (zeroIn(isa.Src0, 0xffff) || zeroIn(isa.Src1, 0xffff))
	}
	return false
}
