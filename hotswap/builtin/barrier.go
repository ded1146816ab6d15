package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// On A0 the SCC that s_barrier_signal_isfirst gives can be stale. The plain signal
// gives none, so the swap is right only where nothing reads it.
var plainBarrier = patch{
	name: "barrier",
	ops:  []isa.Op{isa.S_BARRIER_SIGNAL_ISFIRST},
	apply: func(s *site) error {
		if s.operand(isa.Src0).Kind == isa.Register {
			return nil
		}
		if !s.plainlyDead(s.in.End(), isa.SCC) {
			if s.scratch.liveness().at(s.in.End()).live.Has(isa.SCC) {
				return errors.New("its SCC result may be read, and s_barrier_signal gives none")
			}
		}
		s.emit(s.in.WithOp(isa.S_BARRIER_SIGNAL))
		return nil
	},
}
