package hazard

import (
	"cmp"
	"iter"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Rewrite is two programs, and how the second comes from the first.
type Rewrite struct {
	In, Out   *image.Image
	Alignment *align.Alignment
}

// Introduced returns the hazards of the output that the input does not have at
// the same instruction, by address. An instruction has one finding of each kind.
func Introduced(r Rewrite) []Finding {
	c := comparison{
		Rewrite: r, path: newPath(r.Out.CodeSize()), asked: r.In.NewAddrSet(),
		before: records{image: r.In}, after: records{image: r.Out},
	}
	changes := changesOf(r)
	output, batch := newWalk(r.Out, changes, c.path), smallestBatch
	for _, part := range changes.parts(&output.graph).inOrder() {
		output.scan(part, everyHazard, c.noteAfter)
		if len(c.after.list) >= batch {
			// Many parts of the output may come from a large one of the input, which must not be walked for each.
			batch = max(smallestBatch, c.compareBatch())
		}
	}
	c.compareBatch()
	slices.SortFunc(c.found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Second, b.Second), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Doubt, b.Doubt), cmp.Compare(a.Reg, b.Reg))
	})
	return slices.CompactFunc(c.found, func(a, b Finding) bool { return a.Second == b.Second && a.Kind == b.Kind })
}

// smallestBatch is how many of the output's hazards are gathered before the input is asked about them.
// Code that never waits has millions, which are not worth keeping until the end.
const smallestBatch = 1 << 12

// A comparison looks for the output's hazards in the input.
type comparison struct {
	Rewrite
	path *path
	// input is made when the output first has a hazard. That of compiled code seldom does.
	input *walk
	// after has a batch of the output's hazards, and before the input's at the instructions that have been asked about.
	before, after records
	asked         *image.AddrSet
	found         []Finding
}

func (c *comparison) noteAfter(f Finding) {
	// Code that has not been aligned has nothing to be compared with. Other rules say so.
	if _, isAligned := c.Alignment.Origin(f.Second); isAligned || c.Out.Inserted(f.Second) {
		c.after.add(f)
	}
}

func (c *comparison) noteBefore(f Finding) {
	if c.asked.Has(f.Second) {
		c.before.add(f)
	}
}

// compareBatch moves the new hazards of a batch to found, and returns how many of the input's blocks it has run.
func (c *comparison) compareBatch() (blocksRun int) {
	if len(c.after.list) == 0 {
		return 0
	}
	if c.input == nil {
		c.input = newWalk(c.In, nil, c.path)
	}
	c.input.blocksRun = 0
	c.after.settle()
	c.scanInput()
	for _, record := range c.after.list {
		f := c.after.finding(record)
		if doubt, isNew := c.novelty(f); isNew {
			f.Doubt = doubt
			c.found = append(c.found, f)
		}
	}
	c.before.list, c.after.list = c.before.list[:0], c.after.list[:0]
	return c.input.blocksRun
}

// standsFor yields the addresses in the input of what an instruction of the output copies or helps to replace.
func (r *Rewrite) standsFor(out isa.Addr) iter.Seq[isa.Addr] {
	return func(yield func(isa.Addr) bool) {
		origin, _ := r.Alignment.Origin(out)
		if origin.Kept {
			yield(origin.Start)
			return
		}
		var in isa.Inst
		for addr := origin.Start; addr < origin.End && r.In.Decode(&in, addr) && yield(addr); {
			addr = in.End()
		}
	}
}

// scanInput finds the input's hazards at the instructions for which the batch has some, and of the kinds that it has.
func (c *comparison) scanInput() {
	var kinds, hazards set
	parts := partSet{}
	for _, record := range c.after.list {
		kinds |= 1 << record.kind()
		for addr := range c.standsFor(c.Out.AddrOf(record.second())) {
			c.asked.Add(addr)
			if id := c.In.BlockAt(addr); id != image.NoBlock {
				parts[c.input.part(id)] = true
			}
		}
	}
	for i, h := range all {
		hazards |= kinds >> h.kindNumber & 1 << i
	}
	for _, part := range parts.inOrder() {
		c.input.scan(part, hazards, c.noteBefore)
	}
	c.before.settle()
}

// novelty says whether the input lacks a hazard of the output, and how sure it is that the rewrite is at fault.
func (c *comparison) novelty(f Finding) (doubt Doubt, isNew bool) {
	doubt = f.Doubt
	for addr := range c.standsFor(f.Second) {
		index, _ := c.In.IndexOf(addr)
		old, had := c.before.doubtAt(siteOf(index, f.kindNumber, f.Reg))
		switch {
		case !had:
		case f.Doubt == Certain && old != Certain:
			doubt = InputWasCloseToo
		default:
			return doubt, false
		}
	}
	if doubt == acrossBranch {
		doubt = Certain
	}
	return doubt, true
}
