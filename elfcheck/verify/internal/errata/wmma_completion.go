package errata

import (
	"fmt"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var wmmaCompletion = Erratum{
	Name: "wmma-completion",
	Why:  "A0 is slower at this WMMA, so an s_wait_alu with va_vdst 0 must follow it",
	Ops: []isa.Op{
		isa.V_WMMA_F32_16X16X64_FP8_FP8, isa.V_WMMA_F32_16X16X64_FP8_BF8, isa.V_WMMA_F32_16X16X64_BF8_FP8, isa.V_WMMA_F32_16X16X64_BF8_BF8,
		isa.V_WMMA_F16_16X16X64_FP8_FP8, isa.V_WMMA_F16_16X16X64_FP8_BF8, isa.V_WMMA_F16_16X16X64_BF8_FP8, isa.V_WMMA_F16_16X16X64_BF8_BF8,
		isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4,
	},
	Remains: lacksCompletionWait,
	Stays:   true,
}

// lacksCompletionWait lets only waits, bank switches, jumps and WMMAs that do not read the result come before the wait.
func lacksCompletionWait(m *image.Image, wmma *isa.Inst) []Fault {
	_, result := wmma.Regs(m.Mode(wmma.Addr))
	var faults []Fault
	complete := walkAfter(m, wmma, func(in *isa.Inst, _ position) bool {
		switch {
		case in.Drains(isa.VaVdst):
			return false
		case in.Op.IsWait() || in.Op == isa.S_SET_VGPR_MSB || in.Op == isa.S_NOP || in.Op == isa.S_BRANCH:
			return true
		case in.Op.IsMatrix():
			if reads, _ := in.Regs(m.Mode(in.Addr)); !reads.Overlaps(&result) {
				return true
			}
		}
		faults = append(faults, Fault{Certain: image.Yes, Detail: fmt.Sprintf("%s at %v comes first", m.Text(in.Addr), in.Addr)})
		return false
	})
	if !complete {
		faults = append(faults, unseen)
	}
	return faults
}
