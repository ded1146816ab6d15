package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var barrierIsFirst = Erratum{
	Name:  "barrier-isfirst",
	Why:   "its SCC result can be stale on A0",
	Ops:   []isa.Op{isa.S_BARRIER_SIGNAL_ISFIRST},
	Where: func(in *isa.Inst) bool { return in.Operand(isa.Src0, 0).Kind != isa.Register },
}
