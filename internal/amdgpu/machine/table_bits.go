package machine

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// bitRows has the logic, shifts, bit fields and counts.
var bitRows = []row{
	{names: "s_not v_not", do: func(x args) int64 { return ^x.a }},
	{names: "s_and v_and", do: and},
	{names: "s_or v_or v_or3", do: or},
	{names: "s_xor v_xor v_xor3", do: xor},
	{names: "s_nand", do: inverted(and)},
	{names: "s_nor", do: inverted(or)},
	{names: "s_xnor v_xnor", do: inverted(xor)},
	{names: "s_and_not1", do: andNot},
	{names: "s_or_not1", do: orNot},
	{names: "v_and_or", do: chain(and, or)},
	{names: "v_bfi", do: func(x args) int64 { return x.a&x.b | x.c&^x.a }},
	{names: "v_bitop3 v_dual_bitop2", build: truthTable, traits: ownModifiers},

	{names: "s_and_saveexec", do: and, traits: execSecond | savesExec},
	{names: "s_or_saveexec", do: or, traits: execSecond | savesExec},
	{names: "s_xor_saveexec", do: xor, traits: execSecond | savesExec},
	{names: "s_nand_saveexec", do: inverted(and), traits: execSecond | savesExec},
	{names: "s_nor_saveexec", do: inverted(or), traits: execSecond | savesExec},
	{names: "s_xnor_saveexec", do: inverted(xor), traits: execSecond | savesExec},
	{names: "s_and_not0_saveexec", do: reversed(andNot), traits: execSecond | savesExec},
	{names: "s_and_not1_saveexec", do: andNot, traits: execSecond | savesExec},
	{names: "s_or_not0_saveexec", do: reversed(orNot), traits: execSecond | savesExec},
	{names: "s_or_not1_saveexec", do: orNot, traits: execSecond | savesExec},
	{names: "s_and_not0_wrexec", do: reversed(andNot), traits: execSecond},
	{names: "s_and_not1_wrexec", do: andNot, traits: execSecond},

	{names: "s_lshl", do: shiftLeft},
	{names: "s_lshr s_ashr", do: shiftRight},
	{names: "v_lshlrev v_pk_lshlrev", do: reversed(shiftLeft)},
	{names: "v_lshrrev v_ashrrev v_pk_lshrrev v_pk_ashrrev", do: reversed(shiftRight)},
	{names: "v_lshl_or", do: chain(shiftLeft, or)},
	{names: "v_alignbit", do: func(x args) int64 { return (x.a<<32 | x.b) >> (x.c & 31) }},
	{names: "v_alignbyte", do: func(x args) int64 { return (x.a<<32 | x.b) >> (x.c & 3 * 8) }},
	{names: "v_perm_b32", do: permuteBytes},

	{names: "s_bfe", do: func(x args) int64 { return extractField(x, uint8(x.b>>16&127)) }},
	{names: "v_bfe", do: func(x args) int64 { return extractField(x, uint8(x.c&31)) }},
	{names: "s_bfm v_bfm", do: func(x args) int64 { return int64(lowBits(x.position(x.a))) << x.position(x.b) }},
	{names: "s_bitset0", do: func(x args) int64 { return x.b &^ (1 << x.position(x.a)) }, traits: oldSecond},
	{names: "s_bitset1", do: func(x args) int64 { return x.b | 1<<x.position(x.a) }, traits: oldSecond},
	{names: "s_bitcmp0", do: func(x args) int64 { return ^shiftRight(x) & 1 }, traits: compares},
	{names: "s_bitcmp1", do: func(x args) int64 { return shiftRight(x) & 1 }, traits: compares},
	{names: "s_pack_ll_b32_b16", do: packHalves(0, 0), types: "b32"},
	{names: "s_pack_lh_b32_b16", do: packHalves(0, 16), types: "b32"},
	{names: "s_pack_hl_b32_b16", do: packHalves(16, 0), types: "b32"},
	{names: "s_pack_hh_b32_b16", do: packHalves(16, 16), types: "b32"},

	{names: "s_brev v_bfrev", do: func(x args) int64 { return int64(bits.Reverse64(uint64(x.a)) >> (64 - x.of.bits)) }},
	{names: "s_bitreplicate", do: regroup(1, 2)},
	{names: "s_quadmask", do: regroup(4, 1)},
	{names: "s_wqm", do: regroup(4, 4)},
	{names: "s_bcnt0", do: func(x args) int64 { return int64(x.of.bits) - countOnes(x.a) }},
	{names: "s_bcnt1 v_bcnt", do: func(x args) int64 { return countOnes(x.a) + x.b }},
	{names: "v_mbcnt_lo", do: func(x args) int64 { return countOnes(x.a&(1<<x.c-1)) + x.b }, traits: laneThird},
	{names: "v_mbcnt_hi", do: func(x args) int64 { return x.b }}, // a wave32 has no lane above 31
	{names: "s_clz v_clz", do: func(x args) int64 { return leadingZeros(x.a, x.of) }},
	{names: "s_cls v_cls", do: func(x args) int64 { return leadingZeros(x.a^x.a>>63, x.of) }},
	{names: "s_ctz v_ctz", do: func(x args) int64 { return choose(x.a == 0, -1, int64(bits.TrailingZeros64(uint64(x.a)))) }},
	{names: "v_prng", build: unknownFunction, traits: unknown},
}

func and(x args) int64    { return x.a & x.b }
func or(x args) int64     { return x.a | x.b | x.c }
func xor(x args) int64    { return x.a ^ x.b ^ x.c }
func andNot(x args) int64 { return x.a &^ x.b }
func orNot(x args) int64  { return x.a | ^x.b }

func inverted(do operation) operation { return func(x args) int64 { return ^do(x) } }

// position keeps the low bits of v that number a bit of the sources' format.
func (x args) position(v int64) uint8 { return uint8(v) & (x.of.bits - 1) }

func shiftLeft(x args) int64 { return x.a << x.position(x.b) }

func shiftRight(x args) int64 {
	if x.of.signed {
		return x.a >> x.position(x.b)
	}
	return int64(uint64(x.a) >> x.position(x.b))
}

// extractField returns the bits of the first source from the position that the second gives.
func extractField(x args, width uint8) int64 {
	field := format{bits: min(width, 64), signed: x.of.signed}
	return field.element(shiftRight(x), 0)
}

func packHalves(first, second uint8) operation {
	return func(x args) int64 { return x.a>>first&0xffff | x.b>>second<<16 }
}

// regroup turns each group of some bits into a group of another size, which is all ones unless the first is zero.
func regroup(from, to uint8) operation {
	return func(x args) (result int64) {
		for i := range x.of.bits / from {
			if unsigned(from).element(x.a, i*from) != 0 {
				result |= int64(lowBits(to) << (i * to))
			}
		}
		return result
	}
}

func countOnes(v int64) int64 { return int64(bits.OnesCount64(uint64(v))) }

// leadingZeros gives -1 for zero, as the hardware does.
func leadingZeros(v int64, f format) int64 {
	return choose(v == 0, -1, int64(f.bits)-int64(bits.Len64(uint64(v))))
}

func truthTable(in isa.Inst) operation {
	table := in.TruthTable()
	return func(x args) (result int64) {
		for row := range 8 {
			if table>>row&1 != 0 {
				result |= choose(row&4 != 0, x.a, ^x.a) & choose(row&2 != 0, x.b, ^x.b) & choose(row&1 != 0, x.c, ^x.c)
			}
		}
		return result
	}
}

// permuteBytes makes each byte of the result as that byte of the third source
// says: one of the eight of the other two, the sign of one of their halves, zero or ones.
func permuteBytes(x args) (result int64) {
	const firstSign, zero = 8, 12
	pool := x.a<<32 | x.b
	for at := 0; at < 32; at += 8 {
		var b int64
		switch selector := x.c >> at & 0xff; {
		case selector < firstSign:
			b = pool >> (8 * selector) & 0xff
		case selector < zero:
			b = pool >> (16*(selector-firstSign) + 15) & 1 * 0xff
		case selector > zero:
			b = 0xff
		}
		result |= b << at
	}
	return result
}
