package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// matters says whether it does harm that a register is left with another value.
func (c *Comparer) matters(p *Pair, reg isa.Reg, d *RegisterDifference) image.Answer {
	switch {
	case IsPreserved(reg):
		return image.Yes
	case reg != isa.SCC && isOwed(p, d), reg == isa.SCC && isOwedFlag(p, d):
		return image.Yes
	case p.Stub && d.Writer == None && (reg == isa.SCC || reg == isa.VCCLo || reg == isa.VCCHi):
		return image.No // A kernel starts with nothing in them.
	case d.Inactive:
		return c.in.LiveInAnyLane(p.Next, reg)
	}
	return c.in.Live(p.Next, reg)
}

// IsPreserved reports whether a replacement has to keep a register even if it is dead.
// The trap temporaries belong to the trap handler, so they can hold nothing for anyone else.
func IsPreserved(reg isa.Reg) bool {
	isTrapTemporary := isa.TTMP0 <= reg && reg < isa.Null
	return reg == isa.ExecLo || reg == isa.ExecHi || reg == isa.M0 || isTrapTemporary
}

// isOwed reports whether a register is a result that has to be there even if nothing reads it,
// as nothing does in a test of one instruction. Once a result has arrived, a long jump or
// the replacement of a later instruction may take its register, like any other that is dead.
func isOwed(p *Pair, d *RegisterDifference) bool {
	return d.Writer != None && (!d.Arrived || isLastWord(p, d))
}

// isOwedFlag is isOwed for SCC, which is a by-product of all but a comparison.
func isOwedFlag(p *Pair, d *RegisterDifference) bool {
	return d.Writer != None && p.Input[d.Writer].Family == isa.SOPC && isLastWord(p, d)
}

// isLastWord reports whether neither a long jump nor a later instruction's replacement can have taken a result's register.
func isLastWord(p *Pair, d *RegisterDifference) bool {
	takenByJump := d.OutWriter != None && p.Output[d.OutWriter].Role == align.Route
	if takenByJump || p.Input[d.Writer].Kept {
		return false
	}
	return !slices.ContainsFunc(p.Input[d.Writer+1:], func(in align.Original) bool { return !doesNothing(&in.Inst) })
}
