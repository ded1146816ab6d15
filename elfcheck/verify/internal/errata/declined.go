package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// whyDeclined returns the fault of an instruction whose patch needs scratch registers, with the
// likely reason that a rewriter left it. Each reason is a fault of its own to whoever mends the rewriter.
func whyDeclined(m *image.Image, in *isa.Inst) []Fault {
	const sgprsNeeded = 4
	fault := Fault{Certain: image.Yes}
	hasConstant := image.IsConstant(in.Operand(isa.Src0, 0)) || image.IsConstant(in.Operand(isa.Src1, 0))
	switch k := m.Kernel(in.Addr); {
	case m.Function(in.Addr) == nil:
		fault.Form, fault.Detail = "moved", "it lies outside every function, as if another patch had moved it"
	case k == nil:
		fault.Form, fault.Detail = "in-function", "it is in a function that is no kernel"
	case hasConstant && in.Op != isa.V_CVT_PK_FP8_F32:
		fault.Form, fault.Detail = "constant-source", "it has a constant for a source"
	case in.Family.IsVALU() && image.Count(k, image.SGPRCount, 0) > isa.NumSGPRs-sgprsNeeded:
		fault.Form, fault.Detail = "many-sgprs", "the kernel has few SGPRs to spare"
	case k.Descriptor.VGPRs() >= isa.BankSize:
		fault.Form, fault.Detail = "many-vgprs", "the kernel has no VGPR to spare in the first bank"
	case !fitsWithMoreVGPRs(k):
		fault.Form, fault.Detail = "occupancy", "with more VGPRs the kernel's largest workgroup would not fit"
	}
	return []Fault{fault}
}

func fitsWithMoreVGPRs(k *codeobj.Kernel) bool {
	const lanesPerRound = 4 * machine.NumLanes // A workgroup is spread over four SIMDs.
	waves := (image.Count(k, ".max_flat_workgroup_size", 1) + lanesPerRound - 1) / lanesPerRound
	return waves*(k.Descriptor.VGPRs()+k.Descriptor.VGPRGranule()) <= isa.NumVGPRs
}
