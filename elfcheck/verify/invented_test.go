package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// None of these patches exists. The verifier is told each one's mnemonic, and nothing more.
// v64 and up and s32 and up are scratch.

func declared(p *patch) verify.Options {
	return verify.Options{Triggers: []string{mnemonicOf(p.original)}}
}

const (
	address     = "effects address"
	storedData  = "effects stored-data"
	missing     = "effects missing-access"
	extra       = "effects extra-access"
	policy      = "effects cache-policy"
	loadedValue = "effects loaded-value"
	wrongResult = "values wrong-result"
	lateRead    = "state source-overwritten"
	clobber     = "state live-register"
	unwritten   = "state result-missing"
)

func TestInventedMemoryPatches(t *testing.T) {
	checkPatches(t, []patch{{
		original: "global_store_b96 v[0:1], v[4:6], off offset:-16 scope:SCOPE_SYS",
		right:    "global_store_b64 v[0:1], v[4:5], off offset:-16 scope:SCOPE_SYS | global_store_b32 v[0:1], v6, off offset:-8 scope:SCOPE_SYS",
		bugs: []bug{
			{"offset:-8", "offset:-4", address},
			{"v6", "v7", storedData},
			{" | global_store_b32 v[0:1], v6, off offset:-8 scope:SCOPE_SYS", "", missing},
			{"-8 scope:SCOPE_SYS", "-8", policy},
			{"b32 v[0:1], v6", "b64 v[0:1], v[6:7]", extra},
			{"global_store_b32 v[0:1], v6, off", "scratch_store_b32 v0, v6, off", missing},
		},
	}, {
		original: "global_store_b96 v[0:1], v[4:6], off | global_store_b96 v[2:3], v[8:10], off",
		right: "global_store_b64 v[0:1], v[4:5], off | global_store_b32 v[0:1], v6, off offset:8 | " +
			"global_store_b64 v[2:3], v[8:9], off | global_store_b32 v[2:3], v10, off offset:8",
		after: "global_store_b32 v[2:3], v12, off",
		bugs: []bug{
			{"v10, off offset:8", "v10, off offset:4", address},
			{"global_store_b64 v[0:1]", "v_mov_b32 v12, v10 | global_store_b64 v[0:1]", clobber},
			{"global_store_b32 v[0:1], v6, off offset:8 | global_store_b64 v[2:3], v[8:9], off",
				"global_store_b64 v[2:3], v[8:9], off | global_store_b32 v[0:1], v6, off offset:8", "effects order"},
		},
	}, {
		original: "global_load_b128 v[0:3], v[0:1], off th:TH_LOAD_NT",
		right:    "global_load_b64 v[2:3], v[0:1], off offset:8 th:TH_LOAD_NT | global_load_b64 v[0:1], v[0:1], off th:TH_LOAD_NT",
		bugs: []bug{
			{"off th:TH_LOAD_NT", "off", policy},
			{"global_load_b64 v[2:3]", "global_load_b64 v[0:1], v[0:1], off th:TH_LOAD_NT | global_load_b64 v[2:3]", lateRead},
			{"b64 v[2:3]", "b64 v[4:5]", unwritten},
		},
	}, {
		original: "global_load_b32 v0, v[2:3], off offset:-4096",
		right:    "v_add_co_u32 v64, s32, 0xfffff000, v2 | v_add_co_ci_u32 v65, null, -1, v3, s32 | global_load_b32 v0, v[64:65], off",
		bugs: []bug{
			{"-1, v3", "0, v3", address},
			{"v_add_co_ci_u32 v65, null, -1, v3, s32", "v_mov_b32 v65, v3", address},
		},
	}, {
		original: "global_load_b64 v[0:1], v2, s[4:5] offset:8",
		right:    "v_mov_b32 v64, v2 | v_ashrrev_i32 v65, 31, v2 | v_add_nc_u64 v[64:65], s[4:5], v[64:65] | global_load_b64 v[0:1], v[64:65], off offset:8",
		bugs:     []bug{{"v_ashrrev_i32 v65, 31, v2", "v_mov_b32 v65, 0", address}},
	}, {
		original: "global_load_i8 v0, v[2:3], off",
		right:    "global_load_u8 v0, v[2:3], off | s_wait_loadcnt 0 | v_bfe_i32 v0, v0, 0, 8",
		bugs:     []bug{{"v_bfe_i32", "v_bfe_u32", loadedValue}, {"load_u8", "load_u16", extra}},
	}, {
		original: "global_load_d16_hi_b16 v0, v[2:3], off",
		right:    "global_load_u16 v64, v[2:3], off | s_wait_loadcnt 0 | v_perm_b32 v0, v64, v0, 0x05040100",
		bugs:     []bug{{"0x05040100", "0x05040302", loadedValue}},
	}, {
		original: "global_store_d16_hi_b16 v[0:1], v2, off",
		right:    "v_lshrrev_b32 v64, 16, v2 | global_store_b16 v[0:1], v64, off",
		bugs:     []bug{{"16, v2", "8, v2", storedData}, {"store_b16", "store_b8", missing}},
	}, {
		original: "global_atomic_sub_u32 v0, v[2:3], v4, off th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
		right:    "v_mov_b32 v64, v4 | s_wait_xcnt 0 | global_atomic_sub_u32 v0, v[2:3], v64, off th:TH_ATOMIC_RETURN scope:SCOPE_DEV",
		bugs: []bug{
			{"atomic_sub", "atomic_add", "effects memory-outcome"},
			{"SCOPE_DEV", "SCOPE_SE", policy},
			{"v_mov_b32", "v_not_b32", storedData},
			{"s_wait_xcnt 0", "global_atomic_sub_u32 v[2:3], v64, off scope:SCOPE_DEV", "effects repeated-access"},
		},
	}, {
		original: "ds_sub_u32 v0, v1",
		right:    "v_sub_nc_u32 v64, 0, v1 | ds_add_u32 v0, v64",
		bugs:     []bug{{"v_sub_nc_u32 v64, 0, v1", "v_not_b32 v64, v1", "effects memory-outcome"}, {"ds_add_u32 v0, v64", "ds_cmpstore_b32 v0, v64, v1", "effects access-control"}},
	}, {
		original: "flat_store_b128 v[0:1], v[4:7]",
		right:    "flat_store_b64 v[0:1], v[6:7] offset:8 | flat_store_b64 v[0:1], v[4:5]",
		bugs:     []bug{{"flat_store_b64 v[0:1], v[4:5]", "global_store_b64 v[0:1], v[4:5], off", "effects access-kind"}},
	}, {
		original: "scratch_load_b64 v[0:1], off, s4 offset:32",
		right:    "scratch_load_b32 v0, off, s4 offset:32 | scratch_load_b32 v1, off, s4 offset:36",
		bugs:     []bug{{"s4 offset:36", "s5 offset:36", address}},
	}, {
		original: "buffer_store_b64 v[0:1], v2, s[4:7], s8 offen offset:16",
		right:    "buffer_store_b32 v0, v2, s[4:7], s8 offen offset:16 | buffer_store_b32 v1, v2, s[4:7], s8 offen offset:20",
		bugs:     []bug{{"s8 offen offset:20", "null offen offset:20", address}, {"v1, v2, s[4:7], s8 offen", "v1, v2, s[4:7], s8 idxen", address}},
	}, {
		original: "ds_load_b96 v[4:6], v2 offset:64",
		right:    "ds_load_b64 v[4:5], v2 offset:64 | ds_load_b32 v6, v2 offset:72",
		bugs:     []bug{{"offset:72", "offset:68", missing}, {"b64 v[4:5], v2 offset:64 | ds_load_b32 v6, v2 offset:72", "b128 v[4:7], v2 offset:64", extra}},
	}, {
		original: "ds_store_b128 v2, v[4:7] offset:65528",
		right:    "v_add_nc_u32 v64, 0x10000, v2 | ds_store_b64 v2, v[4:5] offset:65528 | ds_store_b64 v64, v[6:7]",
		bugs:     []bug{{"ds_store_b64 v64", "ds_store_b64 v2", address}, {"v_add_nc_u32", "v_or_b32", address}},
	}, {
		original: "s_load_b96 s[8:10], s[0:1], 0x10",
		right:    "s_load_b64 s[8:9], s[0:1], 0x10 | s_load_b32 s10, s[0:1], 0x18",
		bugs:     []bug{{"0x18", "0x1c", address}, {"b32 s10", "b32 s11", unwritten}},
	}, {
		original: "s_load_i16 s8, s[0:1], s2",
		right:    "s_load_u16 s8, s[0:1], s2 | s_wait_kmcnt 0 | s_sext_i32_i16 s8, s8",
		bugs:     []bug{{"i32_i16", "i32_i8", loadedValue}},
	}}, declared)
}

func TestAdjacentPatches(t *testing.T) {
	const many = 20
	var compares, changed, scalars, changedScalars, loads, halves []string
	for n := range many {
		compares = append(compares, fmt.Sprintf("v_cmp_ge_u32 s%d, %#x, v0", n, 0x1000*n+0x123))
		changed = append(changed, fmt.Sprintf("v_cmp_gt_u32 s%d, %#x, v0", n, 0x1000*n+0x124))
		// SCC is read after each, so that it matters.
		scalars = append(scalars, fmt.Sprintf("s_cmp_le_u32 s0, %#x | s_cselect_b32 s%d, 1, 0", 0x1000*n+0x123, n+1))
		changedScalars = append(changedScalars, fmt.Sprintf("s_cmp_lt_u32 s0, %#x | s_cselect_b32 s%d, 1, 0", 0x1000*n+0x124, n+1))
		loads = append(loads, fmt.Sprintf("ds_load_b64 v[%d:%d], v60 offset:%d", 2*n, 2*n+1, 64*n))
		halves = append(halves, fmt.Sprintf("ds_load_b32 v%d, v60 offset:%d | ds_load_b32 v%d, v60 offset:%d", 2*n, 64*n, 2*n+1, 64*n+4))
	}
	join := func(list []string) string { return strings.Join(list, " | ") }
	checkPatches(t, []patch{{
		original: join(compares), right: join(changed),
		bugs: []bug{{"0x124", "0x123", wrongResult}, {"0x9124", "0x9125", wrongResult}, {"0x13124", "0x13123", wrongResult}},
	}, {
		original: join(scalars), right: join(changedScalars),
		bugs: []bug{{"0x13124", "0x13123", wrongResult}},
	}, {
		original: join(loads), right: join(halves),
		bugs: []bug{{"offset:644", "offset:648", address}},
	}, {
		// The first one's results reach the second's edge only rarely.
		original: "v_mad_u32_u24 v0, v1, v2, v3 | v_mad_u32_u24 v4, v0, 1, 0",
		right:    "v_mul_u32_u24 v64, v1, v2 | v_add_nc_u32 v0, v64, v3 | v_and_b32 v4, 0xffffff, v0",
		bugs:     []bug{{"v_and_b32 v4, 0xffffff, v0", "v_cmp_ne_u32 s32, 0x123456, v0 | v_and_b32 v64, 0xffffff, v0 | v_cndmask_b32 v4, 0, v64, s32", wrongResult}},
	}, {
		// The two replacements share an address.
		original: "ds_load_b64 v[0:1], v8 offset:256 | ds_load_b64 v[2:3], v8 offset:512",
		right:    "v_add_nc_u32 v64, 256, v8 | ds_load_b32 v0, v64 | ds_load_b32 v1, v64 offset:4 | ds_load_b32 v3, v64 offset:260 | ds_load_b32 v2, v64 offset:256",
		bugs:     []bug{{"v64 offset:256", "v8 offset:256", missing}},
	}}, declared)
}

func TestInventedWaits(t *testing.T) {
	checkPatches(t, []patch{{
		// Two stores become one, so the wait for the store before them has to count one fewer.
		before:   "global_store_b32 v[8:9], v10, off",
		original: "global_store_b16 v[0:1], v2, off | global_store_b16 v[0:1], v3, off offset:2 | v_nop | s_wait_storecnt 2",
		right:    "v_perm_b32 v64, v3, v2, 0x05040100 | global_store_b32 v[0:1], v64, off | v_nop | s_wait_storecnt 1",
		bugs:     []bug{{"storecnt 1", "storecnt 2", "waits wait-outdated"}, {" | s_wait_storecnt 1", "", "waits wait-lost"}},
	}, {
		before:   "ds_store_b32 v8, v10",
		original: "ds_store_b64 v0, v[2:3] | v_nop | s_wait_dscnt 1",
		right:    "ds_store_b32 v0, v2 | ds_store_b32 v0, v3 offset:4 | v_nop | s_wait_dscnt 2",
		bugs:     []bug{{"dscnt 2", "dscnt 3", "waits wait-weaker"}, {"s_wait_dscnt 2", "s_wait_loadcnt 0", "waits wait-weaker"}},
	}, {
		// A DPP move does not count on dscnt.
		before:   "ds_store_b32 v8, v10",
		original: "ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,1)",
		right:    "s_wait_dscnt 0 | v_mov_b32 v0, v1 quad_perm:[1,0,3,2] bound_ctrl:1",
		after:    "s_cbranch_scc1 1f | v_nop | 1: | s_wait_dscnt 1",
		bugs:     []bug{{"s_wait_dscnt 0 | ", "", "waits wait-outdated"}, {"[1,0,3,2]", "[1,0,2,3]", loadedValue}},
	}, {
		// An atomic that returns a value counts as a load.
		original: "global_atomic_add_u32 v[0:1], v2, off",
		right:    "global_atomic_add_u32 v64, v[0:1], v2, off th:TH_ATOMIC_RETURN | s_wait_loadcnt 0",
		after:    "v_nop | s_wait_storecnt 0",
		bugs:     []bug{{" | s_wait_loadcnt 0", "", "waits wait-outdated"}},
	}, {
		original: "s_wait_loadcnt_dscnt 0x100 | s_wait_alu 0xf9f",
		before:   "global_load_b32 v0, v[2:3], off | global_load_b32 v1, v[4:5], off | ds_store_b32 v8, v10",
		right:    "s_wait_loadcnt 1 | s_wait_dscnt 0 | s_wait_alu 0",
		bugs:     []bug{{"dscnt 0", "dscnt 1", "waits wait-weaker"}, {"alu 0", "alu 0x1f9f", "waits alu-wait-weaker"}},
	}}, declared)
}

func TestInventedScalarPatches(t *testing.T) {
	const readSCC = "s_cselect_b32 s20, 1, 0"
	checkPatches(t, []patch{{
		original: "s_add_nc_u64 s[0:1], s[2:3], s[4:5]",
		right:    "s_cselect_b32 s32, 1, 0 | s_add_co_u32 s0, s2, s4 | s_add_co_ci_u32 s1, s3, s5 | s_cmp_lg_u32 s32, 0",
		after:    readSCC,
		bugs:     []bug{{"s_add_co_ci_u32", "s_add_co_u32", wrongResult}, {" | s_cmp_lg_u32 s32, 0", "", "state live-scc"}},
	}, {
		original: "s_and_b64 s[0:1], s[2:3], s[4:5]",
		right:    "s_and_b32 s0, s2, s4 | s_and_b32 s1, s3, s5 | s_cmp_lg_u64 s[0:1], 0",
		after:    readSCC,
		bugs:     []bug{{" | s_cmp_lg_u64 s[0:1], 0", "", wrongResult}},
	}, {
		original: "s_mul_u64 s[0:1], s[2:3], s[4:5]",
		right: "s_mul_hi_u32 s32, s2, s4 | s_mul_i32 s33, s2, s5 | s_add_co_u32 s32, s32, s33 | s_mul_i32 s33, s3, s4 | " +
			"s_add_co_u32 s1, s32, s33 | s_mul_i32 s0, s2, s4",
		bugs: []bug{{"s_mul_hi_u32", "s_mul_hi_i32", wrongResult}},
	}, {
		original: "s_abs_i32 s0, s1",
		right:    "s_sub_co_i32 s32, 0, s1 | s_max_i32 s0, s1, s32",
		bugs:     []bug{{"s_max_i32", "s_max_u32", wrongResult}},
	}, {
		original: "s_cmp_ge_u32 s0, 0x12345",
		right:    "s_cmp_gt_u32 s0, 0x12344",
		after:    readSCC,
		bugs:     []bug{{"0x12344", "0x12345", wrongResult}, {"s_cmp_gt_u32 s0, 0x12344", "s_nop 0", "state scc-lost"}},
	}, {
		original: "s_cmp_eq_u64 s[0:1], s[2:3]",
		right:    "s_xor_b32 s32, s0, s2 | s_xor_b32 s33, s1, s3 | s_or_b32 s32, s32, s33 | s_cmp_eq_u32 s32, 0",
		after:    readSCC,
		bugs:     []bug{{"s_or_b32", "s_xor_b32", wrongResult}, {"s33, s1, s3", "s33, s1, s1", wrongResult}},
	}, {
		original: "s_and_saveexec_b32 s0, s1",
		right:    "s_mov_b32 s0, exec_lo | s_and_b32 exec_lo, s1, s0",
		bugs:     []bug{{"s_and_b32 exec_lo, s1, s0", "s_mov_b32 exec_lo, s1", wrongResult}},
	}, {
		original: "s_cselect_b64 s[0:1], s[2:3], s[4:5]",
		right:    "s_mov_b64 s[0:1], s[4:5] | s_cbranch_scc0 1f | s_mov_b64 s[0:1], s[2:3] | 1:",
		bugs:     []bug{{"scc0", "scc1", wrongResult}},
	}}, declared)
}

func TestInventedVectorPatches(t *testing.T) {
	checkPatches(t, []patch{{
		original: "v_add_nc_u64 v[0:1], v[2:3], v[4:5]",
		right:    "v_add_co_u32 v0, s32, v2, v4 | v_add_co_ci_u32 v1, null, v3, v5, s32",
		after:    "v_cndmask_b32 v8, v8, v9, vcc_lo",
		bugs: []bug{
			{"v_add_co_ci_u32 v1, null, v3, v5, s32", "v_add_nc_u32 v1, v3, v5", wrongResult},
			{"v0, s32, v2, v4 | v_add_co_ci_u32 v1, null, v3, v5, s32", "v0, vcc_lo, v2, v4 | v_add_co_ci_u32 v1, null, v3, v5, vcc_lo", clobber},
		},
	}, {
		original: "v_mad_u32_u24 v0, v1, v2, v0",
		right:    "v_mul_u32_u24 v64, v1, v2 | v_add_nc_u32 v0, v64, v0",
		bugs:     []bug{{"v_mul_u32_u24", "v_mul_lo_u32", wrongResult}, {"v64, v1, v2 | v_add_nc_u32 v0, v64", "v0, v1, v2 | v_add_nc_u32 v0, v0", wrongResult}},
	}, {
		original: "v_add_nc_u32 v0, v1, v2 clamp",
		right:    "v_not_b32 v64, v2 | v_min_u32 v64, v1, v64 | v_add_nc_u32 v0, v64, v2",
		bugs:     []bug{{"v_min_u32", "v_min_i32", wrongResult}, {"v_not_b32 v64, v2", "v_sub_nc_u32 v64, 0, v2", wrongResult}},
	}, {
		original: "v_bfi_b32 v0, v1, v2, v3",
		right:    "v_xor_b32 v64, v2, v3 | v_and_b32 v64, v64, v1 | v_xor_b32 v0, v64, v3",
		bugs:     []bug{{"v0, v64, v3", "v0, v64, v2", wrongResult}, {"v_xor_b32 v64, v2, v3 | v_and_b32 v64, v64", "v_xor_b32 v3, v2, v3 | v_and_b32 v64, v3", lateRead}},
	}, {
		original: "v_alignbit_b32 v0, v2, v3, v4",
		right:    "v_mov_b32 v64, v3 | v_mov_b32 v65, v2 | v_and_b32 v66, 31, v4 | v_lshrrev_b64 v[64:65], v66, v[64:65] | v_mov_b32 v0, v64",
		bugs:     []bug{{"31, v4", "63, v4", wrongResult}},
	}, {
		original: "v_med3_i32 v0, v1, v2, v3",
		right:    "v_min_i32 v64, v1, v2 | v_max_i32 v65, v1, v2 | v_min_i32 v65, v65, v3 | v_max_i32 v0, v64, v65",
		bugs:     []bug{{"v_min_i32 v65", "v_min_u32 v65", wrongResult}},
	}, {
		original: "v_clz_i32_u32 v0, v1",
		right:    "v_bfrev_b32 v64, v1 | v_ctz_i32_b32 v0, v64",
		bugs:     []bug{{"v0, v64", "v0, v64 | v_and_b32 v0, 31, v0", "state result-overwritten"}},
	}, {
		original: "v_cmp_lt_u64 s0, v[0:1], v[2:3]",
		right:    "v_sub_co_u32 v64, s32, v0, v2 | v_sub_co_ci_u32 v64, s0, v1, v3, s32",
		bugs:     []bug{{"v_sub_co_u32 v64, s32, v0, v2", "v_cmp_le_u32 s32, v0, v2", wrongResult}, {"v_sub_co_u32 v64, s32, v0, v2", "v_cmp_lt_i32 s32, v0, v2", wrongResult}},
	}, {
		original: "v_cmpx_gt_u32 0x4000, v1",
		right:    "v_cmp_ge_u32 s32, 0x3fff, v1 | s_mov_b32 exec_lo, s32",
		bugs:     []bug{{"0x3fff", "0x4000", wrongResult}, {"s_mov_b32 exec_lo", "s_mov_b32 vcc_lo", unwritten}},
	}, {
		original: "v_cndmask_b32 v0, v1, v2, s4",
		right:    "v_mov_b32 v0, v1 | s_and_saveexec_b32 s32, s4 | v_mov_b32 v0, v2 | s_mov_b32 exec_lo, s32",
		bugs: []bug{
			{"s_and_saveexec_b32 s32, s4", "s_mov_b32 s32, exec_lo | s_mov_b32 exec_lo, s4", wrongResult},
			{"exec_lo, s32", "exec_lo, -1", "state not-restored"},
		},
	}, {
		original: "v_pk_add_u16 v0, v1, v2 op_sel:[1,0] op_sel_hi:[0,1]",
		right:    "v_alignbit_b32 v64, v1, v1, 16 | v_add_nc_u32 v65, v64, v2 | v_and_b32 v64, 0xffff0000, v64 | v_add_nc_u32 v64, v64, v2 | v_bfi_b32 v0, 0xffff, v65, v64",
		bugs:     []bug{{"v65, v64", "v65, v65", wrongResult}, {"v1, v1, 16", "v1, v1, 0", wrongResult}},
	}, {
		original: "v_pk_mul_f32 v[0:1], v[2:3], v[4:5] neg_hi:[1,0]",
		right:    "v_mul_f32 v0, v2, v4 | v_mul_f32 v1, -v3, v5",
		bugs:     []bug{{"-v3", "v3", wrongResult}},
	}, {
		original: "v_dual_mov_b32 v0, v1 :: v_dual_add_nc_u32 v1, v0, v2",
		right:    "v_add_nc_u32 v64, v0, v2 | v_mov_b32 v0, v1 | v_mov_b32 v1, v64",
		bugs:     []bug{{"v_add_nc_u32 v64, v0, v2 | v_mov_b32 v0, v1", "v_mov_b32 v0, v1 | v_add_nc_u32 v64, v0, v2", wrongResult}},
	}, {
		original: "v_add_f32_dpp v0, v1, v2 row_shr:1 bound_ctrl:1",
		right:    "v_mov_b32 v64, v1 row_shr:1 bound_ctrl:1 | v_add_f32 v0, v64, v2",
		bugs:     []bug{{" row_shr:1 bound_ctrl:1", "", wrongResult}, {"row_shr", "row_ror", wrongResult}, {" bound_ctrl:1", "", wrongResult}},
	}, {
		original: "v_readfirstlane_b32 s0, v1",
		right:    "s_ctz_i32_b32 s32, exec_lo | s_max_i32 s32, s32, 0 | v_readlane_b32 s0, v1, s32",
		bugs:     []bug{{"v1, s32", "v1, 0", wrongResult}, {" | s_max_i32 s32, s32, 0", "", wrongResult}},
	}, {
		original: "v_writelane_b32 v0, s1, 5",
		right:    "s_mov_b32 s32, exec_lo | s_mov_b32 exec_lo, 32 | v_mov_b32 v0, s1 | s_mov_b32 exec_lo, s32",
		bugs:     []bug{{"s_mov_b32 exec_lo, 32", "s_and_b32 exec_lo, exec_lo, 32", wrongResult}},
	}, {
		original: "v_sub_f32 v0, |v1|, v2 mul:2",
		right:    "v_add_f32 v64, |v1|, -v2 | v_add_f32 v0, v64, v64 | v_add_f32 v0, 0, v0",
		bugs:     []bug{{"|v1|", "v1", wrongResult}, {"v0, v64, v64", "v0, 0, v64", wrongResult}},
	}, {
		original: "v_fmac_f32 v0, v1, v2",
		right:    "v_fma_f32 v0, v2, v1, v0",
		bugs:     []bug{{"v_fma_f32 v0, v2, v1, v0", "v_mul_f32 v64, v1, v2 | v_add_f32 v0, v0, v64", wrongResult}},
	}, {
		original: "v_mul_f32 v0, -1.0, v1",
		right:    "v_xor_b32 v0, 0x80000000, v1",
		bugs:     []bug{{"v_xor_b32 v0, 0x80000000, v1", "v_sub_f32 v0, 0, v1", wrongResult}},
	}, {
		original: "v_max3_num_f32 v0, v1, v2, v3",
		right:    "v_max_num_f32 v64, v1, v2 | v_max_num_f32 v0, v64, v3",
		bugs:     []bug{{"v_max_num_f32 v0", "v_maximum_f32 v0", wrongResult}},
	}, {
		original: "v_cvt_pk_rtz_f16_f32 v0, v1, v2",
		right:    "v_cvt_pk_rtz_f16_f32 v64, v2, v1 | v_alignbit_b32 v0, v64, v64, 16",
		bugs:     []bug{{"v_cvt_pk_rtz_f16_f32", "v_cvt_pk_f16_f32", wrongResult}},
	}, {
		original: "v_cvt_f32_ubyte2 v0, v1",
		right:    "v_bfe_u32 v64, v1, 16, 8 | v_cvt_f32_u32 v0, v64",
		bugs:     []bug{{"v_bfe_u32", "v_bfe_i32", wrongResult}},
	}, {
		original: "v_cvt_floor_i32_f32 v0, v1",
		right:    "v_floor_f32 v64, v1 | v_cvt_i32_f32 v0, v64",
		bugs:     []bug{{"v_floor_f32", "v_trunc_f32", wrongResult}},
	}, {
		// Nothing says what a sine is, but it is the same function in any register.
		original: "v_sin_f32 v0, v1",
		right:    "v_mov_b32 v64, v1 | v_sin_f32 v0, v64",
		bugs:     []bug{{"v64, v1", "v64, v2", wrongResult}},
	}}, declared)
}
