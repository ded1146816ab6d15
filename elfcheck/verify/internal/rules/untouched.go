package rules

import (
	"bytes"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/errata"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var untouched = Rule{
	Name:   "untouched",
	Doc:    "code that can run changes only at known triggers, and data among the code does not change",
	Region: checkReason,
	Object: func(p *Pass) {
		checkDataInCode(p)
		for jump, fn := range wildFunctions(p) {
			checkUnreachedCode(p, jump, fn)
		}
	},
}

// checkReason checks that a region had a reason to change, whether or not it does the same as before.
func checkReason(p *Pass, r *align.Region) {
	added, acts := firstAdded(r)
	for i := range r.Input {
		switch in := &r.Input[i]; {
		case in.Trigger || in.Kept || in == skippedByReturn(p, r):
		case in == skippedByLanding(p, r):
			p.Wrong("skipped", finding.At(p.In, in.Addr), "the output has this at %v, but what should lead to it leads just past it", r.OutStart-isa.Addr(in.Size))
			return
		case in.Op.IsWait() && p.hasTrigger(p.In.Function(in.Addr)): // the waits rule judges it by what it waits for
		case isFiller(&in.Inst) && (!acts || r.HasTrigger()): // alignment changes with the layout
		default:
			reportChanged(p, r, &in.Inst, added)
			return
		}
	}
	switch {
	case added == nil || r.HasTrigger():
	case r.Entry && (p.Entry || added.Op == isa.GLOBAL_PREFETCH_B8 || added.Op == isa.GLOBAL_WB): // the entry workaround
	case !acts && p.hasTrigger(nil): // a cure may need waits and nops far from its trigger
	case acts && onlyKeepsRoute(r):
	case p.Out.Paired(added.Addr):
		p.Wrong("added", finding.At(p.In, r.Start), "something that led here leads to %v at %v, which the input does not run on this way", added.Inst, added.Addr)
	default:
		next, _ := p.In.Fetch(r.Start)
		p.Wrong("added", finding.At(p.In, r.Start), "it is no known trigger, but %v at %v has been put before it%s", added.Inst, added.Addr, advice(p, &next))
	}
}

// skippedByLanding returns a wait that the output still has just before the place to which a jump has led, and does not run.
// That may do no harm, but the jump's offset is wrong.
func skippedByLanding(p *Pass, r *align.Region) *align.Original {
	var skipped *align.Original
	for i := 0; r.Landing && i < len(r.Input) && !r.Input[i].Kept && r.Input[i].Op.IsWait(); i++ {
		if wait := &r.Input[i]; isUnchanged(p, wait.Addr, r.OutStart-isa.Addr(wait.Size)) {
			skipped = wait
		}
	}
	return skipped
}

func isFiller(in *isa.Inst) bool { return in.Op == isa.S_NOP && in.Imm() == 0 }

// firstAdded returns the first of the rewriter's own instructions that does more than
// wait, and true, or else the first wait or v_nop. An s_nop may be a marker, and does not count.
func firstAdded(r *align.Region) (added *align.Step, acts bool) {
	for _, path := range r.Paths {
		for i := range path.Steps {
			switch step := &path.Steps[i]; {
			case step.Role == align.Moved || step.Role == align.Route || step.Op == isa.S_NOP:
			case !align.IsPadding(&step.Inst):
				return step, true
			case added == nil:
				added = step
			}
		}
	}
	return added, false
}

// triggerFacts remembers where the input has something to cure.
type triggerFacts struct {
	// inFunction is false for a function that has nothing. Its nil key stands for the whole object.
	inFunction map[*codeobj.Function]bool
}

// hasTrigger reports whether a function of the input, or for nil any, has something to cure.
func (p *Pass) hasTrigger(fn *codeobj.Function) bool {
	if has, known := p.triggers.inFunction[fn]; known {
		return has
	}
	start, end := isa.Addr(0), ^isa.Addr(0)
	if fn != nil {
		start, end = fn.Addr, fn.End
	}
	has := false
	for in := range p.In.ReachableIn(start, end) {
		for range p.Errata.Required(in) {
			has = true
		}
		if has = has || p.MayChange(p.In, in); has {
			break
		}
	}
	if p.triggers.inFunction == nil {
		p.triggers.inFunction = map[*codeobj.Function]bool{}
	}
	p.triggers.inFunction[fn] = has
	return has
}

// onlyKeepsRoute reports whether all that the rewriter adds is a long jump, and scalar moves to save the registers that it needs.
func onlyKeepsRoute(r *align.Region) bool {
	steps := r.Paths[0].Steps
	hasRoute := slices.ContainsFunc(steps, func(s align.Step) bool { return s.Role == align.Route })
	return hasRoute && !slices.ContainsFunc(steps, func(s align.Step) bool {
		return s.Role == align.Own && !align.IsPadding(&s.Inst) && !image.IsScalarALU(&s.Inst)
	})
}

func reportChanged(p *Pass, r *align.Region, in *isa.Inst, added *align.Step) {
	at := finding.At(p.In, in.Addr)
	switch {
	case image.IsPadding(in) && added != nil:
		p.Wrong("padding-overwritten", at, "this can run, so it is no padding, but it has become %v", added.Inst)
	case added == nil || r.HasTrigger():
		p.Wrong("lost", at, "it is no known trigger, but the output does not run it%s", advice(p, in))
	default:
		p.Wrong("changed", at, "it is no known trigger, but has become %s%s", added.Text(r.Modes.Single()), advice(p, in))
	}
}

// advice says how to declare a patch for an instruction.
func advice(p *Pass, in *isa.Inst) string {
	if image.IsPadding(in) || in.Flow() == isa.Stop {
		return ""
	}
	name := errata.NameOf(*in)
	if !p.ToA0 {
		return "; no patch to A0 was asked for, so check the ISA names, or declare it with --trigger " + name
	}
	return "; if a patch is meant, declare it with --trigger " + name
}

// checkDataInCode compares the data symbols that lie in executable sections.
func checkDataInCode(p *Pass) {
	tables := changeableData(p)
	for i, j := range align.SymbolsByName(p.In.Objects, p.Out.Objects) {
		was := p.In.Objects[i]
		if j < 0 || strings.HasSuffix(was.Name, ".kd") { // other rules judge these
			continue
		}
		before, after := p.In.Bytes(was.Value, was.Size), p.Out.Bytes(p.Out.Objects[j].Value, was.Size)
		if len(after) == len(before) && firstDifference(was.Value, before, after, tables) >= 0 {
			p.Wrong("data-changed", finding.Place{Addr: was.Value}, "%s is data, and has changed", was.Name)
		}
	}
}

// checkUnreachedCode checks that what only an unresolved jump could lead to is as it was.
func checkUnreachedCode(p *Pass, jump isa.Addr, fn *codeobj.Function) {
	shift := shiftOf(p, fn)
	for in := range p.In.Unreached(fn) {
		same := bytes.HasPrefix(p.Out.Code(in.Addr+shift), p.In.Code(in.Addr)[:in.Size])
		if !same && !p.Alignment.InStep(in.Addr, in.Addr+shift) {
			p.Unproven("unresolved-jump", finding.At(p.In, in.Addr), "this has been overwritten, and the jump at %v could lead to it", jump)
			return
		}
	}
}
