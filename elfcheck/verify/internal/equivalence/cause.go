package equivalence

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// undescribed returns an instruction with no description on which one of two lines depends,
// and which the other side does not simply repeat.
func (p *program) undescribed(inLine, outLine int) Ref {
	for _, i := range p.in.ancestors(inLine) {
		if p.standsAlone(&p.in.operations[i], &p.out, outLine) {
			return Ref{Input, i}
		}
	}
	for _, i := range p.out.ancestors(outLine) {
		if p.standsAlone(&p.out.operations[i], &p.in, outLine) {
			return Ref{Output, i}
		}
	}
	return Ref{}
}

// standsAlone reports whether op is an unknown function that the other side may compute in another way.
func (p *program) standsAlone(op *operation, other *code, outLine int) bool {
	if !op.opaque || op.role == moved {
		return false
	}
	isTwin := func(o operation) bool {
		if other.side == Input {
			return areTwins(&o, op)
		}
		return areTwins(op, &o)
	}
	if !slices.ContainsFunc(other.operations, isTwin) {
		return true
	}
	// The other side has the same opcode. It still may, if it does arithmetic on what goes in or comes out.
	sawTwin := false
	for _, i := range p.out.ancestors(outLine) {
		o := p.out.operations[i]
		sawTwin = sawTwin || isTwin(o)
		computes := o.role == own && !isTwin(o) && !onlyMoves(o.inst)
		// An access can only be made up for afterwards: at another address it finds other bytes.
		if computes && (sawTwin || !AccessesMemory(op.inst)) {
			return true
		}
	}
	return false
}

// areTwins reports whether two lines run the same unknown function. That does not know
// that a register of the output may hold what was a constant or a scalar in the input.
func areTwins(in, out *operation) bool {
	if !in.opaque || !out.opaque || in.inst.Op.Base() != out.inst.Op.Base() {
		return false
	}
	if in.plain.KnowsOperands() && out.plain.KnowsOperands() {
		return true
	}
	for role := isa.Src0; role <= isa.Src2; role++ {
		was, is := in.inst.Operand(role, 0), out.inst.Operand(role, 0)
		if !was.IsVGPR() && (is.IsVGPR() || is.Kind != was.Kind) {
			return false
		}
	}
	return true
}

// loneAccess returns a memory instruction of one side that has no description, and that
// the other side lacks. It may make the accesses that the other side seems to make alone.
func (p *program) loneAccess(side, other *code) Ref {
	for i := range side.operations {
		op := &side.operations[i]
		hasAddress := op.inst.Operand(isa.VAddr, 0).Kind != isa.None || op.inst.Operand(isa.SAddr, 0).Kind != isa.None
		movesData := hasAddress && !strings.Contains(op.inst.Mnemonic(), "prefetch") || op.inst.Family == isa.Tensor
		if movesData && p.standsAlone(op, other, None) {
			return Ref{side.side, i}
		}
	}
	return Ref{}
}

// lateReader looks among some lines of the output for one that reads a source of the input's
// line after the output has overwritten it. isSuspect picks the names that count.
func (p *program) lateReader(inLine int, outLines []int, isSuspect func(*operation, name) bool) (Ref, name) {
	if inLine == None {
		return Ref{}, 0
	}
	original := &p.in.operations[inLine]
	for _, i := range outLines {
		op := &p.out.operations[i]
		for _, n := range op.overwritten {
			reg := p.registers[n]
			isSource := slices.Contains(slices.Collect(original.reads()), reg) && !slices.Contains(original.overwritten, n)
			if isSource && reg != isa.ExecLo && isSuspect(op, n) {
				return Ref{Output, i}, n
			}
		}
	}
	return Ref{}, 0
}

// explainRegister works out the Cause of a difference in a register.
func (p *program) explainRegister(d *RegisterDifference, o *outcome) {
	mayBeRestored := p.out.writers[d.Reg] > 1
	if d.OutWriter != None && (d.Writer != None || mayBeRestored) {
		d.Undescribed = p.undescribed(d.Writer, d.OutWriter)
	}
	if d.Writer == None {
		return
	}
	original := &p.in.operations[d.Writer]
	d.Reader, d.Source = p.lateReader(d.Writer, p.out.ancestors(d.OutWriter), func(op *operation, n name) bool {
		if op.matrix != nil && original.matrix != nil {
			return op.matrix.isFactor(p.registers[n]) && original.matrix.isFactor(p.registers[n]) && p.in.writer[n] != None
		}
		// A result may be built up in place, so only a source that is none can be blamed.
		return p.in.writer[n] == None && o.find(n) != nil
	})
}

// explainEffect works out the Cause of a difference in the effects.
func (p *program) explainEffect(d *EffectDifference) {
	if d.Out != None && (d.Fault == OtherAddress || d.Fault == OtherData) {
		d.Reader, d.Source = p.lateReader(d.In, []int{d.Out}, func(op *operation, n name) bool {
			// The output may well adjust an address or a mask, so only an instruction's result can be blamed.
			if isResult := p.in.writer[n] != None; isResult {
				return p.out.writtenByAccess(op, p.registers[n])
			}
			return !d.Opaque
		})
	}
	if d.Opaque {
		return
	}
	for _, ref := range []Ref{p.undescribed(d.In, d.Out), p.loneAccess(&p.in, &p.out), p.loneAccess(&p.out, &p.in)} {
		if ref.Exists() {
			d.Undescribed = ref
			return
		}
	}
}

// writtenByAccess reports whether op finds in a register what a memory instruction has loaded.
func (c *code) writtenByAccess(op *operation, reg isa.Reg) bool {
	return slices.ContainsFunc(op.after, func(i int) bool {
		earlier := &c.operations[i]
		return AccessesMemory(earlier.inst) && slices.Contains(slices.Collect(earlier.writes()), reg)
	})
}
