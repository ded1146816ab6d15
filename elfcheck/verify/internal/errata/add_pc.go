package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var addPC = Erratum{
	Name: "add-pc",
	Why:  "s_add_pc_i64 can corrupt other waves on A0",
	Ops:  []isa.Op{isa.S_ADD_PC_I64},
}
