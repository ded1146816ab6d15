package equivalence

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A name numbers the registers of a pair in the order in which they appear.
// An outcome has names where a Comparison has registers, so the two share a type.
type name = isa.Reg

// A listing is a pair with the registers of each instruction worked out. It is reused for every pair.
type listing struct {
	input, output column
	// registers has the register for each name, and names the reverse, plus one.
	registers []isa.Reg
	names     [isa.NumRegs]uint16
	unbounded Ref

	accesses []isa.Access
	buffer   []byte
}

// A column is one side of a listing.
type column struct {
	lines   []line
	endMode isa.Mode
	// hidesMode says that a line takes the banks from a register, so that endMode is a stand-in.
	hidesMode bool
}

// A line is an instruction of a pair.
type line struct {
	inst     *isa.Inst
	mode     isa.Mode
	role     role
	accesses []isa.Access
}

// A role is how a line is run.
type role uint8

const (
	// own is what only this side has, and moved what both have.
	own role = iota
	moved
	// idle does nothing to registers or memory.
	idle
	// route leaves junk in the registers that it writes.
	route
	// A fork is a branch, which the path takes or passes.
	forkTaken
	forkPassed
)

func (l *listing) fill(p *Pair) {
	for _, reg := range l.registers {
		l.names[reg] = 0
	}
	l.registers, l.accesses, l.unbounded = l.registers[:0], l.accesses[:0], Ref{}
	l.input = column{lines: l.input.lines[:0], endMode: p.Mode}
	l.output = column{lines: l.output.lines[:0], endMode: p.Mode}
	for i := range p.Input {
		in, how := &p.Input[i], own
		if in.Kept {
			how = moved
		}
		l.add(&l.input, Ref{Input, i}, &in.Inst, how)
	}
	unmatched := p.Input
	for i := range p.Output {
		step := &p.Output[i]
		inst := &step.Inst
		if step.Role == align.Moved {
			// The input's copy runs on both sides, since an address that it computes has moved with it.
			if n := slices.IndexFunc(unmatched, func(in align.Original) bool { return in.Kept }); n >= 0 && unmatched[n].Op == step.Op {
				inst, unmatched = &unmatched[n].Inst, unmatched[n+1:]
			}
		}
		l.add(&l.output, Ref{Output, i}, inst, roleOf(step, p.Stub))
	}
}

func roleOf(step *align.Step, inStub bool) role {
	switch {
	case step.Role == align.Moved:
		return moved
	case step.Role == align.Route:
		return route
	case step.Role == align.Fork && step.Taken:
		return forkTaken
	case step.Role == align.Fork:
		return forkPassed
	case inStub && isEntryAccess(step.Op):
		return idle
	}
	return own
}

func (l *listing) add(c *column, at Ref, in *isa.Inst, how role) {
	if doesNothing(in) || in.Op == isa.S_SET_VGPR_MSB {
		how = idle
	}
	first := len(l.accesses)
	if how != idle {
		l.accesses = in.AppendAccesses(l.accesses, c.endMode)
	}
	c.lines = append(c.lines, line{})
	added := &c.lines[len(c.lines)-1]
	added.inst, added.mode, added.role, added.accesses = in, c.endMode, how, l.accesses[first:]
	c.hidesMode = c.hidesMode || in.Family == isa.SOPK && in.NextMode(c.endMode) == isa.UnknownMode
	c.endMode = nextMode(in, c.endMode)
	for _, a := range l.accesses[first:] {
		if a.Count > mostRegisters {
			l.unbounded = at
			return
		}
		for reg := a.Reg; reg < a.Reg+isa.Reg(a.Count); reg++ {
			if l.names[reg] == 0 {
				l.registers = append(l.registers, reg)
				l.names[reg] = uint16(len(l.registers))
			}
		}
	}
}

func (l *listing) nameOf(reg isa.Reg) name { return name(l.names[reg] - 1) }

// isIdentical reports whether both sides run the same instructions in the same modes, idle ones aside.
func (l *listing) isIdentical() bool {
	isBusy := func(l line) bool { return l.role != idle }
	in, out := l.input.lines, l.output.lines
	for {
		i, o := slices.IndexFunc(in, isBusy), slices.IndexFunc(out, isBusy)
		if i < 0 || o < 0 {
			return i == o
		}
		if in[i].inst.Words != out[o].inst.Words || in[i].mode != out[o].mode || out[o].role > moved {
			return false
		}
		in, out = in[i+1:], out[o+1:]
	}
}

// key returns what two pairs share if they differ only in the numbers of their
// registers. form is the start of it, which leaves out constants and modifiers too.
func (l *listing) key(known facts) (key, form []byte) {
	le := binary.LittleEndian
	key = le.AppendUint32(l.buffer[:0], uint32(len(l.input.lines)))
	key = le.AppendUint32(key, uint32(len(l.output.lines)))
	for _, c := range [...]*column{&l.input, &l.output} {
		for i := range c.lines {
			key = l.appendForm(key, &c.lines[i])
		}
	}
	formSize := len(key)
	for _, c := range [...]*column{&l.input, &l.output} {
		for i := range c.lines {
			key = appendConstants(key, &c.lines[i])
		}
	}
	for _, k := range known.bits {
		key = le.AppendUint32(le.AppendUint32(le.AppendUint16(key, uint16(k.name)), k.mask), k.value)
	}
	if known.outsideCluster {
		key = append(key, 1)
	}
	l.buffer = key
	return key, key[:formSize]
}

func (l *listing) appendForm(key []byte, line *line) []byte {
	le := binary.LittleEndian
	key = append(key, byte(line.role))
	if line.role == idle {
		return key
	}
	key = append(le.AppendUint16(key, uint16(line.inst.Op)), byte(len(line.accesses)))
	if line.inst.Family == isa.VOPD || line.inst.Family == isa.VOPD3 {
		x, y, _ := line.inst.Halves()
		key = le.AppendUint16(le.AppendUint16(key, uint16(x.Op)), uint16(y.Op))
	}
	for _, a := range line.accesses {
		key = append(key, classOf(a), byte(a.Count))
		for _, n := range l.names[a.Reg:][:a.Count] {
			key = le.AppendUint16(key, n)
		}
	}
	return key
}

// classOf returns what matters of the registers of an access besides their names:
// their kind, whether a tuple is aligned, and which they are if they have a use of their own.
func classOf(a isa.Access) byte {
	const vector, oddVector, scalar = 0, 1, 2
	switch {
	case a.Reg.IsVGPR() && a.Count > 1 && a.Reg%2 != 0:
		return oddVector
	case a.Reg.IsVGPR():
		return vector
	case (a.Reg + isa.Reg(a.Count) - 1).IsSGPR():
		return scalar
	}
	return byte(a.Reg - isa.S0)
}

func appendConstants(key []byte, line *line) []byte {
	if line.role == idle || line.role >= route {
		return key
	}
	shape := line.inst.Shape()
	for _, word := range shape[:line.inst.Size/4] {
		key = binary.LittleEndian.AppendUint32(key, word)
	}
	if line.inst.Op == isa.S_GETREG_B32 {
		key = append(key, byte(line.mode)) // It can read the banks.
	}
	return key
}

// reads and writes yield the registers of a line.
func (l *line) reads() iter.Seq[isa.Reg] {
	return l.registers(func(a isa.Access) bool { return a.Read })
}

func (l *line) writes() iter.Seq[isa.Reg] {
	return l.registers(func(a isa.Access) bool { return a.Write })
}

func (l *line) registers(wanted func(isa.Access) bool) iter.Seq[isa.Reg] {
	return func(yield func(isa.Reg) bool) {
		for _, a := range l.accesses {
			for reg := a.Reg; wanted(a) && reg < a.Reg+isa.Reg(a.Count); reg++ {
				if !yield(reg) {
					return
				}
			}
		}
	}
}

// translate gives an example of an outcome the listed pair's registers.
func (l *listing) translate(e Example) Example {
	e.Values = slices.Clone(e.Values)
	for i := range e.Values {
		e.Values[i].Reg = l.registers[e.Values[i].Reg]
	}
	return e
}
