package builtin

import (
	"iter"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An extent is a run of bytes of code.
type extent struct{ start, end isa.Addr }

func (e extent) size() int { return int(e.end - e.start) }

// take cuts size bytes from the front, if there are as many.
func (e *extent) take(size int) (isa.Addr, bool) {
	if e.size() < size {
		return 0, false
	}
	e.start += isa.Addr(size)
	return e.start - isa.Addr(size), true
}

// branchRange is a distance that s_branch covers in both directions, also when counted from the end of a site.
const branchRange = 128<<10 - 32

// A zone is one of the equal parts into which addresses are cut, so that a search for room looks only nearby.
type zone int64

const zoneSize = 8 << 10

func zoneOf(addr isa.Addr) zone { return zone(int64(addr) / zoneSize) }

func (z zone) extent() extent { return extent{isa.Addr(z) * zoneSize, isa.Addr(z+1) * zoneSize} }

// zonesBetween yields the zones from first to last, in either direction. An address that has wrapped counts as negative.
func zonesBetween(first, last isa.Addr) iter.Seq[zone] {
	return func(yield func(zone) bool) {
		z, end, step := zoneOf(first), zoneOf(last), zone(1)
		if end < z {
			step = -1
		}
		for yield(z) && z != end {
			z += step
		}
	}
}

func between(addr, a, b isa.Addr) bool {
	return min(int64(a), int64(b)) <= int64(addr) && int64(addr) <= max(int64(a), int64(b))
}

// room is the bytes among the code that nothing uses: padding, and what moved code has vacated.
type room struct {
	// unsorted has not been put in zones yet. Most objects never ask for room.
	unsorted []extent
	zones    map[zone]*zoneRoom
}

type zoneRoom struct {
	free []extent
	// largest is at least the size of each.
	largest int
}

func (r *room) add(extents ...extent) {
	for _, e := range extents {
		if e.size() > 0 {
			r.unsorted = append(r.unsorted, e)
		}
	}
}

func (r *room) sort() {
	if r.zones == nil {
		r.zones = map[zone]*zoneRoom{}
	}
	for _, e := range r.unsorted {
		for e.size() > 0 {
			z := zoneOf(e.start)
			part := e
			if e.size() > zoneSize {
				part.end = z.extent().end
			}
			if r.zones[z] == nil {
				r.zones[z] = new(zoneRoom)
			}
			r.zones[z].free = append(r.zones[z].free, part)
			r.zones[z].largest = max(r.zones[z].largest, part.size())
			e.start = part.end
		}
	}
	r.unsorted = r.unsorted[:0]
}

// take returns size bytes that start between two addresses, by preference near the first.
func (r *room) take(size int, first, last isa.Addr) (isa.Addr, bool) {
	r.sort()
	for z := range zonesBetween(first, last) {
		if in := r.zones[z]; in != nil && in.largest >= size {
			if place, ok := in.take(size, first, last); ok {
				return place, true
			}
		}
	}
	return 0, false
}

func (z *zoneRoom) take(size int, first, last isa.Addr) (isa.Addr, bool) {
	largest := 0
	for i := len(z.free) - 1; i >= 0; i-- {
		e := &z.free[i]
		if e.size() < size || !between(e.start, first, last) {
			largest = max(largest, e.size())
			continue
		}
		place, _ := e.take(size)
		if e.size() == 0 {
			*e, z.free = z.free[len(z.free)-1], z.free[:len(z.free)-1]
		}
		return place, true
	}
	z.largest = largest
	return 0, false
}
