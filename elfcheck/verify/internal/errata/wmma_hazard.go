package errata

import (
	"fmt"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var wmmaHazard = Erratum{
	Name: "wmma-hazard",
	Why:  "A0 needs 8 VALU slots between an integer WMMA and a use of its registers",
	Ops: []isa.Op{
		isa.V_WMMA_I32_16X16X64_IU8, isa.V_WMMA_I32_16X16X16_IU8, isa.V_WMMA_I32_16X16X16_IU4, isa.V_WMMA_I32_16X16X32_IU4,
		isa.V_SWMMAC_I32_16X16X128_IU8, isa.V_SWMMAC_I32_16X16X32_IU8, isa.V_SWMMAC_I32_16X16X32_IU4, isa.V_SWMMAC_I32_16X16X64_IU4,
	},
	Remains: usedTooSoon,
	Stays:   true,
}

// usedTooSoon finds the first VALU instruction on each path that comes too soon
// after a WMMA, and writes one of its registers or reads its result.
func usedTooSoon(m *image.Image, wmma *isa.Inst) []Fault {
	const slotsNeeded = 8
	var vgprs isa.RegSet
	vgprs.Add(isa.V0, isa.NumVGPRs)
	mode := m.Mode(wmma.Addr)
	used, result := wmma.Regs(mode)
	used.Union(&result)
	used.Intersect(&vgprs)

	var faults []Fault
	complete := walkAfter(m, wmma, func(in *isa.Inst, at position) bool {
		if at.slots >= slotsNeeded || in.Op.IsMatrix() {
			return false
		}
		if !in.Family.IsVALU() || in.Op.Base() == isa.V_NOP {
			return true
		}
		reads, writes := in.Regs(m.Mode(in.Addr))
		if !writes.Overlaps(&used) && !reads.Overlaps(&result) {
			return true
		}
		fault := Fault{Certain: image.Yes, Site: in.Addr, Detail: fmt.Sprintf("%s at %v comes after %d", m.Text(in.Addr), in.Addr, at.slots)}
		if in.Op == isa.Unknown || mode == isa.UnknownMode || m.Mode(in.Addr) == isa.UnknownMode {
			fault.Certain = image.Maybe
		}
		switch {
		case at.pastBranch:
			fault.Form = "past-branch"
		case !writes.Overlaps(&used):
			fault.Form = "read"
		case in.Op == isa.V_DUAL:
			fault.Form = "dual"
		}
		faults = append(faults, fault)
		return fault.Certain != image.Yes
	})
	if !complete {
		faults = append(faults, unseen)
	}
	return faults
}
