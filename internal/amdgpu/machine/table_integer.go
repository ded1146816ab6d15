package machine

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// integerRows has the moves, selects and arithmetic on integers.
var integerRows = []row{
	{names: "s_mov s_movk s_sext v_mov v_cvt", do: first},
	{names: "v_swap", do: first, traits: swaps},
	{names: "v_cvt_pk", do: first, traits: pairs | saturates},
	{names: "s_cmov s_cmovk", do: firstIfThird, traits: oldSecond | sccThird},
	{names: "s_cselect", do: firstIfThird, traits: sccThird},
	{names: "v_cndmask", do: func(x args) int64 { return choose(x.c != 0, x.b, x.a) }, traits: maskThird | takesSigns},

	{names: "s_add_nc s_add_co v_add_nc v_add_co v_pk_add", do: sum, flag: overflows, traits: clamps},
	{names: "s_sub_nc s_sub_co v_sub_nc v_sub_co v_pk_sub", do: difference, flag: overflows, traits: clamps},
	{names: "v_subrev_nc v_subrev_co", do: reversed(difference), flag: overflows, traits: clamps},
	{names: "s_add_co_ci", do: sum, flag: overflows, traits: sccThird},
	{names: "s_sub_co_ci", do: difference, flag: overflows, traits: sccThird},
	{names: "v_add_co_ci", do: sum, flag: overflows, traits: clamps | maskThird},
	{names: "v_sub_co_ci", do: difference, flag: overflows, traits: clamps | maskThird},
	{names: "v_subrev_co_ci", do: reversed(difference), flag: overflows, traits: clamps | maskThird},
	{names: "s_addk_co", do: sum, flag: overflows, traits: oldSecond},
	{names: "v_add3", do: sum},
	{names: "v_xad", do: func(x args) int64 { return (x.a ^ x.b) + x.c }},
	{names: "s_lshl1_add", do: shiftAndAdd(1), flag: overflows},
	{names: "s_lshl2_add", do: shiftAndAdd(2), flag: overflows},
	{names: "s_lshl3_add", do: shiftAndAdd(3), flag: overflows},
	{names: "s_lshl4_add", do: shiftAndAdd(4), flag: overflows},
	{names: "v_lshl_add_u32", do: func(x args) int64 { return shiftLeft(x) + x.c }},
	{names: "v_lshl_add_u64", do: func(x args) int64 { return x.a<<(x.b&7) + x.c }},
	{names: "v_add_lshl", do: func(x args) int64 { return (x.a + x.b) << (x.c & 31) }},
	{names: "s_abs", do: func(x args) int64 { return magnitude(x.a) }},
	{names: "s_absdiff", do: func(x args) int64 { return magnitude(int64(int32(x.a - x.b))) }},

	{names: "s_mul v_mul_lo v_pk_mul_lo v_mad_u32", do: productSum},
	{names: "s_mulk", do: productSum, traits: oldSecond},
	{names: "v_mul v_mad v_mad_nc v_pk_mad", do: productSum, traits: wideThird | clamps},
	{names: "v_mad_co", do: productSum, flag: bit64OfProductSum, traits: wideThird},
	{names: "s_mul_hi v_mul_hi", do: func(x args) int64 { return x.a * x.b >> 32 }},

	{names: "s_min v_min v_pk_min", do: lesser, flag: func(x args, _ int64) bool { return x.a < x.b }},
	{names: "s_max v_max v_pk_max", do: greater, flag: func(x args, _ int64) bool { return x.a >= x.b }},
	{names: "v_min3 v_pk_min3", do: chain(lesser, lesser)},
	{names: "v_max3 v_pk_max3", do: chain(greater, greater)},
	{names: "v_minmax", do: chain(lesser, greater)},
	{names: "v_maxmin", do: chain(greater, lesser)},
	{names: "v_med3", do: func(x args) int64 { return max(min(x.a, x.b), min(max(x.a, x.b), x.c)) }},
	{names: "v_add_min v_pk_add_min", do: chain(saturatedSum, lesser), traits: clamps},
	{names: "v_add_max v_pk_add_max", do: chain(saturatedSum, greater), traits: clamps},

	{names: "v_sad_u8", do: distanceSum, traits: rawSources | clamps, types: "u32_u8"},
	{names: "v_sad_u16", do: distanceSum, traits: rawSources | clamps, types: "u32_u16"},
	{names: "v_sad_u32", do: distanceSum, traits: clamps, types: "u32"},
	{names: "v_sad_hi_u8", do: func(x args) int64 { return distance(x)<<16 + x.c }, traits: rawSources | clamps, types: "u32_u8"},
	{names: "v_msad_u8", do: maskedDistance, traits: rawSources | clamps, types: "u32_u8"},
	{names: "v_lerp", do: averageBytes, traits: rawSources},
	{names: "v_sat_pk_u8_i16", do: saturateEach(signed(16), unsigned(8)), types: "b16_b32"},
	{names: "v_sat_pk4_i4_i8", do: saturateEach(signed(8), signed(4)), types: "b16_b32"},
	{names: "v_sat_pk4_u4_u8", do: saturateEach(unsigned(8), unsigned(4)), types: "b16_b32"},
	{names: "v_qsad_pk_u16_u8", do: atFourOffsets(distanceSum), types: "b64"},
	{names: "v_mqsad_pk_u16_u8", do: atFourOffsets(maskedDistance), types: "b64"},
	{names: "v_dot4_u32_u8", do: dot(unsigned(8), unsigned(8)), traits: unpacked | clamps, types: "u32"},
	{names: "v_dot8_u32_u4", do: dot(unsigned(4), unsigned(4)), traits: unpacked | clamps, types: "u32"},
	{names: "v_dot4_i32_iu8", build: signedDot(8), traits: unpacked | clamps | ownModifiers, types: "i32"},
	{names: "v_dot8_i32_iu4", build: signedDot(4), traits: unpacked | clamps | ownModifiers, types: "i32"},
}

func first(x args) int64        { return x.a }
func firstIfThird(x args) int64 { return choose(x.c != 0, x.a, x.b) }
func sum(x args) int64          { return x.a + x.b + x.c }
func difference(x args) int64   { return x.a - x.b - x.c }
func productSum(x args) int64   { return x.a*x.b + x.c }
func saturatedSum(x args) int64 { return x.of.saturate(x.a + x.b) }
func lesser(x args) int64       { return choose(x.of.less(x.a, x.b), x.a, x.b) }
func greater(x args) int64      { return choose(x.of.less(x.a, x.b), x.b, x.a) }
func magnitude(v int64) int64   { return max(v, -v) }

// reversed exchanges an operation's first two sources.
func reversed(do operation) operation {
	return func(x args) int64 { return do(args{a: x.b, b: x.a, c: x.c, of: x.of}) }
}

// chain makes outer(inner(a, b), c).
func chain(inner, outer operation) operation {
	return func(x args) int64 {
		return outer(args{a: inner(args{a: x.a, b: x.b, of: x.of}), b: x.c, of: x.of})
	}
}

func shiftAndAdd(shift uint) operation { return func(x args) int64 { return x.a<<shift + x.b } }

// overflows is a carry or borrow for an unsigned format, and an overflow for a signed one.
func overflows(x args, result int64) bool { return x.of.saturate(result) != result }

// bit64OfProductSum returns the top bit of a 65-bit sum.
func bit64OfProductSum(x args, _ int64) bool {
	product, addend := uint64(x.a*x.b), uint64(x.c)
	_, carry := bits.Add64(product, addend, 0)
	if x.of.signed {
		carry ^= (product ^ addend) >> 63
	}
	return carry != 0
}

// element returns the integer of format f that starts at a bit of a word.
func (f format) element(word int64, at uint8) int64 { return int64(f.widen(uint64(word) >> at)) }

// distance sums the absolute differences of the elements of two words.
func distance(x args) (total int64) {
	for at := uint8(0); at < 32; at += x.of.bits {
		total += magnitude(x.of.element(x.a, at) - x.of.element(x.b, at))
	}
	return total
}

func distanceSum(x args) int64 { return distance(x) + x.c }

// atFourOffsets runs an operation on bytes for the word at each of the first
// four bytes of the first source. Each run has 16 bits of the third source, and of the result.
func atFourOffsets(do operation) operation {
	return func(x args) (result int64) {
		for i := range uint8(4) {
			each := args{a: x.a >> (8 * i), b: x.b, c: x.c >> (16 * i), of: unsigned(8)}
			result |= do(each) & 0xffff << (16 * i)
		}
		return result
	}
}

// maskedDistance leaves out the elements that are zero in the second word.
func maskedDistance(x args) int64 {
	total := x.c
	for at := uint8(0); at < 32; at += x.of.bits {
		if reference := x.of.element(x.b, at); reference != 0 {
			total += magnitude(x.of.element(x.a, at) - reference)
		}
	}
	return total
}

// averageBytes rounds each average up if that byte of the third source is odd.
func averageBytes(x args) (result int64) {
	for at := uint8(0); at < 32; at += 8 {
		result |= (x.of.element(x.a, at) + x.of.element(x.b, at) + x.c>>at&1) >> 1 << at
	}
	return result
}

// saturateEach narrows each element of a word, and packs them together.
func saturateEach(from, to format) operation {
	return func(x args) (result int64) {
		for i := range 32 / from.bits {
			narrow := to.saturate(from.element(x.a, i*from.bits)) & int64(lowBits(to.bits))
			result |= narrow << (i * to.bits)
		}
		return result
	}
}

func dot(a, b format) operation {
	return func(x args) int64 {
		total := x.c
		for at := uint8(0); at < 32; at += a.bits {
			total += a.element(x.a, at) * b.element(x.b, at)
		}
		return total
	}
}

// signedDot makes a dot product in which neg_lo says whether a source's elements are signed.
func signedDot(bits uint8) func(isa.Inst) operation {
	return func(in isa.Inst) operation {
		a, b, c := in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0), in.Operand(isa.Src2, 0)
		if a.Abs || b.Abs || c.Abs || c.Neg {
			return nil
		}
		return dot(format{bits: bits, signed: a.Neg}, format{bits: bits, signed: b.Neg})
	}
}
