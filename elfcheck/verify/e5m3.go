package verify

import (
	"fmt"
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// E5M3 is unsigned, with five bits of exponent, biased by 15, and three of fraction.
const (
	e5m3Largest = 0xfe
	e5m3NaN     = 0xff
	// e5m3Top is the first value that f16, which has the same bias, cannot hold.
	e5m3Top = 65536
	// noiseBits is how many bits of an f32 fall below E5M3's last.
	noiseBits = 20
	f32Sign   = 1 << 31
	f32Inf    = 0x7f800000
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

// viaF16 rounds a fractional code to f16's seven more bits.
func viaF16(code float64) float64 { return math.RoundToEven(code*128) / 128 }

// A codes lists the acceptable results of a conversion, the exact one first.
type codes [3]uint32

func saturate(exact, other, third float64) codes {
	return codes{uint32(min(exact, e5m3Largest)), uint32(min(other, e5m3Largest)), uint32(min(third, e5m3Largest))}
}

func isNaN(bits uint32) bool { return bits&^f32Sign > f32Inf }

func notNegative(bits uint32) uint32 {
	if bits&f32Sign != 0 {
		return 0
	}
	return bits
}

// nearestCodes rounds to nearest even. Nothing public says that B0 does so to
// the last bit, and comgr rounds through f16, and ties upward above f16's range.
func nearestCodes(bits uint32) codes {
	if isNaN(bits) {
		return codes{e5m3NaN, e5m3NaN, e5m3NaN}
	}
	if bits = notNegative(bits); bits == f32Inf {
		return codes{e5m3Largest, e5m3NaN, e5m3NaN}
	}
	code := e5m3Code(bits)
	comgr := math.RoundToEven(viaF16(code))
	if math.Float32frombits(bits) >= e5m3Top {
		comgr = math.Floor(code + 0.5)
	}
	return saturate(math.RoundToEven(code), comgr, comgr)
}

// stochasticCodes adds the noise below the last bit that is kept, and truncates.
// Among the subnormals that bit may be taken as the result's or as the source's.
// comgr rounds the sum to f16 first, and makes 0xfc of a sum that is no longer a number.
func stochasticCodes(bits, noise uint32) codes {
	if isNaN(bits) {
		return codes{e5m3NaN, e5m3NaN, e5m3NaN}
	}
	bits, noise = notNegative(bits), noise>>(32-noiseBits)
	sum := bits + noise
	if sum >= f32Inf {
		return codes{e5m3Largest, e5m3NaN, 0xfc}
	}
	comgr := e5m3Code(sum)
	if math.Float32frombits(sum) < e5m3Top {
		comgr = viaF16(comgr)
	}
	return saturate(math.Floor(e5m3Code(sum)), math.Floor(e5m3Code(bits)+float64(noise)/(1<<noiseBits)), math.Floor(comgr))
}

// A conversion is an instruction that converts to or from E5M3.
type conversion struct {
	op      isa.Op
	dst     isa.Reg
	sources [2]isa.Operand
	// shift is where the codes lie in their register, in bits.
	shift int
}

func conversionOf(in *isa.Inst, mode isa.Mode) (c conversion, ok bool) {
	dst := in.Operand(isa.Dst, mode)
	c = conversion{op: in.Op, dst: dst.Reg, sources: [2]isa.Operand{in.Operand(isa.Src0, mode), in.Operand(isa.Src1, mode)}}
	if n, ok := in.ByteSel(); ok {
		c.shift = 8 * n
	} else if dst.Hi {
		c.shift = 16
	}
	_, dpp := in.DPP()
	for i, o := range c.sources {
		isFloat := in.Op == isa.V_CVT_PK_FP8_F32 || in.Op == isa.V_CVT_SR_FP8_F32 && i == 0
		if o.Kind == isa.Special || o.Kind == isa.Register && o.Reg == isa.Null || (o.Neg || o.Abs) && !isFloat {
			return c, false
		}
	}
	return c, !dpp && in.OMod() == 0
}

// edgeValues returns the floats at which a conversion to E5M3 can go wrong:
// each code and each tie with its neighbours, the special values, and the emulation's own constants.
func edgeValues(constants []uint32) []uint32 {
	const halfF16 = 1 << 12
	var list []uint32
	around := func(bits uint32, distances ...uint32) {
		list = append(list, bits)
		for _, d := range distances {
			list = append(list, bits+d, bits-d)
		}
	}
	for code := range e5m3NaN + 2 {
		around(math.Float32bits(e5m3Value(float64(code))), 1, halfF16+1)
		around(math.Float32bits(e5m3Value(float64(code)+0.5)), 1, halfF16+1, 1<<(code%noiseBits), 1<<(13+code%7))
	}
	for exponent := range uint32(256) {
		around(exponent<<23, 1)
		list = append(list, f32Sign|exponent<<23|exponent)
	}
	for bit := range 23 {
		list = append(list, f32Inf|1<<bit, f32Sign|f32Inf|1<<bit)
	}
	for _, bits := range constants {
		around(bits, 1)
	}
	return append(list, f32Sign|f32Inf, f32Sign)
}

// sample runs an emulation whose result is the term got.
func (c *conversion) sample(g *program, want *registers, got term) trial {
	const seeded = 2048
	edges := edgeValues(g.constants())
	pick := func(n int) uint32 {
		if n < len(edges) {
			return edges[n]
		}
		return 0x35000000 + g.next()%0x14000000 // from 2^-21 to 2^19
	}
	rounds, count := 2, len(edges)+seeded
	switch c.op {
	case isa.V_CVT_SR_FP8_F32:
		rounds = 4
	case isa.V_CVT_F32_FP8_E64:
		count = 256
	}
	var result trial
	for n := range rounds * count {
		g.shuffle(n)
		inputs := c.inputs(pick(n%count), pick(int(g.next())%(2*count)), g.next(), n%count, n/count)
		for i, o := range c.sources {
			if t := want[o.Reg]; o.Kind == isa.Register && o.Reg != isa.SCC && o.Reg != isa.ExecLo {
				if g.values[t] = inputs[i]; o.Neg {
					g.values[t] ^= f32Sign
				}
			}
		}
		for i, o := range c.sources {
			if inputs[i] = uint32(o.Value); o.Kind == isa.Register {
				inputs[i] = g.values[want[o.Reg]]
			}
		}
		old := g.values[want[c.dst]]
		g.run()
		exact, acceptable := c.check(inputs, old, g.values[got])
		if !acceptable {
			return trial{verdict: Wrong, reason: c.counterexample(inputs, old, g.values[got], exact)}
		}
		result.inexact = result.inexact || exact != g.values[got] && c.op != isa.V_CVT_F32_FP8_E64
	}
	return result
}

// inputs returns the sources for the nth sample of a round, made of an edge value, any value and any bits.
func (c *conversion) inputs(edge, other, bits uint32, n, round int) [2]uint32 {
	const low = 1<<noiseBits - 1
	switch {
	case c.op == isa.V_CVT_F32_FP8_E64:
		return [2]uint32{bits&^(0xff<<c.shift) | uint32(n)<<c.shift}
	case c.op == isa.V_CVT_SR_FP8_F32:
		carrying := -edge & low // the least noise that carries
		noise := [...]uint32{bits, 0, math.MaxUint32, carrying<<(32-noiseBits) | bits>>noiseBits}
		return [2]uint32{edge, noise[round]}
	case round == 0:
		return [2]uint32{edge, other}
	}
	return [2]uint32{other, edge}
}

// check returns the exact result, and whether got is acceptable.
func (c *conversion) check(inputs [2]uint32, old, got uint32) (exact uint32, acceptable bool) {
	for i, o := range c.sources {
		if o.Abs {
			inputs[i] &^= f32Sign
		}
		if o.Neg {
			inputs[i] ^= f32Sign
		}
	}
	var bytes []codes
	switch c.op {
	case isa.V_CVT_PK_FP8_F32:
		bytes = []codes{nearestCodes(inputs[0]), nearestCodes(inputs[1])}
	case isa.V_CVT_SR_FP8_F32:
		bytes = []codes{stochasticCodes(inputs[0], inputs[1])}
	default:
		code := inputs[0] >> c.shift & 0xff
		if code == e5m3NaN {
			return 0x7fc00000, isNaN(got)
		}
		exact = math.Float32bits(e5m3Value(float64(code)))
		return exact, got == exact
	}
	exact, closest := old, old
	for i, b := range bytes {
		shift := c.shift + 8*i
		exact = exact&^(0xff<<shift) | b[0]<<shift
		code := got >> shift & 0xff
		if code != b[1] && code != b[2] {
			code = b[0]
		}
		closest = closest&^(0xff<<shift) | code<<shift
	}
	return exact, got == closest
}

func (c *conversion) counterexample(inputs [2]uint32, old, got, want uint32) string {
	float := func(bits uint32) string { return fmt.Sprintf("%#08x (%g)", bits, math.Float32frombits(bits)) }
	switch c.op {
	case isa.V_CVT_PK_FP8_F32:
		return fmt.Sprintf("with src0 = %s, src1 = %s and %#08x in the destination, it gives %#08x and should give %#08x",
			float(inputs[0]), float(inputs[1]), old, got, want)
	case isa.V_CVT_SR_FP8_F32:
		return fmt.Sprintf("with src0 = %s, noise %#08x and %#08x in the destination, it gives %#08x and should give %#08x",
			float(inputs[0]), inputs[1], old, got, want)
	}
	return fmt.Sprintf("with src0 = %#08x, it gives %s and should give %s", inputs[0], float(got), float(want))
}
