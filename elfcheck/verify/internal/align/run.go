package align

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A run is the input's code from the start of a region on, through unconditional jumps, as far as
// the region could reach. The next region reuses it, so that a long row of triggers is read once.
type run struct {
	*walker
	items []item
	// anchors indexes the items by which the output can be recognised.
	anchors []int
	// first is the item at which the region starts.
	first int
	// next is the address after the items, unless the run has ended.
	next  isa.Addr
	ended bool
	jumps int
}

// An item is an instruction of a run.
type item struct {
	Original
	// passed marks what has no part in a region: a jump that the run follows, or part of a sum.
	passed bool
}

const (
	// maxAnchors is how many instructions in a row the output may have lost for it to be recognised after them.
	maxAnchors = 12
	maxJumps   = 4
)

// isIdle reports whether in only waits, hints or selects banks. Replacements are
// full of these, so one in the output says nothing of where the input has got to.
func isIdle(in *isa.Inst) bool { return IsPadding(in) || in.Op == isa.S_SET_VGPR_MSB }

// IsPadding reports whether in only waits or lets time pass.
func IsPadding(in *isa.Inst) bool {
	return in.Op == isa.S_NOP || in.Op == isa.S_DELAY_ALU || in.Op.Base() == isa.V_NOP || in.Op.IsWait()
}

// startAt makes the run begin at addr.
func (r *run) startAt(addr isa.Addr) {
	const manyPassed = 64
	skip := slices.IndexFunc(r.items[r.first:], func(it item) bool { return it.Addr == addr })
	if skip < 0 || r.jumps > 0 {
		*r = run{walker: r.walker, items: r.items[:0], anchors: r.anchors[:0], next: addr}
		return
	}
	r.first += skip
	r.anchors = slices.DeleteFunc(r.anchors, func(i int) bool { return i < r.first })
	if r.first > manyPassed && r.first > len(r.items)/2 {
		for i := range r.anchors {
			r.anchors[i] -= r.first
		}
		r.items, r.first = slices.Delete(r.items, 0, r.first), 0
	}
}

// extend reads on until the run has so many anchors, or ends.
func (r *run) extend(anchors int) {
	for len(r.anchors) < anchors && !r.ended {
		r.read()
	}
}

func (r *run) read() {
	index := len(r.items)
	r.items = append(r.items, item{})
	it := &r.items[index]
	if !r.in.Decode(&it.Inst, r.next) || !r.spend(1) {
		r.items, r.ended = r.items[:index], true
		return
	}
	r.next = it.End()
	isAnchor := true
	switch {
	case r.in.InSum(it.Addr):
		it.passed, isAnchor = true, false
	case it.Flow() != isa.Next || it.Op == isa.S_GET_PC_I64:
		r.ended = true
		if to, single := r.onlyTarget(&it.Inst); single && isJump(&it.Inst) && r.jumps < maxJumps && !r.has(to) {
			r.next, r.ended, r.jumps = to, false, r.jumps+1
			it.passed = true
		}
	default:
		it.Trigger = r.judge.MayChange(&it.Inst)
		isAnchor = !it.Trigger && !isIdle(&it.Inst)
	}
	if isAnchor {
		r.anchors = append(r.anchors, index)
	}
}

func (r *run) has(addr isa.Addr) bool {
	return slices.ContainsFunc(r.items[r.first:], func(it item) bool { return it.Addr == addr })
}

// index returns the item at an address that is not far from the start, or -1.
func (r *run) index(addr isa.Addr) int {
	const reach = 1 << 10 // bytes
	if addr-r.items[r.first].Addr > reach {
		return -1
	}
	for i := r.first; i < r.first+reach/dword; i++ {
		if i == len(r.items) && !r.ended && len(r.anchors) < maxAnchors {
			r.read()
		}
		if i == len(r.items) {
			break
		}
		if r.items[i].Addr == addr {
			return i
		}
	}
	return -1
}

// addr returns the address of an item, or of what follows the last.
func (r *run) addr(i int) isa.Addr {
	if i == len(r.items) {
		return r.next
	}
	return r.items[i].Addr
}
