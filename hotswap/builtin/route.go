package builtin

import (
	"errors"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

const (
	branchSize = 4
	pageSize   = 4096
)

// A layout says where the body of each detour goes.
type layout struct {
	// places has the address of each detour's body, or 0 if a window holds the detour.
	places  []isa.Addr
	windows []window
	// holes is the padding that is still free, in address order.
	holes []hole
	// erased is the dead code that makes way for gateways.
	erased            []hole
	poolAddr, poolEnd isa.Addr
}

// route tries a sled in the site's own function, then the pool by s_branch, then by a far jump.
func (p *plan) route() error {
	p.poolAddr = p.firstFreePage()
	p.poolEnd = p.poolAddr
	if len(p.detours) == 0 {
		return nil
	}
	p.findHoles()
	p.places = make([]isa.Addr, len(p.detours))
	far := 0
	for i, e := range p.detours {
		if p.places[i] = p.takeSled(e); p.places[i] != 0 {
			p.markRange(e.addr, e.end(), isPlaced)
		} else if reaches(e, p.poolEnd) {
			p.places[i] = p.takePool(int(e.length) + branchSize)
		} else {
			far++
		}
	}
	if far == 0 {
		return nil
	}
	if err := p.openWindows(far); err != nil {
		return err
	}
	// Windows have swallowed some near bodies. The rest only move closer to their sites.
	p.poolEnd = p.poolAddr
	for i, e := range p.detours {
		if p.places[i] >= p.poolAddr {
			p.places[i] = p.takePool(int(e.length) + branchSize)
		}
	}
	for i := range p.windows {
		w := &p.windows[i]
		w.place = p.takePool(p.windowLength(w) + farReturnSize)
	}
	if p.poolEnd-p.sections[0].start >= 1<<31 {
		return p.refuse(p.windows[0].start, errors.New("the pool is more than 2 GiB from the code"))
	}
	return nil
}

func (p *plan) firstFreePage() isa.Addr {
	var end uint64
	for _, s := range p.file.Segments {
		end = max(end, s.Vaddr+s.Memsz)
	}
	return isa.Addr(alignUp(end, pageSize))
}

func (p *plan) takePool(size int) isa.Addr {
	p.poolEnd += isa.Addr(size)
	return p.poolEnd - isa.Addr(size)
}

// reaches reports whether s_branch can go from e's site to a body at place, and back.
func reaches(e edit, place isa.Addr) bool {
	return isa.InBranchRange(e.addr, place) && isa.InBranchRange(place+isa.Addr(e.length), e.end())
}

// findHoles keeps the padding that nothing can jump into, split at the ends of functions.
func (p *plan) findHoles() {
	for _, h := range p.padding {
		f := p.function(h.start - 4)
		end := h.start
		for end < h.end && !p.has(end, isTarget|isRelocated) {
			end += 4
		}
		if f.opaque {
			continue
		}
		if h.start < f.end && f.end < end {
			p.holes = append(p.holes, hole{h.start, f.end &^ 3})
			h.start = alignUp(f.end, 4)
		}
		if h.start < end {
			p.holes = append(p.holes, hole{h.start, end})
		}
	}
}

// takeSled returns the nearest padding in e's function that has room for its body, or 0.
func (p *plan) takeSled(e edit) isa.Addr {
	// Looking no further keeps a function with many small holes linear.
	const neighbours = 8
	f := p.function(e.addr)
	after := sort.Search(len(p.holes), func(i int) bool { return p.holes[i].start > e.addr })
	distance := func(h *hole) isa.Addr { return max(h.start, e.addr) - min(h.start, e.addr) }
	var best *hole
	for i := max(0, after-neighbours); i < min(after+neighbours, len(p.holes)); i++ {
		h := &p.holes[i]
		fits := h.size() >= int(e.length)+branchSize && f.start <= h.start && h.end <= f.end
		if fits && reaches(e, h.start) && p.inst(h.start).Op == isa.S_NOP && (best == nil || distance(h) < distance(best)) {
			best = h
		}
	}
	if best == nil {
		return 0
	}
	place := best.start
	best.start += isa.Addr(e.length) + branchSize
	return place
}

// writeDetours writes the jumps, and the bodies that go in sleds or in pool.
func (p *plan) writeDetours(out, pool []byte) {
	if !p.toA0 { // which has dropped every clause already
		for _, e := range p.detours {
			p.dropClauseOver(out, e.addr)
		}
	}
	for i, e := range p.detours {
		place := p.places[i]
		if place == 0 {
			continue
		}
		back := place + isa.Addr(e.length)
		var room []byte
		if place >= p.poolAddr {
			room = pool[place-p.poolAddr:]
		} else {
			room = p.span(out, place, back+branchSize)
		}
		appendBranch(append(room[:0], p.body(e)...), back, e.end())
		fillWithNops(appendBranch(p.span(out, e.addr, e.end())[:0], e.addr, place))
	}
	p.writeWindows(out, pool)
}

// appendBranch relies on the plan for the range.
func appendBranch(code []byte, from, to isa.Addr) []byte {
	in, _ := isa.BranchTo(from, to)
	return in.Append(code)
}

// fill repeats an instruction up to the capacity of code.
func fill(code []byte, in isa.Inst) {
	for len(code) < cap(code) {
		code = in.Append(code)
	}
}

func fillWithNops(code []byte) { fill(code, isa.Nop(0)) }
