package machine

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// Taken reports whether a direct branch would go to its target. For any other instruction ok is false.
func (m *Machine) Taken(in isa.Inst) (taken, ok bool) {
	switch in.Op {
	case isa.S_CBRANCH_SCC0:
		return m.Scalar(isa.SCC) == 0, true
	case isa.S_CBRANCH_SCC1:
		return m.Scalar(isa.SCC) != 0, true
	case isa.S_CBRANCH_VCCZ:
		return m.Scalar(isa.VCCLo) == 0, true
	case isa.S_CBRANCH_VCCNZ:
		return m.Scalar(isa.VCCLo) != 0, true
	case isa.S_CBRANCH_EXECZ:
		return m.exec() == 0, true
	case isa.S_CBRANCH_EXECNZ:
		return m.exec() != 0, true
	}
	always := in.Flow() == isa.Branch
	return always, always
}
