package verify

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var untouchedRule = rule{
	name: "untouched",
	doc:  "code changes only at known triggers, in padding that was unreachable, and in new space",
}

// undeclared is the finding for a change to an instruction that is no trigger.
func (p *pass) undeclared(addr isa.Addr) finding {
	in, _ := p.in.fetch(addr)
	at, now := p.in.at(addr), "nothing"
	if is, ok := p.out.fetch(p.where(addr)); ok {
		now = is.Text(p.in.mode(addr))
	}
	switch {
	case isPadding(&in):
		return untouched.wrong(at, "this can run, so it is no padding, but it has become %s; if a patch is meant, declare it with --trigger %s", now, triggerName(in))
	case a0Patch(&in) != noPatch:
		return untouched.wrong(at, "it has become %s, but no patch to A0 was asked for; check the ISA names, or declare it with --trigger %s", now, triggerName(in))
	}
	return untouched.wrong(at, "it is no known trigger, but has become %s; if a patch is meant, declare it with --trigger %s", now, triggerName(in))
}

// skipPadding passes a run of unreachable padding, which a rewriter may use, and returns its end.
func (p *pass) skipPadding(r *region, in *isa.Inst) isa.Addr {
	if p.in.hasUnresolved && !p.moved {
		p.add(untouched.unproven(p.in.at(in.Addr), "this padding was overwritten, and the jump at %v could lead to it", p.in.unresolved))
	}
	addr := in.Addr
	for ; addr < r.end && *r.mark(addr)&reached == 0; addr = r.following(addr) {
		if r.decode(in, addr); !isPadding(in) || p.in.dataAt(addr) != nil {
			break
		}
	}
	return addr
}

// skipData passes a changed object that lies among the code, and returns the next instruction.
func (p *pass) skipData(r *region, addr isa.Addr) isa.Addr {
	object := p.in.dataAt(addr)
	if !strings.HasSuffix(object.Name, ".kd") { // other rules judge a descriptor
		p.add(untouched.finding(wrongUnless(p.relaid), place{addr: addr}, "%s is data, and has changed", object.Name))
	}
	for addr < r.end && p.in.dataAt(addr) == object && *r.mark(addr)&reached == 0 {
		addr = r.following(addr)
	}
	return addr
}

// checkExcuse checks that a window that does the same as the input had a reason to change at all.
func (r *replay) checkExcuse() {
	spaced := r.padded && r.afterWMMA && r.p.toA0
	if !r.patched && !r.stub && !r.inline && !spaced {
		r.add(r.p.undeclared(r.start))
	}
}

// drop reports that the output does not run an instruction of the window that is no trigger.
// Nothing else that the replay found can be trusted then.
func (r *replay) drop(in *isa.Inst) {
	p, at := r.p, r.p.in.at(in.Addr)
	r.findings = r.findings[:0]
	switch _, direct := in.Target(); {
	case p.unchanged(in) && r.detoured:
		r.add(flow.wrong(at, "the trampoline comes back at %v, and so skips this", r.end))
	case direct:
		r.add(flow.wrong(at, "the output does not branch as this does"))
		fallthrough
	default:
		r.add(p.undeclared(in.Addr))
	}
	r.checkDroppedWait(in)
	r.add(unjudged(at, "the output does not run this instruction, and what it does instead is not judged", state, effects, values)...)
}
