package builtin

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/codeobj"
	"github.com/hotlit/hotlit/internal/isa"
)

// vectorRoom is where a scope has VGPRs to spare.
type vectorRoom struct {
	// The registers from above up to limit lie beyond every allocation, and growing into them is safe.
	above, limit int
	// allocated is the smallest allocation, and unnamed are the registers in it that no code uses.
	allocated int
	unnamed   []isa.Reg
}

// maxScratchVGPRs is the most that any patch asks for.
const maxScratchVGPRs = 4

func (sc *scope) vectorRoom() *vectorRoom {
	if sc.vectors != nil {
		return sc.vectors
	}
	room := &vectorRoom{above: max(sc.declared.vgprs, sc.countNamed(isa.V0, isa.NumVGPRs)), limit: isa.NumVGPRs, allocated: isa.NumVGPRs}
	sc.vectors = room
	if sc.kernels == nil {
		room.limit = 0
		return room
	}
	for _, k := range sc.kernels {
		room.above, room.allocated = max(room.above, k.Descriptor.VGPRs()), min(room.allocated, k.Descriptor.VGPRs())
		room.limit = min(room.limit, mostVGPRs(k))
	}
	for r := isa.Reg(room.allocated); r > 0 && len(room.unnamed) < maxScratchVGPRs; r-- {
		if !sc.named.Has(r-1) && !sc.wildVGPRs {
			room.unnamed = append(room.unnamed, r-1)
		}
	}
	return room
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

// vgprs returns n VGPRs that the replacement can overwrite: above the kernel's
// allocation if its workgroup still fits, else unused within it, else dead.
func (s *site) vgprs(n int) ([]isa.Operand, error) {
	sc := s.scratch.scope(s.in.Addr)
	room := sc.vectorRoom()
	var regs []isa.Reg
	if room.above+n <= room.limit {
		for i := range n {
			regs = append(regs, isa.Reg(room.above+i))
		}
	} else if regs = slices.Clone(room.unnamed); len(regs) < n {
		regs = s.appendDeadVGPRs(regs, n, room.allocated)
	}
	if len(regs) < n {
		return nil, fmt.Errorf("it needs %d VGPRs, but there is no room for more and only %d are provably dead", n, len(regs))
	}
	operands := make([]isa.Operand, n)
	for i, r := range regs[:n] {
		if operands[i] = r.Operand(); !sc.named.Has(r) {
			sc.needs.vgprs = max(sc.needs.vgprs, int(r)+1)
		}
	}
	s.settle(regs[:n]...)
	return operands, nil
}

// appendDeadVGPRs adds those that are overwritten before they are read. A write
// reaches only the lanes that EXEC enables, so the search ends where that changes.
func (s *site) appendDeadVGPRs(regs []isa.Reg, n, allocated int) []isa.Reg {
	const limit = 256
	decided, own := s.in.Regs(s.mode)
	decided.Union(&own)
	for _, r := range regs {
		decided.Add(r, 1)
	}
	mode := s.mode
	for in := range s.straightRun(s.in.End(), limit) {
		reads, writes := in.Regs(mode)
		if in.Op == isa.S_ENDPGM {
			writes.Add(isa.V0, allocated)
		}
		decided.Union(&reads)
		dead := writes
		dead.Subtract(&decided)
		for r := range dead.All() {
			if int(r) < allocated && len(regs) < n {
				regs = append(regs, r)
			}
		}
		if len(regs) == n || writes.Has(isa.ExecLo) || writes.Has(isa.ExecHi) {
			break
		}
		decided.Union(&writes)
		mode = in.NextMode(mode)
	}
	return regs
}

// settle makes it safe for the vector ALU to write registers that it did not write
// in the original: a load or a WMMA may still be using them.
func (s *site) settle(regs ...isa.Reg) {
	sc := s.scratch.scope(s.in.Addr)
	unsure := sc.wildVGPRs && slices.ContainsFunc(regs, func(r isa.Reg) bool { return int(r) < sc.vectorRoom().above })
	if unsure || slices.ContainsFunc(regs, sc.inFlight.Has) {
		s.emit(isa.Encode(isa.S_WAIT_LOADCNT_DSCNT))
	}
	if unsure || slices.ContainsFunc(regs, sc.matrix.Has) {
		s.emitNops(integerWMMASlots)
	}
}
