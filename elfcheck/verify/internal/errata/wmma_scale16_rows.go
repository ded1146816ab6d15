package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// By rocjitsu's account A0 has scales for blocks of 16, and lacks only the form with 32 rows.
var wmmaScale16Rows = Erratum{
	Name: wmmaScale16.Name,
	Why:  wmmaSplit.Why,
	Ops:  []isa.Op{isa.V_WMMA_SCALE16_F32_32X16X128_F4},
}
