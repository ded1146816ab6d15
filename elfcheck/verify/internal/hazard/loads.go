package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A load fills its registers long after it is issued. Until a wait says that
// it has, a read gets the old value and a write may be undone.

const stillFilling = "uses {reg}, which {first} may still be filling"

var vectorLoadInFlight = Hazard{
	Kind:    "load-in-flight",
	Problem: stillFilling,
	Remedy:  "s_wait_loadcnt",
	starts:  vmem,
	heeds:   vmem | cacheControl | wait,
	step: func(p *pending, in *inst) {
		isLoad := in.is(vmem) && len(in.writes) > 0
		p.followLoads(in, isa.LoadCnt, isLoad || in.Op == isa.GLOBAL_INV)
	},
}

// A flat instruction may go to LDS, so it counts here too.
var ldsLoadInFlight = Hazard{
	Kind:    "lds-load-in-flight",
	Problem: stillFilling,
	Remedy:  "s_wait_dscnt",
	starts:  lds | flat,
	heeds:   lds | flat | wait,
	step: func(p *pending, in *inst) {
		p.followLoads(in, isa.DSCnt, in.is(lds|flat) && !in.is(cacheControl|asyncArrive))
	},
}

// Scalar loads finish in any order. Their marks never age, so only a wait for zero drops them.
var scalarLoadInFlight = Hazard{
	Kind:    "scalar-load-in-flight",
	Problem: stillFilling,
	Remedy:  "s_wait_kmcnt 0",
	starts:  smem | lateScalar,
	heeds:   smem | lateScalar | wait,
	step: func(p *pending, in *inst) {
		p.followLoads(in, isa.KMCnt, false)
		if in.is(smem | lateScalar) {
			p.mark(in.writes...)
		}
	},
}

// followLoads forbids any use of a register that is being filled. counted says whether in adds to c.
func (p *pending) followLoads(in *inst, c isa.Counter, counted bool) {
	if in.is(wait) {
		p.await(in, c)
		return
	}
	p.forbidUse(Certain, in)
	if counted {
		p.tick()
		p.mark(in.writes...)
	}
}

// Beside SCC, the signal marks a token that stands for its barrier.
var barrierResultInFlight = Hazard{
	Kind:    "barrier-result-in-flight",
	Problem: "uses scc, which {first} may still be writing",
	Remedy:  "s_wait_kmcnt 0",
	starts:  firstSignal,
	step: func(p *pending, in *inst) {
		switch {
		case in.is(wait):
			p.await(in, isa.KMCnt)
		case in.Op == isa.S_BARRIER_WAIT && p.has(barrierToken(uint64(in.Imm()))):
			p.dropAll()
		default:
			p.forbidUse(Certain, in)
		}
		if in.is(firstSignal) {
			p.dropAll()
			p.mark(one(isa.SCC))
			if id := in.Operand(isa.Src0, in.mode); id.Kind == isa.Constant {
				p.mark(one(barrierToken(id.Value)))
			}
		}
	},
}

// barrierToken tells the barriers apart, whose numbers go from -4 to 16.
func barrierToken(id uint64) isa.Reg { return firstToken + isa.Reg(id%numTokens) }
