package builtin

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// vectorUsage is what some code does with VGPRs.
type vectorUsage struct {
	// Of those named, inFlight are written by a load, and matrix used by a WMMA.
	named, inFlight, matrix isa.RegSet
	// end is one more than the highest that is named.
	end int
	// wild means that an unknown or indexed instruction could reach any other too.
	wild bool
}

// vectorUsageOf covers the blocks from first up to the address end.
func (p *program) vectorUsageOf(first int32, end isa.Addr) *vectorUsage {
	u := new(vectorUsage)
	var in isa.Inst
	var buf [12]isa.Access
	for i := first; p.blocks[i].start < end; i++ {
		mode := p.modeAt(p.blocks[i].start)
		for addr := range p.within(&p.blocks[i], isInst) {
			p.decode(&in, addr)
			for _, a := range in.AppendAccesses(buf[:0], mode) {
				u.add(&in, a)
			}
			if p.has(addr, setsMode) && p.has(in.End(), isInst) {
				mode = p.modeAt(in.End())
			}
		}
	}
	return u
}

func (u *vectorUsage) add(in *isa.Inst, a isa.Access) {
	switch {
	case !a.Reg.IsVGPR():
		return
	case a.Count == isa.NumVGPRs:
		u.wild = true
		return
	case in.Op.IsMatrix():
		u.matrix.Add(a.Reg, int(a.Count))
	case a.Write && !in.Family.IsVALU() && in.Op != isa.DS_LOAD_ADDTID_B32:
		u.inFlight.Add(a.Reg, int(a.Count))
	}
	u.named.Add(a.Reg, int(a.Count))
	u.end = max(u.end, int(a.Reg)+int(a.Count))
}

// vectorRoom is where a scope has VGPRs to spare.
type vectorRoom struct {
	*vectorUsage
	// The registers from above up to limit lie beyond every allocation, and growing into them is safe.
	above, limit int
	// allocated is the smallest allocation, and unnamed are the registers in it that no code uses.
	allocated int
	unnamed   []isa.Reg
}

// maxScratchVGPRs is the most that any patch asks for.
const maxScratchVGPRs = 4

func (s *scratch) vectorRoom(sc *scope) *vectorRoom {
	if sc.vectors != nil {
		return sc.vectors
	}
	room := &vectorRoom{vectorUsage: s.wholeVectors, limit: isa.NumVGPRs, allocated: isa.NumVGPRs}
	if sc.only != nil {
		room.vectorUsage = s.vectorUsageOf(s.blockAt(sc.only.start), sc.only.end)
	} else if s.wholeVectors == nil {
		s.wholeVectors = s.vectorUsageOf(0, s.blocks[s.hub].start)
		room.vectorUsage = s.wholeVectors
	}
	sc.vectors, room.above = room, max(sc.declared.vgprs, room.end)
	if sc.kernels == nil {
		room.limit = 0
		return room
	}
	for _, k := range sc.kernels {
		room.above, room.allocated = max(room.above, k.Descriptor.VGPRs()), min(room.allocated, k.Descriptor.VGPRs())
		room.limit = min(room.limit, mostVGPRs(k))
	}
	for r := isa.V0; int(r) < room.allocated && len(room.unnamed) < maxScratchVGPRs && !room.wild; r++ {
		if !room.named.Has(r) {
			room.unnamed = append(room.unnamed, r)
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
// Unused ones come first if growing would take bank switches.
func (s *site) vgprs(n int) ([]isa.Operand, error) {
	sc := s.scratch.scope(s.in.Addr)
	room := s.scratch.vectorRoom(sc)
	var regs []isa.Reg
	if end := room.above + n; end <= room.limit && (end <= isa.BankSize || len(room.unnamed) < n) {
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
		if operands[i] = r.Operand(); !room.named.Has(r) {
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
	room := s.scratch.vectorRoom(s.scratch.scope(s.in.Addr))
	unsure := room.wild && slices.ContainsFunc(regs, func(r isa.Reg) bool { return int(r) < room.above })
	if unsure || slices.ContainsFunc(regs, room.inFlight.Has) {
		s.emit(isa.Encode(isa.S_WAIT_LOADCNT_DSCNT))
	}
	if unsure || slices.ContainsFunc(regs, room.matrix.Has) {
		s.emitNops(integerWMMASlots)
	}
}
