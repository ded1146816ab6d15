package space

import (
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
)

// This file has the surroundings that leave a rewriter few registers to work with.

// readsOf returns instructions that store every register of a set, so that each is live before them.
func readsOf(set isa.RegSet) (lines []Line) {
	const quad = 4
	address, hasScalars := isa.V0.Operand(), false
	for r := range set.All() {
		switch {
		case !set.Has(r): // It is part of a wider store.
		case r.IsVGPR():
			store := isa.DS_STORE_B32
			if r%quad == 0 && set.Has(r+1) && set.Has(r+2) && set.Has(r+3) {
				store = isa.DS_STORE_B128
				for i := range isa.Reg(quad) {
					set.Remove(r + i)
				}
			}
			lines = append(lines, Line{Inst: isa.Encode(store, address, r.Operand()), Mode: isa.Mode(0).WithBank(isa.SlotSrc1, r.Bank())})
		case r.IsSGPR() || r == isa.VCCLo || r == isa.VCCHi || r == isa.M0:
			hasScalars = true
			lines = append(lines, Line{Inst: isa.Encode(isa.V_XOR_B32, address, r.Operand(), address)})
		}
	}
	if hasScalars {
		lines = append(lines, Line{Inst: isa.Encode(isa.DS_STORE_B32, address, address)})
	}
	return lines
}

// runLater adds lines that run after the scene so far: next, or only if a branch is taken,
// or only in the next round of a loop. An analysis of liveness can miss each of the last two.
func (s *Scene) runLater(lines []Line) {
	switch s.rng.IntN(4) {
	case 0:
		taken := s.newLabel("taken")
		s.append(branch(isa.S_CBRANCH_EXECNZ, taken), Line{Inst: isa.Encode(isa.S_ENDPGM)}, taken)
		s.append(lines...)
	case 1:
		again := s.newLabel("again")
		s.prepend(append([]Line{again}, lines...)...)
		s.append(branch(isa.S_CBRANCH_EXECZ, again))
	default:
		s.append(lines...)
	}
}

func liveSCC(s *Scene) {
	chosen := s.spareSGPR()
	choose := Line{Inst: isa.Encode(isa.S_CSELECT_B32, chosen.Operand(), isa.Const(1), isa.Const(0))}
	s.runLater(append([]Line{choose}, readsOf(run(chosen, 1))...))
	s.prepend(Line{Inst: isa.Encode(isa.S_CMP_EQ_U32, isa.S0.Operand(), isa.Const(0))})
}

func liveVCC(s *Scene) {
	s.runLater(readsOf(run(isa.VCCLo, pick(s.rng, 1, 2))))
	s.prepend(Line{Inst: isa.Encode(isa.V_CMP_EQ_U32, isa.Const(0), isa.V0.Operand())})
}

func liveOperands(s *Scene) { s.runLater(readsOf(registersOf([]Line{s.line(s.Site)}))) }

func run(first isa.Reg, count int) (set isa.RegSet) {
	set.Add(first, count)
	return set
}

// keepLive has later code read all of some registers, or all but a few, or none.
func (s *Scene) keepLive(first isa.Reg, count int) {
	live := run(first, count)
	switch s.rng.IntN(4) {
	case 0:
		return
	case 1:
		firstDead := first + isa.Reg(s.rng.IntN(count))
		dead := run(firstDead, 1+s.rng.IntN(4))
		live.Subtract(&dead)
		if oneIn(s.rng, 2) {
			s.prepend(s.occupy(firstDead))
		}
	}
	if oneIn(s.rng, 2) {
		s.runLater(readsOf(live))
	} else { // From a device function, these reads are the caller's.
		s.Ending = append(s.Ending, readsOf(live)...)
	}
}

// occupy returns an access that leaves a register dead, and yet not free until it has been waited for.
func (s *Scene) occupy(r isa.Reg) Line {
	base := isa.S0.Operand()
	switch {
	case !r.IsVGPR():
		return Line{Inst: isa.Encode(isa.S_LOAD_B32, max(r, isa.S0+2).Operand(), base, isa.Null.Operand())}
	case oneIn(s.rng, 2):
		return Line{Inst: globalLoad(r, r), Mode: allSlots(r.Bank())}
	}
	return Line{Inst: isa.Encode(isa.GLOBAL_STORE_B32, r.Operand(), r.Operand(), base), Mode: allSlots(r.Bank())}
}

func tightVGPRs(s *Scene) {
	waves := wavesThatFit(countsOf(s.lines()).VGPRs)
	s.VGPRs, s.Crowded = isa.NumVGPRs/waves/tinyelf.VGPRGranule*tinyelf.VGPRGranule, true
	s.keepLive(isa.V0, s.VGPRs)
}

func fullVGPRs(s *Scene) {
	s.VGPRs = max(pick(s.rng, isa.BankSize, isa.BankSize, isa.NumVGPRs), roundUpVGPRs(countsOf(s.lines()).VGPRs))
	s.keepLive(isa.V0, s.VGPRs)
}

func fullSGPRs(s *Scene) {
	s.SGPRs = isa.NumSGPRs - pick(s.rng, 0, 0, 1, 2, 4)
	s.keepLive(isa.S0, s.SGPRs)
	if oneIn(s.rng, 2) {
		s.Ending = append(s.Ending, readsOf(run(isa.VCCLo, 2))...)
	}
}
