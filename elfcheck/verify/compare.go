package verify

import (
	"context"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A window is a run of the input's instructions that the output has replaced.
// Where it ends is found by following the output.
type window struct {
	start isa.Addr // in the input
	from  isa.Addr // in the output
	// limit is as far as the window could extend, and transfers has the control flow before that.
	limit     isa.Addr
	transfers []isa.Inst
	// stub marks the empty window between a descriptor's entry and the kernel.
	stub bool
}

// An outcome is what following and replaying a window found.
type outcome struct {
	end isa.Addr
	// steps is what the output runs, on all its paths.
	steps    []step
	findings []finding
	// lost says that the output did not come back, so that end is a guess.
	lost bool
}

// compareCode finds and judges every window.
func (p *pass) compareCode(ctx context.Context) error {
	p.place()
	for i := range p.in.Kernels {
		if was := &p.in.Kernels[i]; p.out.kernels[was.Name] != nil {
			p.checkEntry(was, p.out.kernels[was.Name])
		}
	}
	for _, r := range p.in.regions {
		var w window
		var in isa.Inst
		for addr, n := r.addr, 0; addr < r.end; n++ {
			if n%(1<<10) == 0 && ctx.Err() != nil {
				return ctx.Err()
			}
			if addr = p.skipEqual(r, addr); addr < r.end {
				r.decode(&in, addr)
				addr = p.compare(r, &in, &w)
			}
		}
	}
	sortEdges(p.bodies)
	return ctx.Err()
}

// skipEqual returns the first instruction from addr on that may have changed.
// Where nothing has moved, equal bytes are equal instructions.
func (p *pass) skipEqual(r *region, addr isa.Addr) isa.Addr {
	if p.moved {
		return addr
	}
	was, is := r.code[addr-r.addr:], p.out.codeAt(addr)
	n := 0
	for n < min(len(was), len(is)) && [4]byte(was[n:]) == [4]byte(is[n:]) {
		n += 4
	}
	if n == len(was) {
		return r.end
	}
	// Instructions overlap where a branch leads into one, so step back by the longest.
	first := addr + isa.Addr(max(0, n-12))
	for first > addr && *r.mark(first)&start == 0 {
		first -= 4
	}
	return first
}

// compare judges an instruction of the input, and returns the next one that needs it.
func (p *pass) compare(r *region, in *isa.Inst, w *window) isa.Addr {
	next := r.following(in.Addr)
	if p.relaid {
		if fn := p.in.function(in.Addr); fn != nil {
			if followed, inline := p.inline[fn.Addr]; inline {
				if followed {
					p.checkInlineBranch(in)
				}
				return next
			}
		}
	}
	switch {
	case p.unchanged(in):
		if p.moved && *r.mark(in.Addr)&reached != 0 {
			p.checkFallThrough(in)
		}
		return next
	case *r.mark(in.Addr)&reached != 0:
	case p.in.dataAt(in.Addr) != nil:
		return p.skipData(r, in.Addr)
	case isPadding(in):
		return p.skipPadding(r, in)
	}
	if in.Addr >= w.limit {
		p.bound(r, in.Addr, w)
	}
	for len(w.transfers) > 0 && w.transfers[0].Addr < in.Addr {
		w.transfers = w.transfers[1:]
	}
	w.start, w.from = in.Addr, p.where(in.Addr)
	o := p.judge(w)
	p.accept(w, o)
	for next < o.end {
		next = r.following(next)
	}
	return next
}

// unchanged reports whether the output has the same instruction in the same place.
func (p *pass) unchanged(in *isa.Inst) bool {
	now, ok := p.out.fetch(p.where(in.Addr))
	return ok && (now.Size == in.Size || p.relaid) && p.matches(in, &now)
}

// matches reports whether two instructions are the same, but for the offsets that depend on their place.
func (p *pass) matches(was, is *isa.Inst) bool {
	if was.Op != is.Op {
		return false
	}
	if was.Family <= isa.SOPP {
		if to, direct := was.Target(); direct {
			now, direct := is.Target()
			return direct && was.Words[0]>>16 == is.Words[0]>>16 && p.lands(now, to)
		}
	}
	if was.Words == is.Words {
		return true
	}
	if !p.in.has(was.Addr, pcOffset) || was.Family != isa.SOP1 && was.Family != isa.SOP2 {
		return false
	}
	changed := was.Words[0] ^ is.Words[0]
	for i, role := range [...]isa.Role{isa.Src0, isa.Src1} {
		if isConstant(was.Operand(role, 0)) && isConstant(is.Operand(role, 0)) {
			changed &^= 0xff << (8 * i)
		}
	}
	if changed != 0 {
		return false
	}
	p.repaired[was.Addr] = true
	return true
}

func isConstant(o isa.Operand) bool { return o.Kind == isa.Constant || o.Kind == isa.Literal }

// bound finds how far a window could extend: over the changed instructions,
// and a few more that a trampoline may have copied.
func (p *pass) bound(r *region, addr isa.Addr, w *window) {
	const copied = 8
	w.transfers = nil
	var in isa.Inst
	for same := 0; addr < r.end && same < copied; {
		r.decode(&in, addr)
		if same++; !p.unchanged(&in) {
			same = 0
		}
		addr = r.following(addr)
		if in.Flow() != isa.Next {
			w.transfers = append(w.transfers, in)
		}
		if !in.Flow().FallsThrough() {
			break
		}
	}
	w.limit = addr
}

// judge finds the shortest window that the output gets right. The first return
// to where the input had an instruction need not be the window's end: a far
// jump may come back within its window, or pass through the dead tail of another.
func (p *pass) judge(w *window) outcome {
	const maxAttempts = 8
	best := p.attempt(w, 0)
	for o, n := best, 1; countWrong(best.findings) > 0 && !o.lost && n < maxAttempts && o.end < w.limit; n++ {
		if next, _ := p.in.fetch(o.end); p.unchanged(&next) && !isPadding(&next) {
			break
		}
		o = p.attempt(w, n)
		if !o.lost && countWrong(o.findings) < countWrong(best.findings) || countWrong(o.findings) > 0 && jumps(o.steps) && !jumps(best.steps) {
			best = o
		}
	}
	return best
}

func jumps(steps []step) bool { return slices.ContainsFunc(steps, func(s step) bool { return s.jump }) }

// attempt judges the window that ends once so many returns have been passed.
func (p *pass) attempt(w *window, passed int) outcome {
	var o outcome
	for path := range p.tracer.paths(w, passed) {
		if path.fault == nil && o.steps != nil && path.end != o.end {
			path.fail(Wrong, "one path comes back at %v and another at %v", o.end, path.end)
		}
		if path.fault != nil {
			return p.lose(w, path)
		}
		o.end, o.findings = path.end, append(o.findings, p.replayPath(w, path)...)
		first := o.steps == nil
		for _, s := range path.steps {
			if first || !slices.ContainsFunc(o.steps, func(t step) bool { return t.Addr == s.Addr }) {
				o.steps = append(o.steps, s)
			}
		}
	}
	o.findings = append(o.findings, p.checkInterior(w.start, o.end)...)
	return o
}

// accept records an outcome.
func (p *pass) accept(w *window, o outcome) {
	if p.relaid {
		soften(o.findings, "the code was laid out again, so this may be right after all")
	} else if !p.in.has(w.start, reached) {
		soften(o.findings, "nothing is known to lead here")
	}
	p.add(o.findings...)
	p.collector.note(len(o.steps))
	for i := range o.steps {
		s := &o.steps[i]
		if s.own {
			p.out.set(s.Addr, inserted)
		}
		if !w.stub && !p.relaid && s.Addr > max(p.lastBody, p.where(p.in.regions[len(p.in.regions)-1].end)) {
			p.lastBody = s.Addr
		}
		if !s.jump && !s.route && s.Op != isa.S_NOP && (i == 0 && w.stub || i > 0 && o.steps[i-1].jump) {
			p.bodies = append(p.bodies, edge{s.Addr, w.start})
		}
	}
	if p.onChange != nil {
		p.onChange(p.change(w, o))
	}
}
