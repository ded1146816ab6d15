package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A risk is a hazard that a later instruction could complete. docs/hazards.md describes them.
// The verifier has its own account, and a test holds this one against that.
type risk struct {
	kind riskKind
	regs isa.RegSet
	// wait is the instruction that ends the risk, unless it is one that v_nop ends.
	wait isa.Op
	// count is the number of later accesses that the wait may leave outstanding, or of slots still needed.
	count int
}

type riskKind uint8

const (
	beingLoaded   riskKind = iota // The registers may be neither read nor written.
	replayable                    // They may not be written, and no atomic may start.
	beingComputed                 // A vector instruction may neither read nor write them.
	accumulating                  // The same, but a WMMA may add to them.
	beingRead                     // A vector instruction may not write them.
	notYetFactor                  // A WMMA may not multiply them.
)

// largestCount bounds the counted waits, so that a loop's risks do not age for ever.
const largestCount = 3

func takesSlot(in isa.Inst) bool { return in.Family.IsVALU() }

func (r *risk) threatens(l Line, reads, writes *isa.RegSet) bool {
	in := l.Inst
	coexecutes := takesSlot(in) || in.Family == isa.Tensor || nameHas(in.Op, "async")
	switch r.kind {
	case beingLoaded:
		return r.regs.Overlaps(reads) || r.regs.Overlaps(writes)
	case replayable:
		return r.regs.Overlaps(writes) || in.Op.IsAtomic()
	case beingComputed:
		return coexecutes && (r.regs.Overlaps(reads) || r.regs.Overlaps(writes))
	case accumulating:
		return coexecutes && !in.Op.IsMatrix() && (r.regs.Overlaps(reads) || r.regs.Overlaps(writes))
	case beingRead:
		return coexecutes && r.regs.Overlaps(writes)
	}
	factors := operandSet(l, isa.Src0, isa.Src1, isa.ScaleA, isa.ScaleB)
	if isSparse(in.Op) {
		factors = *reads
	}
	return in.Op.IsMatrix() && r.regs.Overlaps(&factors)
}

func (r *risk) remedy() isa.Inst {
	if r.wait == isa.Unknown {
		return isa.Encode(isa.V_NOP)
	}
	return isa.Encode(r.wait).WithImm(uint16(r.count))
}

func operandSet(l Line, roles ...isa.Role) (set isa.RegSet) {
	for _, role := range roles {
		if o := l.Inst.Operand(role, l.Mode); o.IsVGPR() {
			set.Add(o.Reg, int(o.Width))
		}
	}
	return set
}

// orderedWait returns the wait whose counter an instruction raises, if such instructions finish in order.
func orderedWait(in isa.Inst) isa.Op {
	switch {
	case in.Family == isa.DS:
		return isa.S_WAIT_DSCNT
	case in.Family == isa.Global && in.Operand(isa.Dst, 0).IsVGPR():
		return isa.S_WAIT_LOADCNT
	}
	return isa.Unknown
}

// outlast returns the risks that remain after an instruction.
func outlast(risks []risk, in isa.Inst) (remaining []risk) {
	counted := orderedWait(in)
	for _, r := range risks {
		switch {
		case r.wait == isa.Unknown && takesSlot(in):
			if r.count--; r.count == 0 {
				continue
			}
		case r.wait == in.Op && int(in.Imm()) <= r.count:
			continue
		case r.wait == isa.S_WAIT_KMCNT && r.regs.Has(isa.SCC) && in.Op == isa.S_BARRIER_WAIT:
			continue
		case r.wait == counted && counted != isa.Unknown:
			r.count = min(r.count+1, largestCount)
		}
		if !slices.Contains(remaining, r) {
			remaining = append(remaining, r)
		}
	}
	return remaining
}

// risksOf returns the risks that an instruction starts.
func risksOf(l Line) (risks []risk) {
	in := l.Inst
	reads, writes := in.Regs(l.Mode)
	add := func(kind riskKind, regs isa.RegSet, wait isa.Op, count int) {
		if !regs.IsEmpty() {
			risks = append(risks, risk{kind, regs, wait, count})
		}
	}
	switch {
	case in.Op == isa.S_BARRIER_SIGNAL_ISFIRST:
		add(beingLoaded, writes, isa.S_WAIT_KMCNT, 0)
	case in.Family == isa.SMEM:
		add(beingLoaded, writes, isa.S_WAIT_KMCNT, 0)
		add(replayable, reads, isa.S_WAIT_XCNT, 0)
	case in.Family == isa.DS:
		add(beingLoaded, writes, isa.S_WAIT_DSCNT, 0)
	case in.Family > isa.DS && in.Family != isa.Tensor:
		add(beingLoaded, writes, isa.S_WAIT_LOADCNT, 0)
		add(replayable, reads, isa.S_WAIT_XCNT, 0)
		if in.Family == isa.Flat {
			add(beingLoaded, writes, isa.S_WAIT_DSCNT, 0)
		}
	case in.Op.IsMatrix():
		beforeVALU, beforeMatrix := slotsAfter(in)
		add(accumulating, writes, isa.Unknown, beforeVALU)
		add(beingRead, operandSet(l, isa.Src0, isa.Src1, isa.ScaleA, isa.ScaleB), isa.Unknown, beforeVALU)
		add(notYetFactor, writes, isa.Unknown, beforeMatrix)
		if addend := operandSet(l, isa.Src2); addend != writes {
			add(beingRead, addend, isa.Unknown, beforeVALU)
		}
	case takesSlot(in) && nameHas(in.Op, "_rcp", "_rsq", "_sqrt", "_exp_", "_log", "_sin", "_cos", "_tanh"):
		reads.Union(&writes)
		reads.Remove(isa.ExecLo)
		add(beingComputed, reads, isa.Unknown, 1)
	}
	return risks
}

// slotsAfter returns how many vector instructions B0 needs between a WMMA and a use of its registers.
// An integer WMMA gets 4 before a VALU instruction: that A0 needs 8 is an erratum, and the rewriter's business.
func slotsAfter(in isa.Inst) (beforeVALU, beforeMatrix int) {
	const usual, longest = 4, 8
	a, b := in.MatrixFormats()
	switch {
	case isInteger(in.Op):
		return usual, longest + 1
	case in.Op.HasFormats() && min(a, b) <= isa.BF8:
		return longest, longest + 1
	}
	return usual, usual + 1
}
