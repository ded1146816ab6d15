package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// What a declared trigger should become is not known. Its replacement must
// still come back, write the original's results and leave other registers alone.

func (r *replay) beginDeclared() {
	r.lenient = true
	r.add(residue.unproven(r.subject(), "this is a declared trigger, and whether its erratum is gone is not known"))
}

func (r *replay) offerDeclared(s *step) bool {
	site := &r.site
	if r.isMoved(&site.Inst, s) {
		// The patch wraps the original, perhaps to change what it reads.
		first := len(r.findings)
		r.keep(&site.Inst, s)
		soften(r.findings[first:], "the patch may mean this")
		site.patch = noPatch
		return true
	}
	if next, _ := r.p.in.fetch(r.next); r.next < r.end && !r.inline && r.p.patchFor(&next) == noPatch && r.isMoved(&next, s) {
		r.closeDeclared()
	}
	return false
}

func (r *replay) closeDeclared() {
	site, at := &r.site, r.subject()
	site.patch = noPatch
	if site.Op == isa.Unknown || site.Flow() != isa.Next {
		r.add(unjudged(at, "what this instruction does is not known", state, effects, values)...)
		r.doubt = "the original's results are not known"
		return
	}
	if !isPure(&site.Inst) {
		r.add(effects.unproven(at, "whether the replacement has the same effect is not known"))
	}
	if isWait(site.Op) {
		r.add(waits.unproven(at, "whether the replacement waits as long is not known"))
	}
	reads, writes := site.Regs(r.wantMode)
	before := r.want
	r.apply(&r.want, &site.Inst, r.wantMode, site.AppendAccesses(nil, r.wantMode))
	r.wantMode = site.NextMode(r.wantMode)
	result := values.unproven(at, "no definition of the patch is known")
	for reg := range writes.All() {
		got, want := r.have[reg], r.want[reg]
		if got == before[reg] && got != want {
			r.add(state.finding(wrongUnless(reads.Has(reg) || reg == isa.SCC), at, "the replacement does not write %v", reg))
		} else if m, err := r.sample(got, func(g *program) uint32 { return g.values[want] }, want); m != nil && reg != isa.SCC && isPure(&site.Inst) {
			result = values.wrong(at, "on a sample, the replacement leaves %#x in %v and the original %#x", m.got, reg, m.want)
		} else if m == nil && err == nil && result.verdict != Wrong {
			result = values.unproven(at, "it agrees with the original on %d samples, but which values are its edges is not known", 2*waveSize)
		}
	}
	for reg := range writes.All() {
		r.agree(reg)
	}
	r.add(result)
}

// insertUnknown judges an inserted instruction that does not decode. No patch that hotlit knows needs one.
func (r *replay) insertUnknown(s *step) {
	if !r.lenient {
		r.add(effects.wrong(r.subject(), "%v is no gfx1250 instruction that hotlit knows", r.describe(s)))
		return
	}
	r.add(unjudged(r.subject(), "the replacement has an unknown instruction", state, effects, values, resources)...)
	r.doubt = "the replacement has an unknown instruction"
}
