package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var addPC = Erratum{
	Name: "add-pc",
	Why:  "s_add_pc_i64 can corrupt other waves on A0",
	Ops:  []isa.Op{isa.S_ADD_PC_I64},
	Remains: func(m *image.Image, in *isa.Inst) []Fault {
		if m.Inserted(in.Addr) {
			return []Fault{{Certain: image.Yes}}
		}
		return []Fault{{Certain: image.Maybe, Form: "of-input", Detail: "it is the input's own, and no patch is known to replace that"}}
	},
	Stays: true,
}
