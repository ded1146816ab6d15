package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Fields in the first word of a scaled WMMA's prefix.
const (
	prefixRow1A      = 1 << 11 // A's scales are in the upper lanes
	prefixScaleBits0 = prefixRow1A | 3<<8
	prefixReuse      = 3 << 13
)

// Fields in the prefix's second word.
const (
	prefixScaleBits1 = 1<<27 | 3<<29
	prefixSrc2       = 511 << 18
	src2V0           = 256 << 18
)

var errUpperScales = errors.New("it has a modifier that selects A's second row of scales, which the upper 16 rows need for themselves")

// A0 takes the prefix's unused src2 for an SGPR and stalls, so it must name a VGPR.
// The 32-row form is also split, as its unscaled twin is.
var scaledWMMA = patch{
	name:    "wmma_scale",
	ops:     []isa.Op{isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE_F32_32X16X128_F4},
	carries: sign | matrixFormats,
	apply: func(s *site) error {
		if s.in.Op == isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4 {
			if in := withVectorSrc2(s.in); in != s.in {
				s.emit(in)
			}
			return nil
		}
		if s.in.Words[0]&prefixRow1A != 0 {
			return errUpperScales
		}
		scaleA, scaleB := s.operand(isa.ScaleA), s.operand(isa.ScaleB)
		halves, err := s.splitRows(scaleA, scaleB)
		if err != nil {
			return err
		}
		for _, h := range halves {
			s.opLike(s.scaledModel(h), h.d, h.a, h.b, h.c, scaleA, scaleB)
		}
		s.logSplit()
		return nil
	},
}

func withVectorSrc2(in isa.Inst) isa.Inst {
	in.Words[1] = in.Words[1]&^prefixSrc2 | src2V0
	return in
}

// scaledModel returns the 16-row WMMA with block-32 scales that computes a part of the original.
func (s *site) scaledModel(part product) isa.Inst {
	model := withVectorSrc2(s.in).WithOp(isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4)
	if s.in.Op != isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4 {
		model = model.WithMatrixFormats(isa.FP4, isa.FP4)
	}
	model.Words[0] &^= prefixReuse
	if part.upperRows {
		model.Words[0] |= prefixRow1A
	}
	return model
}
