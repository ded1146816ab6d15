package equivalence

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// On some samples the input does something for which no program may ask. They prove nothing, and are passed over.

// lanesRace reports whether, on this sample, one lane of the input reads bytes that another writes.
// What it finds there depends on an order among lanes that no instruction promises.
func (b *bench) lanesRace() bool {
	list := b.want.described
	reads := slices.ContainsFunc(list, func(e entry) bool { return e.Kind != machine.Store })
	if !reads || !slices.ContainsFunc(list, func(e entry) bool { return e.Kind != machine.Load }) {
		return false
	}
	sorted := slices.SortedFunc(slices.Values(list), func(x, y entry) int { return cmp.Compare(x.Address, y.Address) })
	for i, x := range sorted {
		for _, y := range sorted[i+1:] {
			if y.Address-x.Address >= uint64(x.Size) {
				break
			}
			readsWritten := x.Kind != y.Kind || x.Kind == machine.Atomic
			betweenLanes := x.Lane != y.Lane && x.Space != machine.Scratch // Each lane has scratch of its own.
			if readsWritten && betweenLanes && sameMemory(x.Access, y.Access) {
				return true
			}
		}
	}
	// An access that wraps round the end of its space meets the first ones.
	return slices.ContainsFunc(sorted, func(e entry) bool { return e.Lane != sorted[0].Lane && overlap(e.Access, sorted[0].Access) != 0 })
}

// wrapsInBuffer reports whether an access of the input runs past the end of a buffer's 32 bits
// of offset. That shows as a part of it that the output makes exactly 2^32 bytes away.
func (b *bench) wrapsInBuffer() bool {
	for _, want := range b.want.described {
		if want.Space != machine.Buffer {
			continue
		}
		for got := range b.got.peers(want.Lane) {
			d := distance(want.Access, got.Access) + 1<<32
			if 0 < d && d < int64(want.Size) {
				return true
			}
		}
	}
	return false
}
