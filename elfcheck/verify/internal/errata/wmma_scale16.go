package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var wmmaScale16 = Erratum{
	Name: "wmma-scale16",
	Why:  "A0 lacks scales for blocks of 16",
	Ops:  []isa.Op{isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_32X16X128_F4},
}
