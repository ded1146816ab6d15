package builtin

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// vectorUsage is what some code does with VGPRs.
type vectorUsage struct {
	named isa.RegSet
	// wild means that an unknown or indexed instruction could reach any other too.
	wild bool
	// pending is as if all of the code had only just been issued.
	pending pending
}

// vectorUsageOf covers one function, or the whole program if that is nil.
func (p *program) vectorUsageOf(f *function) *vectorUsage {
	usage := new(vectorUsage)
	var byUnit [scalarMemory + 1]use
	var buf [12]isa.Access
	for b := range p.blocksOf(f) {
		for in, mode := range p.instsOf(b, b.start) {
			u := &byUnit[unitOf(in)]
			for _, a := range in.AppendAccesses(buf[:0], mode) {
				usage.add(u, a)
			}
		}
	}
	// The slowest WMMA stands for all.
	slowest := isa.Encode(isa.V_WMMA_I32_16X16X64_IU8)
	for i := range byUnit {
		byUnit[i].unit = unit(i)
		usage.pending.issue(&slowest, &byUnit[i])
	}
	return usage
}

func (v *vectorUsage) add(u *use, a isa.Access) {
	switch {
	case !a.Reg.IsVGPR():
	case a.Count == isa.NumVGPRs:
		v.wild = true
	default:
		v.named.Add(a.Reg, int(a.Count))
		if a.Read {
			u.reads.Add(a.Reg, int(a.Count))
		}
		if a.Write {
			u.writes.Add(a.Reg, int(a.Count))
		}
	}
}

// vectorRoom is where a scope has VGPRs to spare.
type vectorRoom struct {
	named   *isa.RegSet
	pending *pending
	// allocated are the registers that every kernel has.
	allocated isa.RegSet
	// unused are those of them that no code uses.
	unused isa.RegSet
	// growth lies beyond every allocation, as far as the kernels can grow.
	growth isa.RegSet
}

func (r *vectorRoom) unnamed() isa.RegSet {
	regs := r.unused
	regs.Union(&r.growth)
	return regs
}

func (s *scratch) vectorRoom(sc *scope) *vectorRoom {
	if sc.vectors != nil {
		return sc.vectors
	}
	usage := s.wholeVectors
	if sc.only != nil {
		usage = s.vectorUsageOf(sc.only)
	} else if usage == nil {
		s.wholeVectors = s.vectorUsageOf(nil)
		usage = s.wholeVectors
	}
	room := &vectorRoom{named: &usage.named, pending: &usage.pending}
	sc.vectors = room

	smallest, largest, limit := isa.NumVGPRs, sc.declared.vgprs, isa.NumVGPRs
	for r := range usage.named.All() {
		largest = max(largest, int(r)+1)
	}
	for _, k := range sc.kernels {
		smallest, largest = min(smallest, k.Descriptor.VGPRs()), max(largest, k.Descriptor.VGPRs())
		limit = min(limit, mostVGPRs(k))
	}
	room.allocated = vgprRange(0, smallest)
	if usage.wild {
		room.pending = anythingPending(vgprRange(0, largest))
	}
	// With no kernel in sight, nothing says what the callers keep in registers.
	if sc.kernels != nil {
		room.growth = vgprRange(largest, limit)
		if !usage.wild {
			room.unused = *without(room.allocated, &usage.named)
		}
	}
	return room
}

// anythingPending is what unknown instructions may be doing with some registers.
func anythingPending(regs isa.RegSet) *pending {
	return &pending{
		replayed: regs, loading: regs, memorySources: regs, inALU: regs,
		matrix: busyUnit{sources: regs, results: regs, slots: slowWMMASlots + 1},
	}
}

// mostVGPRs returns the largest allocation with which the kernel's largest workgroup still fits.
func mostVGPRs(k *codeobj.Kernel) int {
	const simds, largestWorkgroup, dynamicVGPRs = 4, 1024, 1 << 17
	if k.Descriptor.Get(codeobj.Rsrc3)&dynamicVGPRs != 0 {
		return 0
	}
	items, ok := k.Metadata.Get(".max_flat_workgroup_size").Uint()
	if !ok || items == 0 || items > largestWorkgroup {
		items = largestWorkgroup
	}
	granule := k.Descriptor.VGPRGranule()
	lanes := 512 / granule
	wavesPerSIMD := (int(items) + simds*lanes - 1) / (simds * lanes)
	return 64 * granule / wavesPerSIMD / granule * granule
}
