package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// integerWMMASlots is how many vector instructions A0 needs between an integer WMMA
// and one that depends on it. Code for B0 already has enough for the other WMMAs.
const integerWMMASlots = 8

var integerWMMAs = []isa.Op{
	isa.V_WMMA_I32_16X16X64_IU8, isa.V_SWMMAC_I32_16X16X128_IU8,
	isa.V_WMMA_I32_16X16X16_IU8, isa.V_WMMA_I32_16X16X16_IU4, isa.V_WMMA_I32_16X16X32_IU4,
	isa.V_SWMMAC_I32_16X16X32_IU8, isa.V_SWMMAC_I32_16X16X32_IU4, isa.V_SWMMAC_I32_16X16X64_IU4,
}

// The v_nop go before the dependent instruction; see findHazards. Only if some
// path cannot be followed do they go after the WMMA itself.
var spaceIntegerWMMA = patch{name: "wmma_hazard", ops: integerWMMAs, apply: func(s *site) error {
	if s.unfollowed[s.in.Addr] {
		s.emit(s.in)
		s.emitNops(integerWMMASlots)
	}
	return nil
}}

// hazards is what findHazards found.
type hazards struct {
	// nops is how many v_nop must come before an instruction.
	nops map[isa.Addr]int
	// unfollowed holds the WMMAs after which a path leads out of sight.
	unfollowed map[isa.Addr]bool
	// spare is how many more steps the searches may take, which keeps them linear.
	spare int
}

// A step is a place on a path from a WMMA, and the slots that came before it.
type step struct {
	addr  isa.Addr
	slots int
}

// findHazards comes before any patch, since a loop can lead from a WMMA to an earlier address.
func (p *plan) findHazards() {
	p.hazards = hazards{map[isa.Addr]int{}, map[isa.Addr]bool{}, len(p.file.Data)}
	var wmma isa.Inst
	var found []step
	for addr := range p.marked(isTrigger) {
		if p.decode(&wmma, addr); !slices.Contains(integerWMMAs, wmma.Op) {
			continue
		}
		// In code that never runs the mode is a guess, and a second rewrite could guess another.
		if p.banked && p.blocks[p.blockAt(addr)].dead {
			continue
		}
		var complete bool
		if found, complete = p.dependents(wmma, found[:0]); !complete {
			p.unfollowed[addr] = true
			continue
		}
		for _, at := range found {
			p.nops[at.addr] = max(p.nops[at.addr], integerWMMASlots-at.slots)
			p.mark(at.addr, isTrigger)
		}
	}
}

// dependents appends the first instruction on each path that comes too soon after
// wmma and writes one of its registers or reads its result.
func (p *plan) dependents(wmma isa.Inst, found []step) (_ []step, complete bool) {
	const ownSteps = 64
	p.spare += ownSteps
	operands, result := wmma.Regs(p.modeAt(wmma.Addr))
	operands.Union(&result)
	var fewest map[isa.Addr]int // slots with which a branch target has been reached
	for work := []step{{wmma.End(), 0}}; len(work) > 0; {
		at := work[len(work)-1]
		work = work[:len(work)-1]
		if !p.has(at.addr, isInst) || p.spare == 0 {
			return found, false
		}
		p.spare--
		if p.has(at.addr, isTarget) {
			if slots, seen := fewest[at.addr]; seen && slots <= at.slots {
				continue
			}
			if fewest == nil {
				fewest = map[isa.Addr]int{}
			}
			fewest[at.addr] = at.slots
		}
		in := p.inst(at.addr)
		if in.Op.IsMatrix() {
			continue
		}
		if in.Family.IsVALU() {
			if dependsOn(&in, p.modeAt(at.addr), &operands, &result) {
				found = append(found, at)
				continue
			}
			if at.slots++; at.slots == integerWMMASlots {
				continue
			}
		}
		flow := in.Flow()
		if flow == isa.Next || flow == isa.CondBranch {
			work = append(work, step{in.End(), at.slots})
		}
		if flow != isa.Next && flow != isa.Stop {
			target, ok := p.target(in)
			if !ok {
				return found, false
			}
			work = append(work, step{target, at.slots})
		}
	}
	return found, true
}

func dependsOn(in *isa.Inst, mode isa.Mode, operands, result *isa.RegSet) bool {
	var buf [12]isa.Access
	for _, a := range in.AppendAccesses(buf[:0], mode) {
		for r := a.Reg; r < a.Reg+isa.Reg(a.Count) && r.IsVGPR(); r++ {
			if a.Write && operands.Has(r) || a.Read && result.Has(r) {
				return true
			}
		}
	}
	return false
}
