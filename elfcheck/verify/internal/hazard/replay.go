package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A memory instruction whose address translation fails is replayed, and reads
// its registers again. XCNT counts the instructions that can still be replayed.

const stillReading = "writes {reg}, which a replay of {first} would read again"

// affectsReplay has the instructions that can be replayed, and those that may put an end to that.
const affectsReplay = vmem | smem | wait | branch | laterDrain

var vectorSourceOverwritten = Hazard{
	Kind:         "memory-source-overwritten",
	Problem:      stillReading,
	Remedy:       "s_wait_xcnt",
	starts:       vmem,
	heeds:        affectsReplay,
	guardsWrites: true,
	step: func(p *pending, in *inst) {
		if !in.is(vmem) && p.mayHave(in.overwrites) {
			for _, written := range in.writes {
				p.forbidOnce(doubtAboutSource(written), written)
			}
		}
		p.followVectorReplay(in)
		if in.is(wait) && in.Drains(isa.StoreCnt) && !p.has(notOnlySpills) {
			// AMD's rocjitsu takes a register once it has waited for the store that saves it.
			p.doubt(RewritersOmit)
		}
		if in.is(vmem) {
			// Translations finish in order, so a load may write an earlier access's source.
			for _, written := range in.writes {
				p.dropUpTo(written)
			}
			p.tick()
			p.mark(in.reads...)
			if isSpill := in.Family == isa.Scratch && len(in.writes) == 0; !isSpill {
				p.mark(one(notOnlySpills))
			}
		}
	},
}

// notOnlySpills is marked by every VMEM instruction but a scratch store.
const notOnlySpills = firstToken

// doubtAboutSource excuses M0. Only a cluster load reads it, and AMD's rewriters restore it straight after one.
func doubtAboutSource(r run) Doubt {
	if r.first == isa.M0 {
		return RewritersOmit
	}
	return Certain
}

// dropUpTo drops the marks on r and all that are as old.
func (p *pending) dropUpTo(r run) {
	if p.path.inst.doubtAbout(r.first) != Certain {
		return
	}
	for reg := r.first; r.has(reg); reg++ {
		if m := p.find(reg); m != nil {
			p.dropFrom(p.age(m))
		}
	}
}

// Replaying an earlier access would run the atomic twice.
var atomicAfterAccess = Hazard{
	Kind:    "atomic-after-pending-access",
	Problem: "could run twice, because {first} may still be replayed",
	Remedy:  "s_wait_xcnt 0",
	starts:  vmem,
	heeds:   affectsReplay,
	step: func(p *pending, in *inst) {
		if in.is(atomic) {
			p.forbid(Certain, token)
		}
		p.followVectorReplay(in)
		if in.is(vmem) {
			p.mark(token)
		}
	},
}

// followVectorReplay drops the marks of the VMEM instructions that cannot be
// replayed after in. The flag says that a store may be unfinished.
func (p *pending) followVectorReplay(in *inst) {
	switch {
	case in.is(wait):
		p.await(in, isa.XCnt)
		if in.Drains(isa.StoreCnt) {
			p.flag = false
		}
		if !p.flag {
			p.await(in, isa.LoadCnt)
		}
	case in.is(smem):
		// The hardware drains one kind of access before it starts the other.
		p.dropAll()
	case in.is(vmem) && len(in.writes) == 0:
		p.flag = true
	default:
		p.doubtReplay(in)
	}
}

// doubtReplay notes the instructions that drain XCNT according to the LLVM versions after 22.
func (p *pending) doubtReplay(in *inst) {
	switch {
	case in.is(laterDrain):
		p.doubt(LaterLLVMClears)
	case in.is(branch):
		p.doubt(acrossBranch)
	}
}

var scalarSourceOverwritten = Hazard{
	Kind:         "scalar-load-source-overwritten",
	Problem:      stillReading,
	Remedy:       "s_wait_xcnt 0",
	starts:       smem,
	heeds:        affectsReplay,
	guardsWrites: true,
	step: func(p *pending, in *inst) {
		if in.is(vmem) || in.Drains(isa.XCnt) || in.Drains(isa.KMCnt) {
			p.dropAll()
			return
		}
		p.forbidOnce(Certain, in.writes...)
		p.doubtReplay(in)
		if in.is(smem) {
			p.mark(in.reads...)
		}
	},
}

// Adjacent scalar loads are replayed as a whole, so none may write its own
// source. One that writes another's source is a scalarSourceOverwritten.
var scalarRunOverwritesSource = Hazard{
	Kind:    "scalar-load-run-overwrites-source",
	Problem: "is replayed together with the scalar load next to it, and {first} overwrites its own address",
	Remedy:  "s_nop 0 between the two",
	starts:  smem,
	step: func(p *pending, in *inst) {
		const afterLoad, afterOverwrite = firstToken, firstToken + 1
		inRun := p.has(afterLoad)
		if !in.is(smem) {
			p.dropAll()
			return
		}
		if overlap(in.reads, in.writes) {
			p.mark(one(afterOverwrite))
		}
		if inRun {
			p.forbidOnce(Certain, one(afterOverwrite))
		}
		p.mark(one(afterLoad))
	},
}

func overlap(some, others []run) bool {
	for _, a := range some {
		for _, b := range others {
			if a.has(b.first) || b.has(a.first) {
				return true
			}
		}
	}
	return false
}
