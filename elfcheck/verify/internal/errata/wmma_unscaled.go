package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var wmmaUnscaled = Erratum{
	Name: "wmma-unscaled",
	Why:  "without a scale prefix, A0 cannot resume this WMMA after a trap or a context save",
	Ops:  []isa.Op{isa.V_WMMA_F32_16X16X128_F8F6F4},
}
