package verify_test

import (
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// These invented patches have bugs that show at one value, in one lane or on one path, or that their neighbours hide.

func TestBugsAtOneValue(t *testing.T) {
	checkPatches(t, []patch{{
		original: "s_cmp_eq_u64 s[0:1], 0x123456789abcdef0",
		right:    "s_xor_b32 s32, s0, 0x9abcdef0 | s_xor_b32 s33, s1, 0x12345678 | s_or_b32 s32, s32, s33 | s_cmp_eq_u32 s32, 0",
		bugs:     []bug{{"0x12345678", "0x12345679", wrongResult}},
	}, {
		original: "v_cmp_gt_u64 vcc_lo, 0x1234567800000100, v[0:1]",
		right:    "v_cmp_ge_u64 vcc_lo, 0x12345678000000ff, v[0:1]",
		bugs:     []bug{{"00ff", "0100", wrongResult}, {"00ff", "00fe", wrongResult}},
	}, {
		// Nothing reads SCC, but it is all that a comparison gives.
		original: "s_cmp_lg_u64 s[0:1], 0",
		right:    "s_or_b32 s32, s0, s1",
		bugs:     []bug{{"s_or_b32", "s_xor_b32", wrongResult}, {"s_or_b32 s32, s0, s1", "s_mov_b32 s32, s0", "state scc-lost"}},
	}, {
		// Halving a large number has to keep its lowest bit, which decides a tie.
		original: "v_cvt_f32_u32 v0, v1",
		right: "v_lshrrev_b32 v64, 1, v1 | v_and_or_b32 v64, v1, 1, v64 | v_cvt_f32_i32 v64, v64 | v_add_f32 v64, v64, v64 | " +
			"v_cvt_f32_i32 v65, v1 | v_cmp_gt_i32 vcc_lo, 0, v1 | v_cndmask_b32 v0, v65, v64, vcc_lo",
		bugs: []bug{{"v_and_or_b32 v64, v1, 1, v64 | ", "", wrongResult}},
	}, {
		// Only the sum of two negative zeros shows the bug.
		original: "v_add_f64 v[0:1], v[2:3], v[4:5]",
		right:    "v_fma_f64 v[64:65], v[2:3], 1.0, v[4:5] | v_mul_f64 v[0:1], 1.0, v[64:65]",
		bugs:     []bug{{"v_mul_f64 v[0:1], 1.0", "v_add_f64 v[0:1], 0", wrongResult}},
	}, {
		original: "v_mov_b32 v0, v1",
		right:    "s_cmp_eq_u32 exec_lo, 0 | s_cselect_b32 s32, -1, 0 | v_cndmask_b32 v0, v1, v0, s32",
		bugs:     []bug{{"exec_lo, 0", "exec_lo, 0x123456", wrongResult}},
	}, {
		original: "v_sad_u32 v0, v1, v2, v3 clamp",
		right:    "v_sad_u32 v64, v1, v2, 0 | v_add_nc_u32 v0, v64, v3 clamp",
		bugs:     []bug{{"v3 clamp", "v3", wrongResult}, {"v_sad_u32", "s_mov_b32 ttmp2, 0 | v_sad_u32", "state not-restored"}},
	}}, declared)
}

func TestBugsInSomeLanesOrPaths(t *testing.T) {
	const byHalves = "s_mov_b32 s32, exec_lo | s_and_b32 exec_lo, s32, 0xffff | ACCESS | s_wait_xcnt 0 | " +
		"s_and_b32 exec_lo, s32, 0xffff0000 | ACCESS | s_wait_xcnt 0 | s_mov_b32 exec_lo, s32"
	const store, atomic = "global_store_b32 v[0:1], v2, off", "global_atomic_or_b32 v[0:1], v2, off"
	halfBugs := []bug{{"0xffff0000", "0xffff8000", "effects repeated-access"}, {"0xffff0000", "0x7fff0000", missing}}
	checkPatches(t, []patch{
		{original: store, right: strings.ReplaceAll(byHalves, "ACCESS", store), bugs: halfBugs},
		{original: atomic, right: strings.ReplaceAll(byHalves, "ACCESS", atomic), bugs: halfBugs},
		{
			// The path that skips the stores leaves the wait too weak for the store before them.
			before: "global_store_b32 v[8:9], v10, off", original: "global_store_b64 v[0:1], v[2:3], off", after: "s_mov_b32 s0, 1 | s_wait_storecnt 1",
			right: "s_wait_storecnt 0 | s_cbranch_execz 1f | global_store_b32 v[0:1], v2, off | global_store_b32 v[0:1], v3, off offset:4 | 1:",
			bugs:  []bug{{"s_wait_storecnt 0 | ", "", "waits wait-outdated"}},
		},
	}, declared)
}

func TestWaitsAddedAwayFromTheSite(t *testing.T) {
	const (
		swizzle, dpp = "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,1)", "v_mov_b32 v0, v1 quad_perm:[1,0,3,2] bound_ctrl:1"
		others       = " | v_mov_b32 v9, v8 | v_mov_b32 v10, v8"
		kept, added  = " | s_wait_dscnt 1", " | s_wait_dscnt 0"
	)
	var patches []patch
	for _, rest := range []string{others + added + others + kept, others + others + added + kept, others + others + kept + added} {
		patches = append(patches, patch{
			before: "ds_store_b32 v8, v12", original: swizzle + others + others + kept, right: dpp + rest,
			bugs: []bug{{added, " | s_wait_loadcnt 0", "waits wait-outdated"}},
		})
	}
	checkPatches(t, patches, declared)
}

// A wait between two accesses may be there to order them, so it may not move past a part of the second.
func TestWaitsBetweenAccesses(t *testing.T) {
	const (
		first, wait = "global_store_b32 v[8:9], v10, off", " | s_wait_storecnt 0"
		low, high   = " | global_store_b32 v[0:1], v2, off", " | global_store_b32 v[0:1], v3, off offset:4"
		lost        = "waits wait-lost"
	)
	flag := patch{
		original: first + wait + " | global_store_b64 v[0:1], v[2:3], off", right: first + wait + low + high,
		bugs: []bug{{wait + low, low + wait, lost}, {wait + low + high, low + high + wait, lost}},
	}
	checkPatches(t, []patch{flag}, func(*patch) verify.Options { return verify.Options{Triggers: []string{"global_store_b64"}} })
}

func TestNeighboursHideNothing(t *testing.T) {
	const (
		sum, sumInTwo = "v_add3_u32 v0, v1, v2, v3", "v_add_nc_u32 v0, v1, v2 | v_add_nc_u32 v0, v0, v3"
		lowBit        = " | v_and_b32 v0, 1, v0"
		tested        = " | s_cmp_eq_u64 s[0:1], s[6:7] | s_mov_b64 s[0:1], 0"
		store         = "global_store_b64 v[0:1], v[4:5], off"
		halves        = "global_store_b32 v[0:1], v4, off | global_store_b32 v[0:1], v5, off offset:4"
	)
	checkPatches(t, []patch{{
		original: sum + lowBit, right: sumInTwo + lowBit, detour: true,
		bugs: []bug{{"v_add_nc_u32 v0, v0", "v_sub_nc_u32 v0, v0", wrongResult}},
	}, {
		original: "s_mul_u64 s[0:1], s[2:3], 0x12345" + tested, after: "s_cselect_b32 s9, 1, 0", detour: true,
		right: "s_mul_hi_u32 s32, s2, 0x12345 | s_mul_i32 s1, s3, 0x12345 | s_add_co_u32 s1, s1, s32 | s_mul_i32 s0, s2, 0x12345" + tested,
		bugs:  []bug{{"s_mul_hi_u32", "s_mul_hi_i32", wrongResult}},
	}, {
		original: sum + " | v_add3_u32 v0, v4, v5, v6", right: sumInTwo + " | v_add_nc_u32 v0, v4, v5 | v_add_nc_u32 v0, v0, v6",
		bugs: []bug{{"v0, v0, v3", "v0, v0, v2", unwritten}},
	}, {
		original: store + " | " + store, right: halves + " | " + halves,
		bugs: []bug{{" | global_store_b32 v[0:1], v5, off offset:4", "", missing}},
	}, {
		original: "global_load_b32 v4, v[0:1], off | global_load_b32 v5, v[0:1], off scope:SCOPE_SYS",
		right:    "global_load_b32 v4, v[0:1], off | v_nop | global_load_b32 v5, v[0:1], off scope:SCOPE_SYS",
		bugs:     []bug{{" | v_nop | global_load_b32 v5, v[0:1], off scope:SCOPE_SYS", " scope:SCOPE_SYS | global_load_b32 v5, v[0:1], off", "effects order"}},
	}, {
		original: "global_load_tr16_b128 v[4:7], v[0:1], off offset:32",
		right:    "v_add_nc_u64 v[64:65], 32, v[0:1] | global_load_tr16_b128 v[4:7], v[64:65], off",
		bugs:     []bug{{"32", "16", address}, {"v[64:65], off", "v[64:65], off scope:SCOPE_SYS", policy}},
	}}, declared)
}

// What has no description leaves its own replacement unproven, and no more than that.
func TestUndescribedNeighbours(t *testing.T) {
	t.Parallel()
	const (
		unknown, guess = ".long 0xd7ab0000, 0x00020501", "v_mov_b32 v0, v1"
		indexed        = "v_movrels_b32 v0, v8"
		sum            = "v_add3_u32 v4, v5, v6, v7"
		right, wrong   = "v_add_nc_u32 v4, v5, v6 | v_add_nc_u32 v4, v4, v7", "v_add_nc_u32 v4, v5, v6 | v_sub_nc_u32 v4, v4, v7"
		store          = "global_store_b32 v[0:1], v2, off"
	)
	cases := []struct{ in, out, want string }{
		{sum + " | " + unknown, right + " | " + guess, "state?"},
		{sum + " | " + unknown, wrong + " | " + guess, "state? values"},
		{unknown + " | " + sum, guess + " | " + right, "state?"},
		{unknown + " | " + sum, guess + " | " + wrong, "state? values"},
		{sum + " | " + indexed, right + " | " + indexed, ""},
		{sum + " | " + indexed, wrong + " | " + indexed, "values"},
		{indexed, "v_movrels_b32 v60, v8 | v_mov_b32 v0, v60", "state?"},
		{store, store + " | global_prefetch_b8 v[0:1], off | " + store + " offset:4", "effects"},
		{"v_pk_add_bf16 v0, v1, 1.0 op_sel_hi:[1,0]", "v_pk_add_bf16 v0, v1, 0x3f803f80", "values?"},
		{"v_div_fixup_f32 v0, v1, v2, 1.0", "v_mov_b32 v60, 1.0 | v_div_fixup_f32 v0, v1, v2, v60", "values?"},
		{"v_div_fixup_f32 v0, v1, v2, v3", "v_div_fixup_f32 v0, v1, v2, 0", "values"},
		{"v_prng_b32 v0, s1", "v_mov_b32 v60, s1 | v_prng_b32_e64 v0, v60", ""},
		{"v_prng_b32 v0, s1", "v_mov_b32 v60, s2 | v_prng_b32_e64 v0, v60", "values"},
		{"s_setreg_imm32_b32 hwreg(1, 0, 4), 3", "s_mov_b32 s32, 3 | v_nop | v_nop | s_setreg_b32 hwreg(1, 0, 4), s32", "state? effects?"},
	}
	var codes []string
	for _, c := range cases {
		codes = append(codes, c.in, c.out)
	}
	objects := kernelsOf(t, codes)
	triggers := strings.Fields("vop3:0x3ab v_movrels_b32 v_add3_u32 global_store_b32 v_pk_add_bf16 v_div_fixup_f32 v_prng_b32 s_setreg_imm32_b32")
	for i, c := range cases {
		if report := judge(t, objects[2*i], objects[2*i+1], verify.Options{Triggers: triggers}); summary(report) != c.want {
			t.Errorf("%s as %s: got %q, want %q:\n%v", c.in, c.out, summary(report), c.want, report)
		}
	}
}

func TestMovesIndexedByAConstant(t *testing.T) {
	const index = "s_mov_b32 m0, 2"
	checkPatches(t, []patch{
		{before: index, original: "s_movrels_b64 s[0:1], s[4:5]", right: "s_mov_b32 s0, s6 | s_mov_b32 s1, s7", bugs: []bug{{"s7", "s5", wrongResult}}},
		{before: index, original: "s_movreld_b32 s0, s4", right: "s_mov_b32 s2, s4", bugs: []bug{{"s2", "s0", unwritten}}},
		{before: index, original: "v_movreld_b32 v0, 0x1234", right: "v_mov_b32 v2, 0x1234", bugs: []bug{{"v2", "v0", unwritten}}},
		{before: index, original: "v_movrelsd_b32 v0, v4", right: "v_mov_b32 v2, v6", bugs: []bug{{"v6", "v4", wrongResult}}},
	}, declared)
}

func TestE5M3WithDPP(t *testing.T) {
	const dpp = " row_shr:1 bound_ctrl:1"
	rocjitsu := verify.Options{Errata: loadErrata(t, "rocjitsu")}
	checkPatches(t, []patch{{
		original: "v_cvt_pk_fp8_f32_e64_dpp v12, v10, v11 clamp" + dpp,
		right: overflow + " | v_mov_b32 v68, v10" + dpp + " | " + magnitudeToNearest("v64", "v68") + " | " + magnitudeToNearest("v65", "v11") +
			" | v_lshl_or_b32 v64, v65, 8, v64 | v_bfi_b32 v12, 0xffff, v64, v12",
		bugs: []bug{{dpp, "", wrongResult}, {" bound_ctrl:1", "", wrongResult}},
	}}, func(*patch) verify.Options { return rocjitsu })
}

func TestErratumForms(t *testing.T) {
	t.Parallel()
	forms := []string{
		"v_add_f32 v0, v1, v2", "v_add_f32_e64 v0, v1, v2", "v_add_f32_dpp v0, v1, v2 row_mirror", "v_add_f32_e64_dpp v0, v1, v2 row_mirror",
		"v_dual_add_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v4", "v_add3_u32_e64_dpp v0, v1, v2, v3 row_mirror",
	}
	objects := kernelsOf(t, forms)
	// In want, each form has an x if the erratum matches it.
	for _, c := range []struct{ keys, want string }{
		{`match = "v_add_f32"`, "xxxxx."},
		{`match = "v_add_f32_e64"`, ".x.x.."},
		{`match = "v_add_f32_dpp"`, "..xx.."},
		{`match = "v_add_f32_e64_dpp"`, "...x.."},
		{`match = "v_add3_u32_e64_dpp"`, ".....x"},
		{`match = "v_add_f32"` + "\n" + `where = "v2$"`, "xx..x."},
		{`match = "v_mov_b32"` + "\n" + `where = "v2$"`, "......"},
	} {
		errata, got := parseErrata(t, "[[erratum]]\nname = \"x\"\n"+c.keys), ""
		for _, object := range objects {
			got += map[string]string{"": ".", "residue": "x"}[summary(judge(t, object, object, verify.Options{Errata: errata}))]
		}
		if got != c.want {
			t.Errorf("%s: got %s, want %s", c.keys, got, c.want)
		}
	}
}
