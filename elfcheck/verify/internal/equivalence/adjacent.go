package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Nothing marks where one replacement ends and the next begins. So the end is guessed, and the guess is
// tested: if the first instruction and the start of the output are equivalent, the rest is a pair of its own.

// compareApart compares a pair instruction by instruction if it can, and else as a whole.
func (c *Comparer) compareApart(p *Pair) {
	first, rest := len(c.comparisons), *p
	hasMoved := slices.ContainsFunc(p.Input, func(in align.Original) bool { return in.Kept })
	for !hasMoved {
		n := rest.firstOperation()
		if n == len(rest.Input) {
			break
		}
		head, found := c.compareHead(&rest, n)
		if !found {
			break
		}
		rest = Pair{Start: head.Next, Next: p.Next, Mode: head.InputMode(n), Input: rest.Input[n:], Output: rest.Output[len(head.Output):]}
	}
	c.compare(&rest)
	// The rest may need something that an earlier replacement has left in a dead register.
	if len(rest.Input) < len(p.Input) && c.wholeMayExcuse(first) {
		c.comparisons = c.comparisons[:first]
		c.compare(p)
	}
	if last := c.comparisons[len(c.comparisons)-1]; last.Unbounded.Exists() && !hasMoved {
		c.compareBesideUnbounded(&last.Pair)
	}
}

// firstOperation counts the input's instructions up to the second that does something.
func (p *Pair) firstOperation() int {
	seen := false
	for i := range p.Input {
		if in := &p.Input[i].Inst; !doesNothing(in) && in.Op != isa.S_SET_VGPR_MSB {
			if seen {
				return i
			}
			seen = true
		}
	}
	return len(p.Input)
}

// compareHead looks for the part of the output that stands for the first n instructions of the input, and adds its comparison.
func (c *Comparer) compareHead(p *Pair, n int) (head Pair, found bool) {
	const mostGuesses, longest = 16, 512
	head = Pair{Start: p.Start, Next: p.Input[n].Addr, Mode: p.Mode, Input: p.Input[:n], Stub: p.Stub}
	available := p.Output[:min(len(p.Output), longest)]
	need := needsOf(&head)
	var nearest *Comparison
	for range mostGuesses {
		end, met := need.endIn(available, len(head.Output), head.OutputMode(len(head.Output)))
		if !met {
			break
		}
		head.Output = available[:end]
		guess := c.try(&head)
		sameMode := head.InputMode(n) == head.OutputMode(end)
		if sameMode && !guess.differs() {
			c.comparisons = append(c.comparisons, guess)
			return head, true
		}
		if sameMode && guess.failsOnlyAtEdges() {
			nearest = &guess
		}
		need = needsAfter(&guess, sameMode)
	}
	if nearest == nil {
		return head, false
	}
	c.comparisons = append(c.comparisons, *nearest)
	return nearest.Pair, true
}

// needs is what more the output has to do before it can stand for an instruction.
type needs struct {
	writes isa.RegSet
	// storedWords counts the registers of data to store.
	storedWords int
	access      bool
	modeSwitch  bool
	// anything asks for at least one more instruction.
	anything bool
}

func needsOf(p *Pair) (need needs) {
	for i := range p.Input {
		in := &p.Input[i].Inst
		_, writes := in.Regs(p.InputMode(i))
		need.writes.Union(&writes)
		need.storedWords += storedWords(in)
		need.access = need.access || AccessesMemory(in)
	}
	need.writes.Remove(isa.SCC)
	need.anything = true
	return need
}

// needsAfter returns what could mend the differences that a guess has.
func needsAfter(guess *Comparison, sameMode bool) needs {
	need := needs{access: len(guess.Effects) > 0, modeSwitch: !sameMode, anything: true}
	for i := range guess.Registers {
		need.writes.Add(guess.Registers[i].Reg, 1)
	}
	return need
}

func storedWords(in *isa.Inst) int {
	return int(in.Operand(isa.Data0, 0).Width) + int(in.Operand(isa.Data1, 0).Width)
}

// endIn returns where the needs are met, by the steps from start on, and past the waits and nops that follow.
func (need needs) endIn(steps []align.Step, start int, mode isa.Mode) (end int, met bool) {
	for end = start; end < len(steps); end++ {
		in := &steps[end].Inst
		if need.areMet() && !doesNothing(in) {
			break
		}
		_, writes := in.Regs(mode)
		need.writes.Subtract(&writes)
		need.anything = false
		if AccessesMemory(in) {
			need.access, need.storedWords = false, need.storedWords-storedWords(in)
		}
		need.modeSwitch = need.modeSwitch && in.Op != isa.S_SET_VGPR_MSB
		mode = nextMode(in, mode)
	}
	return end, need.areMet()
}

func (need *needs) areMet() bool {
	return !need.anything && !need.access && !need.modeSwitch && need.storedWords <= 0 && need.writes.IsEmpty()
}
