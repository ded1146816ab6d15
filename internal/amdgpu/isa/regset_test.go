package isa_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	. "github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A plainSet is the obvious way to keep a RegSet.
type plainSet [NumRegs]bool

func (p *plainSet) asRegSet() (s RegSet, list []Reg) {
	for r, has := range p {
		if has {
			s.Add(Reg(r), 1)
			list = append(list, Reg(r))
		}
	}
	return s, list
}

func TestRegSetAgreesWithAPlainSet(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	var set RegSet
	var want plainSet
	for range 3000 {
		var other RegSet
		first := rng.IntN(NumRegs)
		count := rng.IntN(min(300, NumRegs-first+1))
		other.Add(Reg(first), count)
		operation, overlaps := rng.IntN(5), set.Overlaps(&other)
		if overlaps != slices.Contains(want[first:first+count], true) {
			t.Fatalf("%s and %s: Overlaps is %v", names(set), names(other), overlaps)
		}
		switch operation {
		case 0:
			set.Intersect(&other)
			clear(want[:first])
			clear(want[first+count:])
		case 1:
			set.Subtract(&other)
			clear(want[first : first+count])
		case 2:
			set.Remove(Reg(first))
			want[first] = false
		default:
			set.Union(&other)
			copy(want[first:], slices.Repeat([]bool{true}, count))
		}
		same, list := want.asRegSet()
		if set != same || !slices.Equal(slices.Collect(set.All()), list) || set.IsEmpty() != (len(list) == 0) {
			t.Fatalf("after operation %d: got %s, want %v", operation, names(set), list)
		}
	}
}
