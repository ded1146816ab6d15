package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// Once both sides touch the same bytes, this file compares how often and in which order they do.

// compareRepeats reports whether each access is made as often on both sides. Other waves could tell.
// The output may repeat a load, though, and any access to a lane's private memory.
func (b *bench) compareRepeats() bool {
	if !b.showsOrder {
		return true
	}
	for _, e := range slices.Backward(b.got.described) {
		mayRepeat := e.Kind == machine.Load || e.Space == machine.Scratch
		if !mayRepeat && b.got.countCovering(e) > max(1, b.want.countCovering(e)) {
			b.noteEffect(Repeated, entry{}, e, e.Address)
			return false
		}
	}
	for _, e := range slices.Backward(b.want.described) {
		if e.Kind == machine.Atomic && b.got.countCovering(e) < b.want.countCovering(e) {
			b.noteEffect(Missing, e, entry{}, e.Address)
			return false
		}
		if lost := b.want.touchedTwice(e) &^ b.got.touchedTwice(e); lost != 0 {
			b.noteEffect(Missing, e, entry{}, e.Address+uint64(lost.first()))
			return false
		}
	}
	return true
}

// compareOrder reports whether the output keeps the order of the input's instructions wherever that
// could be seen. Two addresses may always meet, whatever the samples say, unless both only load.
func (b *bench) compareOrder() bool {
	if !b.showsOrder {
		return true
	}
	all := slices.Concat(b.got.described, b.got.opaque)
	for _, early := range all {
		for _, late := range all {
			swapped := early.line < late.line && b.serves[late.line] != None && b.serves[early.line] > b.serves[late.line]
			if swapped && b.mayConflict(early, late) {
				b.effects = append(b.effects, EffectDifference{Fault: OtherOrder, In: b.serves[late.line], Out: early.line, Got: *early.Access})
				return false
			}
		}
	}
	return true
}

func (b *bench) mayConflict(x, y entry) bool {
	if x.Kind == machine.Unknown || y.Kind == machine.Unknown {
		return true
	}
	if x.Kind == machine.Load && y.Kind == machine.Load {
		// Two loads of the same bytes could have changed places, and so their scopes, with no other sign.
		return x.Policy != y.Policy && overlap(x.Access, y.Access) != 0
	}
	// Random addresses lie this close only if they have one base, and then they never meet unless they do here.
	const near = 1 << 24
	d := distance(x.Access, y.Access)
	apart := -near < d && d < near && overlap(x.Access, y.Access) == 0
	return sameMemory(x.Access, y.Access) && !apart
}

// compareFinalBytes finds an atomic that stands for another and has another outcome,
// and two stores to one address that the output makes in the other order.
func (b *bench) compareFinalBytes() {
	for _, want := range b.want.described {
		if want.Kind == machine.Load || want.Kind == machine.Store && !b.showsOrder {
			continue
		}
		var wanted, found [len(want.Data)]byte
		b.want.Peek(want.Space, want.Lane, want.Address, wanted[:want.Size])
		b.got.Peek(want.Space, want.Lane, want.Address, found[:want.Size])
		if wanted == found {
			continue
		}
		fault := OtherOutcome
		for other := range b.want.peers(want.Lane) {
			if other.line == want.line && other.Access != want.Access && overlap(want.Access, other.Access) != 0 {
				fault = OtherWinner
			}
		}
		b.noteEffect(fault, want, entry{}, want.Address)
		return
	}
}
