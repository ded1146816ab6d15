package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var sClause = Erratum{
	Name: "s-clause",
	Why:  "no clause may remain on A0",
	Ops:  []isa.Op{isa.S_CLAUSE},
}
