package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var wmmaHazard = Erratum{
	Name: "wmma-hazard",
	Why:  "A0 needs 8 VALU slots between an integer WMMA and a use of its registers",
	Ops: []isa.Op{
		isa.V_WMMA_I32_16X16X64_IU8, isa.V_WMMA_I32_16X16X16_IU8, isa.V_WMMA_I32_16X16X16_IU4, isa.V_WMMA_I32_16X16X32_IU4,
		isa.V_SWMMAC_I32_16X16X128_IU8, isa.V_SWMMAC_I32_16X16X32_IU8, isa.V_SWMMAC_I32_16X16X32_IU4, isa.V_SWMMAC_I32_16X16X64_IU4,
	},
}
