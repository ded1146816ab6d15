package align

import (
	"iter"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An Alignment says where the parts of the input are in the output.
type Alignment struct {
	in, out *image.Image
	// Sections has the output's section for each index of the input's, or nil.
	Sections []*codeobj.Section
	// Moved says that some section, function or block has another address.
	Moved bool
	// Faults has the places where the two programs part.
	Faults []Fault
	// References has each copy of an s_get_pc_i64, but for those of which the walk has checked everything.
	References []Reference
	// Slots has the entries of the input's jump tables that have been followed, with their sizes.
	Slots map[isa.Addr]uint8
	// Dropped has the functions that nothing calls, and whose symbols in the output name no copy of them.
	Dropped map[isa.Addr]bool

	// pieces has a list for each run of the output's code, since each of those is walked nearly in order.
	pieces []pieceList
	// lastAdded is the list that has the latest piece.
	lastAdded *pieceList
	// removals has the starts of the regions that do not begin with an instruction of the rewriter's.
	removals map[pair]bool
	visits   visits
}

// A pair is an address of the input and one of the output at which the same should happen.
type pair struct{ in, out isa.Addr }

func (p pair) shift() isa.Addr { return p.out - p.in }

// A Fault is a place where the output does not go on as the input does.
type Fault struct {
	finding.Finding
	// Via is what leads astray.
	Via Via
	// Lost says that some of the input's code could not be compared because of it.
	Lost bool
	// Trail is the start of what the output runs in place of the instruction that the finding names.
	Trail []isa.Inst
}

// A Via is a way to come to some code.
type Via uint8

// The ways.
const (
	Control    Via = iota // a branch, a call, a jump table, or the previous instruction
	Descriptor            // a kernel's entry
	Symbol
	Pointer // a PC-relative address or a relocation
)

// A Reference is an s_get_pc_i64 and its copy, with the addresses that they go into.
type Reference struct {
	GetPC, OutGetPC isa.Addr
	Was, Is         image.Sum
	// Known says that both sums are.
	Known bool
	// Followed says that the address is of code, which has been walked from there.
	Followed bool
}

func newAlignment(in, out *image.Image) *Alignment {
	a := &Alignment{
		in: in, out: out, Sections: make([]*codeobj.Section, len(in.Sections)),
		Slots: map[isa.Addr]uint8{}, Dropped: map[isa.Addr]bool{}, visits: newVisits(in, out),
		pieces: make([]pieceList, out.NumSpans()), removals: map[pair]bool{},
	}
	for i, j := range ByName(in.Sections, out.Sections, func(s *codeobj.Section) string { return s.Name }) {
		if j >= 0 {
			a.Sections[i] = &out.Sections[j]
			a.Moved = a.Moved || in.Sections[i].Allocated() && in.Sections[i].Addr != out.Sections[j].Addr
		}
	}
	return a
}

// ByName matches each item of was with the one of is that has the same name and
// as many of that name before it. It returns indexes into is, or -1.
func ByName[T any](was, is []T, name func(*T) string) []int {
	// Mostly the order is kept, and new items come last.
	matches, same := make([]int, len(was)), 0
	for ; same < min(len(was), len(is)) && name(&was[same]) == name(&is[same]); same++ {
		matches[same] = same
	}
	first, next := make(map[string]int, len(is)-same), make([]int, len(is))
	for i := len(is) - 1; i >= same; i-- {
		key := name(&is[i])
		next[i], first[key] = first[key], i+1
	}
	for i := same; i < len(was); i++ {
		key := name(&was[i])
		matches[i] = first[key] - 1
		if matches[i] >= 0 {
			first[key] = next[matches[i]]
		}
	}
	return matches
}

// SymbolsByName is ByName for two symbol tables.
func SymbolsByName(was, is []codeobj.Symbol) []int {
	return ByName(was, is, func(s *codeobj.Symbol) string { return s.Name })
}

// InSection returns the address in the output that has the same offset in the same section.
func (a *Alignment) InSection(addr isa.Addr) isa.Addr {
	if s := a.in.SectionBefore(addr); s != nil && a.Sections[s.Index] != nil {
		return addr + a.Sections[s.Index].Addr - s.Addr
	}
	return addr
}

// InStep reports whether going to out in the output is known to be going to in in the input.
func (a *Alignment) InStep(in, out isa.Addr) bool {
	origin, isAligned := a.Origin(out)
	if isAligned && origin.Start == in {
		// In a region, that holds only of its first instruction.
		before, _ := a.Origin(out - dword)
		return origin.Kept || before != origin
	}
	return a.visits.of(pair{in, out}) == walked || a.removals[pair{in, out}]
}

// AfterRemovals yields the output's instructions before which some of the input is gone, with nothing in its place.
func (a *Alignment) AfterRemovals() iter.Seq[isa.Addr] {
	return func(yield func(isa.Addr) bool) {
		for at := range a.removals {
			if !yield(at.out) {
				return
			}
		}
	}
}
