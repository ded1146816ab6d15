package interp

import (
	"math"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func fromF32(v uint64) float64 { return float64(math.Float32frombits(uint32(v))) }

func toF32(f float64) uint64 {
	if math.IsNaN(f) {
		return 0x7fc00000
	}
	return uint64(math.Float32bits(float32(f)))
}

func fromF16(v uint64) float64 {
	var f float64
	switch exponent, fraction := int(v>>10&31), float64(v&0x3ff); {
	case exponent == 0:
		f = fraction / (1 << 24)
	case exponent < 31:
		f = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		f = math.Inf(1)
	default:
		return math.NaN()
	}
	if v&0x8000 != 0 {
		return -f
	}
	return f
}

// toF16 rounds with the given function, and overflows to the code largest.
func toF16(f float64, round func(float64) float64, largest uint64) uint64 {
	sign := bit(math.Signbit(f)) << 15
	switch f = math.Abs(f); {
	case math.IsNaN(f):
		return 0x7e00
	case math.IsInf(f, 0):
		return sign | 0x7c00
	}
	_, exponent := math.Frexp(max(f, 0x1p-14))
	return sign | min(uint64(exponent+13)<<10+uint64(round(math.Ldexp(f, 11-exponent))), largest)
}

func nearestF16(f float64) uint64 { return toF16(f, math.RoundToEven, 0x7c00) }

// toInteger truncates and saturates. A NaN gives 0.
func toInteger(f, lowest, highest float64) uint64 {
	if math.IsNaN(f) {
		return 0
	}
	return uint64(int64(min(max(f, lowest), highest)))
}

func toI32(f float64) uint64 { return toInteger(f, math.MinInt32, math.MaxInt32) }

// readsFloats reports whether neg and abs mean something to op's sources.
func readsFloats(op isa.Op) bool {
	return strings.HasSuffix(op.Mnemonic(), "_f32") || strings.HasSuffix(op.Mnemonic(), "_f16")
}

// fma rounds to odd in 64 bits, so that rounding the result again is the same as rounding once.
func fma(a, b, c float64) float64 {
	product := float64(a * b) // exact for 32-bit factors
	sum := product + c
	part := sum - product
	if lost := (product - (sum - part)) + (c - part); lost != 0 && !math.IsNaN(lost) && math.Float64bits(sum)&1 == 0 {
		return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}

// number makes a minimum or maximum that prefers a number to a NaN.
func number(f func(a, b float64) float64, a, b float64) float64 {
	switch {
	case math.IsNaN(a):
		return b
	case math.IsNaN(b):
		return a
	}
	return f(a, b)
}

func floatOperation(op isa.Op, omod uint8, clamp bool) operation {
	if f := floatToBits(op); f != nil && omod == 0 && !clamp {
		return nonZero(f, 1)
	}
	f, round := toFloat(op), toF32
	if name := op.Mnemonic(); op == isa.V_CVT_F16_F32 || strings.HasSuffix(name, "_f16") && op != isa.V_CVT_F32_F16 {
		round = nearestF16
	}
	// What omod does depends on the denormal mode.
	if f == nil || omod != 0 {
		return nil
	}
	return func(x args) (uint64, bool) {
		result := f(x)
		if clamp {
			result = min(number(math.Max, result, 0), 1)
		}
		return round(result), false
	}
}

// floatToBits has the opcodes that read floats and give something else.
func floatToBits(op isa.Op) func(args) uint64 {
	switch op {
	case isa.V_CVT_I32_F32:
		return func(x args) uint64 { return toI32(fromF32(x.a)) }
	case isa.V_CVT_U32_F32:
		return func(x args) uint64 { return toInteger(fromF32(x.a), 0, math.MaxUint32) }
	case isa.V_CVT_FLOOR_I32_F32:
		return func(x args) uint64 { return toI32(math.Floor(fromF32(x.a))) }
	case isa.V_CVT_NEAREST_I32_F32:
		return func(x args) uint64 { return toI32(math.Floor(fromF32(x.a) + 0.5)) }
	case isa.V_CVT_PK_RTZ_F16_F32:
		return func(x args) uint64 {
			return toF16(fromF32(x.a), math.Trunc, 0x7bff) | toF16(fromF32(x.b), math.Trunc, 0x7bff)<<16
		}
	case isa.V_CVT_PK_F16_F32:
		return func(x args) uint64 { return nearestF16(fromF32(x.a)) | nearestF16(fromF32(x.b))<<16 }
	case isa.V_FREXP_EXP_I32_F32:
		return func(x args) uint64 {
			_, exponent := math.Frexp(fromF32(x.a))
			return uint64(exponent)
		}
	}
	return nil
}

// toFloat has the opcodes that give a float, before it is rounded.
func toFloat(op isa.Op) func(args) float64 {
	switch op {
	case isa.V_CVT_F32_I32:
		return func(x args) float64 { return float64(signed(x.a)) }
	case isa.V_CVT_F32_U32:
		return func(x args) float64 { return float64(x.a) }
	case isa.V_CVT_F32_UBYTE0, isa.V_CVT_F32_UBYTE1, isa.V_CVT_F32_UBYTE2, isa.V_CVT_F32_UBYTE3:
		name := op.Mnemonic()
		shift := 8 * (name[len(name)-1] - '0')
		return func(x args) float64 { return float64(x.a >> shift & 0xff) }
	case isa.V_CVT_F32_F16:
		return func(x args) float64 { return fromF16(x.a) }
	case isa.V_CVT_F16_F32:
		return func(x args) float64 { return fromF32(x.a) }
	case isa.V_LDEXP_F32:
		return func(x args) float64 { return math.Ldexp(fromF32(x.a), int(min(max(signed(x.b), -500), 500))) }
	}
	read := fromF32
	name, ok := strings.CutSuffix(op.Mnemonic(), "_f32")
	if !ok {
		name, ok = strings.CutSuffix(name, "_f16")
		read = fromF16
	}
	f := floatArithmetic(name)
	if !ok || f == nil {
		return nil
	}
	return func(x args) float64 { return f(read(x.a), read(x.b), read(x.c)) }
}

func floatArithmetic(name string) func(a, b, c float64) float64 {
	switch name {
	case "v_add":
		return func(a, b, _ float64) float64 { return a + b }
	case "v_sub":
		return func(a, b, _ float64) float64 { return a - b }
	case "v_subrev":
		return func(a, b, _ float64) float64 { return b - a }
	case "v_mul":
		return func(a, b, _ float64) float64 { return a * b }
	case "v_fma", "v_fmac", "v_fmaak", "v_fmamk":
		return fma
	case "v_min_num":
		return func(a, b, _ float64) float64 { return number(math.Min, a, b) }
	case "v_max_num":
		return func(a, b, _ float64) float64 { return number(math.Max, a, b) }
	case "v_minimum":
		return func(a, b, _ float64) float64 { return min(a, b) }
	case "v_maximum":
		return func(a, b, _ float64) float64 { return max(a, b) }
	case "v_minmax_num":
		return func(a, b, c float64) float64 { return number(math.Max, number(math.Min, a, b), c) }
	case "v_maxmin_num":
		return func(a, b, c float64) float64 { return number(math.Min, number(math.Max, a, b), c) }
	case "v_med3_num":
		return func(a, b, c float64) float64 {
			if math.IsNaN(a) || math.IsNaN(b) || math.IsNaN(c) {
				return number(math.Min, number(math.Min, a, b), c)
			}
			return max(min(a, b), min(max(a, b), c))
		}
	case "v_floor":
		return func(a, _, _ float64) float64 { return math.Floor(a) }
	case "v_ceil":
		return func(a, _, _ float64) float64 { return math.Ceil(a) }
	case "v_trunc":
		return func(a, _, _ float64) float64 { return math.Trunc(a) }
	case "v_rndne":
		return func(a, _, _ float64) float64 { return math.RoundToEven(a) }
	}
	return nil
}
