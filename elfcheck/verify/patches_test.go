package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

var allBanks = registers{vgprs: 1024}

func TestInPlace(t *testing.T) {
	const (
		cluster = "cluster_load_b32 v0, v[2:3], off offset:8"
		barrier = "s_barrier_signal_isfirst -1 => s_barrier_signal -1"
		scaled  = ".long 0xcc350000, 0x02020501, 0xcc330000, 0x04a23108"
		clause  = "s_clause 1\nglobal_load_b32 v0, v[2:3], off\n"
	)
	check(t, []rewrite{
		{name: "good", code: "s_clause 1 => s_nop 0\n" + cluster + " => " + with(cluster, "cluster", "global") + "\n" + scaled + " => " + with(scaled, "0x0202", "0x0402")},
		{name: "nothing patched", code: clause + cluster + "\n" + scaled, want: "residue", says: "0x100"},
		{name: "cluster offset", code: cluster + " => global_load_b32 v0, v[2:3], off", want: "effects"},
		{name: "cluster with a base swapped", code: "cluster_load_b32 v0, v2, s[4:5] => global_load_b32 v0, v2, s[4:5]"},
		{name: "scale changed with src2", code: scaled + " => " + with(scaled, "0x02020501", "0x04020502"), want: "effects"},
		{name: "barrier", code: barrier},
		{name: "barrier election", code: barrier + "\ns_cselect_b32 s0, 1, 0", want: "state", says: "later code reads it"},
		{name: "barrier id", code: with(barrier, "signal -1", "signal -3"), want: "effects"},
		{name: "barrier with m0", code: "s_barrier_signal_isfirst m0"},
		{name: "clause replaced by a sleep", code: "s_clause 0 => s_sleep 1", want: "effects"},
		{name: "clause broken", code: clause + "cluster_load_b32 v1, v2, s[4:5] ~> " + clusterWrap, gets: spare, want: "residue hazards"},
		{name: "the input's s_add_pc_i64", code: "s_add_pc_i64 4 | s_endpgm", want: "residue?"},
		{name: "B0 to B0", code: load2, opts: verify.Options{Target: b0}},
		{name: "patched though B0 was asked", code: load2 + " ~> " + halves, opts: verify.Options{Target: b0}, want: "untouched", says: "check the ISA names"},
		{name: "already A0", code: load2, metadata: ".gfx1250_revision: A0"},
	})
}

func TestLDS(t *testing.T) {
	const (
		overlap  = "ds_load_2addr_b64 v[4:7], v4 offset1:1"
		exchange = "ds_storexchg_2addr_rtn_b32 v[0:1], v2, v1, v0 offset1:1 ~> ds_storexchg_rtn_b32 v64, v2, v1 | ds_storexchg_rtn_b32 v1, v2, v0 offset:4 | s_wait_dscnt 0 | v_mov_b32 v0, v64"
		crossing = "s_set_vgpr_msb 0x41\nds_load_2addr_b64 v[254:257], v2 offset1:1 ~> ds_load_b64 v[254:255], v2 | s_set_vgpr_msb 0x4181 | ds_load_b64 v[0:1], v2 offset:8 | s_set_vgpr_msb 0x8141 | s_wait_dscnt 0"
		anyMode  = "s_setreg_b32 hwreg(1), s0\n"
	)
	scratch := registers{vgprs: 65}
	unwaited := with(halves, " | s_wait_dscnt 0", "")
	counted := "ds_store_b32 v8, v9\n" + store2 + " ~> " + with(stores, " | s_wait_dscnt 0", "") + "\nv_nop\n" + load2 + " ~> " + unwaited + "\njoin: | v_mov_b32 v20, 0\ns_wait_dscnt 2 => "
	check(t, []rewrite{
		{name: "other order", code: load2 + " ~> ds_load_b32 v1, v2 offset:12 | ds_load_b32 v0, v2 offset:4 | s_wait_dscnt 0"},
		{name: "offset", code: load2 + " ~> " + with(halves, ":12", ":120"), want: "effects", says: "offset:120 at 0x3008 makes a load of 4 bytes"},
		{name: "width", code: load2 + " ~> " + with(halves, "b32 v1", "u16 v1"), want: "effects"},
		{name: "destinations swapped", code: load2 + " ~> ds_load_b32 v1, v2 offset:4 | ds_load_b32 v0, v2 offset:12 | s_wait_dscnt 0", want: "effects", says: "the same bytes are read"},
		{name: "one half", code: load2 + " ~> ds_load_b32 v0, v2 offset:4 | s_wait_dscnt 0", want: "state effects"},
		{name: "three halves", code: store2 + " ~> " + stores + " | ds_store_b32 v2, v4", want: "effects", says: "repeats a store"},
		{name: "data0 twice", code: store2 + " ~> " + with(stores, "v5", "v4"), want: "effects", says: "has the data"},
		{name: "one address, other order", code: "ds_store_2addr_b32 v2, v4, v5 ~> ds_store_b32 v2, v5 | ds_store_b32 v2, v4 | s_wait_dscnt 0", want: "effects?"},
		{name: "overlap", code: overlap + " ~> ds_load_b64 v[6:7], v4 offset:8 | ds_load_b64 v[4:5], v4 | s_wait_dscnt 0"},
		{name: "overlap, low half first", code: overlap + " ~> ds_load_b64 v[4:5], v4 | ds_load_b64 v[6:7], v4 offset:8 | s_wait_dscnt 0", want: "state hazards", says: "reads v4 after"},
		{name: "a cycle broken with a temporary", code: exchange, gets: scratch},
		{name: "a temporary read too soon", code: with(exchange, "s_wait_dscnt 0 | v_mov_b32 v0, v64", "v_mov_b32 v0, v64 | s_wait_dscnt 0"), gets: scratch, want: "hazards"},
		{name: "an offset added beforehand", gets: scratch,
			code: "ds_load_2addr_stride64_b64 v[4:7], v2 offset1:129 ~> v_add_nc_u32 v64, 0x10000, v2 | ds_load_b64 v[4:5], v2 | ds_load_b64 v[6:7], v64 offset:512 | s_wait_dscnt 0"},
		{name: "a spill", code: load2 + " ~> scratch_store_b32 off, v9, off | " + halves, want: "effects", says: "spills"},
		{name: "a reserved operand", code: load2 + " ~> .long 0x7e1202e2 | " + halves, want: "effects", says: "reserved"},
		{name: "an opcode that does not exist", code: load2 + " ~> .long 0xd7ff0000, 0 | " + halves, want: "state? effects"},

		{name: "across banks", code: crossing, has: allBanks},
		{name: "wrong bank", code: with(crossing, "s_set_vgpr_msb 0x4181 | ", ""), has: allBanks, want: "state", says: "does not write the result to v512"},
		{name: "mode left changed", code: with(crossing, " | s_set_vgpr_msb 0x8141", ""), has: allBanks, want: "state", says: "bank mode should be 0x41"},
		{name: "data1's bank ignored", code: "s_set_vgpr_msb 0x10\n" + store2 + " ~> " + stores, has: allBanks, want: "effects", says: "v261"},
		{name: "any mode will do", code: anyMode + load2 + " ~> " + halves},
		{name: "only some modes will do", code: anyMode + store2 + " ~> " + stores, want: "effects?"},
		{name: "no mode will do", code: anyMode + load2 + " ~> " + with(halves, ":12", ":3"), want: "effects"},
		{name: "paths that disagree on the mode", code: "s_cbranch_scc1 join | s_set_vgpr_msb 0x10 | join:\n" + store2 + " ~> " + stores, has: allBanks, want: "effects"},

		{name: "wait raised", code: load2 + " ~> " + unwaited + "\nv_nop\ns_wait_dscnt 0 => s_wait_dscnt 1", want: "waits", says: "waits for less"},
		{name: "wait raised, with nothing outstanding", code: load2 + " ~> " + halves + "\nv_nop\ns_wait_dscnt 0 => s_wait_dscnt 1"},
		{name: "wait lowered", code: load2 + " ~> " + halves + "\nv_nop\ns_wait_loadcnt_dscnt 0x201 => s_wait_loadcnt_dscnt 0x101"},
		{name: "wait removed", code: "global_store_b32 v[0:1], v2, off\n" + load2 + " ~> " + halves + "\nv_nop\ns_wait_storecnt 0 => s_nop 0", want: "waits", says: "does not have this wait"},
		{name: "wait raised by one for each split", code: counted + "s_wait_dscnt 4"},
		{name: "wait raised by one too many", code: counted + "s_wait_dscnt 5", want: "waits", says: "ds_store_b32 for 0x1500"},
		{name: "wait raised for a split on one path", code: with(with(counted, "v_nop", "ds_store_b32 v8, v9 | s_cbranch_scc1 join"), "dscnt 2", "dscnt 1") + "s_wait_dscnt 2", want: "waits"},
		{name: "wait raised in a function", want: "waits?", code: "v_nop\n--\n.type f,@function | f:\ns_wait_storecnt 0 => s_wait_storecnt 1\nv_nop\n" + load2 + " ~> " + halves + "\ns_endpgm"},
		{name: "no wait, but a full one later", code: load2 + " ~> " + unwaited + "\nv_nop | s_wait_dscnt 0"},
		{name: "no wait, and a counted one moved", code: load2 + " | s_wait_dscnt 1 ~> " + with(halves, "dscnt 0", "dscnt 1")},
		{name: "no wait, and a counted one later", code: load2 + " ~> " + unwaited + "\ns_wait_dscnt 1"},
	})
}

func TestLiveness(t *testing.T) {
	const clobber = load2 + " ~> v_mov_b32 v9, 0 | " + halves + "\n"
	const borrow = load2 + " ~> v_mov_b32 v64, v9 | v_mov_b32 v9, 0 | " + halves + " | v_mov_b32 v9, v64\n"
	check(t, []rewrite{
		{name: "dead", code: clobber + "v_mov_b32 v9, 1 | v_mov_b32 v8, v9"},
		{name: "live", code: clobber + ".rept 200 | v_nop | .endr | v_mov_b32 v8, v9", want: "state", says: "overwrites v9"},
		{name: "live in a kernel of size zero", code: clobber + "v_mov_b32 v8, v9\n--\n.size k, 0", want: "state"},
		{name: "live round a loop", code: "loop: | v_mov_b32 v8, v9\n" + clobber + "s_cbranch_scc1 loop", want: "state"},
		{name: "live in another bank", code: clobber + "s_set_vgpr_msb 1 | v_mov_b32 v8, v9", has: allBanks},
		{name: "live in a callee", code: clobber + "s_call_i64 s[30:31], f\n--\n.type f,@function | f: | v_mov_b32 v8, v9 | s_set_pc_i64 s[30:31]", want: "state"},
		{name: "overwritten in some lanes only", code: clobber + "s_and_saveexec_b32 s0, s1 | v_mov_b32 v9, 1 | s_mov_b32 exec_lo, s0 | v_mov_b32 v8, v9", want: "state"},
		{name: "before an unknown opcode", code: clobber + ".long 0xd7ff0000, 0", want: "state?"},
		{name: "above the count, before an unknown opcode", code: with(clobber, "v9", "v64") + ".long 0xd7ff0000, 0", gets: registers{vgprs: 65}},
		{name: "saved and restored", code: borrow + "v_mov_b32 v8, v9", gets: registers{vgprs: 65}},
		{name: "restored by arithmetic", code: load2 + " ~> v_not_b32 v9, v9 | " + halves + " | v_not_b32 v9, v9\nv_mov_b32 v8, v9"},
		{name: "borrowed while a load fills it", code: "global_load_b32 v9, v[2:3], off | s_wait_dscnt 0\n" + borrow + "s_wait_loadcnt 0 | v_mov_b32 v8, v9",
			gets: registers{vgprs: 65}, want: "hazards"},
		{name: "borrowed after a wait", code: "global_load_b32 v9, v[2:3], off\n" + with(borrow, "~>", "~> s_wait_loadcnt_dscnt 0 |") + "v_mov_b32 v8, v9", gets: registers{vgprs: 65}},
		{name: "SCC", code: load2 + " ~> s_cmp_eq_u32 s0, 0 | " + halves + "\ns_cselect_b32 s0, 1, 0", want: "state", says: "scc"},
		{name: "EXEC", code: load2 + " ~> " + halves + " | s_mov_b32 exec_lo, -1", want: "state", says: "exec_lo"},
		{name: "another EXEC for the load", code: load2 + " ~> s_mov_b32 s9, exec_lo | s_mov_b32 exec_lo, -1 | " + halves + " | s_mov_b32 exec_lo, s9", want: "effects"},
		{name: "a result overwritten, and never read", code: load2 + " ~> " + halves + " | v_mov_b32 v1, 0", want: "state", says: "result in v1"},
		{name: "a moved neighbour's input", code: load2 + " | v_mov_b32 v8, v9 ~> " + halves + " | v_mov_b32 v9, 0 | v_mov_b32 v8, v9", want: "state"},
		{name: "a moved neighbour that is unknown", code: load2 + " | .long 0xd7ff0000, 0 ~> " + halves + " | v_mov_b32 v9, 0 | .long 0xd7ff0000, 0", want: "state?"},
		{name: "a moved jump", code: "v_nop\n--\n.type f,@function | f:\n" + load2 + " | s_set_pc_i64 s[30:31] => s_branch body\npool: body: | " + halves + " | s_set_pc_i64 s[30:31]"},
		{name: "a moved neighbour's bank", code: load2 + " | v_mov_b32 v8, v9 ~> " + halves + " | s_set_vgpr_msb 1 | v_mov_b32 v8, v9 | s_set_vgpr_msb 0x100", want: "untouched state"},
		{name: "scratch in a function", gets: registers{vgprs: 65}, code: "v_nop\n--\n.type f,@function | f:\n" + with(clobber, "v9", "v64") + "s_set_pc_i64 s[30:31]"},
		{name: "scratch in a function that no kernel has", want: "resources", code: "v_nop\n--\n.type f,@function | f:\n" + with(clobber, "v9", "v64") + "s_set_pc_i64 s[30:31]"},
	})
}

const (
	tensor      = "tensor_load_to_lds s[0:3], s[4:11]"
	tensorWrap  = "s_mov_b32 s32, s4 | s_pack_hh_b32_b16 s4, 0, s4 | " + tensor + " | s_mov_b32 s4, s32"
	clusterWrap = "s_mov_b32 s32, m0 | s_pack_hh_b32_b16 m0, 0, m0 | cluster_load_b32 v1, v2, s[4:5] | s_wait_xcnt 0 | s_mov_b32 m0, s32"
	useBoth     = "\ns_cselect_b32 s12, s4, 0"

	testCluster  = "s_mov_b32 s32, s4 | s_cselect_b32 s33, 1, 0 | s_getreg_b32 s4, hwreg(HW_REG_IB_STS2, 6, 4) | s_cmp_eq_u32 s4, 0 | "
	selectForm   = testCluster + "s_pack_hh_b32_b16 s4, 0, s32 | s_cselect_b32 s4, s4, s32 | s_cmp_lg_u32 s33, 0 | " + tensor + " | s_mov_b32 s4, s32"
	branchedForm = testCluster + "s_cbranch_scc1 alone | s_mov_b32 s4, s32 | s_cmp_lg_u32 s33, 0 | s_branch go | alone: | s_mov_b32 s4, s32 | s_cmp_lg_u32 s33, 0 | " +
		"s_pack_hh_b32_b16 s4, 0, s4 | go: | " + tensor + " | s_mov_b32 s4, s32"
)

func TestMasks(t *testing.T) {
	const (
		edit     = "s_and_b32 s4, s4, 0xfff7ffff => s_and_b32 s4, s4, 0xfff70000\n"
		cleared  = tensor + " ~> s_pack_hh_b32_b16 s4, 0, s4 | " + tensor
		inLane   = tensor + " ~> v_writelane_b32 v9, s4, 0 | s_pack_hh_b32_b16 s4, 0, s4 | " + tensor + " | v_readlane_b32 s4, v9, 0" + useBoth
		old      = ".long 0xd0310000, 0x00100000, 0x7c7c0400"
		cluster  = "cluster_load_b32 v1, v2, s[4:5] ~> " + clusterWrap
		function = "\n--\n.type f,@function | f: | s_mov_b32 s0, s4 | s_endpgm"
	)
	check(t, []rewrite{
		{name: "wrapped", code: tensor + " ~> " + tensorWrap + useBoth, gets: spare},
		{name: "old encoding", code: old + " ~> " + with(tensorWrap, tensor, old), gets: spare},
		{name: "old encoding made new", code: old + " ~> " + tensorWrap, gets: spare, want: "effects?"},
		{name: "other control bits", code: tensor + " ~> " + with(tensorWrap, tensor, tensor+" scope:SCOPE_SYS"), gets: spare, want: "effects"},
		{name: "old encoding left", code: old, want: "residue"},
		{name: "a copy of the descriptor", code: tensor + " ~> s_and_b32 s12, s4, 0xffff0000 | s_mov_b32 s13, s5 | s_mov_b64 s[14:15], s[6:7] | s_mov_b64 s[16:17], s[8:9] | " +
			"s_mov_b64 s[18:19], s[10:11] | tensor_load_to_lds s[0:3], s[12:19]"},
		{name: "dead, not restored", code: cleared},
		{name: "live, not restored", code: cleared + useBoth, want: "state", says: "low half of s4"},
		{name: "left cleared for the next load", code: cleared + "\nv_nop\n" + tensor},
		{name: "saved in a dead VGPR", code: inLane},
		{name: "saved in a live VGPR", code: inLane + "\nv_mov_b32 v8, v9", want: "state", says: "v9"},
		{name: "saved in a live SGPR", code: tensor + " ~> " + strings.ReplaceAll(tensorWrap, "s32", "s20") + "\ns_mov_b32 s0, s20", want: "state", says: "s20"},
		{name: "moved, not cleared", code: tensor + " ~> " + tensor, want: "residue"},
		{name: "a group that is not aligned", code: with(cleared, "s4 | "+tensor, "s4 | .long 0xd0710001, 0x7c000000, 0x7c7c0500"), want: "effects"},
		{name: "high half lost", code: with(cleared, "s_pack_hh", "s_pack_ll"), want: "effects"},
		{name: "wrong group cleared", code: strings.ReplaceAll(cleared, "s4, 0, s4", "s0, 0, s0"), want: "residue effects"},
		{name: "zero on every path", code: "s_mov_b32 s4, 0 | loop: | s_cbranch_scc1 go | s_or_b32 s4, s4, 0x10000 | s_and_b32 s4, s4, s20 | go: | " + tensor + " | s_cbranch_vccz loop"},
		{name: "zero through other registers", code: "s_lshl_b32 s20, s21, 16 | s_movk_i32 s21, 0 | s_mov_b64 s[22:23], s[20:21] | s_cselect_b32 s4, s22, s23 | s_bitset1_b32 s4, 20 | " + tensor},
		{name: "set on one path", code: "s_mov_b32 s4, 0 | loop: | " + tensor + " | s_or_b32 s4, s4, 1 | s_cbranch_vccz loop", want: "residue"},
		{name: "zero before a call", code: "s_mov_b32 s4, 0 | s_swap_pc_i64 s[30:31], s[20:21] | " + tensor, want: "residue?"},
		{name: "edited", code: edit + "s_or_b32 s4, s4, 0x20000 | loop: | " + tensor + " | s_cbranch_vccz loop"},
		{name: "edited on one path", code: "s_cbranch_vccz go\n" + edit + "go: | " + tensor, want: "residue"},
		{name: "edited, and SCC is read", code: edit + tensor + "\ns_cselect_b32 s0, 1, 0", want: "values"},
		{name: "edited, and the next function reads it", code: edit + tensor + " | s_cbranch_vccz f" + function, want: "state"},
		{name: "edited twice, before a return", want: "state?",
			code: "v_nop\n--\n.type f,@function | f:\n" + edit + edit + tensor + " | s_cmp_eq_u32 0, 0 | s_set_pc_i64 s[30:31]", says: "may lead to a read"},
		{name: "edited, and no descriptor", code: edit + "v_nop", want: "untouched values"},

		{name: "cluster", code: cluster, gets: spare},
		{name: "cluster, m0 not restored", code: with(cluster, " | s_mov_b32 m0, s32", ""), gets: spare, want: "state", says: "m0"},
		{name: "cluster left", code: "s_and_b32 m0, m0, 0xff | cluster_load_b32 v1, v2, s[4:5]", want: "residue"},

		{name: "B0, selecting", code: tensor + " ~> " + selectForm + useBoth, gets: spare, opts: strictB0},
		{name: "B0, branching", code: tensor + " ~> " + branchedForm + useBoth, gets: spare, opts: strictB0},
		{name: "B0, in a clause", code: "s_clause 0 => s_nop 0\n" + tensor + " ~> " + selectForm + "\ns_clause 0", gets: spare, opts: strictB0},
		{name: "B0, clause broken", code: "s_clause 0\n" + tensor + " ~> " + selectForm, gets: spare, opts: strictB0, want: "hazards"},
		{name: "B0, two branching", gets: spare, opts: strictB0,
			code: tensor + " | " + tensor + " ~> " + branchedForm + " | " + strings.NewReplacer("alone", "alone2", "go", "go2").Replace(branchedForm)},
		{name: "B0, already guarded", code: branchedForm, opts: strictB0},
		{name: "B0, left", code: tensor + "\n" + load2, opts: strictB0, want: "residue"},
		{name: "B0, test inverted", code: tensor + " ~> " + with(branchedForm, "scc1", "scc0"), gets: spare, opts: strictB0, want: "effects"},
		{name: "B0, SCC inverted", code: tensor + " ~> " + with(selectForm, "cmp_lg", "cmp_eq") + useBoth, gets: spare, opts: strictB0, want: "state"},
		{name: "B0, always cleared", code: cleared, opts: strictB0, want: "effects"},
		{name: "B0, never in a cluster", code: cleared, opts: strictB0, metadata: ".cluster_dims: [1, 1, 1]"},
	})
}

const (
	kSplit = "v_wmma_f32_16x16x128_fp8_bf8 v[32:39], v[0:15], v[16:31], v[40:47] matrix_a_reuse neg_lo:[0,0,1] ~> " +
		"v_wmma_f32_16x16x64_fp8_bf8 v[32:39], v[0:7], v[16:23], v[40:47] neg_lo:[0,0,1] | v_wmma_f32_16x16x64_fp8_bf8 v[32:39], v[8:15], v[24:31], v[32:39]"
	fp4    = " matrix_a_fmt:MATRIX_FMT_FP4 matrix_b_fmt:MATRIX_FMT_FP4"
	mSplit = "v_wmma_f32_32x16x128_f4 v[32:47], v[0:15], v[16:23], 1.0 ~> " +
		"v_wmma_f32_16x16x128_f8f6f4 v[40:47], v[8:15], v[16:23], 1.0" + fp4 + " | v_wmma_f32_16x16x128_f8f6f4 v[32:39], v[0:7], v[16:23], 1.0" + fp4
)

// gather packs the even or odd bytes of a pair of VGPRs into one, through v84.
func gather(to, from, odd int) string {
	code := fmt.Sprintf("v_bfe_u32 v%d, v%d, %d, 8", to, from, 8*odd)
	for n := 1; n < 4; n++ {
		code += fmt.Sprintf(" | v_bfe_u32 v84, v%d, %d, 8 | v_lshl_or_b32 v%d, v84, %d, v%[3]d", from+n/2, 16*(n%2)+8*odd, to, 8*n)
	}
	return code
}

var gathers = strings.Join([]string{gather(80, 48, 0), gather(81, 50, 0), gather(82, 48, 1), gather(83, 50, 1)}, " | ")

// scale16 is a 16x16 scale16 WMMA as two passes, with A masked by lane into v[64:79].
func scale16() string {
	code := "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:47], v[8:15], v[48:49], v[50:51] neg_hi:[0,0,1] ~> " + gathers
	for pass, rest := range []string{"v[8:15], v80, v81 neg_hi:[0,0,1] | .rept 8 | v_nop | .endr", "v[0:7], v82, v83"} {
		code += fmt.Sprintf(" | s_mov_b32 s32, %#x", 0xffff<<(16*pass))
		for i := range 16 {
			code += fmt.Sprintf(" | v_cndmask_b32 v%d, 0, v%d, s32", 64+i, 16+i)
		}
		code += " | v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[64:79], v[32:47], " + rest
	}
	return code
}

// scale16Rows is the 32x16 form as four passes, with A masked by register.
func scale16Rows() string {
	code := "v_wmma_scale16_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], v[0:15], v[48:49], v[50:51] ~> " + gathers
	for n := range 4 {
		row, pass := n/2, n%2
		for i := range 8 {
			source := "0"
			if i/2%2 == pass {
				source = fmt.Sprint("v", 16+8*row+i)
			}
			code += fmt.Sprintf(" | v_mov_b32 v%d, %s", 64+i, source)
		}
		code += fmt.Sprintf(" | v_wmma_scale_f32_16x16x128_f8f6f4 v[%d:%d], v[64:71], v[32:39], v[%[1]d:%[2]d], v%[3]d, v%[4]d%[5]s matrix_a_scale:MATRIX_SCALE_ROW%[6]d | .rept 4 | v_nop | .endr",
			8*row, 8*row+7, 80+2*pass, 81+2*pass, fp4, row)
	}
	return code
}

func TestMatrices(t *testing.T) {
	const (
		integer = "v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23]\n"
		valu    = "v_add_f32 v16, v30, v31"
		seven   = ".rept 7 | v_nop | .endr | "
		left    = "residue"
	)
	scratch := registers{85, 33}
	check(t, []rewrite{
		{name: "K", code: kSplit},
		{name: "K across banks", has: allBanks, code: "v_wmma_f16_16x16x128_fp8_fp8 v[32:35], v[250:265], v[16:31], 0 ~> v_wmma_f16_16x16x64_fp8_fp8 v[32:35], v[250:257], v[16:23], 0 | " +
			"s_set_vgpr_msb 1 | v_wmma_f16_16x16x64_fp8_fp8 v[32:35], v[2:9], v[24:31], v[32:35] | s_set_vgpr_msb 0x100"},
		{name: "K left", code: "v_wmma_f16_16x16x128_fp8_fp8 v[32:35], v[250:265], v[16:31], 0", has: allBanks, want: "residue"},
		{name: "K, one half of B twice", code: with(kSplit, "v[24:31]", "v[16:23]"), want: "effects"},
		{name: "K, C twice", code: with(kSplit, "v[24:31], v[32:39]", "v[24:31], v[40:47]"), want: "effects", says: "missing, repeated"},
		{name: "K, negated twice", code: kSplit + " neg_lo:[0,0,1]", want: "effects", says: "neg bits for C"},
		{name: "K, reuse kept", code: kSplit + " matrix_a_reuse", want: "effects"},
		{name: "K, other format", code: with(kSplit, "64_fp8_bf8", "64_bf8_fp8"), want: "effects"},
		{name: "K, D overlaps A", code: strings.ReplaceAll(kSplit, "v[32:39]", "v[8:15]"), want: "state hazards"},
		{name: "M", code: mSplit},
		{name: "M, other constant", code: with(mSplit, "v[16:23], 1.0 matrix", "v[16:23], 0 matrix"), want: "effects"},
		{name: "M, other format", code: with(mSplit, "v[16:23], 1.0"+fp4, "v[16:31], 1.0 matrix_a_fmt:MATRIX_FMT_FP4"), want: "effects"},

		{name: "scale16", code: scale16(), gets: scratch, says: "sampled"},
		{name: "scale16 in rows", code: scale16Rows(), gets: scratch},
		{name: "scale16 left", code: strings.Split(scale16(), "~>")[0], want: "residue"},
		{name: "scale16, bytes out of order", code: with(scale16(), "v84, v49, 0, 8", "v84, v49, 16, 8"), gets: scratch, want: "effects", says: "scale bytes"},
		{name: "scale16, wrong lanes", code: with(scale16(), "0xffff0000", "0xfffe0000"), gets: scratch, want: "effects"},
		{name: "scale16, A in the place of B", code: strings.ReplaceAll(scale16(), "v[64:79], v[32:47]", "v[16:31], v[64:79]"), gets: scratch, want: "effects"},
		{name: "scale16, A of another format", code: with(scale16(), "v[64:79], v[32:47], v[0:7], v82, v83", "v[64:71], v[32:47], v[0:7], v82, v83 matrix_a_fmt:MATRIX_FMT_FP4"),
			gets: scratch, want: "effects"},
		{name: "scale16, negated twice", code: scale16() + " neg_hi:[0,0,1]", gets: scratch, want: "effects"},
		{name: "scale16, too few v_nop", code: with(scale16(), ".rept 8", ".rept 7"), gets: scratch, want: "hazards"},
		{name: "scale16, upper row's scale", code: with(scale16Rows(), "ROW1", "ROW0"), gets: scratch, want: "effects"},

		{name: "hazard padded", code: integer + "v_mov_b32 v40, 0 | s_nop 3\n" + valu + " ~> " + seven + valu},
		{name: "hazard padded too little", code: integer + valu + " ~> " + seven + valu, want: left, says: "needs 8 VALU slots"},
		{name: "hazard padded with s_nop", code: integer + valu + " ~> v_nop | .rept 7 | s_nop 0 | .endr | " + valu, want: left},
		{name: "hazard across a branch", code: "loop: | " + valu + "\n" + integer + "s_cbranch_scc1 loop", want: left},
		{name: "hazard by reading", code: integer + "v_mov_b32 v40, v23", want: left},
		{name: "hazard in a second half", code: integer + "v_dual_mov_b32 v40, v30 :: v_dual_mov_b32 v1, v31", want: left},
		{name: "no hazard in another bank", code: integer + "s_set_vgpr_msb 0x40 | " + valu, has: allBanks},
		{name: "hazard with an unknown opcode", code: integer + ".long 0xd7ff0000, 0", want: "residue?"},
		{name: "hazard past a return", code: "v_nop\n--\n.type f,@function | f:\n" + integer + "s_set_pc_i64 s[30:31]", want: "residue?"},
	})
}

func TestDeclaredTriggers(t *testing.T) {
	const (
		double  = "v_mul_f32 v0, 2.0, v1 ~> v_add_f32 v0, v1, v1"
		unknown = ".long 0xd7ff0000, 0 ~> v_mov_b32 v0, v1\nv_mov_b32 v2, v0"
	)
	declare := func(name string) verify.Options { return verify.Options{Triggers: []string{name}} }
	mul := declare("v_mul_f32")
	check(t, []rewrite{
		{name: "not declared", code: double, want: "untouched", says: "--trigger v_mul_f32"},
		{name: "declared", code: double, opts: mul, says: "sampled"},
		{name: "left", code: "v_mul_f32 v0, 2.0, v1", opts: mul, says: "the output has 1"},
		{name: "other value", code: with(double, "v1, v1", "v1, v2"), opts: mul, want: "values"},
		{name: "no result", code: with(double, "v_add_f32 v0", "v_add_f32 v3"), opts: mul, want: "state"},
		{name: "live scratch", code: double + " | v_mov_b32 v9, 0\nv_mov_b32 v8, v9", opts: mul, want: "state"},
		{name: "bad return", code: double + " | s_endpgm\nv_nop", opts: mul, want: "untouched"},
		{name: "with neighbours", code: "v_mul_f32 v0, 2.0, v1 | v_mov_b32 v2, v0 | " + load2 + " ~> v_add_f32 v0, v1, v1 | v_mov_b32 v2, v0 | " + halves, opts: mul},
		{name: "wrapped", code: "global_store_b32 v[0:1], v2, off ~> s_wait_xcnt 0 | global_store_b32 v[0:1], v2, off | global_wb", opts: declare("global_store_b32"), want: "effects?", says: "no description of global_wb"},
		{name: "in place", code: "s_sleep 2 => s_sleep 1", opts: declare("s_sleep"), want: "effects?", says: "no description of this s_sleep"},
		{name: "a wait", code: "s_wait_kmcnt 0 => s_wait_idle", opts: declare("s_wait_kmcnt")},
		{name: "control flow", code: "s_cbranch_execz 1 => s_endpgm\nv_nop | v_nop", opts: declare("s_cbranch_execz"), want: "flow? state? effects? values? waits? hazards?"},
		{name: "unknown opcode, not declared", code: unknown, want: "untouched state?", says: "--trigger vop3:0x3ff"},
		{name: "unknown opcode", code: unknown, opts: declare("vop3:0x3ff"), want: "state?"},
		{name: "unknown replacement", code: "v_mul_f32 v0, 2.0, v1 ~> .long 0xd7ff0000, 0", opts: mul, want: "state?"},
	})
}
