package errata

import (
	"math"
	"sync"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// e5m3Edges returns the floats at which a conversion to E5M3 can go wrong:
// each code and each tie with its neighbours, each exponent, and the special values.
var e5m3Edges = sync.OnceValue(func() []uint32 {
	const pastF16Tie = 1<<12 + 1
	var list []uint32
	around := func(bits uint32, distances ...uint32) {
		list = append(list, bits)
		for _, d := range distances {
			list = append(list, bits+d, bits-d)
		}
	}
	for code := range e5m3NaN + 2 {
		around(math.Float32bits(e5m3Value(float64(code))), 1, pastF16Tie)
		around(math.Float32bits(e5m3Value(float64(code)+0.5)), 1, pastF16Tie, 1<<(code%droppedBits), 1<<(13+code%7))
	}
	for exponent := range uint32(256) {
		around(exponent<<23, 1)
		list = append(list, f32Sign|exponent<<23|exponent)
	}
	for bit := range 23 {
		list = append(list, f32Infinity|1<<bit, f32Sign|f32Infinity|1<<bit)
	}
	return append(list, f32Sign|f32Infinity, f32Sign)
})

const (
	numCodes = 256
	// numInRange is how many random values within E5M3's range follow the edges.
	numInRange = 1024
	// Each value meets so many kinds of noise.
	numNoises = 4
)

// NumEdges counts the codes, or else the values, each once for each kind of noise.
func (c *e5m3Conversion) NumEdges() int {
	values := len(e5m3Edges()) + numInRange
	switch c.op {
	case isa.V_CVT_PK_FP8_F32:
		return values
	case isa.V_CVT_SR_FP8_F32:
		return numNoises * values
	}
	return numCodes
}

func (c *e5m3Conversion) Edge(n int, random uint64) [2]uint32 {
	bits, values := uint32(random), len(e5m3Edges())+numInRange
	switch c.op {
	case isa.V_CVT_PK_FP8_F32:
		// Both sources go through all values, from opposite ends.
		return [2]uint32{c.signed(0, edgeValue(n, bits)), c.signed(1, edgeValue(values-1-n, uint32(random>>32)))}
	case isa.V_CVT_SR_FP8_F32:
		value := edgeValue(n%values, uint32(random>>32))
		leastThatCarries := -value<<(32-droppedBits) | bits>>droppedBits
		noise := [numNoises]uint32{bits, 0, math.MaxUint32, leastThatCarries}
		return [2]uint32{c.signed(0, value), noise[n/values]}
	}
	return [2]uint32{bits&^(0xff<<c.shift) | uint32(n)<<c.shift}
}

func edgeValue(n int, random uint32) uint32 {
	const lowest, span = 0x35000000, 0x14000000 // From 2^-21 to 2^19.
	if edges := e5m3Edges(); n < len(edges) {
		return edges[n]
	}
	return lowest + random%span
}

// signed returns what the ith source must hold for the conversion to see a value.
func (c *e5m3Conversion) signed(i int, value uint32) uint32 {
	if c.sources[i].Neg {
		return value ^ f32Sign
	}
	return value
}
