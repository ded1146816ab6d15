package verify_test

import (
	"strings"
	"testing"
)

// The emulations here work as comgr's do, through f16 and with a second path for the top
// binade, and not as the built-in rewriter's. v64 and up and s32 and up are scratch.

// finish picks between the result through f16 in OUT and that for the top binade in v67, and makes a NaN of a NaN.
const finish = "v_add_nc_u32 v67, 0xf0, v67 | v_cndmask_b32 OUT, OUT, v67, s33 | v_min_u32 OUT, 0xfe, OUT | v_cmp_u_f32 s33, IN, IN | v_cndmask_b32 OUT, OUT, 0xff, s33"

func nearest(out, in string) string {
	return strings.NewReplacer("OUT", out, "IN", in).Replace("v_max_num_f32 OUT, 0, IN | v_cmp_le_f32 s33, 0x47780000, OUT | " +
		"v_mul_f32 v67, 0x39000000, OUT | v_cvt_nearest_i32_f32 v67, v67 | v_cvt_f16_f32 OUT, OUT | v_and_b32 v66, 0x7f, OUT | v_bfe_u32 OUT, OUT, 7, 9 | " +
		"v_lshlrev_b32 v66, 1, v66 | v_bfi_b32 v66, -2, v66, OUT | v_cmp_lt_u32 vcc_lo, 0x80, v66 | v_add_co_ci_u32 OUT, vcc_lo, 0, OUT, vcc_lo | " + finish)
}

var (
	pack = "v_cvt_pk_fp8_f32 v0, -v1, |v2| op_sel:[0,0,1] clamp ~> s_mov_b32 s32, vcc_lo | " + nearest("v64", "-v1") + " | " + nearest("v65", "|v2|") +
		" | v_lshl_or_b32 v64, v65, 8, v64 | v_lshlrev_b32 v64, 16, v64 | v_bfi_b32 v0, 0xffff0000, v64, v0 | s_mov_b32 vcc_lo, s32"
	stochastic = "v_cvt_sr_fp8_f32 v0, v1, v2 byte_sel:1 clamp ~> " + strings.NewReplacer("OUT", "v64", "IN", "v1").Replace(
		"v_max_num_f32 OUT, 0, IN | v_lshrrev_b32 v66, 12, v2 | v_add_nc_u32 OUT, OUT, v66 | v_cmp_le_f32 s33, 0x47800000, OUT | "+
			"v_mul_f32 v67, 0x39000000, OUT | v_cvt_floor_i32_f32 v67, v67 | v_cvt_f16_f32 OUT, OUT | v_bfe_u32 OUT, OUT, 7, 9 | "+finish) +
		" | v_lshlrev_b32 v64, 8, v64 | v_bfi_b32 v0, 0xff00, v64, v0"
	emulating = registers{68, 34}
)

const (
	unpack = "v_cvt_f32_fp8 v0, v1 byte_sel:2 clamp ~> v_bfe_u32 v64, v1, 16, 8 | v_cmp_eq_u32 s32, 0xff, v64 | v_cmp_lt_u32 s33, 0xf7, v64 | " +
		"v_and_b32 v65, 7, v64 | v_lshl_or_b32 v65, v65, 20, 0x47800000 | v_lshlrev_b32 v64, 7, v64 | v_cvt_f32_f16 v64, v64 | " +
		"v_cndmask_b32 v64, v64, v65, s33 | v_cndmask_b32 v0, v64, 0x7fa3d000, s32"
	laneAddress = "v_mbcnt_lo_u32_b32 v5, -1, 0 | v_mbcnt_hi_u32_b32 v5, -1, v5 | v_lshlrev_b32 v5, 2, v5 | v_add_nc_u32 v5, m0, v5 | v_and_b32 v5, 0xfffff, v5"
	addTID      = "ds_load_addtid_b32 v5 offset:128 ~> " + laneAddress + " | ds_load_b32 v5, v5 offset:128"
)

func TestValues(t *testing.T) {
	const useVCC = "\nv_cndmask_b32 v8, v8, v9, vcc_lo"
	storeTID := "ds_store_addtid_b32 v5 ~> " + strings.ReplaceAll(laneAddress, "v5", "v64") + " | ds_store_b32 v64, v5"
	site, body, _ := strings.Cut(unpack, "~>")
	second := strings.NewReplacer("v0,", "v3,", "v1,", "v0,", "v1 ", "v0 ")
	cases := []rewrite{
		{name: "pack", code: pack + useVCC, says: "as the profile allows"},
		{name: "pack, ties upward", code: with(pack, "v_cmp_lt_u32 vcc_lo, 0x80", "v_cmp_le_u32 vcc_lo, 0x80"), want: "values", says: "and should leave"},
		{name: "pack, overflow to NaN", code: with(pack, "v_min_u32 v65, 0xfe", "v_min_u32 v65, 0xff"), want: "values"},
		{name: "pack, abs forgotten", code: with(pack, "0, |v2|", "0, v2"), want: "values"},
		{name: "pack, other half lost", code: with(pack, "v_bfi_b32 v0, 0xffff0000, v64, v0", "v_mov_b32 v0, v64"), want: "values"},
		{name: "pack, vcc not restored", code: with(pack, " | s_mov_b32 vcc_lo, s32", "") + useVCC, want: "state"},
		{name: "pack, source overwritten", code: with(pack, nearest("v64", "-v1"), nearest("v1", "-v1")+" | v_mov_b32 v64, v1"), want: "state values", says: "reads v1 after"},
		{name: "pack of constants", code: "v_cvt_pk_fp8_f32 v0, 1.0, 0x40400000 clamp ~> v_bfi_b32 v0, 0xffff0000, v0, 0 | v_or_b32 v0, 0x8478, v0"},
		{name: "pack with DPP", code: "v_cvt_pk_fp8_f32 v0, v1, v2 clamp row_shl:1 ~> v_not_b32 v0, v1", want: "values"},
		{name: "stochastic", code: stochastic},
		{name: "stochastic, carry masked off", want: "values",
			code: with(stochastic, "v_add_nc_u32 v64, v64, v66", "v_add_nc_u32 v66, v64, v66 | v_bfi_b32 v64, 0x7fffff, v66, v64"), says: "v2 = 0x"},
		{name: "stochastic, noise ignored", code: with(stochastic, "v_lshrrev_b32 v66, 12, v2", "v_mov_b32 v66, 0"), want: "values"},
		{name: "unpack", code: unpack, says: "sampled"},
		{name: "unpack, top binade", code: with(unpack, "0xf7", "0xf8"), want: "values", says: "should leave 0x47800000"},
		{name: "unpack, other register", code: with(unpack, "v_cndmask_b32 v0", "v_cndmask_b32 v3"), want: "state"},
		{name: "unpack, an opcode that has no description", code: with(unpack, "v_cvt_f32_f16 v64, v64", "v_exp_f32 v64, v64 | v_nop"), want: "values?", says: "v_exp_f32"},
		{name: "unpack under another EXEC", code: site + "~> s_mov_b32 s20, exec_lo | s_mov_b32 exec_lo, -1 | " + body + " | s_mov_b32 exec_lo, s20", want: "values", says: "exec_lo = "},
		{name: "two in one window, the second fed by the first", code: site + " | " + second.Replace(site) + " ~> " + body + " | " + second.Replace(body)},
		{name: "clamp dropped", code: "v_cvt_f32_fp8 v0, v1 clamp => v_cvt_f32_fp8_e64 v0, v1", want: "values"},
		{name: "left", code: site, want: "residue"},

		{name: "addtid load", code: addTID, says: "sampled"},
		{name: "addtid store", code: storeTID},
		{name: "addtid, with an idle opcode that has no description", code: with(addTID, "~>", "~> v_sin_f32 v64, v1 |")},
		{name: "addtid, 16 bits", code: with(addTID, "0xfffff", "0xffff"), want: "effects", says: "with m0 = 0x"},
		{name: "addtid, all bits", code: with(addTID, " | v_and_b32 v5, 0xfffff, v5", ""), want: "effects"},
		{name: "addtid, offset lost", code: with(addTID, "v5, v5 offset:128", "v5, v5"), want: "effects"},
		{name: "addtid, data overwritten", code: strings.ReplaceAll(storeTID, "v64", "v5"), want: "state"},
	}
	for i := range cases {
		cases[i].gets = emulating
	}
	check(t, cases)
}
