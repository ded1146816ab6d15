package machine

import (
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// floatRows has the opcodes from floats to floats.
//
// They work in float64. That has more than twice the precision of the narrower
// formats, so to round a sum or product to it first does not change the result.
var floatRows = []row{
	{names: "s_add v_add v_pk_add", do: floatSum},
	{names: "s_sub v_sub", do: floatDifference},
	{names: "v_subrev", do: reversed(floatDifference)},
	{names: "s_mul v_mul v_pk_mul", do: floatProduct},
	{names: "s_fmac s_fmaak s_fmamk v_fma v_fmac v_fmaak v_fmamk v_pk_fma v_pk_fmac", do: fusedMultiplyAdd},
	{names: "v_mul_dx9_zero", do: func(x args) int64 { return choose(hasZeroFactor(x), 0, floatProduct(x)) }},
	{names: "v_fma_dx9_zero", do: func(x args) int64 { return choose(hasZeroFactor(x), x.c, fusedMultiplyAdd(x)) }},
	{names: "v_fma_mix_f32", do: mixedMultiplyAdd, traits: mixed, types: "f32_f16"},
	{names: "v_fma_mix v_fma_mixlo", do: mixedMultiplyAdd, traits: mixed},
	{names: "v_fma_mixhi", do: mixedMultiplyAdd, traits: mixed | highResult},

	{names: "s_min_num v_min_num v_pk_min_num", do: minNumber},
	{names: "s_max_num v_max_num v_pk_max_num", do: maxNumber},
	{names: "v_min3_num v_pk_min3_num", do: chain(minNumber, minNumber)},
	{names: "v_max3_num v_pk_max3_num", do: chain(maxNumber, maxNumber)},
	{names: "v_minmax_num", do: chain(minNumber, maxNumber)},
	{names: "v_maxmin_num", do: chain(maxNumber, minNumber)},
	{names: "v_med3_num", do: floatMedian},
	{names: "s_minimum v_minimum v_pk_minimum", do: minimum},
	{names: "s_maximum v_maximum v_pk_maximum", do: maximum},
	{names: "v_minimum3 v_pk_minimum3", do: chain(minimum, minimum)},
	{names: "v_maximum3 v_pk_maximum3", do: chain(maximum, maximum)},
	{names: "v_minimummaximum", do: chain(minimum, maximum)},
	{names: "v_maximumminimum", do: chain(maximum, minimum)},

	{names: "s_floor v_floor", do: unary(math.Floor)},
	{names: "s_ceil v_ceil", do: unary(math.Ceil)},
	{names: "s_trunc v_trunc", do: unary(math.Trunc)},
	{names: "s_rndne v_rndne", do: unary(math.RoundToEven)},
	{names: "v_fract", do: fraction},
	{names: "v_frexp_mant", do: unary(mantissa)},
	{names: "v_ldexp", do: scaleByPower, traits: integerSecond},

	{names: "s_cvt v_cvt", do: first},
	{names: "s_cvt_hi_f32_f16", do: func(x args) int64 { return f16.element(x.a, 16) }, types: "f32_b32"},
	{names: "v_cvt_pk", do: first, traits: pairs},
	{names: "s_cvt_pk_rtz v_cvt_pk_rtz", do: first, traits: pairs | truncates},
	{names: "v_cmp_class v_cmpx_class", do: inClass, traits: compares | rawSources | rawResult | integerSecond},

	// The hardware approximates these, to a precision that only it knows.
	{names: "v_rcp v_rcp_iflag v_rsq v_sqrt v_exp v_log v_sin v_cos v_tanh", build: unknownFunction, traits: rawSources | unknown},
}

var integerToFloatRows = []row{
	{names: "s_cvt v_cvt", do: func(x args) int64 { return fromFloat(float64(x.a)) }},
	{names: "v_cvt_f32_ubyte0", do: byteToFloat(0), types: "f32_b32"},
	{names: "v_cvt_f32_ubyte1", do: byteToFloat(1), types: "f32_b32"},
	{names: "v_cvt_f32_ubyte2", do: byteToFloat(2), types: "f32_b32"},
	{names: "v_cvt_f32_ubyte3", do: byteToFloat(3), types: "f32_b32"},
	{names: "v_cvt_off_f32_i4", do: func(x args) int64 { return fromFloat(float64(signed(4).element(x.a, 0)) / 16) }, types: "f32_b32"},
}

var floatToIntegerRows = []row{
	{names: "s_cvt v_cvt", do: toInteger(math.Trunc), traits: saturates},
	{names: "v_cvt_floor", do: toInteger(math.Floor), traits: saturates},
	{names: "v_cvt_nearest", do: toInteger(func(v float64) float64 { return math.Floor(v + 0.5) }), traits: saturates},
	{names: "v_cvt_pk_i16_f32 v_cvt_pk_u16_f32", do: toInteger(math.Trunc), traits: saturates | pairs},
	{names: "v_cvt_norm_i16_f16", do: signedNorm},
	{names: "v_cvt_norm_u16_f16", do: unsignedNorm},
	{names: "v_cvt_pk_norm_i16_f16 v_cvt_pk_norm_i16_f32", do: signedNorm, traits: pairs},
	{names: "v_cvt_pk_norm_u16_f16 v_cvt_pk_norm_u16_f32", do: unsignedNorm, traits: pairs},
	{names: "v_frexp_exp", do: exponent},
	{names: "v_pack", do: first, traits: rawSources | pairs},
}

func toFloat(wide int64) float64 { return math.Float64frombits(uint64(wide)) }

func fromFloat(v float64) int64 { return int64(math.Float64bits(v)) }

func unary(f func(float64) float64) operation {
	return func(x args) int64 { return fromFloat(f(toFloat(x.a))) }
}

func floatSum(x args) int64        { return fromFloat(toFloat(x.a) + toFloat(x.b)) }
func floatDifference(x args) int64 { return fromFloat(toFloat(x.a) - toFloat(x.b)) }
func floatProduct(x args) int64    { return fromFloat(toFloat(x.a) * toFloat(x.b)) }
func minimum(x args) int64         { return fromFloat(min(toFloat(x.a), toFloat(x.b))) }
func maximum(x args) int64         { return fromFloat(max(toFloat(x.a), toFloat(x.b))) }
func minNumber(x args) int64       { return minimum(withoutNaN(x)) }
func maxNumber(x args) int64       { return maximum(withoutNaN(x)) }
func hasZeroFactor(x args) bool    { return toFloat(x.a) == 0 || toFloat(x.b) == 0 }
func isNaN(wide int64) bool        { return math.IsNaN(toFloat(wide)) }

// withoutNaN replaces a NaN in the first two sources by the other one.
func withoutNaN(x args) args {
	return args{a: choose(isNaN(x.a), x.b, x.a), b: choose(isNaN(x.b), x.a, x.b)}
}

// floatMedian gives the least number if any source is a NaN.
func floatMedian(x args) int64 {
	if isNaN(x.a) || isNaN(x.b) || isNaN(x.c) {
		return minNumber(args{a: minNumber(x), b: x.c})
	}
	a, b, c := toFloat(x.a), toFloat(x.b), toFloat(x.c)
	return fromFloat(max(min(a, b), min(max(a, b), c)))
}

func fusedMultiplyAdd(x args) int64 {
	a, b, c := toFloat(x.a), toFloat(x.b), toFloat(x.c)
	if x.of == f64 {
		return fromFloat(math.FMA(a, b, c))
	}
	// The product is exact. An inexact sum is rounded to the neighbour that is
	// odd, so that rounding it again gives what rounding once would.
	product := float64(a * b)
	total := product + c
	addend := total - product
	lost := (product - (total - addend)) + (c - addend)
	inexact := lost != 0 && !math.IsNaN(lost)
	if inexact && math.Float64bits(total)&1 == 0 {
		total = math.Nextafter(total, math.Copysign(math.Inf(1), lost))
	}
	return fromFloat(total)
}

// mixedMultiplyAdd rounds to f32, even where the result is then rounded to 16 bits.
func mixedMultiplyAdd(x args) int64 { return fromFloat(float64(float32(toFloat(fusedMultiplyAdd(x))))) }

// fraction stays below 1, even for a tiny negative number.
func fraction(x args) int64 {
	v := toFloat(x.a)
	return fromFloat(min(v-math.Floor(v), 1-powerOfTwo(-int(x.of.precision))))
}

func mantissa(v float64) float64 {
	m, _ := math.Frexp(v)
	return m
}

func exponent(x args) int64 {
	_, e := math.Frexp(toFloat(x.a))
	return int64(e)
}

func scaleByPower(x args) int64 {
	// A power of 2^300 takes any narrow float out of its range, and leaves it finite in a float64.
	limit := choose(x.of == f64, math.MaxInt16, 300)
	return fromFloat(math.Ldexp(toFloat(x.a), int(min(max(x.b, -limit), limit))))
}

func byteToFloat(n uint8) operation {
	return func(x args) int64 { return fromFloat(float64(unsigned(8).element(x.a, 8*n))) }
}

// toInteger rounds to an integer that is yet to be saturated. A NaN gives 0.
func toInteger(round func(float64) float64) operation {
	const pastAnyResult = 1 << 40
	return func(x args) int64 {
		if isNaN(x.a) {
			return 0
		}
		return int64(min(max(round(toFloat(x.a)), -pastAnyResult), pastAnyResult))
	}
}

// The normalized integers run from -1 or 0 to 1.
var (
	signedNorm   = toInteger(func(v float64) float64 { return math.RoundToEven(min(max(v, -1), 1) * math.MaxInt16) })
	unsignedNorm = toInteger(func(v float64) float64 { return math.RoundToEven(min(max(v, 0), 1) * math.MaxUint16) })
)

// unknownFunction makes a function of one source that is the same for every encoding of an opcode.
func unknownFunction(in isa.Inst) operation {
	opcode := mix(uint64(opaqueDomain), uint64(in.Op.Base()))
	return func(x args) int64 { return int64(x.of.widen(mix(opcode, uint64(x.a)))) }
}
