package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var e5m3 = Erratum{
	Name:  "e5m3",
	Why:   "A0 ignores clamp, and converts as E4M3",
	Ops:   []isa.Op{isa.V_CVT_PK_FP8_F32, isa.V_CVT_SR_FP8_F32, isa.V_CVT_F32_FP8_E64},
	Where: (*isa.Inst).Clamp,
}
