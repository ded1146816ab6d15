package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var splitStore96 = patch{
	name:    "store_b96",
	ops:     []isa.Op{isa.GLOBAL_STORE_B96},
	carries: offset | cachePolicy, // Any other modifier is refused.
	apply: func(s *site) error {
		addr, data, base := s.operand(isa.VAddr), s.operand(isa.Data0), s.operand(isa.SAddr)
		low := s.in.WithOp(isa.GLOBAL_STORE_B64)
		high := s.withOffset(s.in.WithOp(isa.GLOBAL_STORE_B32), s.in.Offset()+8)
		s.opLike(low, addr, s.part(data, 0, 2), base)
		s.opLike(high, addr, s.part(data, 2, 1), base)
		return nil
	},
}
