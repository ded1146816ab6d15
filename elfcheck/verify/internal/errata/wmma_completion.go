package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var wmmaCompletion = Erratum{
	Name: "wmma-completion",
	Why:  "A0 is slower at this WMMA, so an s_wait_alu with va_vdst 0 must follow it",
	Ops: []isa.Op{
		isa.V_WMMA_F32_16X16X64_FP8_FP8, isa.V_WMMA_F32_16X16X64_FP8_BF8, isa.V_WMMA_F32_16X16X64_BF8_FP8, isa.V_WMMA_F32_16X16X64_BF8_BF8,
		isa.V_WMMA_F16_16X16X64_FP8_FP8, isa.V_WMMA_F16_16X16X64_FP8_BF8, isa.V_WMMA_F16_16X16X64_BF8_FP8, isa.V_WMMA_F16_16X16X64_BF8_BF8,
		isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4,
	},
}
