package rules

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/errata"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Request is what a rewrite has to achieve, and what it may do for that.
type Request struct {
	// ToA0 asks for every patch, StrictB0 for B0's tensor mask, and Entry for the entry workaround.
	ToA0, StrictB0, Entry bool
	// Errata has those that apply. It serves one input.
	Errata *errata.Set
	errata.Habits
}

// NewRequest fails only for a trigger that names no instruction.
func NewRequest(task errata.Task, entry bool) (Request, error) {
	set, err := errata.NewSet(task)
	return Request{ToA0: task.ToA0, StrictB0: task.StrictB0, Entry: entry, Errata: set, Habits: task.Profile.Habits}, err
}

// MayChange reports whether an instruction of the input is a trigger.
func (r *Request) MayChange(input *image.Image, in *isa.Inst) bool {
	return r.Errata.MayChange(input, in)
}

// shared is the work that several rules of a Pass need.
type shared struct {
	comparer *equivalence.Comparer
	// comparisons are those of the region of the trial comparedIn.
	comparisons []equivalence.Comparison
	comparedIn  int
	// sampled says that some replacement's arithmetic has been run, and inexact that some result was only acceptable.
	sampled, inexact bool
	counting         counting
	traits           traitsMemo
}

// compare returns what the two sides of a region do differently.
func (p *Pass) compare(r *align.Region) []equivalence.Comparison {
	if p.comparer == nil {
		p.comparer, p.comparedIn = equivalence.New(p.In, p.Errata.Meaning), p.Trial-1
	}
	if p.comparedIn != p.Trial {
		p.comparisons, p.comparedIn = p.comparer.Compare(r), p.Trial
	}
	return p.comparisons
}

// eachComparison makes a Region hook of a function that judges one comparison.
func eachComparison(judge func(comparison)) func(*Pass, *align.Region) {
	return func(p *Pass, r *align.Region) {
		list := p.compare(r)
		for i := range list {
			judge(comparison{&list[i], p})
		}
	}
}

// noLine stands for the whole pair, where a finding is about none of its instructions.
const noLine = equivalence.None

// A comparison is an equivalence.Comparison that a rule can report on.
type comparison struct {
	*equivalence.Comparison
	pass *Pass
}

// report records a finding about Input[line], or about the whole pair if that is noLine or was only moved.
func (c comparison) report(v finding.Verdict, kind finding.Kind, line int, format string, args ...any) {
	addr := c.Subject()
	if line != noLine && !c.Input[line].Kept {
		addr = c.Input[line].Addr
	}
	f := finding.New(v, kind, finding.At(c.pass.In, addr), format, args...)
	if c.Doubt != "" {
		f.Soften(c.Doubt)
	}
	c.pass.Report(f)
}

// reportUndescribed says that a difference cannot be judged, and names the instruction that is the reason.
func (c comparison) reportUndescribed(line int, which equivalence.Ref) {
	if which.Side == equivalence.Input {
		name := errata.NameOf(c.Input[which.Index].Inst)
		c.report(finding.Unproven, "no-description", which.Index, "hotlit has no description of this %s, so it cannot tell whether the replacement does the same", name)
		return
	}
	c.report(finding.Unproven, "undescribed-replacement", line, "hotlit has no description of %v, so it cannot tell whether the replacement does the same", c.text(which))
}

// text returns an instruction of the pair for a finding.
func (c comparison) text(which equivalence.Ref) placedText {
	in, mode := c.Inst(which)
	return placedText{in, mode}
}

// output is text for Output[line].
func (c comparison) output(line int) placedText {
	return c.text(equivalence.Ref{Side: equivalence.Output, Index: line})
}

// A placedText prints an instruction with its address.
type placedText struct {
	in   isa.Inst
	mode isa.Mode
}

func (t placedText) String() string { return t.in.Text(t.mode) + " at " + t.in.Addr.String() }

// knowsPatches reports whether all that the pair replaces are triggers of built-in errata.
// No patch for those needs an effect that hotlit cannot describe.
func (c comparison) knowsPatches() bool {
	for i := range c.Input {
		in := &c.Input[i]
		if in.Kept || in.Op.IsWait() {
			continue
		}
		if !c.knowsPatch(i) {
			return false
		}
	}
	return true
}

// knowsPatch is knowsPatches for Input[line] alone.
func (c comparison) knowsPatch(line int) bool {
	e := c.pass.Errata.Trigger(&c.Input[line].Inst)
	return e != nil && !e.Custom
}

// isWrongResult reports whether the replacement makes a result of the input, but with another value.
func isWrongResult(d *equivalence.RegisterDifference) bool {
	return d.Writer != equivalence.None && d.OutWriter != equivalence.None && !d.Arrived
}

// belongsToEffects reports whether a result is one that the effects rule judges: that of a load or a WMMA.
func (c comparison) belongsToEffects(d *equivalence.RegisterDifference) bool {
	writer := &c.Input[d.Writer].Inst
	return equivalence.AccessesMemory(writer) || writer.Op.IsMatrix()
}
