package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// Fields of a scaled WMMA's prefix.
const (
	prefixRow1A = 1 << 11 // in the first word: A's scales are in the upper lanes
	prefixReuse = 3 << 13 // in the first word
	prefixSrc2  = 511 << 18
	src2V0      = 256 << 18
)

// A0 takes the prefix's unused src2 for an SGPR and stalls, so it must name a VGPR.
// The 32-row form is also split, as its unscaled twin is.
var scaledWMMA = patch{
	name: "wmma_scale",
	ops:  []isa.Op{isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE_F32_32X16X128_F4},
	apply: func(s *site) error {
		in := s.in
		in.Words[1] = in.Words[1]&^prefixSrc2 | src2V0
		if in.Op == isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4 {
			if in != s.in {
				s.emit(in)
			}
			return nil
		}
		if in.Words[0]&prefixRow1A != 0 {
			return errModifier
		}
		lower := in.WithOp(isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4).WithMatrixFormats(isa.FP4, isa.FP4)
		lower.Words[0] &^= prefixReuse
		upper := lower
		upper.Words[0] |= prefixRow1A
		return s.splitRows([2]isa.Inst{lower, upper}, 1)
	},
}
