package builtin

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A cave is room that is made where there is none: a straight run of code moves to the pool
// although it has no site in it, or code that nothing leads to is erased.

// usualCave is the room that a cave gives if its run is long enough, so that one serves several sites.
const usualCave = 64

// A caveFinder remembers how far it has looked, which keeps the search linear.
type caveFinder struct {
	searched map[caveSearch]isa.Addr
	// runs marks the blocks that are surely code. Any other might be a table.
	runs []bool
}

type caveSearch struct {
	zone zone
	size int // a power of two
	dead bool
}

// takeRoom returns size bytes that start between two addresses, by preference near the first.
func (r *router) takeRoom(size int, first, last isa.Addr) (isa.Addr, bool) {
	if place, ok := r.room.take(size, first, last); ok {
		return place, true
	}
	if r.caves.searched == nil {
		r.caves = caveFinder{searched: map[caveSearch]isa.Addr{}, runs: r.blocksThatRun()}
	}
	rounded := 1 << bits.Len(uint(size-1))
	for _, dead := range [...]bool{false, true} {
		for z := range zonesBetween(first, last) {
			// A cave may start up to a far jump beyond its zone.
			if span := z.extent(); !between(span.start, first, last) || !between(span.end+farReturnSize, first, last) {
				continue
			}
			if r.digIn(caveSearch{z, rounded, dead}, size) {
				return r.room.take(size, first, last)
			}
		}
	}
	return 0, false
}

// digIn reports whether it made a cave of size bytes.
func (r *router) digIn(search caveSearch, size int) (dug bool) {
	span := search.zone.extent()
	addr := max(span.start, r.caves.searched[search])
	for ; addr < span.end && !dug; addr += 4 {
		if !r.has(addr, isInst) || r.has(addr, isPinned|isPlaced|isPadding) {
			continue
		}
		var run extent
		if search.dead {
			run, dug = r.eraseDeadCode(addr, size)
		} else {
			run, dug = r.moveAside(addr, size)
		}
		addr = max(addr, run.end-4)
	}
	r.caves.searched[search] = addr
	return dug
}

// straightFrom returns the movable instructions from start on, up to about size bytes.
func (r *router) straightFrom(start isa.Addr, size int) extent {
	f, run := r.function(start), extent{start, start}
	// A computed jump may land on any instruction, but not inside one, so one alone can move.
	if f.opaque && !f.hasGuesses {
		return extent{start, r.endOf(start)}
	}
	for run.size() < size && r.movable(run.end, f) {
		if run.end = r.endOf(run.end); r.has(run.end, isTarget) {
			break
		}
	}
	return run
}

// moveAside makes a cave at start if it can. It returns the code that it has looked at.
func (r *router) moveAside(start isa.Addr, size int) (extent, bool) {
	if !r.caves.runs[r.blockAt(start)] {
		return extent{start, r.blocks[r.blockAt(start)].end()}, false
	}
	wanted := max(size, usualCave)
	run := r.straightFrom(start, branchSize+wanted)
	if run.size() < branchSize+size {
		return run, false
	}
	// The landing area needs no registers.
	length, landing := r.patchedSize(run), r.landingArea.start
	inRange := isa.InBranchRange(run.start, landing) && isa.InBranchRange(landing+isa.Addr(length), run.end)
	if inRange && r.landingArea.size() >= length+branchSize {
		place, _ := r.landingArea.take(length + branchSize)
		r.moveNear(run, place, length)
		return run, true
	}
	out, free := r.scratch.carrierAt(r.scratch.scope(start), start)
	if !free {
		return extent{start, start}, false
	}
	w := window{extent: extent{start, r.endOf(start)}, out: out}
	if !r.growForward(&w, w.jumpSize()+wanted) || w.size() < w.jumpSize()+size {
		return w.extent, false
	}
	r.jumpFromWindow(w)
	return w.extent, true
}

// eraseDeadCode is moveAside for instructions that nothing leads to.
func (r *router) eraseDeadCode(start isa.Addr, size int) (extent, bool) {
	f, b := r.function(start), &r.blocks[r.blockAt(start)]
	mayBeData := f.end == 0 || f.opaque || f.hasLoosePC || f.hasLabelPointers || f.entered
	if !b.dead || mayBeData || r.has(start, isTarget) {
		return extent{start, start}, false
	}
	run := r.straightFrom(start, max(size, usualCave))
	if run.size() < size {
		return run, false
	}
	r.markRange(run.start, run.end, isPlaced)
	r.erased = append(r.erased, run)
	r.room.add(run)
	return run, true
}

// blocksThatRun follows the known edges from the start of each function.
func (p *program) blocksThatRun() []bool {
	runs := make([]bool, p.hub)
	var stack []int32
	visit := func(i int32) {
		if i != noBlock && i < p.hub && !runs[i] {
			runs[i], stack = true, append(stack, i)
		}
	}
	for addr := range p.marked(isEntry) {
		if p.has(addr, isInst) {
			visit(p.blockAt(addr))
		}
	}
	for len(stack) > 0 {
		b := &p.blocks[stack[len(stack)-1]]
		stack = stack[:len(stack)-1]
		visit(b.exits[0])
		visit(b.exits[1])
		if b.calls && p.has(b.end(), isInst) {
			visit(p.blockAt(b.end()))
		}
	}
	return runs
}
