package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var flatScratchBase = Erratum{
	Name:  "flat-scratch-base",
	Why:   "A0 reads all 64 bits of the flat scratch base only in the scalar unit, and only as src_flat_scratch_base_lo",
	Where: misreadsScratchBase,
}

func misreadsScratchBase(in *isa.Inst) bool {
	if in.Op == isa.V_DUAL {
		x, y, _ := in.Halves()
		return misreadsScratchBase(&x) || misreadsScratchBase(&y)
	}
	for role := isa.Src0; role <= isa.Src2; role++ {
		source := in.Operand(role, 0)
		if source.Kind != isa.Special || source.Width != 2 {
			continue
		}
		if source.Value == isa.SrcFlatScratchBaseHi || source.Value == isa.SrcFlatScratchBaseLo && in.Family.IsVALU() {
			return true
		}
	}
	return false
}
