package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An instruction is unbounded if nothing says which registers it uses. It cannot be
// run, and this file keeps that from hiding the faults of the triggers beside it.

// mostRegisters is more than any operand has.
const mostRegisters = 64

func isUnbounded(in *isa.Inst) bool {
	var buf [12]isa.Access
	return slices.ContainsFunc(in.AppendAccesses(buf[:0], 0), func(a isa.Access) bool { return a.Count > mostRegisters })
}

func isUnboundedTrigger(in align.Original) bool { return in.Trigger && isUnbounded(&in.Inst) }

// keepUnbounded makes the unbounded triggers count as moved, if the output repeats them all in order.
func (p *Pair) keepUnbounded() {
	if !slices.ContainsFunc(p.Input, isUnboundedTrigger) {
		return
	}
	input, output := slices.Clone(p.Input), slices.Clone(p.Output)
	var was, is [][4]uint32
	for i := range input {
		if in := &input[i]; isUnbounded(&in.Inst) {
			was = append(was, in.Words)
			in.Kept = true
		}
	}
	for i := range output {
		if step := &output[i]; isUnbounded(&step.Inst) {
			is = append(is, step.Words)
			step.Role = align.Moved
		}
	}
	if slices.Equal(was, is) {
		p.Input, p.Output = input, output
	}
}

// resolveIndexed turns each trigger that M0 indexes into a plain move, where M0 is a known constant.
func (c *Comparer) resolveIndexed(p *Pair) {
	for i, in := range p.Input {
		if in.Kept || !isUnboundedTrigger(in) {
			continue
		}
		index, isKnown := c.in.Constant(in.Addr, isa.M0)
		if move, ok := in.Unindexed(index, p.InputMode(i)); ok && isKnown {
			p.Input = slices.Clone(p.Input)
			p.Input[i].Inst = move
		}
	}
}

// compareBesideUnbounded looks for a fault in what comes before a pair's first unbounded trigger, and after its last.
// Some start of the output has to stand for the one, and some end for the other.
func (c *Comparer) compareBesideUnbounded(p *Pair) {
	const longest = 64
	first := slices.IndexFunc(p.Input, isUnboundedTrigger)
	if first < 0 || len(p.Output) > longest {
		return
	}
	end := len(p.Input)
	for !isUnboundedTrigger(p.Input[end-1]) {
		end--
	}
	var heads, tails []Pair
	for o := range len(p.Output) + 1 {
		mode := p.OutputMode(o)
		if mode == p.InputMode(first) {
			heads = append(heads, Pair{Start: p.Start, Next: p.Input[first].Addr, Mode: p.Mode, Input: p.Input[:first], Output: p.Output[:o]})
		}
		if mode == p.InputMode(end) {
			tails = append(tails, Pair{Start: p.after(end - 1), Next: p.Next, Mode: mode, Input: p.Input[end:], Output: p.Output[o:]})
		}
	}
	c.compareNearest(heads)
	c.compareNearest(tails)
}

// compareNearest adds the comparison of the guess that comes nearest, unless some guess has the right results.
func (c *Comparer) compareNearest(guesses []Pair) {
	var nearest *Comparison
	for i := range guesses {
		guess := c.try(&guesses[i])
		if guess.Unbounded.Exists() {
			continue
		}
		if !guess.changesResults() {
			return
		}
		// Another register may belong to the unbounded trigger.
		guess.Registers = slices.DeleteFunc(guess.Registers, func(d RegisterDifference) bool { return d.Writer == None })
		if nearest == nil || guess.distance() < nearest.distance() {
			nearest = &guess
		}
	}
	if nearest != nil {
		c.comparisons = append(c.comparisons, *nearest)
	}
}

// distance counts the differences. What is missing counts twice, since a guess that is too short lacks it too.
func (c *Comparison) distance() int {
	n := len(c.Registers) + len(c.Effects)
	for i := range c.Registers {
		if c.Registers[i].OutWriter == None {
			n++
		}
	}
	for i := range c.Effects {
		if c.Effects[i].Fault == Missing {
			n++
		}
	}
	return n
}
