package machine

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Values says what a seed fills registers and memory with.
type Values uint8

const (
	// Random makes every bit a coin toss. Two lanes' addresses all but never meet.
	Random Values = iota
	// Edges favours what chance would miss: small numbers, the ends of each
	// type's range, infinities and NaNs, and registers that equal each other.
	Edges
)

// A domain keeps the pseudo-random numbers for one purpose apart from the others.
type domain uint64

const (
	registerDomain domain = iota + 1
	pairDomain
	commonDomain
	hardwareDomain
	specialDomain
	memoryDomain
	opaqueDomain
)

// mix folds a value into a digest, with the finalizer of SplitMix64.
func mix(digest, value uint64) uint64 {
	z := digest*0x2545f4914f6cdd1d + value + 0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// draw returns the pseudo-random number that the seed assigns to a key.
func (m *Machine) draw(d domain, key uint64) uint64 { return mix(m.seed+uint64(d), key) }

// fillRegister gives the first values of a register, in as many lanes as it has.
func (m *Machine) fillRegister(r isa.Reg, lanes []uint32) {
	own, ofPair := m.draw(registerDomain, uint64(r)), m.draw(pairDomain, uint64(r/2))
	for lane := range lanes {
		lanes[lane] = m.initialWord(mix(own, uint64(lane)), lane)
		if m.values == Random {
			continue
		}
		// One time in four, both registers of a pair agree to hold an edge of a 64-bit type.
		if random := mix(ofPair, uint64(lane)); random>>62 == 0 {
			lanes[lane] = uint32(m.edgePair(random, lane) >> (r % 2 * 32))
		}
	}
}

var edgePairs = [...]uint64{
	0, 1, math.MaxUint64, math.MaxInt64, 1 << 63, math.MaxUint32, 1 << 32,
	0x3fe0 << 48, 0x3ff0 << 48, 0xbff0 << 48, 0x4004 << 48, // 0.5, 1, -1 and 2.5
	0x7ff0 << 48, 0xfff0 << 48, 0x7ff8 << 48, // infinities and a NaN
}

func (m *Machine) edgePair(random uint64, lane int) uint64 {
	switch kind := random >> 60; kind {
	case 0:
		return edgePairs[random%uint64(len(edgePairs))]
	case 1:
		// Floats from 1/8 to 32.
		const eighth = 0x3fc0 << 48
		return random<<63 | (eighth + random&lowBits(55))
	}
	return m.draw(commonDomain, uint64(lane))
}

var (
	edgeWords = [...]uint32{
		0, 0, 1, 0xffffffff, 0xffffffff, 0xfffffffe, 0x7fffffff, 0x80000000, 0x80000001,
		0xff, 0x100, 0xffff, 0x10000, 0x7fffff, 0x800000, 0xffffff, 0x1000000,
		0x3f000000, 0x3f800000, 0xbf800000, 0x40200000, // 0.5, 1, -1 and 2.5
		0x477fe000, 0x4f000000, 0x4f800000, 0x7f7fffff, // the largest f16, 2^31, 2^32 and the largest f32
		0x7f800000, 0xff800000, 0x7fc00000, 0x7f800001, // infinities and NaNs
		0x3ff00000, 0x7ff00000, 0xfff00000, // the high words of 1 and the infinities in f64
	}
	edgeHalves = [...]uint32{
		0, 1, 0x7f, 0x80, 0xff, 0x7fff, 0x8000, 0xffff,
		0x03ff, 0x3800, 0x3c00, 0xbc00, 0x7bff, 0x7c00, 0xfc00, 0x7e00,
	}
)

// initialWord shapes a pseudo-random number into the first value of a word in a lane.
func (m *Machine) initialWord(random uint64, lane int) uint32 {
	word := uint32(random)
	if m.values == Random {
		return word
	}
	switch kind := random >> 61; kind {
	case 0, 1:
		return edgeWords[word%uint32(len(edgeWords))]
	case 2:
		const count = uint32(len(edgeHalves))
		return edgeHalves[word%count] | edgeHalves[word/count%count]<<16
	case 3:
		// Shift counts and lane numbers, and a little past them on both sides.
		return word%80 - 8
	case 4:
		// Floats from 1/8 to 32, which are near enough for their sums to round.
		const signAndFraction, eighth = 0x807fffff, 0x3e000000
		return word&signAndFraction + eighth + word&(7<<23)
	case 5, 6:
		// All the registers that come here are equal in this lane.
		return uint32(m.draw(commonDomain, uint64(lane)))
	}
	return word
}
