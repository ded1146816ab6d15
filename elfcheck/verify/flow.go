package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// The tracer finds most faults of this rule: see path.fault.
var flowRule = rule{
	name: "flow",
	doc:  "with detours collapsed, the control-flow graph is the input's",
}

// lose makes the outcome for a window from which the output does not come back as it should.
func (p *pass) lose(w *window, t *path) outcome {
	const shown = 64
	fault := *t.fault
	fault.place = p.in.at(w.start)
	o := outcome{end: w.start, lost: true, steps: append([]step(nil), t.steps[:min(len(t.steps), shown)]...)}
	if w.stub {
		// The descriptor may lead to a whole new copy of the kernel.
		if t.halted || t.forks > 0 || len(t.steps) > shown {
			fault.verdict = Unproven
			o.findings = unjudged(fault.place, "the kernel starts in new code", references, untouched, waits, resources)
		}
	} else {
		o.end, o.findings = p.guessEnd(w, &fault)
	}
	o.findings = append(append(o.findings, fault), unjudged(fault.place, "the replacement cannot be followed to its end", state, effects, values)...)
	return o
}

// guessEnd passes the changed instructions that belong to a lost window, and says if none is a trigger.
func (p *pass) guessEnd(w *window, fault *finding) (isa.Addr, []finding) {
	r := p.in.region(w.start)
	var in isa.Inst
	excused := false
	end := w.start
	for ; end < w.limit; end = r.following(end) {
		r.decode(&in, end)
		kind := p.patchFor(&in)
		now, _ := p.out.fetch(p.where(end))
		ownSite := kind != noPatch && (now.Flow() == isa.Branch || now.Flow() == isa.Call || now.Op == isa.S_GET_PC_I64 || now.Family == in.Family)
		if end > w.start && (p.unchanged(&in) || p.in.has(end, target) || excused && ownSite) {
			break
		}
		excused = excused || kind != noPatch || p.in.has(end, afterWMMA)
		if kind == declared && (in.Op == isa.Unknown || in.Flow() != isa.Next) {
			fault.verdict = Unproven
		}
	}
	if excused {
		return end, nil
	}
	return end, []finding{p.undeclared(w.start)}
}

// checkInterior checks that nothing leads into the middle of a window, where the input's code is gone.
func (p *pass) checkInterior(start, end isa.Addr) []finding {
	r := p.in.region(start)
	if end <= start || r.following(start) >= end {
		return nil
	}
	var list []finding
	var in isa.Inst
	entered, gone := start, false
	for addr := r.following(start); addr < min(end, r.end); addr = r.following(addr) {
		if *r.mark(addr)&target != 0 && entered == start {
			entered = addr
		}
		if r.decode(&in, addr); p.unchanged(&in) {
			continue
		}
		if gone = true; entered != start {
			return append(list, flow.wrong(p.in.at(entered), "a branch or call leads here, but the window that starts at %v has overwritten the code", start))
		}
	}
	if gone && p.in.hasUnresolved {
		list = append(list, flow.unproven(p.in.at(start), "the instructions after this one have moved, and the jump at %v could lead to any of them", p.in.unresolved))
	}
	return list
}

// checkFallThrough checks that an instruction is still followed by the next one, where code has moved.
func (p *pass) checkFallThrough(in *isa.Inst) {
	now := p.where(in.Addr) + isa.Addr(in.Size)
	if p.where(in.End()) == now || !in.Flow().FallsThrough() || p.in.region(in.End()) == nil {
		return
	}
	for next, _ := p.out.fetch(now); next.Op == isa.S_NOP && !p.lands(now, in.End()); next, _ = p.out.fetch(now) {
		now = next.End()
	}
	if !p.lands(now, in.End()) {
		p.add(flow.finding(wrongUnless(p.relaid), p.in.at(in.Addr), "the instruction that followed this one has moved to %v", p.where(in.End())))
	}
}
