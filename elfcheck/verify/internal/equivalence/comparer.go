package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Comparer compares the regions of one rewrite.
type Comparer struct {
	in *image.Image
	// meaningOf returns nil for an instruction that means what package machine says.
	meaningOf func(*isa.Inst) *Meaning

	listing listing
	// outcomes has what running a pair found, by its key.
	outcomes map[string]*outcome
	// familiar counts the pairs that have been run without a fault, by the part of the key that has no constants.
	familiar map[string]int
	// closerLooks counts the pairs that have had more samples than usual.
	closerLooks int
	bench       *bench

	comparisons      []Comparison
	segments, pieces []Pair
}

// New returns a Comparer for regions whose input lies in the image in.
func New(in *image.Image, meaningOf func(*isa.Inst) *Meaning) *Comparer {
	return &Comparer{in: in, meaningOf: meaningOf, outcomes: map[string]*outcome{}, familiar: map[string]int{}}
}

// Compare compares every path of a region, in every bank mode. The result is good until the next call.
func (c *Comparer) Compare(r *align.Region) []Comparison {
	c.comparisons = c.comparisons[:0]
	if !r.Modes.Known() {
		c.guessMode(r)
		return c.comparisons
	}
	for mode := range r.Modes.All() {
		if c.inMode(r, mode) {
			break // Further modes would only repeat the fault.
		}
	}
	return c.comparisons
}

// guessMode tries some bank modes. A difference is certain only if all of them have one.
func (c *Comparer) guessMode(r *align.Region) {
	const reversedBanks = 0x1b
	modes := []isa.Mode{0, mixedBanks, reversedBanks}
	for _, step := range r.Paths[0].Steps {
		if step.Op == isa.S_SET_VGPR_MSB {
			// The rewriter has recorded what it takes the mode to be.
			modes = append(modes, isa.Mode(step.Imm()>>8))
			break
		}
	}
	differing := slices.DeleteFunc(slices.Clone(modes), func(mode isa.Mode) bool {
		c.comparisons = c.comparisons[:0]
		return !c.inMode(r, mode)
	})
	if len(differing) == 0 {
		return
	}
	c.comparisons = c.comparisons[:0]
	c.inMode(r, differing[0])
	if len(differing) < len(modes) {
		for i := range c.comparisons {
			c.comparisons[i].Doubt = "the bank mode is not known here, and in one that it could be"
		}
	}
}

// inMode compares every path in one mode, and reports whether one differs.
func (c *Comparer) inMode(r *align.Region, mode isa.Mode) bool {
	first := len(c.comparisons)
	for _, path := range r.Paths {
		whole := Pair{Start: r.Start, Next: r.Next, Mode: mode, Input: r.Input, Output: path.Steps}
		whole.Stub = r.Entry && len(path.Steps) > 0 && isEntryAccess(path.Steps[0].Op)
		if len(r.Paths) > 1 || whole.forks() {
			c.compare(&whole)
			continue
		}
		whole.keepUnbounded()
		c.resolveIndexed(&whole)
		c.segments = whole.cut(c.segments[:0], isUnbounded)
		for i := range c.segments {
			c.compareInPieces(&c.segments[i])
		}
	}
	excuseImpossiblePaths(c.comparisons[first:])
	return c.differsFrom(first)
}

// excuseImpossiblePaths clears Untaken for a path each of whose turns some sample takes on another path.
// Two branches that test the same thing make paths that nothing can take.
func excuseImpossiblePaths(paths []Comparison) {
	isTaken := func(turn align.Step) bool {
		return slices.ContainsFunc(paths, func(p Comparison) bool { return !p.Untaken && slices.Contains(p.Output, turn) })
	}
	isNewTurn := func(step align.Step) bool { return step.Role == align.Fork && !isTaken(step) }
	for i := range paths {
		if p := &paths[i]; p.Untaken && p.forks() {
			p.Untaken = slices.ContainsFunc(p.Output, isNewTurn)
		}
	}
}

func (c *Comparer) differsFrom(first int) bool {
	for i := first; i < len(c.comparisons); i++ {
		if c.comparisons[i].differs() {
			return true
		}
	}
	return false
}

// wholeMayExcuse reports whether the comparisons from first on have differences, all of which could come from where they were cut.
func (c *Comparer) wholeMayExcuse(first int) bool {
	for i := first; i < len(c.comparisons); i++ {
		if c.comparisons[i].failsOnlyAtEdges() {
			return false
		}
	}
	return c.differsFrom(first)
}

// compareInPieces first compares what lies between moved instructions: small pieces are likely to
// have been seen before, and samples reach their sources directly. If each piece is right, so is
// the whole. But a register may be saved in one and restored in another, so the whole has the last word.
func (c *Comparer) compareInPieces(whole *Pair) {
	first := len(c.comparisons)
	c.pieces = whole.cut(c.pieces[:0], func(*isa.Inst) bool { return true })
	for i := range c.pieces {
		c.compareApart(&c.pieces[i])
	}
	wasCut := len(c.pieces) > 1 || len(c.pieces) == 1 && len(c.pieces[0].Input) < len(whole.Input)
	if !wasCut || !c.wholeMayExcuse(first) {
		return
	}
	last := len(c.comparisons)
	c.compare(whole)
	if c.comparisons[last].changesResults() {
		// The pieces show where the fault is, and the whole only what comes of it.
		c.comparisons = c.comparisons[:last]
	} else {
		c.comparisons = slices.Delete(c.comparisons, first, last)
	}
}

// compare adds the comparison of one pair.
func (c *Comparer) compare(p *Pair) {
	c.comparisons = append(c.comparisons, Comparison{Pair: *p})
	result, l := &c.comparisons[len(c.comparisons)-1], &c.listing
	l.fill(p)
	if l.input.endMode != l.output.endMode {
		next, _ := c.in.Fetch(p.Next)
		result.LosesMode = next.Op != isa.S_SET_VGPR_MSB
	}
	if l.input.hidesMode != l.output.hidesMode {
		result.Doubt = "one side takes the bank mode from a register, and in a mode that it could hold"
	}
	if l.isIdentical() {
		return
	}
	result.Unbounded = l.unbounded
	if result.Unbounded.Exists() {
		return
	}
	o := c.outcomeOf(facts{})
	c.take(result, o)
	if len(result.Registers)+len(result.Effects) == 0 {
		return
	}
	// Most pairs are right whatever the registers hold, so facts are looked up only for the others.
	if known := c.factsAt(p.Start, o); !known.isEmpty() {
		c.take(result, c.outcomeOf(known))
	}
}

// try returns the comparison of a pair, and does not add it.
func (c *Comparer) try(p *Pair) Comparison {
	c.compare(p)
	last := len(c.comparisons) - 1
	result := c.comparisons[last]
	c.comparisons = c.comparisons[:last]
	return result
}

// outcomeOf runs the listed pair, unless one with the same key has been run.
func (c *Comparer) outcomeOf(known facts) *outcome {
	const mostOutcomes = 1 << 15
	key, form := c.listing.key(known)
	if o, seen := c.outcomes[string(key)]; seen {
		return o
	}
	if c.bench == nil {
		c.bench = new(bench)
	}
	if len(c.outcomes) == mostOutcomes {
		clear(c.outcomes)
		clear(c.familiar)
	}
	p := compile(&c.listing, c.meaningOf)
	o := c.bench.run(p, known, scheduleFor(p, c.careFor(p, c.familiar[string(form)])))
	c.outcomes[string(key)] = o
	if !o.faulty {
		c.familiar[string(form)]++
	}
	return o
}

// take fills a comparison from an outcome, with the pair's own registers.
func (c *Comparer) take(result *Comparison, o *outcome) {
	l := &c.listing
	result.Spill, result.serves = o.spill, o.serves
	result.NeverRan, result.Untaken = o.neverRan, o.untaken
	result.Computes, result.Inexact = o.computes, o.inexact
	result.Registers, result.Effects = nil, nil
	for i := range o.differences {
		d := &o.differences[i]
		reg := l.registers[d.Reg]
		if matters := c.matters(&result.Pair, reg, d); matters != image.No {
			own := *d
			own.Reg, own.Matters, own.Source, own.Example = reg, matters, l.registers[d.Source], l.translate(d.Example)
			result.Registers = append(result.Registers, own)
		}
	}
	for _, d := range o.effects {
		if d.Reader.Exists() {
			d.Source = l.registers[d.Source]
		}
		d.Example = l.translate(d.Example)
		result.Effects = append(result.Effects, d)
	}
}
