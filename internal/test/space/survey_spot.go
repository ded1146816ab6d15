package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A spot is a site in its routine.
type spot struct {
	*routine
	index                 int
	site                  step
	otherKernelsWithSites int
	// live has the registers that are read after the site, before they are written.
	live isa.RegSet
}

// recognisers has, by its name, what the Doc of each surrounding says. A test holds them against the scenes.
var recognisers = map[string]func(*spot) bool{
	"high-bank":           (*spot).inHighBank,
	"src0-bank-apart":     func(p *spot) bool { return p.bankIsApart(isa.SlotSrc0) },
	"src1-bank-apart":     func(p *spot) bool { return p.bankIsApart(isa.SlotSrc1) },
	"src2-bank-apart":     func(p *spot) bool { return p.bankIsApart(isa.SlotSrc2) },
	"dst-bank-apart":      func(p *spot) bool { return p.bankIsApart(isa.SlotDst) },
	"clause":              (*spot).inClause,
	"look-alike":          (*spot).followsMaskWrite,
	"result-read":         (*spot).resultIsRead,
	"operand-overwritten": (*spot).operandIsOverwritten,
	"neighbour":           (*spot).hasNeighbour,
	"live-scc":            func(p *spot) bool { return p.live.Has(isa.SCC) },
	"live-vcc":            func(p *spot) bool { return p.live.Has(isa.VCCLo) },
	"live-operands":       (*spot).operandsAreLive,
	"loads-in-flight":     (*spot).hasLoadsInFlight,
	"branch-target":       (*spot).isBranchTarget,
	"loop":                (*spot).inLoop,
	"device-function":     func(p *spot) bool { return !p.isKernel },
	"second-kernel":       func(p *spot) bool { return p.otherKernelsWithSites > 0 },
	"tight-vgprs":         func(p *spot) bool { return slices.ContainsFunc(p.kernels, hasTightVGPRs) },
	"full-vgprs":          func(p *spot) bool { return slices.ContainsFunc(p.kernels, hasFullVGPRs) },
	"full-sgprs":          func(p *spot) bool { return slices.ContainsFunc(p.kernels, hasFullSGPRs) },
	"pool":                func(p *spot) bool { return !p.hasSled && !p.hasLiveNops && !p.isFar() },
	"sled":                func(p *spot) bool { return p.hasSled },
	"live-nops":           func(p *spot) bool { return p.hasLiveNops },
	"far-pool":            (*spot).isFar,
}

func (p *spot) surroundings() []*Surrounding {
	walk(p.routine, p.index, isa.RegSet{}, func(i int, written *isa.RegSet) bool {
		reads, writes := p.steps[i].Regs(p.steps[i].mode)
		reads.Subtract(written)
		p.live.Union(&reads)
		written.Union(&writes)
		return true
	})
	return slices.DeleteFunc(slices.Clone(Surroundings), func(s *Surrounding) bool {
		return !s.AppliesTo(p.site.Inst) || !recognisers[s.Name](p)
	})
}

func (p *spot) inHighBank() bool {
	bank := p.site.mode.Bank(isa.SlotDst)
	return bank != 0 && p.site.mode == allSlots(bank)
}

func (p *spot) bankIsApart(slot isa.Slot) bool {
	for other := range isa.NoSlot {
		if other != slot && p.site.mode.Bank(other) == p.site.mode.Bank(slot) {
			return false
		}
	}
	return true
}

func (p *spot) inClause() bool {
	const lengthMask = 63
	for distance := 1; distance <= min(p.index, lengthMask+1); distance++ {
		if earlier := p.steps[p.index-distance]; earlier.Op == isa.S_CLAUSE {
			return distance <= int(earlier.Imm()&lengthMask)+1
		}
	}
	return false
}

// isUpkeep reports whether an instruction is one that a compiler adds between those that do the work.
func isUpkeep(in isa.Inst) bool {
	return in.Op == isa.S_SET_VGPR_MSB || in.Op == isa.V_NOP || in.Op == isa.S_DELAY_ALU || nameHas(in.Op, "s_wait_")
}

// beside returns the index of the nearest instruction in a direction that is no upkeep, or noStep.
func (p *spot) beside(direction int) int {
	for i := p.index + direction; 0 <= i && i < len(p.steps); i += direction {
		if !isUpkeep(p.steps[i].Inst) {
			return i
		}
	}
	return noStep
}

func (p *spot) followsMaskWrite() bool {
	before := p.beside(-1)
	if before == noStep {
		return false
	}
	mask, _ := maskOf(p.site.Inst)
	_, writes := p.steps[before].Regs(0)
	return writes.Has(mask)
}

func (p *spot) hasNeighbour() bool {
	_, before := slices.BinarySearch(p.sites, p.beside(-1))
	_, after := slices.BinarySearch(p.sites, p.beside(+1))
	return before || after
}

// nextVector returns what the next vector instruction but for v_nop reads and writes, on all paths together.
func (p *spot) nextVector() (reads, writes isa.RegSet) {
	walk(p.routine, p.index, struct{}{}, func(i int, _ *struct{}) bool {
		next := p.steps[i]
		if !takesSlot(next.Inst) || next.Op == isa.V_NOP {
			return true
		}
		itsReads, itsWrites := next.Regs(next.mode)
		reads.Union(&itsReads)
		writes.Union(&itsWrites)
		return false
	})
	return reads, writes
}

func shareVGPR(a, b isa.RegSet) bool {
	a.Intersect(&b)
	return len(vectorsOf(a)) > 0
}

func (p *spot) resultIsRead() bool {
	_, result := p.site.Regs(p.site.mode)
	reads, _ := p.nextVector()
	return shareVGPR(result, reads)
}

func (p *spot) operandIsOverwritten() bool {
	_, writes := p.nextVector()
	return shareVGPR(registersOf([]Line{{Inst: p.site.Inst, Mode: p.site.mode}}), writes)
}

func (p *spot) operandsAreLive() bool {
	dead, _ := p.site.Regs(p.site.mode)
	dead.Subtract(&p.live)
	return !slices.ContainsFunc(slices.Collect(dead.All()), func(r isa.Reg) bool { return r.IsVGPR() || r.IsSGPR() })
}

// hasLoadsInFlight looks back through the site's block for a load that no wait there has ended.
func (p *spot) hasLoadsInFlight() bool {
	var ended []isa.Op
	for _, earlier := range slices.Backward(p.steps[max(0, p.index-horizon):p.index]) {
		if !earlier.Flow().FallsThrough() {
			return false
		}
		for _, r := range risksOf(Line{Inst: earlier.Inst, Mode: earlier.mode}) {
			if r.kind == beingLoaded && !slices.Contains(ended, r.wait) {
				return true
			}
		}
		if nameHas(earlier.Op, "s_wait_") && earlier.Imm() == 0 {
			ended = append(ended, endedBy(earlier.Op)...)
		}
	}
	return false
}

// endedBy returns the single waits that a wait for zero stands for.
func endedBy(wait isa.Op) []isa.Op {
	switch wait {
	case isa.S_WAIT_LOADCNT_DSCNT:
		return []isa.Op{isa.S_WAIT_LOADCNT, isa.S_WAIT_DSCNT}
	case isa.S_WAIT_STORECNT_DSCNT:
		return []isa.Op{isa.S_WAIT_DSCNT}
	case isa.S_WAIT_IDLE:
		return []isa.Op{isa.S_WAIT_LOADCNT, isa.S_WAIT_DSCNT, isa.S_WAIT_KMCNT}
	}
	return []isa.Op{wait}
}

func (p *spot) isBranchTarget() bool { return p.site.isBranchTarget }

// inLoop looks for a branch after the site that leads back to it or before it.
func (p *spot) inLoop() bool {
	return slices.ContainsFunc(p.backEdges, func(from int) bool { return p.steps[from].target <= p.index && p.index < from })
}

func (p *spot) isFar() bool { return !isa.InBranchRange(p.site.Addr, p.Section.End()) }

func hasTightVGPRs(k codeobj.Kernel) bool {
	workgroup, _ := k.Metadata.Get(".max_flat_workgroup_size").Uint()
	return wavesThatFit(k.Descriptor.VGPRs()+1)*smallWorkgroup < int(workgroup)
}

func hasFullVGPRs(k codeobj.Kernel) bool { return k.Descriptor.VGPRs() >= isa.BankSize }

func hasFullSGPRs(k codeobj.Kernel) bool {
	count, _ := k.Metadata.Get(".sgpr_count").Uint()
	return count > uint64(lastPlainSGPR-isa.S0)
}
