package verify

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// followInline walks a function that was laid out again beside its new code,
// which starts at now, and notes where each instruction went. It gives up, and
// reports false, unless the order is the input's and replacements are straight lines.
func (p *pass) followInline(fn codeobj.Function, now isa.Addr) bool {
	p.add(untouched.unproven(place{kernel: p.in.name(fn.Addr), addr: fn.Addr}, "the function was laid out again"))
	r := p.in.region(fn.Addr)
	var in isa.Inst
	falls := true
	for addr := fn.Addr; addr < fn.End; {
		r.decode(&in, addr)
		if isPadding(&in) && *r.mark(addr)&reached == 0 {
			addr = r.following(addr)
			continue
		}
		is, ok := p.out.fetch(now)
		for ; ok && !falls && isPadding(&is) && !isPadding(&in); is, ok = p.out.fetch(now) {
			now = is.End()
		}
		if p.shift(addr, now); p.matchesInline(&in, &is) && p.patchFor(&in) != declared {
			addr, now, falls = r.following(addr), is.End(), in.Flow().FallsThrough()
			continue
		}
		if p.patchFor(&in) == clausePatch && is.Op != isa.S_NOP {
			addr = in.End() // it needs no place
			continue
		}
		w := &window{start: addr, from: now, limit: fn.End}
		o := p.replayInline(w)
		if p.accept(w, o); o.lost {
			p.add(unjudged(p.in.at(addr), "the code was laid out again, and cannot be followed from here",
				references, flow, state, effects, values, waits, resources)...)
			return false
		}
		addr, now, falls = o.end, o.steps[len(o.steps)-1].End(), true
	}
	p.shift(fn.End, now)
	if next, _ := p.in.fetch(fn.End); falls && p.in.has(fn.End, reached) {
		p.add(flow.unproven(p.in.at(next.Addr), "the code was laid out again, and the function before this ran into it"))
	}
	return true
}

// matchesInline leaves the targets of branches for later, when their places are known.
func (p *pass) matchesInline(was, is *isa.Inst) bool {
	if _, direct := was.Target(); direct {
		return was.Op == is.Op && was.Words[0]>>16 == is.Words[0]>>16
	}
	return p.matches(was, is)
}

// replayInline replays the output until it is in step with the input again.
func (p *pass) replayInline(w *window) outcome {
	const longest = 1 << 12
	r := &p.replay
	mode := p.in.mode(w.start)
	r.reset(w, &path{end: w.limit}, mode&^isa.UnknownMode)
	r.inline = true
	o := outcome{end: w.start + 4, lost: true}
	for now := w.from; len(o.steps) < longest; {
		is, ok := p.out.fetch(now)
		next, _ := p.in.fetch(r.next)
		inStep := ok && len(o.steps) > 0 && r.next < w.limit && p.matchesInline(&next, &is)
		if inStep && (!r.site.open() || r.site.patch == declared) {
			r.end = r.next
			o.end, o.findings, o.lost = r.end, r.finish(), false
			break
		}
		if !ok || is.Flow() != isa.Next {
			break
		}
		o.steps = append(o.steps, step{Inst: is})
		r.feed(&o.steps[len(o.steps)-1])
		now = is.End()
	}
	if mode == isa.UnknownMode {
		o.findings = append(o.findings, unjudged(p.in.at(w.start), "the bank mode is not known here", state, effects, values)...)
	}
	if !o.lost {
		o.findings = append(o.findings, p.checkInterior(w.start, o.end)...)
	}
	return o
}

func (p *pass) checkInlineBranch(in *isa.Inst) {
	if in.Flow() == isa.Next {
		return
	}
	if !p.unchanged(in) {
		p.add(flow.unproven(p.in.at(in.Addr), "the code was laid out again, and this does not seem to lead where it did"))
	} else if p.in.hasUnresolved && in.Addr == p.in.unresolved {
		p.add(flow.unproven(p.in.at(in.Addr), "the code was laid out again, and where this leads is not known"))
	}
}
