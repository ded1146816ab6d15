package hazard

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// These are the ways in which a hazard reports the current instruction.

// forbid reports each marked register among runs.
func (p *pending) forbid(d Doubt, runs ...run) { p.forbidYounger(math.MaxInt, d, runs...) }

// forbidYounger reports each register among runs whose mark has not reached an age.
func (p *pending) forbidYounger(age int, d Doubt, runs ...run) {
	for _, r := range runs {
		for reg := r.first; r.has(reg) && p.anyMarks(); reg++ {
			if m := p.find(reg); p.lives(m) && p.age(m) < age {
				p.report(m, d)
			}
		}
	}
}

// forbidOnce is forbid, and then drops those marks. Only the first use of a
// register counts, because one wait before it would also cover the later ones.
func (p *pending) forbidOnce(d Doubt, runs ...run) {
	for _, r := range runs {
		for reg := r.first; r.has(reg); reg++ {
			m := p.find(reg)
			if m == nil {
				continue
			}
			if p.lives(m) {
				p.report(m, d)
			}
			if p.path.inst.doubtAbout(r.first) == Certain {
				p.remove(m)
			}
		}
	}
}

// forbidUse is forbidOnce for every register that in reads or writes.
func (p *pending) forbidUse(d Doubt, in *inst) {
	if p.mayHave(in.uses) {
		p.forbidOnce(d, in.reads...)
		p.forbidOnce(d, in.writes...)
	}
}

// mayHave is a quick test that is true if any of some registers is marked.
func (p *pending) mayHave(regs signature) bool { return regs.common(p.marked) != 0 }

// report records that the current instruction meets a mark.
func (p *pending) report(m *mark, d Doubt) {
	in := &p.path.inst
	// Where the flag was set is not recorded, so a change may have set it.
	if p.path.changedSince(m.step) || p.flag {
		p.path.found(Finding{p.hazard, m.by, in.Addr, m.reg, max(d, m.doubt, in.doubtAbout(m.reg))})
	}
}

// reportAt records a hazard that lies in an instruction and its nearest neighbours.
func (p *pending) reportAt(addr isa.Addr, d Doubt) {
	if p.path.changedSince(p.path.steps - neighbours) {
		p.path.found(Finding{p.hazard, addr, addr, firstToken, d})
	}
}
