package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

var barrierIsFirst = Erratum{
	Name:    "barrier-isfirst",
	Why:     "its SCC result can be stale on A0",
	Ops:     []isa.Op{isa.S_BARRIER_SIGNAL_ISFIRST},
	Where:   func(in *isa.Inst) bool { return in.Operand(isa.Src0, 0).Kind != isa.Register },
	Meaning: &equivalence.Meaning{Input: signalAndElect, Output: signalAndElect},
}

// signalAndElect signals the barrier as s_barrier_signal does, and sets SCC in a way that no
// other code can imitate. So the swap for s_barrier_signal is right exactly if SCC is dead.
func signalAndElect(m *machine.Machine, in *isa.Inst, _ machine.Step) {
	m.Run(machine.Opaque(in.WithOp(isa.S_BARRIER_SIGNAL), 0))
	m.SetScalar(isa.SCC, m.Hardware(isa.HwregStatus))
}
