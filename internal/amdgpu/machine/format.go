package machine

import "math"

// A format is a type that a mnemonic names, such as i24 or bf16.
//
// Operations see every value in its wide form: an integer is extended to 64
// bits, and a float is the bits of a float64.
type format struct {
	bits   uint8
	signed bool
	// precision counts the bits of a float's significand, the hidden one too. It is 0 for an integer.
	precision uint8
}

var (
	e4m3 = format{bits: 8, precision: 4} // it has no infinity, and only all ones is a NaN
	e5m2 = format{bits: 8, precision: 3}
	f16  = format{bits: 16, precision: 11}
	bf16 = format{bits: 16, precision: 8}
	f32  = format{bits: 32, precision: 24}
	f64  = format{bits: 64, precision: 53}
)

func unsigned(bits uint8) format { return format{bits: bits} }

func signed(bits uint8) format { return format{bits: bits, signed: true} }

var formatsByName = map[string]format{
	"b8": unsigned(8), "b16": unsigned(16), "b32": unsigned(32), "b64": unsigned(64),
	"u8": unsigned(8), "u16": unsigned(16), "u24": unsigned(24), "u32": unsigned(32), "u64": unsigned(64),
	"i8": signed(8), "i16": signed(16), "i24": signed(24), "i32": signed(32), "i64": signed(64),
	"fp8": e4m3, "bf8": e5m2, "f16": f16, "bf16": bf16, "f32": f32, "f64": f64,
}

// lowBits returns a mask of n bits. From 64 on it is all ones.
func lowBits(n uint8) uint64 { return 1<<n - 1 }

func (f format) isFloat() bool { return f.precision != 0 }

func (f format) isFloat8() bool { return f == e4m3 || f == e5m2 }

func (f format) signBit() uint64 { return 1 << (f.bits - 1) }

// infinity returns the bits of a float's positive infinity.
func (f format) infinity() uint64 { return lowBits(f.bits-1) &^ lowBits(f.precision-1) }

// overflow returns the bits that follow those of the largest finite float.
func (f format) overflow() uint64 {
	if f == e4m3 {
		return lowBits(7)
	}
	return f.infinity()
}

// quietBit returns the bit that makes a NaN a quiet one.
func (f format) quietBit() uint64 { return 1 << (f.precision - 2) }

// widen returns the wide form of the value in the low bits of raw.
func (f format) widen(raw uint64) uint64 {
	switch {
	case f.isFloat():
		return math.Float64bits(f.float(raw))
	case f.signed:
		return uint64(int64(raw<<(64-f.bits)) >> (64 - f.bits))
	}
	return raw & lowBits(f.bits)
}

// float returns the number that the low bits of raw stand for.
func (f format) float(raw uint64) float64 {
	switch f {
	case f64:
		return math.Float64frombits(raw)
	case f32:
		return float64(math.Float32frombits(uint32(raw)))
	case bf16:
		return f32.float(raw << 16)
	}
	// In the place of an f32's, the fields are right but for the exponent's bias.
	magnitude := raw & lowBits(f.bits-1)
	fields := raw&f.signBit()<<(32-f.bits) | magnitude<<(f32.precision-f.precision)
	if magnitude >= f.overflow() {
		return f32.float(fields | f32.infinity())
	}
	return f32.float(fields) * powerOfTwo(f32.bias()-f.bias())
}

// bias returns the exponent field of 1.
func (f format) bias() int { return int(lowBits(f.bits - f.precision - 1)) }

// powerOfTwo takes the exponent of a normal float64.
func powerOfTwo(n int) float64 {
	return math.Float64frombits(uint64(n+f64.bias()) << (f64.precision - 1))
}

// A rounding says what becomes of a number that a float of 8 or 16 bits cannot hold.
type rounding uint8

const (
	nearestEven rounding = iota
	// nearestFinite is nearestEven, but an overflow gives the largest finite number. In 8 bits an infinity does too.
	nearestFinite
	truncating
)

// round returns the bits of the float that stands for v. Every NaN becomes the default one.
func (f format) round(v float64, how rounding) uint64 {
	switch {
	case math.IsNaN(v):
		return f.overflow() | f.quietBit()
	case f == f64:
		return math.Float64bits(v)
	case f == f32:
		return uint64(math.Float32bits(float32(v)))
	case math.Signbit(v):
		return f.signBit() | f.round(-v, how)
	case math.IsInf(v, 1) && !f.isFloat8():
		return f.infinity()
	}
	largest := f.overflow()
	if how != nearestEven {
		largest--
	}
	if v > math.MaxFloat32 {
		return largest
	}
	// Denormals share the exponent of the smallest normal number.
	lowest, fractionBits := 1-f.bias(), int(f.precision-1)
	exponent := max(math.Ilogb(v), lowest)
	significand := v * powerOfTwo(fractionBits-exponent)
	if how != truncating {
		significand = math.RoundToEven(significand)
	}
	// The hidden bit adds one to the exponent field, and so does a carry out of the significand.
	return min(uint64(exponent-lowest)<<fractionBits+uint64(significand), largest)
}

// saturate returns the nearest integer to v in a format of less than 64 bits.
func (f format) saturate(v int64) int64 {
	if f.signed {
		highest := int64(lowBits(f.bits - 1))
		return min(max(v, -highest-1), highest)
	}
	return min(max(v, 0), int64(lowBits(f.bits)))
}

// less orders two integers in their wide form.
func (f format) less(a, b int64) bool {
	if f.signed {
		return a < b
	}
	return uint64(a) < uint64(b)
}
