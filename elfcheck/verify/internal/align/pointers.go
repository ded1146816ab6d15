package align

import (
	"maps"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// pairSums compares the addresses that the path's s_get_pc_i64 goes into on both sides.
// From then on the instructions that make them are passed, whatever their form.
func (w *walker) pairSums() {
	ref := Reference{GetPC: w.at.in, OutGetPC: w.at.out}
	var knownBefore, knownAfter bool
	ref.Was, knownBefore = w.in.Sum(ref.GetPC)
	ref.Is, knownAfter = w.out.Sum(ref.OutGetPC)
	ref.Known = knownBefore && knownAfter
	if ref.Known {
		w.in.MarkSum(&ref.Was)
		w.out.MarkSum(&ref.Is)
	}
	if ref.Known && !w.in.Relocatable() {
		if ref.Was.Use.Flow() == isa.Next { // it may be a jump table, or the base of one
			w.pointers[ref.Was.Value] = ref.Is.Value
		}
		ref.Followed = w.isDestination(ref.Was.Value) && !ref.Was.Loads()
	}
	if ref.Followed {
		w.notePointedTo(ref.Was.Value)
		w.push(newEdge(pair{ref.Was.Value, ref.Is.Value}, Pointer, finding.At(w.in, ref.GetPC)))
	}
	// A pointer to code is checked by walking on from it. Most leave nothing else to check.
	if ref.Followed && ref.Was.Writes.Or(ref.Is.Writes) == isa.ScalarRun(ref.Was.Pair, 2) {
		return
	}
	w.References = append(w.References, ref)
}

// passSummand passes a part of a sum, on one side or on both.
func (w *walker) passSummand(was, is *isa.Inst) {
	switch inSum, outSum := w.in.InSum(was.Addr), w.out.InSum(is.Addr); {
	case inSum && outSum:
		w.keep(was, is)
	case inSum:
		w.advance(pair{was.End(), is.Addr})
	default:
		w.addPiece(w.at, isa.Addr(is.Size), 0)
		w.advance(pair{was.Addr, is.End()})
	}
}

// followTables queues the targets that an indirect jump or call finds in a table of offsets.
// The others are pointers, which have been queued where they were made.
func (w *walker) followTables(jump *image.Indirect) {
	w.spend(len(jump.Targets))
	var table isa.Addr
	for _, t := range jump.Targets {
		if _, isTable := w.pointers[t.Slot]; isTable && (table == 0 || t.Slot < table) {
			table = t.Slot
		}
	}
	for _, t := range jump.Targets {
		if t.SlotSize == 0 {
			w.jumpsByPointer[t.Addr] = w.at.in
			continue
		}
		slot := w.InSection(t.Slot)
		if w.in.Code(t.Slot&^(dword-1)) != nil && table != 0 {
			slot = w.pointers[table] + t.Slot - table // a table among the code moves with it
		}
		base, known := w.pointers[t.Base]
		if !known {
			base = t.Base + w.home
		}
		offset, _ := w.out.SlotValue(slot, t.SlotSize)
		w.Slots[t.Slot] = t.SlotSize
		w.branchTo(t.Addr, base+isa.Addr(offset))
	}
}

// notePointedTo records that a pointer to some code of the input has been compared with the output's.
func (w *walker) notePointedTo(addr isa.Addr) {
	if w.in.HasIndirectTargets() {
		w.pointedTo[addr] = true
	}
}

// doubtDerivedTargets reports the jumps whose address is made from another, by a distance that holds only in the input's layout.
func (w *walker) doubtDerivedTargets() {
	for _, target := range slices.Sorted(maps.Keys(w.jumpsByPointer)) {
		if w.Moved && !w.pointedTo[target] {
			f := finding.New(finding.Unproven, derivedAddress, finding.At(w.in, w.jumpsByPointer[target]),
				"addresses have moved, and this comes to %v by a fixed distance from another address", target)
			w.Faults = append(w.Faults, Fault{Finding: f, Via: Pointer})
		}
	}
}
