package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var vop3px2Src2 = Erratum{
	Name: "vop3px2-src2",
	Why:  "A0 takes the prefix's unused src2 field for an SGPR; it must be 0x100",
	Ops: []isa.Op{
		isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE_F32_32X16X128_F4,
		isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_32X16X128_F4,
	},
	Where: func(in *isa.Inst) bool {
		const src2Field, src2IsV0 = 0x1ff << 18, 0x100 << 18
		return in.Words[1]&src2Field != src2IsV0
	},
}
