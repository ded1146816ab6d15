package image

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The keys of a kernel's metadata that count its registers.
const (
	VGPRCount = ".vgpr_count"
	SGPRCount = ".sgpr_count"
)

// An Allocation is how many registers a kernel has.
type Allocation struct{ VGPRs, SGPRs int }

// Covers reports whether r is within the allocation. Special registers always are.
func (a Allocation) Covers(r isa.Reg) bool {
	if r.IsVGPR() {
		return int(r) < a.VGPRs
	}
	return !r.IsSGPR() || int(r-isa.S0) < a.SGPRs
}

// Count returns a number of a kernel's metadata, or otherwise if it has none.
func Count(k *codeobj.Kernel, key string, otherwise int) int {
	const beyondAnyCount = 1 << 20
	if n, ok := k.Metadata.Get(key).Uint(); ok {
		return int(min(n, beyondAnyCount))
	}
	return otherwise
}

// AllocationOf returns the registers that both the descriptor and the metadata grant.
// The hardware gives every wave all SGPRs, so only metadata limits them.
func AllocationOf(k *codeobj.Kernel) Allocation {
	return Allocation{
		VGPRs: min(k.Descriptor.VGPRs(), Count(k, VGPRCount, isa.NumVGPRs)),
		SGPRs: Count(k, SGPRCount, isa.NumSGPRs),
	}
}

type allocations struct {
	byKernel map[string]Allocation
	// least is what every kernel has, and most what some kernel has.
	least, most Allocation
}

func readAllocations(kernels []codeobj.Kernel) allocations {
	if len(kernels) == 0 {
		return allocations{most: Allocation{isa.NumVGPRs, isa.NumSGPRs}}
	}
	all := allocations{byKernel: make(map[string]Allocation, len(kernels)), least: AllocationOf(&kernels[0])}
	for i := range kernels {
		a := AllocationOf(&kernels[i])
		all.byKernel[kernels[i].Name] = a
		all.least = Allocation{min(all.least.VGPRs, a.VGPRs), min(all.least.SGPRs, a.SGPRs)}
		all.most = Allocation{max(all.most.VGPRs, a.VGPRs), max(all.most.SGPRs, a.SGPRs)}
	}
	return all
}

// Registers returns what a function surely has and may have: a kernel its own, another those of any kernel.
func (m *Image) Registers(function string) (least, most Allocation) {
	if a, isKernel := m.allocations.byKernel[function]; isKernel {
		return a, a
	}
	return m.allocations.least, m.allocations.most
}
