package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var residueRule = rule{
	name: "residue",
	doc:  "no erratum pattern is reachable in the output, inserted code included",
	run: func(p *pass) {
		for in := range p.out.marked(p.candidates()) {
			p.checkResidue(in)
			p.collector.note(1)
		}
		if p.in.hasUnresolved {
			p.checkUnreached()
		}
		if p.entry {
			for _, k := range p.out.Kernels {
				if v := p.out.lacksPrefix(k.Entry); v != OK {
					p.add(residue.finding(v, p.out.at(k.Entry), "kernel %s does not start with the entry workaround's memory instruction and v_nop", k.Name))
				}
			}
		}
	},
}

// candidates returns the mark of the reachable instructions that could need a patch.
func (r *request) candidates() mark {
	if len(r.declaredOps)+len(r.declaredOpcodes) > 0 {
		return reached
	}
	return notable
}

// needs says whether an instruction of an image still needs a patch, and which.
func (r *request) needs(m *image, in *isa.Inst) (patch, Verdict) {
	kind := r.patchFor(in)
	if kind == noPatch || kind == scaledSplit || kind != declared && r.toA0 && !m.has(in.Addr, inserted) && !r.owesA0(m.name(in.Addr)) {
		return noPatch, OK
	}
	switch kind {
	case clausePatch:
		if !r.toA0 {
			return noPatch, OK
		}
	case declared, addPC:
		return kind, Unproven
	case clusterLoad:
		return kind, max(Unproven, m.maskMayBeSet(in))
	case clusterMask, tensorMask:
		if r.strictB0 && m.testsCluster(in) {
			return noPatch, OK
		}
		return kind, m.maskMayBeSet(in)
	}
	return kind, Wrong
}

func (p *pass) checkResidue(in *isa.Inst) {
	kind, v := p.needs(p.out, in)
	switch at := p.out.at(in.Addr); {
	case v == OK:
	case kind == declared:
		p.add(residue.unproven(at, "this declared trigger is still there"))
	case kind == addPC:
		p.add(residue.unproven(at, "s_add_pc_i64 can corrupt other waves on A0, though no patch is known to replace the input's own"))
	case kind == tensorMask && p.strictB0:
		p.add(residue.finding(v, at, "outside a cluster B0 needs the multicast mask cleared, and it may be set"))
	default:
		p.add(residue.finding(v, at, "%s", patches[kind].erratum))
	}
}

// checkUnreached looks at the triggers that only an unresolved jump could lead to.
func (p *pass) checkUnreached() {
	for in := range p.in.marked(start) {
		if p.in.has(in.Addr, reached) {
			continue
		}
		if _, v := p.needs(p.in, in); v != OK && (p.relaid || p.unchanged(in)) {
			p.add(residue.unproven(p.in.at(in.Addr), "this trigger may be left, and the jump at %v could lead to it", p.in.unresolved))
		}
	}
}

// lacksPrefix says whether a kernel that starts at addr needs the entry workaround.
func (m *image) lacksPrefix(addr isa.Addr) Verdict {
	first, _ := m.fetch(addr)
	second, _ := m.fetch(first.End())
	switch {
	case m.hasPrefix(addr) || first.Op == isa.GLOBAL_WB && second.Op == isa.V_NOP:
		return OK
	case isa.Flat <= first.Family && first.Family <= isa.Buffer && !m.has(addr, inserted):
		return Unproven // any vector memory instruction may do
	}
	return Wrong
}

func (r *replay) rejectAddPC(s *step) {
	r.add(residue.finding(wrongUnless(!r.p.toA0), r.subject(), "its detour uses %v, which corrupts other waves on A0", r.describe(s)))
}
