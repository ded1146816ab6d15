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
func Introduced(r Rewrite) (found []Finding) {
	after := r.outputSites()
	if len(after.list) == 0 {
		return nil
	}
	before := r.inputSites(after)
	for _, record := range after.list {
		f := after.finding(record)
		if doubt, isNew := r.novelty(f, before); isNew {
			f.Doubt = doubt
			found = append(found, f)
		}
	}
	slices.SortFunc(found, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(a.Second, b.Second), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Doubt, b.Doubt), cmp.Compare(a.Reg, b.Reg))
	})
	return slices.CompactFunc(found, func(a, b Finding) bool { return a.Second == b.Second && a.Kind == b.Kind })
}

// outputSites returns the output's hazards that have a change in them.
func (r *Rewrite) outputSites() *records {
	wanted := r.Out.BlocksWithInsertions()
	// Where the rewriter has only removed something, the next instruction stands for the change.
	afterRemoval := r.Out.NewAddrSet()
	for addr := range r.Alignment.AfterRemovals() {
		afterRemoval.Add(addr)
		want(wanted, r.Out, addr)
	}
	after := &records{image: r.Out}
	scan(r.Out, search{
		hazards: everyHazard,
		wanted:  wanted,
		changed: func(addr isa.Addr, nearChange bool) bool {
			return r.Out.Inserted(addr) || afterRemoval.Has(addr) || nearChange && r.isMoved(addr)
		},
		found: func(f Finding) {
			// Code that has not been aligned has nothing to be compared with. Other rules say so.
			if _, isAligned := r.Alignment.Origin(f.Second); isAligned || r.Out.Inserted(f.Second) {
				after.add(f)
			}
		},
	})
	after.settle()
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

// inputSites returns the input's hazards at the instructions for which the output has some, and of the kinds that it has.
func (r *Rewrite) inputSites(after *records) *records {
	asked := r.In.NewAddrSet()
	var kinds, hazards set
	wanted := make([]bool, len(r.In.Blocks()))
	for _, record := range after.list {
		kinds |= 1 << record.kind()
		for addr := range r.standsFor(r.Out.AddrOf(record.second())) {
			asked.Add(addr)
			want(wanted, r.In, addr)
		}
	}
	for i, h := range all {
		hazards |= kinds >> h.kindNumber & 1 << i
	}
	before := &records{image: r.In}
	scan(r.In, search{hazards: hazards, wanted: wanted, found: func(f Finding) {
		if asked.Has(f.Second) {
			before.add(f)
		}
	}})
	before.settle()
	return before
}

// novelty says whether the input lacks a hazard of the output, and how sure it is that the rewrite is at fault.
func (r *Rewrite) novelty(f Finding, before *records) (doubt Doubt, isNew bool) {
	doubt = f.Doubt
	for addr := range r.standsFor(f.Second) {
		index, _ := r.In.IndexOf(addr)
		old, had := before.doubtAt(siteOf(index, f.kindNumber, f.Reg))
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
