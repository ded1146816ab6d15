package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var dsAddTID = Erratum{
	Name: "ds-addtid",
	Why:  "A0 reads only 16 bits of m0",
	Ops:  []isa.Op{isa.DS_LOAD_ADDTID_B32, isa.DS_STORE_ADDTID_B32},
}
