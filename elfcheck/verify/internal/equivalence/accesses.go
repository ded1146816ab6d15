package equivalence

import (
	"iter"
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// An entry is an access, and the line that made it.
type entry struct {
	*machine.Access
	line int
}

// An accessIndex sorts the log of one run.
type accessIndex struct {
	// described has the loads, stores and atomics, and opaque the effects that have no description.
	described, opaque []entry
	// byLane has the described ones again: those of the wave as a whole, and then each lane's.
	byLane [1 + machine.NumLanes][]entry
}

func (x *accessIndex) index(log []machine.Access, ends []int) {
	if len(x.described) > 0 {
		for i := range x.byLane {
			x.byLane[i] = x.byLane[i][:0]
		}
	}
	x.described, x.opaque = x.described[:0], x.opaque[:0]
	line := 0
	for i := range log {
		for i >= ends[line] {
			line++
		}
		e := entry{&log[i], line}
		if e.Kind == machine.Unknown {
			x.opaque = append(x.opaque, e)
			continue
		}
		x.described = append(x.described, e)
		x.byLane[1+e.Lane] = append(x.byLane[1+e.Lane], e)
	}
}

// peers yields the accesses that could stand for one in the given lane.
// A scalar load may stand for the same load in every lane, and the reverse.
func (x *accessIndex) peers(lane int) iter.Seq[entry] {
	lists := [2][]entry{x.described}
	if lane != machine.NoLane {
		lists = [2][]entry{x.byLane[1+lane], x.byLane[0]}
	}
	return func(yield func(entry) bool) {
		for _, list := range lists {
			for _, e := range list {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// countCovering counts the accesses of like's kind and lane that touch all its bytes.
func (x *accessIndex) countCovering(like entry) (n int) {
	for e := range x.peers(like.Lane) {
		if e.Kind == like.Kind && overlap(like.Access, e.Access) == firstBytes(like.Size) {
			n++
		}
	}
	return n
}

// touchedTwice returns the bytes of like that two lines access in its kind and lane.
func (x *accessIndex) touchedTwice(like entry) (twice byteSet) {
	var earlier, current byteSet
	line := None
	for e := range x.peers(like.Lane) {
		if e.line != line {
			earlier, current, line = earlier|current, 0, e.line
		}
		if e.Kind == like.Kind {
			current |= overlap(like.Access, e.Access)
			twice |= earlier & current
		}
	}
	return twice
}

// A byteSet has a bit for each byte of an access. None is larger than 64 bytes.
type byteSet uint64

func firstBytes(n int) byteSet { return 1<<n - 1 }

func (s byteSet) first() int { return bits.TrailingZeros64(uint64(s)) }

// distance returns how far b starts after a.
func distance(a, b *machine.Access) int64 {
	if a.Space == machine.LDS || a.Space == machine.Scratch {
		return int64(int32(b.Address - a.Address))
	}
	return int64(b.Address - a.Address)
}

// sameMemory reports whether two accesses can reach the same bytes.
func sameMemory(a, b *machine.Access) bool {
	isGlobal := func(s machine.Space) bool { return s != machine.LDS && s != machine.Scratch }
	return a.Space == b.Space || isGlobal(a.Space) && isGlobal(b.Space)
}

// overlap returns the bytes of a that b touches too.
func overlap(a, b *machine.Access) byteSet {
	d := distance(a, b)
	if d >= int64(a.Size) || d <= -int64(b.Size) || !sameMemory(a, b) {
		return 0
	}
	start, end := max(int(d), 0), min(int(d)+b.Size, a.Size)
	return firstBytes(end) &^ firstBytes(start)
}

// agreement returns the bytes of a for which b, an access of the same kind, does the same.
func agreement(a, b *machine.Access) byteSet {
	shared := overlap(a, b)
	switch {
	case shared == 0 || a.Kind == machine.Load:
		return shared
	case a.Kind == machine.Atomic && (a.Address != b.Address || a.Size != b.Size):
		return 0
	case a.Kind == machine.Atomic && a.Variant != b.Variant:
		return shared // Two operations can only be compared by what they leave in memory.
	case a.Kind == machine.Atomic && a.Data != b.Data:
		return 0
	}
	d := int(distance(a, b))
	for rest := shared; rest != 0; rest &= rest - 1 {
		if i := rest.first(); a.Data[i] != b.Data[i-d] {
			shared &^= 1 << i
		}
	}
	return shared
}
