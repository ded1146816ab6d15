package equivalence

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// The values at which arithmetic is most likely to go wrong, as words and as halves of words.
var (
	edgeWords = [...]uint32{
		0, 0, 0, 0, 1, 2, 0xffffffff, 0xffffffff, 0xffffffff, 0xfffffffe, 0x7fffffff, 0x80000000, 0x80000000, 0x80000001,
		0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0xffff, 0x10000, 0xffff0000, 0x7fffff, 0x800000, 0xffffff, 0x1000000,
		0x3f000000, 0xbf000000, 0x3effffff, 0x3f800000, 0xbf800000, 0x3f7fffff, 0x3fc00000, 0x40200000, 0xc0200000, // around 0.5, 1 and ties
		0x33000000, 0x38800000, 0x477fe000, 0x477ff000, 0x4b000000, // the ends of f16, and 2^23
		0x4f000000, 0xcf000000, 0x4f800000, 0x7f7fffff, 0xff7fffff, // the ends of i32, u32 and f32
		0x7f800000, 0xff800000, 0x7fc00000, 0xffc00000, 0x7f800001, // infinities and NaNs
		0x3ff00000, 0xbff00000, 0x00100000, 0x41e00000, 0x7ff00000, 0xfff00000, 0x7ff80000, // high words of f64
	}
	// extremeWords are so few that chance soon puts every register, or pair of them, at one together.
	extremeWords = [...]uint32{0, 0, 0, 0, 0x80000000, 0x80000000, 0xffffffff, 0xffffffff, 1, 0x7fffffff, 0x7f800000, 0x7ff00000}
	edgeHalves   = [...]uint32{
		0, 1, 15, 16, 0x7f, 0x80, 0xff, 0x100, 0x7fff, 0x8000, 0x8001, 0xffff,
		0x03ff, 0x0400, 0x3800, 0x3c00, 0xbc00, 0x7bff, 0x7c00, 0xfc00, 0x7e00, 0x3f80, 0x7f80, 0x7fc0,
	}
)

// A register is put at a constant and at its two neighbours: first every word, and then every pair of words.
const (
	numNeighbours  = 3
	waysAtConstant = 2 * numNeighbours
)

// atConstant returns the nth way to put a register at one of the program's constants.
// Chance alone would seldom find the one value at which < and <= differ.
func (p *program) atConstant(n int, reg isa.Reg) uint32 {
	way := n % waysAtConstant
	value := p.constants[n/waysAtConstant%len(p.constants)] + uint64(way%numNeighbours) - 1
	if isHighWord := way >= numNeighbours && reg%2 != 0; isHighWord {
		return uint32(value >> 32)
	}
	return uint32(value)
}

// A dice deals small numbers out of one random word.
type dice uint32

func (d *dice) roll(sides int) uint32 {
	face := uint32(*d) % uint32(sides)
	*d /= dice(sides)
	return face
}

// nudge returns a value or one of its neighbours.
func (d *dice) nudge(value uint32) uint32 {
	return value + [...]uint32{0, 0, 1, ^uint32(0)}[d.roll(4)]
}

// mirror returns a value, its negation or complement, or the float with the other sign.
func (d *dice) mirror(value uint32) uint32 {
	const sign = 1 << 31
	return [...]uint32{value, value, value, value, value, -value, ^value, value ^ sign}[d.roll(8)]
}

// A shape is a kind of value that chance alone would seldom give.
type shape uint8

const (
	anyWord shape = iota
	edgeWord
	twoEdgeHalves
	smallCount
	powerOfTwo
	nearbyFloat
	nearConstant
	likeAnother
	shortWord
	tie
)

// shapes lists each as often as it should come.
var shapes = [...]shape{
	edgeWord, edgeWord, edgeWord, edgeWord, twoEdgeHalves, smallCount, smallCount, powerOfTwo, nearbyFloat,
	nearConstant, nearConstant, likeAnother, likeAnother, likeAnother, shortWord, tie, tie, anyWord,
}

// edgeValue shapes random bits into the value of the nth name in a lane.
func (s *sample) edgeValue(p *program, bits uint64, n, lane int) uint32 {
	word, d := uint32(bits), dice(bits>>32)
	switch kind := shapes[d.roll(len(shapes))]; {
	case kind == edgeWord:
		return edgeWords[d.roll(len(edgeWords))]
	case kind == twoEdgeHalves:
		return edgeHalves[d.roll(len(edgeHalves))] | edgeHalves[d.roll(len(edgeHalves))]<<16
	case kind == smallCount:
		// Shift counts and lane numbers, and a little past them on both sides.
		return d.roll(76) - 8
	case kind == powerOfTwo:
		return d.mirror(d.nudge(1 << d.roll(32)))
	case kind == nearbyFloat:
		// Floats from 1/8 to 32, which are near enough for their sums to round. With few bits, they tie.
		const signAndFraction, eighth = 0x807fffff, 0x3e000000
		return (word&signAndFraction + eighth + d.roll(8)<<23) &^ (1<<(d.roll(3)*10) - 1)
	case kind == nearConstant && len(p.constants) > 0:
		return d.nearConstant(p)
	case kind == likeAnother && n > 0:
		// Comparisons and carries turn on two values being equal, or adding up to nothing.
		other := int(d.roll(n))
		if !p.registers[other].IsVGPR() {
			lane = 0
		}
		return d.nudge(d.mirror(s.values[other][lane]))
	case kind == shortWord:
		return word >> d.roll(32)
	case kind == tie:
		// Rounding turns on the dropped bits being just a half.
		half := uint32(1) << d.roll(32)
		return d.nudge(word&^(half-1) | half)
	}
	return word
}

func (d *dice) nearConstant(p *program) uint32 {
	return d.nudge(d.mirror(uint32(p.constants[d.roll(len(p.constants))])))
}
