package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var wmmaSplit = Erratum{
	Name: "wmma-split",
	Why:  "A0 lacks this WMMA",
	Ops: []isa.Op{
		isa.V_WMMA_F32_16X16X128_FP8_FP8, isa.V_WMMA_F32_16X16X128_FP8_BF8, isa.V_WMMA_F32_16X16X128_BF8_FP8, isa.V_WMMA_F32_16X16X128_BF8_BF8,
		isa.V_WMMA_F16_16X16X128_FP8_FP8, isa.V_WMMA_F16_16X16X128_FP8_BF8, isa.V_WMMA_F16_16X16X128_BF8_FP8, isa.V_WMMA_F16_16X16X128_BF8_BF8,
		isa.V_WMMA_F32_32X16X128_F4, isa.V_WMMA_SCALE_F32_32X16X128_F4,
	},
}
