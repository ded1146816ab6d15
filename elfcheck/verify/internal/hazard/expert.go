package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// In expert scheduling mode the hardware does not order memory instructions
// against the VALU. The flag of each hazard here says that the mode may be on.

// expertBit is the bit of SCHED_MODE that turns the mode on.
const expertBit = 1

// inExpertMode follows the writes of SCHED_MODE, and reports whether the mode is on.
func (p *pending) inExpertMode(in *inst) bool {
	// A value from a register is not known, and is taken to leave the mode as it is.
	if in.Op == isa.S_SETREG_IMM32_B32 {
		field := in.HwregField()
		hasBit := field.Offset <= expertBit && expertBit < field.Offset+field.Size
		if field.Reg == hwregSchedMode && hasBit {
			p.flag = in.Words[1]>>(expertBit-field.Offset)&1 != 0
		}
	}
	if !p.flag {
		p.dropAll()
	}
	return p.flag
}

// followVALUWaits follows the mode and the waits for the VALU. It reports whether
// in is left to be checked: the mode is on, and in is not a wait.
func (p *pending) followVALUWaits(in *inst) bool {
	if !p.inExpertMode(in) {
		return false
	}
	if in.is(wait) {
		p.await(in, isa.VaVdst)
		return false
	}
	return true
}

// doubtInExpertMode excuses a DS instruction, before which AMD's rewriters never wait.
func (in *inst) doubtInExpertMode() Doubt {
	if in.is(lds) {
		return RewritersOmit
	}
	return Certain
}

// memoryWithVGPRs is any memory instruction that can name a VGPR.
const memoryWithVGPRs = lds | vmem | transfer | cacheControl

// Each of the two ALUs finishes in order, but not in order with the other.
var (
	expertVectorResult         = expertResult(func(in *inst) bool { return in.is(valu) && !in.is(transcendental) })
	expertTranscendentalResult = expertResult(func(in *inst) bool { return in.is(transcendental) })
)

func expertResult(runsOnALU func(*inst) bool) Hazard {
	return Hazard{
		Kind:    "expert-mode-result-used-early",
		Problem: "uses {reg} in expert scheduling mode, before {first} has written it",
		Remedy:  "s_wait_alu depctr_va_vdst",
		starts:  setRegister,
		step: func(p *pending, in *inst) {
			switch {
			case !p.followVALUWaits(in):
			case in.is(memoryWithVGPRs):
				p.forbidUse(in.doubtInExpertMode(), in)
			case runsOnALU(in):
				p.tick()
				p.markVectors(in.writes)
			}
		},
	}
}

var expertVectorSource = Hazard{
	Kind:    "expert-mode-load-overwrites-source",
	Problem: "writes {reg} in expert scheduling mode, before {first} has read it",
	Remedy:  "s_wait_alu depctr_va_vdst",
	starts:  setRegister,
	step: func(p *pending, in *inst) {
		switch {
		case !p.followVALUWaits(in):
		case in.is(memoryWithVGPRs):
			p.forbidOnce(LLVM22Misses, in.writes...)
		case in.is(valu):
			p.tick()
			p.markVectors(in.reads)
		}
	},
}

// LDS and the other memories each read their sources in order.
var (
	expertLDSSource    = expertSource(lds, isa.DSCnt)
	expertMemorySource = expertSource(memoryWithVGPRs&^lds, isa.LoadCnt, isa.StoreCnt)
)

// expertSource follows one class of memory instructions, which finish on some counters.
func expertSource(readers class, finishOn ...isa.Counter) Hazard {
	return Hazard{
		Kind:    "expert-mode-source-overwritten",
		Problem: "writes {reg} in expert scheduling mode, before {first} has read it",
		Remedy:  "s_wait_alu depctr_vm_vsrc",
		starts:  setRegister,
		step: func(p *pending, in *inst) {
			if !p.inExpertMode(in) {
				return
			}
			if in.is(wait) {
				p.await(in, isa.VMVsrc)
				for _, c := range finishOn {
					p.await(in, c)
				}
			}
			p.forbidOnce(in.doubtInExpertMode(), in.writes...)
			if in.is(readers) {
				p.tick()
				p.markVectors(in.reads)
			}
		},
	}
}
