package hazard

import (
	"slices"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An instruction that a hazard is spared must be one that would have meant nothing to it.
func TestHeedsHidesNothing(t *testing.T) {
	p := newPath(0)
	for op := isa.V_DUAL + 1; int(op) < isa.NumOps; op++ {
		var d description
		p.inst = inst{Inst: isa.Encode(op), description: &d}
		d.describe(&p.inst.Inst, 0)
		for _, byPlace := range []class{0, laterDrain} {
			p.inst.class = d.ownClass | byPlace
			for i, h := range all {
				if d.starts>>i&1 == 0 && h.heeds != 0 {
					checkSpared(t, &p.pending[i], false)
					checkSpared(t, &p.pending[i], true)
				}
			}
		}
	}
}

// checkSpared marks all of some registers that leave the path's instruction spared, and then shows it to the hazard.
func checkSpared(t *testing.T, p *pending, flag bool) {
	in := &p.path.inst
	p.dropAll()
	p.flag = flag
	for _, reg := range []isa.Reg{isa.V0, isa.V0 + 40, isa.S0, isa.S0 + 40, isa.VCCLo, isa.M0, isa.ExecLo, isa.SCC, firstToken} {
		before := p.marked
		if p.mark(one(reg)); p.isConcernedWith(in) {
			p.drop(reg)
			p.marked = before
		}
	}
	if p.isConcernedWith(in) {
		return
	}
	reported, clock, marks := false, p.clock, slices.Clone(p.marks)
	p.path.found = func(Finding) { reported = true }
	p.hazard.step(p, in)
	if reported || p.clock != clock || p.flag != flag || !slices.Equal(p.marks, marks) {
		t.Fatalf("%s does not heed %v, which matters to it", p.hazard.Kind, in.Inst)
	}
}
