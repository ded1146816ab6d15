package rules

import (
	"iter"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The walk finds most faults of this rule, since it cannot go on past them.
var flow = Rule{
	Name:   "flow",
	Doc:    "with detours collapsed, the control-flow graph is the input's",
	Region: checkReturnSkipsNothing,
	Object: func(p *Pass) {
		p.reportFaults(align.Control)
		for jump, fn := range wildFunctions(p) {
			checkStaysInPlace(p, jump, fn)
		}
	},
}

// reportFaults reports what the walk found of one way to come to code.
func (p *Pass) reportFaults(via align.Via) {
	for _, fault := range p.Alignment.Faults {
		if fault.Via == via {
			p.Report(fault.Finding)
		}
	}
}

func checkReturnSkipsNothing(p *Pass, r *align.Region) {
	if skipped := skippedByReturn(p, r); skipped != nil {
		p.Wrong("wrong-return", finding.At(p.In, r.Subject()), "the detour comes back at %v, and so skips %v at %v", r.OutNext, skipped.Inst, skipped.Addr)
	}
}

// skippedByReturn returns an instruction that the output still has just before the region's end, and does not run.
func skippedByReturn(p *Pass, r *align.Region) *align.Original {
	if len(r.Input) == 0 || !r.HasTrigger() {
		return nil
	}
	last := &r.Input[len(r.Input)-1]
	if last.Trigger || last.Kept || align.IsPadding(&last.Inst) {
		return nil
	}
	if is, _ := p.Out.Fetch(r.OutNext - isa.Addr(last.Size)); is.Words != last.Words {
		return nil
	}
	return last
}

// wildFunctions yields each function that has a jump which could lead anywhere in it, with the first such jump.
func wildFunctions(p *Pass) iter.Seq2[isa.Addr, *codeobj.Function] {
	return func(yield func(isa.Addr, *codeobj.Function) bool) {
		var last *codeobj.Function
		for _, jump := range p.In.WildJumps() {
			fn := p.In.Function(jump)
			if s := p.In.SectionBefore(jump); fn == nil && s != nil {
				fn = &codeobj.Function{Addr: s.Addr, End: s.End()}
			}
			isNew := fn != nil && (last == nil || fn.Addr != last.Addr)
			if isNew && !p.Alignment.Dropped[fn.Addr] && !yield(jump, fn) {
				return
			}
			last = fn
		}
	}
}

// shiftOf returns how far a function of the input has moved.
func shiftOf(p *Pass, fn *codeobj.Function) isa.Addr {
	if p.Alignment.Moved {
		for _, is := range p.Out.Functions {
			if is.Name == fn.Name {
				return is.Addr - fn.Addr
			}
		}
	}
	return p.Alignment.InSection(fn.Addr) - fn.Addr
}

// checkStaysInPlace checks that a jump to any instruction of a function still finds it.
func checkStaysInPlace(p *Pass, jump isa.Addr, fn *codeobj.Function) {
	shift := shiftOf(p, fn)
	for addr := fn.Addr; addr < fn.End; addr += 4 {
		if p.In.Reached(addr) && !p.Alignment.InStep(addr, addr+shift) && !isUnchanged(p, addr, addr+shift) {
			p.Unproven("unresolved-jump", finding.At(p.In, jump), "where this leads is not known, and the instruction at %v has moved", addr)
			return
		}
	}
}

// isUnchanged reports whether the output has the bytes of an instruction of the input at an address.
func isUnchanged(p *Pass, in, out isa.Addr) bool {
	was, _ := p.In.Fetch(in)
	is, ok := p.Out.Fetch(out)
	return ok && was.Words == is.Words
}
