// Functions that use memory. Each runs once for each of 32 lanes, on a global
// array and an array in LDS. A lane keeps to its own 256 bytes, unless it uses an atomic.
#include "types.h"

enum { LANES = 32, OWN = 256, SIZE = LANES * OWN };

#define FUNCTION(name) void name(u64 base, u64 lds, u32 lane)
#define AT(space, T, address) (*(SPACE(space) T *)(address))
// A global address as a VGPR pair, as a scalar base with an offset, and as one with an index.
#define G(T, offset) AT(1, T, base + lane * OWN + (offset))
#define GS(T, offset) AT(1, T, (SPACE(1) u8 *)UNIFORM(base) + (i32)(lane * OWN) + (offset))
#define GI(T, i) ((SPACE(1) T *)UNIFORM(base))[(i32)(lane * (OWN / sizeof(T)) + (i))]
#define F(T, offset) AT(0, T, base + lane * OWN + (offset))
#define L(T, offset) AT(3, T, (SPACE(3) u8 *)lds + lane * OWN + (offset))
#define C(T, offset) AT(4, T, UNIFORM(base) + SIZE + (offset))

// Every size and extension, from one kind of address to another.
#define COPIES(FROM, TO) \
	TO(u32, 128) = FROM(u8, 1); TO(u32, 136) = FROM(i8, 3); TO(u32, 144) = FROM(u16, 6); TO(u32, 152) = FROM(i16, 10); \
	TO(u8, 161) = FROM(u32, 16) >> 16; TO(u16, 166) = FROM(u32, 24) >> 16; TO(u8, 170) = FROM(u32, 32); TO(u16, 174) = FROM(u32, 40); \
	TO(u64, 184) = FROM(u64, 48); TO(u32x4, 208) = FROM(u32x4, 64); \
	for (int i = 0; i < 3; i++) TO(u32, 240 + 4 * i) = ~FROM(u32, 96 + 4 * i);

FUNCTION(global_to_lds) { COPIES(G, L) }
FUNCTION(lds_to_global) { COPIES(L, GS) }
FUNCTION(flat_to_flat) { COPIES(F, F) }
FUNCTION(scalar_to_global) { COPIES(C, G) G(u32x8, 0) = C(u32x8, 128); }
FUNCTION(negative_offset) { base += 64; G(u32, -60) = GS(u32, -8); }
FUNCTION(scaled) { GI(u64, 1) = GI(u16, 70); GI(u32x4, 5) = GI(u32, 60); }
FUNCTION(scalar_scaled) { G(u64, 0) = (&C(u64, 0))[C(u32, 4) % 16]; }

FUNCTION(two_addresses) {
	u32 a = L(u32, 4), b = L(u32, 40);
	u64 c = L(u64, 64), d = L(u64, 96);
	L(u32, 132) = b; L(u32, 156) = a; L(u64, 192) = d; L(u64, 240) = c;
}
FUNCTION(stride64) {
	SPACE(3) u32 *p = (SPACE(3) u32 *)lds + lane;
	u32 a = p[64 * 5], b = p[64 * 20];
	p[64 * 7] = b; p[64 * 31] = a;
}

// The address in the private array is not known to the compiler, so the array is in scratch.
FUNCTION(scratch) {
	volatile union { u32 words[16]; i16 halves[32]; u8 bytes[64]; u64 pairs[8]; } own;
	for (int i = 0; i < 16; i++) own.words[i] = G(u32, 4 * i);
	own.bytes[G(u8, 70) % 64] = lane;
	own.halves[C(u8, 1) % 32] = 7;
	for (int i = 0; i < 4; i++) G(u64, 128 + 8 * i) = own.pairs[G(u8, 80 + i) % 8] + own.halves[G(u8, 90 + i) % 32];
}

#define FETCH(op, place, value) __scoped_atomic_fetch_##op(&place, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP)
#define ATOMICS(P, T) \
	G(T, 128) = FETCH(add, P(T, 0), G(T, 64)); G(T, 136) = FETCH(sub, P(T, 8), G(T, 72)); \
	G(T, 144) = FETCH(and, P(T, 16), G(T, 80)); G(T, 152) = FETCH(or, P(T, 24), G(T, 88)); \
	G(T, 160) = FETCH(min, P(T, 32), G(T, 96)); FETCH(max, P(T, 40), G(T, 104)); FETCH(xor, P(T, 0), G(T, 112)); \
	G(T, 168) = __scoped_atomic_exchange_n(&P(T, 48), G(T, 120), __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP); \
	T expected = P(T, 56) + lane % 2; \
	__scoped_atomic_compare_exchange_n(&P(T, 56), &expected, 5, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP); \
	G(T, 176) = expected;

FUNCTION(global_atomics_u32) { ATOMICS(G, u32) }
FUNCTION(global_atomics_i64) { ATOMICS(G, i64) }
FUNCTION(lds_atomics_i32) { ATOMICS(L, i32) }
FUNCTION(lds_atomics_u64) { ATOMICS(L, u64) }

// LLVM turns an atomic that all lanes aim at one address into a scan, made of DPP and lane accesses.
FUNCTION(scan) { G(u32, 8) = FETCH(add, AT(3, u32, UNIFORM(lds)), G(u32, 4)); }
FUNCTION(reduction) { FETCH(xor, AT(3, u64, UNIFORM(lds)), G(u64, 8)); }

FUNCTION(buffer) {
#ifdef __AMDGCN__
	__amdgpu_buffer_rsrc_t r = __builtin_amdgcn_make_buffer_rsrc((void *)UNIFORM(base), 0, SIZE, 0);
	u32x2 pair = __builtin_amdgcn_raw_buffer_load_b64(r, lane * OWN + 8, 16, 0);
	__builtin_amdgcn_raw_buffer_store_b16(pair.x + pair.y, r, lane * OWN + 2, 100, 0);
#else
	G(u16, 102) = G(u32, 24) + G(u32, 28);
#endif
}

#ifndef __AMDGCN__
// The host reads a mask of lanes and both arrays, and writes the arrays as each function leaves them.
int main(void) {
	static struct { _Alignas(32) u8 global[SIZE + OWN], lds[SIZE]; u32 lanes; } before, after;
	for (u64 n = 0, size = 2 * SIZE + OWN + 4; n < size;) n += read(0, (u8 *)&before + n, size - n);
	void (*functions[])(u64, u64, u32) = {FUNCTIONS};
	for (u64 f = 0; f < sizeof functions / sizeof *functions; f++) {
		after = before;
		for (u32 lane = 0; lane < LANES; lane++)
			if (before.lanes >> lane & 1) functions[f]((u64)after.global, (u64)after.lds, lane);
		write(1, &after, 2 * SIZE + OWN);
	}
}
#endif
