package machine

import "math/bits"

// A laneSet has a bit for each lane, as EXEC does.
type laneSet uint32

const (
	allLanes laneSet = 1<<NumLanes - 1
	// onlyLaneZero is where a scalar instruction does its work.
	onlyLaneZero laneSet = 1
)

func (s laneSet) has(lane int) bool { return s>>lane&1 != 0 }

func (s *laneSet) add(lane int) { *s |= 1 << lane }

// first returns the lowest lane, or lane 0 of an empty set.
func (s laneSet) first() int { return bits.TrailingZeros32(uint32(s)) % NumLanes }

// all yields the lanes in ascending order.
func (s laneSet) all(yield func(lane int) bool) {
	for ; s != 0; s &= s - 1 {
		if !yield(s.first()) {
			return
		}
	}
}
