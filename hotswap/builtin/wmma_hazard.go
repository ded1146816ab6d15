package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var integerWMMAs = []isa.Op{
	isa.V_WMMA_I32_16X16X64_IU8, isa.V_SWMMAC_I32_16X16X128_IU8,
	isa.V_WMMA_I32_16X16X16_IU8, isa.V_WMMA_I32_16X16X16_IU4, isa.V_WMMA_I32_16X16X32_IU4,
	isa.V_SWMMAC_I32_16X16X32_IU8, isa.V_SWMMAC_I32_16X16X32_IU4, isa.V_SWMMAC_I32_16X16X64_IU4,
}

// A0 needs more slots after an integer WMMA than code for B0 has. The v_nop go before
// the vector instruction that depends on it; see findShortSpacing. They go after the
// WMMA itself if the dependent one is a WMMA too, or if some path cannot be followed.
var spaceIntegerWMMA = patch{name: "wmma_hazard", ops: integerWMMAs, carries: allModifiers, apply: func(s *site) error {
	if n := s.nopsAfter[s.in.Addr]; n > 0 {
		s.emit(s.in)
		s.emit(slices.Repeat([]isa.Inst{vectorNop}, n)...)
	}
	return nil
}}

// findShortSpacing comes before any patch, since a loop can lead from a WMMA to an earlier address.
func (p *plan) findShortSpacing() {
	var wmma isa.Inst
	var regs use
	for addr := range p.marked(isTrigger) {
		if p.decode(&wmma, addr); !slices.Contains(integerWMMAs, wmma.Op) {
			continue
		}
		// In code that never runs the mode is a guess, and a second rewrite could guess another.
		if p.banked && p.blocks[p.blockAt(addr)].dead {
			continue
		}
		regs.set(&wmma, p.modeAt(addr))
		conflicts, after := p.conflicts(&wmma, &regs, slowWMMASlots), 0
		for _, c := range conflicts {
			if !c.isVALU {
				after = max(after, c.missing)
			}
		}
		if after > 0 {
			p.nopsAfter[addr] = after
		}
		for _, c := range conflicts {
			if c.missing > after {
				p.nopsBefore[c.addr] = max(p.nopsBefore[c.addr], c.missing-after)
				p.mark(c.addr, isTrigger)
			}
		}
	}
}
