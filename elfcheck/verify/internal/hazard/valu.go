package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A transcendental instruction, such as v_rcp_f32, runs beside the next
// instruction that takes a slot, unless that is a transcendental one too.

var transcendentalResultRead = Hazard{
	Kind:     "transcendental-result-read-early",
	Problem:  "reads {reg} directly after {first} has written it",
	Remedy:   "v_nop between the two",
	starts:   transcendental,
	lifetime: 1,
	step: func(p *pending, in *inst) {
		if in.is(slot) && !in.is(transcendental) {
			p.forbid(Certain, in.reads...)
		}
		p.followTranscendental(in, isa.Dst)
	},
}

var transcendentalSourceOverwritten = Hazard{
	Kind:     "transcendental-source-overwritten",
	Problem:  "writes {reg} while {first} may still be reading it",
	Remedy:   "v_nop between the two",
	starts:   transcendental,
	lifetime: 1,
	step: func(p *pending, in *inst) {
		if in.is(slot) && !in.is(transcendental) {
			for _, written := range in.writes {
				p.forbid(in.doubtAboutWrite(written), written)
			}
		}
		p.followTranscendental(in, isa.Src0)
	},
}

// doubtAboutWrite follows LLVM 22, which looks at one destination: not a dual instruction's, and not a lane mask.
func (in *inst) doubtAboutWrite(written run) Doubt {
	readsLane := in.Op == isa.V_READLANE_B32 || in.Op == isa.V_READFIRSTLANE_B32
	if in.Op == isa.V_DUAL || !written.first.IsVGPR() && !readsLane {
		return LLVM22Misses
	}
	return Certain
}

// followTranscendental counts the slots, and marks one operand of a transcendental instruction.
func (p *pending) followTranscendental(in *inst, role isa.Role) {
	if in.is(slot) {
		p.tick()
	}
	if in.Op == isa.S_WAIT_IDLE {
		p.doubt(WaitsForALU)
	}
	if in.is(transcendental) {
		p.mark(in.operand(role))
	}
}

var permlaneAfterCmpx = Hazard{
	Kind:     "permlane-after-cmpx",
	Problem:  "may not yet see the EXEC that {first} has written",
	Remedy:   "a VALU instruction between the two that is not v_nop",
	starts:   cmpx,
	lifetime: 1,
	step: func(p *pending, in *inst) {
		if in.is(permlane) {
			p.forbid(Certain, token)
		}
		if in.is(slot) && in.Op.Base() != isa.V_NOP {
			p.tick()
		}
		if in.is(cmpx) {
			p.mark(token)
		}
	},
}
