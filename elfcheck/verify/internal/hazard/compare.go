package hazard

import (
	"cmp"
	"iter"
	"maps"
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

// A site is a hazard whatever its first instruction. Sites are what the two programs are compared by.
type site struct {
	second isa.Addr
	kind   string
	reg    isa.Reg
}

// sites keeps the least doubtful finding for each site.
type sites map[site]Finding

func (s sites) add(f Finding) {
	at := site{f.Second, f.Kind, f.Reg}
	if known, ok := s[at]; !ok || f.Doubt < known.Doubt {
		s[at] = f
	}
}

// Introduced returns the hazards of the output that the input does not have at
// the same instruction, by address. An instruction has one finding of each kind.
func Introduced(r Rewrite) []Finding {
	after := r.outputSites()
	if len(after) == 0 {
		return nil
	}
	before := r.inputSites(after)
	for at, f := range after {
		doubt, isNew := r.novelty(f, before)
		f.Doubt = doubt
		if isNew {
			after[at] = f
		} else {
			delete(after, at)
		}
	}
	found := slices.SortedFunc(maps.Values(after), func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Second, b.Second), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Doubt, b.Doubt), cmp.Compare(a.Reg, b.Reg))
	})
	return slices.CompactFunc(found, func(a, b Finding) bool { return a.Second == b.Second && a.Kind == b.Kind })
}

// outputSites returns the output's hazards that have a change in them.
func (r *Rewrite) outputSites() sites {
	wanted := make([]bool, len(r.Out.Blocks()))
	for in := range r.Out.Insertions() {
		want(wanted, r.Out, in.Addr)
	}
	// Where the rewriter has only removed something, the next instruction stands for the change.
	afterRemoval := map[isa.Addr]bool{}
	for addr := range r.Alignment.AfterRemovals() {
		afterRemoval[addr] = true
		want(wanted, r.Out, addr)
	}
	changed := func(addr isa.Addr, nearChange bool) bool {
		return r.Out.Inserted(addr) || afterRemoval[addr] || nearChange && r.isMoved(addr)
	}
	after := sites{}
	scan(r.Out, wanted, changed, func(f Finding) {
		// Code that has not been aligned has nothing to be compared with. Other rules say so.
		if _, isAligned := r.Alignment.Origin(f.Second); isAligned || r.Out.Inserted(f.Second) {
			after.add(f)
		}
	})
	return after
}

// isMoved reports whether one of the input's instructions runs within a replacement, where it may have lost a neighbour.
func (r *Rewrite) isMoved(out isa.Addr) bool {
	origin, isAligned := r.Alignment.Origin(out)
	return isAligned && !origin.Kept
}

func want(wanted []bool, m *image.Image, addr isa.Addr) {
	if id := m.BlockAt(addr); id != image.NoBlock {
		wanted[id] = true
	}
}

func everywhere(isa.Addr, bool) bool { return true }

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

// inputSites returns the input's hazards at the instructions for which the output has some.
func (r *Rewrite) inputSites(after sites) sites {
	asked, wanted := map[isa.Addr]bool{}, make([]bool, len(r.In.Blocks()))
	for at := range after {
		for addr := range r.standsFor(at.second) {
			asked[addr] = true
			want(wanted, r.In, addr)
		}
	}
	before := sites{}
	scan(r.In, wanted, everywhere, func(f Finding) {
		if asked[f.Second] {
			before.add(f)
		}
	})
	return before
}

// novelty says whether the input lacks a hazard of the output, and how sure it is that the rewrite is at fault.
func (r *Rewrite) novelty(f Finding, before sites) (doubt Doubt, isNew bool) {
	doubt = f.Doubt
	for addr := range r.standsFor(f.Second) {
		old, had := before[site{addr, f.Kind, f.Reg}]
		switch {
		case !had:
		case f.Doubt == Certain && old.Doubt != Certain:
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
