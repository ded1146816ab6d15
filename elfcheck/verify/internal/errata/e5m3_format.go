package errata

import (
	"math"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// E5M3 is unsigned, with five bits of exponent, biased by 15, and three of fraction.
const (
	e5m3Largest = 0xfe
	e5m3NaN     = 0xff
	// droppedBits is how many bits of an f32 fall below E5M3's last.
	droppedBits = 20

	f32Sign     = 1 << 31
	f32Infinity = 0x7f800000
	f32QuietNaN = 0x7fc00000
)

// e5m3Value returns the number that a code stands for. A fractional code gives one in between.
func e5m3Value(code float64) float32 {
	exponent := max(1, math.Floor(code/8))
	return float32(math.Ldexp(code-8*(exponent-1), int(exponent)-18))
}

// e5m3Code is the inverse of e5m3Value, for a finite number that is not negative.
func e5m3Code(bits uint32) float64 {
	x := float64(math.Float32frombits(bits))
	_, exponent := math.Frexp(max(x, 0x1p-14))
	return float64(8*(exponent+13)) + math.Ldexp(x, 4-exponent)
}

func isNaN(bits uint32) bool { return bits&^f32Sign > f32Infinity }

// codes lists the acceptable results of a conversion, the exact one first.
type codes [3]uint32

func limited(limit, exact, second, third float64) codes {
	return codes{uint32(min(exact, limit)), uint32(min(second, limit)), uint32(min(third, limit))}
}

// e5m3Rules are one account of how B0 converts a number, that is no NaN, to E5M3.
type e5m3Rules struct {
	nearest    func(bits uint32, saturates bool) codes
	stochastic func(bits, noise uint32, saturates bool) codes
	// modifiers says that an output modifier may have an effect, which is not known.
	modifiers bool
}

func e5m3Meaning(rules e5m3Rules) *equivalence.Meaning {
	return &equivalence.Meaning{Conversion: func(in *isa.Inst) equivalence.Conversion {
		c := &e5m3Conversion{e5m3Rules: rules, op: in.Op, sources: [2]isa.Operand{in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0)}}
		if n, ok := in.ByteSel(); ok {
			c.shift = 8 * n
		} else if in.Operand(isa.Dst, 0).Hi {
			c.shift = 16
		}
		modifiesBits := slices.ContainsFunc(c.sources[c.numFloats():], func(o isa.Operand) bool { return o.Neg || o.Abs })
		if modifiesBits || rules.modifiers && in.OMod() != 0 {
			return nil
		}
		return c
	}}
}

// An e5m3Conversion is an instruction that converts to or from E5M3.
type e5m3Conversion struct {
	e5m3Rules
	op      isa.Op
	sources [2]isa.Operand
	// shift is where the codes lie in their register, in bits.
	shift int
}

// numFloats counts the sources that are floats. They come first.
func (c *e5m3Conversion) numFloats() int {
	switch c.op {
	case isa.V_CVT_PK_FP8_F32:
		return 2
	case isa.V_CVT_SR_FP8_F32:
		return 1
	}
	return 0
}

func (c *e5m3Conversion) Convert(lane equivalence.Lane, got uint32) (exact uint32, acceptable bool) {
	if c.numFloats() == 0 {
		exact = unpack(lane.Sources[0]>>c.shift&0xff, got)
		return exact, got == exact
	}
	exact, closest := lane.Old, lane.Old
	for i := range c.numFloats() {
		allowed, shift := c.codesOf(lane, i), c.shift+8*i
		code := got >> shift & 0xff
		if !slices.Contains(allowed[:], code) {
			code = allowed[0]
		}
		exact = exact&^(0xff<<shift) | allowed[0]<<shift
		closest = closest&^(0xff<<shift) | code<<shift
	}
	return exact, got == closest
}

func unpack(code, got uint32) uint32 {
	switch {
	case code != e5m3NaN:
		return math.Float32bits(e5m3Value(float64(code)))
	case isNaN(got):
		return got
	}
	return f32QuietNaN
}

// codesOf converts the ith source.
func (c *e5m3Conversion) codesOf(lane equivalence.Lane, i int) codes {
	bits := lane.Sources[i]
	if c.sources[i].Abs {
		bits &^= f32Sign
	}
	if c.sources[i].Neg {
		bits ^= f32Sign
	}
	switch {
	case isNaN(bits):
		return codes{e5m3NaN, e5m3NaN, e5m3NaN}
	case c.op == isa.V_CVT_SR_FP8_F32:
		return c.stochastic(bits, lane.Sources[1], lane.Saturates)
	}
	return c.nearest(bits, lane.Saturates)
}
