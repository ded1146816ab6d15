package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var dsTwoAddress = Erratum{
	Name: "ds-two-address",
	Why:  "A0 corrupts LDS unless both addresses are aligned",
	Ops: []isa.Op{
		isa.DS_LOAD_2ADDR_B32, isa.DS_LOAD_2ADDR_STRIDE64_B32,
		isa.DS_LOAD_2ADDR_B64, isa.DS_LOAD_2ADDR_STRIDE64_B64,
		isa.DS_STORE_2ADDR_B32, isa.DS_STORE_2ADDR_STRIDE64_B32,
		isa.DS_STORE_2ADDR_B64, isa.DS_STORE_2ADDR_STRIDE64_B64,
		isa.DS_STOREXCHG_2ADDR_RTN_B32, isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B32,
		isa.DS_STOREXCHG_2ADDR_RTN_B64, isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B64,
	},
}
