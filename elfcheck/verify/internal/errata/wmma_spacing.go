package errata

import (
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var wmmaSpacing = Erratum{
	Name:    "wmma-spacing",
	Why:     "A0 needs 9 v_nop after an integer WMMA, and 5 after an integer SWMMAC",
	Ops:     wmmaHazard.Ops,
	Remains: lacksNopsAfter,
	Stays:   true,
}

func lacksNopsAfter(m *image.Image, wmma *isa.Inst) []Fault {
	needed := 9
	if strings.HasPrefix(wmma.Mnemonic(), "v_swmmac") {
		needed = 5
	}
	var faults []Fault
	complete := walkAfter(m, wmma, func(in *isa.Inst, at position) bool {
		if at.slots >= needed {
			return false
		}
		if in.Flow() == isa.Stop || in.Family.IsVALU() && in.Op.Base() != isa.V_NOP {
			faults = append(faults, Fault{Certain: image.Yes, Detail: fmt.Sprintf("%s at %v comes after %d", m.Text(in.Addr), in.Addr, at.slots)})
			return false
		}
		return true
	})
	if !complete {
		faults = append(faults, unseen)
	}
	return faults
}
