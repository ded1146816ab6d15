package hazard

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A matrix instruction, D = A x B + C, goes on working beside the VALU
// instructions that follow it. Only slots space them: see [slot].

// mostSlots is what the slowest matrix instruction needs before a VALU instruction.
const mostSlots = 8

const moreSlots = "more v_nop between the two"

// Another matrix instruction needs one slot more than a VALU instruction does, but may chain D into its C.
var matrixResultUsed = Hazard{
	Kind:     "matrix-result-used-early",
	Problem:  "uses {reg} too soon after {first} has written it",
	Remedy:   moreSlots,
	starts:   matrix,
	heeds:    slot | wait,
	lifetime: mostSlots + 1,
	step: func(p *pending, in *inst) {
		switch {
		case in.is(matrix) && in.Op != isa.V_WMMA_F32_16X16X4_F32:
			factors := in.factors()
			p.forbid(Certain, factors[:]...)
		case in.coexecutes() && p.mayHave(in.uses):
			// A VALU instruction may come one slot earlier than the marks' lifetime says.
			p.forbidYounger(mostSlots, in.doubtBesideMatrix(false), in.reads...)
			p.forbidYounger(mostSlots, in.doubtBesideMatrix(true), in.writes...)
		}
		p.followMatrix(in)
		if in.is(matrix) {
			p.markForMatrix(in, in.operand(isa.Dst))
		}
	},
}

// This one matrix instruction runs on the ordinary ALU. It needs one slot, whatever came before.
var matrixResultIntoF32Matrix = Hazard{
	Kind:     "matrix-result-multiplied-early",
	Problem:  "multiplies {reg} directly after {first} has written it",
	Remedy:   "v_nop between the two",
	starts:   matrix,
	heeds:    slot | wait,
	lifetime: 1,
	step: func(p *pending, in *inst) {
		if in.Op == isa.V_WMMA_F32_16X16X4_F32 {
			factors := in.factors()
			p.forbid(Certain, factors[:]...)
		}
		p.followMatrix(in)
		if in.is(matrix) {
			p.mark(in.operand(isa.Dst))
		}
	},
}

const matrixStillReading = "writes {reg} while {first} may still be reading it"

var matrixSourceOverwritten = Hazard{
	Kind:     "matrix-source-overwritten",
	Problem:  matrixStillReading,
	Remedy:   moreSlots,
	starts:   matrix,
	heeds:    slot | wait,
	lifetime: mostSlots,
	step: func(p *pending, in *inst) {
		if in.coexecutes() && p.mayHave(in.overwrites) {
			p.forbid(in.doubtBesideMatrix(true), in.writes...)
		}
		p.followMatrix(in)
		if in.is(matrix) {
			factors := in.factors()
			p.markForMatrix(in, factors[:]...)
		}
	},
}

// No LLVM guards C or the scales yet, though overwriting C is known to give wrong results.
var matrixAddendOverwritten = Hazard{
	Kind:     "matrix-addend-or-scale-overwritten",
	Problem:  matrixStillReading,
	Remedy:   moreSlots,
	starts:   matrix,
	heeds:    slot | wait,
	lifetime: mostSlots,
	step: func(p *pending, in *inst) {
		if in.coexecutes() && p.mayHave(in.overwrites) {
			p.forbid(LLVM22Misses, in.writes...)
		}
		p.followMatrix(in)
		if !in.is(matrix) {
			return
		}
		p.markForMatrix(in, in.operand(isa.ScaleA), in.operand(isa.ScaleB))
		if addend := in.operand(isa.Src2); !in.isSparse() && addend != in.operand(isa.Dst) {
			p.markForMatrix(in, addend)
		}
	},
}

// coexecutes reports whether in can run beside a matrix instruction.
func (in *inst) coexecutes() bool { return in.is(slot) && !in.is(matrix) }

func (in *inst) isSparse() bool { return strings.HasPrefix(in.Op.Mnemonic(), "v_swmmac") }

// factors returns A, B and the index of a sparse A.
func (in *inst) factors() [3]run {
	factors := [3]run{in.operand(isa.Src0), in.operand(isa.Src1)}
	if in.isSparse() {
		factors[2] = in.operand(isa.Src2)
	}
	return factors
}

func (in *inst) doubtBesideMatrix(writing bool) Doubt {
	if in.is(transcendental) || writing && in.Op == isa.V_DUAL {
		return LLVM22Misses
	}
	return Certain
}

// followMatrix counts the slots. AMD's rocjitsu waits for the ALU in their place.
func (p *pending) followMatrix(in *inst) {
	switch {
	case in.is(slot):
		p.tick()
	case in.is(wait) && in.Drains(isa.VaVdst):
		p.doubt(WaitsForALU)
	}
}

// markForMatrix marks VGPRs so that they reach the age mostSlots when in has had its slots.
func (p *pending) markForMatrix(in *inst, runs ...run) {
	age := mostSlots - in.slotsNeeded()
	for _, r := range runs {
		if r.first.IsVGPR() && age < p.hazard.lifetime {
			p.markAged(r, age)
		}
	}
}

// slotsNeeded returns the slots between a matrix instruction and a VALU instruction that conflicts with it.
func (in *inst) slotsNeeded() int {
	name := in.Op.Mnemonic()
	isInteger := strings.HasSuffix(name, "_iu8") || strings.HasSuffix(name, "_iu4")
	switch {
	case in.Op == isa.V_WMMA_F32_16X16X4_F32:
		return 0
	case in.isSparse() && isInteger:
		return 4
	case in.isSparse():
		return 2
	case isInteger:
		return mostSlots
	case strings.HasSuffix(name, "_f8f6f4"):
		if a, b := in.MatrixFormats(); a <= isa.BF8 || b <= isa.BF8 {
			return mostSlots
		}
	}
	return 4
}
