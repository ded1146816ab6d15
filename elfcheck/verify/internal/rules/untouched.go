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
	waitChanged := false
	for i := range r.Input {
		switch in := &r.Input[i]; {
		case in.Trigger || in.Kept || in == skippedByReturn(p, r):
		case align.IsWait(&in.Inst): // the waits rule judges it by what it waits for
			waitChanged = true
		case isFiller(&in.Inst) && (!acts || r.HasTrigger()): // alignment changes with the layout
		default:
			reportChanged(p, r, &in.Inst, added)
			return
		}
	}
	switch {
	case added == nil || r.HasTrigger() || r.Entry:
	case !acts && (waitChanged || mayPad(p, r)):
	case acts && onlyKeepsRoute(r):
	default:
		next, _ := p.In.Fetch(r.Start)
		p.Wrong("added", finding.At(p.In, r.Start), "it is no known trigger, but %v at %v has been put before it%s", added.Inst, added.Addr, advice(p, &next))
	}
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

// mayPad reports whether waits and nops have a reason in a region without a trigger:
// a jump that they go with, or an instruction nearby that needs them.
func mayPad(p *Pass, r *align.Region) bool {
	const nearby = 16 // instructions
	steps := r.Paths[0].Steps
	for i := range steps {
		follows := i+1 < len(steps) && steps[i+1].Addr == steps[i].End() || i+1 == len(steps) && r.OutNext == steps[i].End()
		if steps[i].Op == isa.S_WAIT_XCNT && !follows || steps[i].Role == align.Route {
			return true
		}
	}
	var in isa.Inst
	for addr, n := r.Start, 0; n < nearby && p.In.Decode(&in, addr); addr, n = in.End(), n+1 {
		if p.MayChange(p.In, &in) || p.MayPad(p.In, &in) {
			return true
		}
		if addr >= r.Next && !align.IsPadding(&in) && in.Op != isa.S_SET_VGPR_MSB {
			break
		}
	}
	before, _ := p.In.Predecessors(nil, r.Start)
	for i := 0; i < min(len(before), nearby); i++ {
		if p.MayChange(p.In, &before[i]) {
			return true
		}
		if align.IsPadding(&before[i]) || before[i].Op == isa.S_SET_VGPR_MSB {
			before, _ = p.In.Predecessors(before, before[i].Addr)
		}
	}
	return false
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
	if image.IsPadding(in) {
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
