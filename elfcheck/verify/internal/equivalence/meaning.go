package equivalence

import (
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// A Meaning says what a replacement has to achieve, where that is not just what package machine
// says of the instruction. Every field is optional.
type Meaning struct {
	// Input runs the instruction in the input, and Output where the replacement repeats it.
	// plain is the instruction as the machine runs it.
	Input, Output func(m *machine.Machine, in *isa.Inst, plain machine.Step)
	// Defined reports whether anything is known of what the instruction does from this state on.
	Defined func(m *machine.Machine) bool
	// Accepts reports whether an access may be made in another manner than the instruction's.
	Accepts func(want, got machine.Manner) bool
	// Conversion defines an instruction whose result is not known to the last bit.
	// It returns nil for a form that it does not cover.
	Conversion func(in *isa.Inst) Conversion
}

func (m *Meaning) allowsAnyState() bool { return m == nil || m.Defined == nil }

// A Conversion makes one VGPR of at most two sources, lane by lane, and has several acceptable results.
type Conversion interface {
	// NumEdges counts the sources at which an emulation is likely to go wrong.
	NumEdges() int
	// Edge returns the nth of them. It may take from random whatever bits it does not care about.
	Edge(n int, random uint64) [2]uint32
	// Convert returns the exact result, and whether got is acceptable. Where several are exact, it prefers got.
	Convert(lane Lane, got uint32) (exact uint32, acceptable bool)
}

// A Lane is all that a Conversion reads in one lane.
type Lane struct {
	// Sources are as the registers have them, before neg and abs.
	Sources [2]uint32
	// Old is the destination's value.
	Old uint32
	// Saturates is the FP16_OVFL bit of MODE.
	Saturates bool
}

func saturates(m *machine.Machine) bool {
	return m.Hardware(isa.HwregMode)>>isa.ModeFP16OverflowShift&1 != 0
}

// A conversionLine is an instruction that a Conversion defines.
type conversionLine struct {
	Conversion
	dst       isa.Reg
	sources   [2]isa.Operand
	readFirst machine.FirstSource
}

// newConversionLine returns nil if the instruction has sources that cannot be read lane by lane.
func newConversionLine(define func(*isa.Inst) Conversion, in *isa.Inst, mode isa.Mode) *conversionLine {
	c := &conversionLine{
		Conversion: define(in),
		dst:        in.Operand(isa.Dst, mode).Reg,
		sources:    [2]isa.Operand{in.Operand(isa.Src0, mode), in.Operand(isa.Src1, mode)},
	}
	var err error
	c.readFirst, err = machine.CompileFirstSource(*in, mode)
	readsSpecial := c.sources[0].Kind == isa.Special || c.sources[1].Kind == isa.Special
	if c.Conversion == nil || err != nil || readsSpecial {
		return nil
	}
	return c
}

// run converts the active lanes. Of the acceptable results it picks one of the offered
// values, if it can: those are what the replacement put into the same register, in order.
// It reports whether all that it picked are exact.
func (c *conversionLine) run(m *machine.Machine, offered []machine.Lanes) (allExact bool) {
	allExact = true
	first, running := c.readFirst(m)
	dst := m.Vector(c.dst)
	in := Lane{Saturates: saturates(m)}
	for lane := range dst {
		if running>>lane&1 == 0 {
			continue
		}
		in.Sources = [2]uint32{first[lane], valueOf(m, c.sources[1], 0, lane)}
		in.Old = dst[lane]
		chosen, exact := c.choose(in, offered, lane)
		dst[lane], allExact = chosen, allExact && chosen == exact
	}
	return allExact
}

func (c *conversionLine) choose(in Lane, offered []machine.Lanes, lane int) (chosen, exact uint32) {
	for i := len(offered) - 1; i >= 0; i-- {
		if exact, acceptable := c.Convert(in, offered[i][lane]); acceptable {
			return offered[i][lane], exact
		}
	}
	exact, _ = c.Convert(in, in.Old)
	return exact, exact
}

// valueOf returns a word of an operand, in one lane.
func valueOf(m *machine.Machine, o isa.Operand, word, lane int) uint32 {
	switch {
	case o.IsVGPR():
		return m.Vector(o.Reg + isa.Reg(word))[lane]
	case o.Kind == isa.Register && o.Reg != isa.Null:
		return m.Scalar(min(o.Reg+isa.Reg(word), isa.SCC))
	}
	return uint32(o.Value >> (32 * word))
}
