package equivalence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// None stands for the index of an instruction where there is none.
const None = -1

// A Comparison is what running both sides of a pair found.
type Comparison struct {
	Pair
	// Registers has those that end with another value, if that can matter.
	Registers []RegisterDifference
	// Effects has the first difference in the accesses, and the first in the effects that have no description.
	Effects []EffectDifference
	// Spill is the scratch memory that only the output uses.
	Spill Spill
	// LosesMode says that the sides end in different bank modes, and that the input does not go on to set one.
	LosesMode bool
	// Unbounded is an instruction that kept the pair from being run, since it could use any register.
	Unbounded Ref
	// NeverRan says that no sample takes this path, and Untaken that the program might all the same.
	NeverRan, Untaken bool
	// Computes says that the pair has arithmetic.
	Computes bool
	// Inexact says that some results of a Conversion are acceptable, but not the exact ones.
	Inexact bool
	// Doubt is an assumption on which the differences rest, or empty.
	Doubt string

	// serves is nil if the sides are identical.
	serves []int
}

// Serves returns the index of the input's instruction whose access Output[i] makes or helps to make, or None.
func (c *Comparison) Serves(i int) int {
	if c.serves != nil {
		return c.serves[i]
	}
	earlier := 0
	for _, step := range c.Output[:i] {
		if step.Words == c.Output[i].Words {
			earlier++
		}
	}
	return slices.IndexFunc(c.Input, func(in align.Original) bool {
		if in.Words == c.Output[i].Words {
			earlier--
		}
		return earlier < 0
	})
}

func (c *Comparison) differs() bool {
	return len(c.Registers)+len(c.Effects) > 0 || c.LosesMode || c.Unbounded.Exists()
}

// failsOnlyAtEdges reports whether a result is wrong, but only on samples that were chosen to be hard. A cut in
// the wrong place would show on any. Such a fault is real, and a larger pair would only make it harder to hit.
func (c *Comparison) failsOnlyAtEdges() bool {
	for i := range c.Registers {
		if d := &c.Registers[i]; d.sample < numPlainSamples || d.Writer == None {
			return false
		}
	}
	isPlain := func(d EffectDifference) bool { return d.sample < numPlainSamples }
	return c.changesResults() && !c.LosesMode && !slices.ContainsFunc(c.Effects, isPlain)
}

func (c *Comparison) changesResults() bool {
	isResult := func(d RegisterDifference) bool { return d.Writer != None }
	return len(c.Effects) > 0 || slices.ContainsFunc(c.Registers, isResult)
}

// A Ref names an instruction of a pair. The zero value names none.
type Ref struct {
	Side  Side
	Index int
}

// A Side is the input or the output.
type Side uint8

// The sides.
const (
	Input Side = iota + 1
	Output
)

// Exists reports whether r names an instruction.
func (r Ref) Exists() bool { return r.Side != 0 }

// Inst returns the instruction that r names, and its bank mode.
func (p *Pair) Inst(r Ref) (isa.Inst, isa.Mode) {
	if r.Side == Input {
		return p.Input[r.Index].Inst, p.InputMode(r.Index)
	}
	return p.Output[r.Index].Inst, p.OutputMode(r.Index)
}

// A Cause is what the code shows about a difference.
type Cause struct {
	// Undescribed is an instruction with no description that may make up for the difference.
	Undescribed Ref
	// Reader is an instruction of the output that reads Source, one of the input's sources, after it has been overwritten.
	Reader Ref
	Source isa.Reg
}

// A RegisterDifference is a register that the two sides leave with different values.
type RegisterDifference struct {
	Reg isa.Reg
	// Matters is Yes for a result of the input, and else says whether later code reads the register.
	Matters image.Answer
	// Writer and OutWriter are the last instructions of each side that write it, or None.
	Writer, OutWriter int
	// Arrived says that the output had the right value there, and then overwrote it.
	Arrived bool
	// Lost has the bits that were set in the input and clear in the output on some sample, and Gained the reverse.
	Lost, Gained uint32
	// Inactive says that a VGPR differs in a lane that EXEC disables at the end.
	Inactive bool
	// Matrix is what is wrong with a WMMA's result.
	Matrix MatrixFault
	Cause
	// Got and Want are its values in the Example.
	Got, Want uint32
	Example   Example

	// sample is the number of the first that shows it.
	sample int
}

// An EffectDifference is a difference in what the two sides do outside the registers.
type EffectDifference struct {
	Fault EffectFault
	// In and Out are the instructions at fault on each side, or None.
	In, Out int
	// Want and Got are their accesses.
	Want, Got machine.Access
	// Address is that of the first byte at fault.
	Address uint64
	// Opaque says that the effects have no description, so that only the instructions could be compared.
	Opaque bool
	Cause
	Example Example

	sample int
}

// An EffectFault is a kind of EffectDifference.
type EffectFault uint8

// The faults.
const (
	Missing EffectFault = iota + 1
	Extra
	// Repeated is a store or an atomic that the output makes more often.
	Repeated
	// OtherKind is another space, another kind of access, or another instruction if there is no description.
	OtherKind
	OtherAddress
	OtherData
	OtherPolicy
	// OtherControl is another buffer resource, multicast mask or atomic operation.
	OtherControl
	OtherOrder
	// OtherOutcome is another value that is left in memory, though each access has its match.
	OtherOutcome
	// OtherWinner says that one instruction stores twice to one address, and that the output does so in the other order.
	OtherWinner
)

// A Spill is a range of each lane's scratch memory. It is empty if End is zero.
type Spill struct {
	Start, End uint64
	// Computed says that the addresses come from registers, so that the range means nothing.
	Computed bool
}

// An Example is one lane of a sample on which the two sides differ.
type Example struct {
	// Lane is machine.NoLane if the difference is in no lane.
	Lane   int
	Values []Value
}

// A Value is what a register held when a pair began.
type Value struct {
	Reg  isa.Reg
	Bits uint32
}

// String returns the example as the start of a sentence, or "" if any sample would do.
func (e Example) String() string {
	const most = 8
	var parts []string
	for _, v := range e.Values[:min(len(e.Values), most)] {
		parts = append(parts, fmt.Sprintf("%v = %#x", v.Reg, v.Bits))
	}
	if len(e.Values) > most {
		parts = append(parts, "...")
	}
	switch {
	case len(parts) == 0:
		return ""
	case e.Lane == machine.NoLane:
		return fmt.Sprintf("with %s, ", strings.Join(parts, ", "))
	}
	return fmt.Sprintf("with %s in lane %d, ", strings.Join(parts, ", "), e.Lane)
}
