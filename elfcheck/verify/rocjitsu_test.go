package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// These replacements work as rocjitsu's do, by the account in docs/errata.md. v64 and up and s32 and up are scratch.

const (
	completion = " | s_wait_alu 0xf9f"
	overflow   = "s_getreg_b32 s35, hwreg(HW_REG_WAVE_MODE, 23, 1)"
	terms      = "effects matrix-terms"
)

func vectorNops(n int) string { return strings.Repeat(" | v_nop", n) }

// classify puts a float's magnitude into OUT, and its being a NaN or below 2^-14 into s32 and s33.
const classify = "v_and_b32 OUT, 0x7fffffff, IN | v_cmp_lt_u32 s32, 0x7f800000, OUT | v_cmp_gt_u32 s33, 0x38800000, OUT | "

// saturate deals with the codes in OUT that overflow, and with NaNs.
const saturate = " | v_cmp_lt_u32 s34, 0xfe, OUT | v_xor_b32 v66, 0xff, s35 | v_cndmask_b32 OUT, OUT, v66, s34 | v_cndmask_b32 OUT, OUT, 0xff, s32"

func magnitudeToNearest(out, in string) string {
	return strings.NewReplacer("OUT", out, "IN", in).Replace(classify +
		"v_bfe_u32 v66, OUT, 20, 1 | v_add3_u32 v67, 0x7ffff, OUT, v66 | v_lshrrev_b32 v67, 20, v67 | v_subrev_nc_u32 v67, 0x380, v67 | " +
		"v_mul_f32 v66, 0x48000000, OUT | v_cvt_nearest_i32_f32 v66, v66 | v_cndmask_b32 OUT, v67, v66, s33" + saturate)
}

var magnitudeWithNoise = strings.NewReplacer("OUT", "v64", "IN", "v10").Replace(classify +
	"v_cmp_gt_u32 s36, 0x36800000, OUT | v_lshrrev_b32 v65, 12, v11 | v_add_nc_u32 v66, OUT, v65 | v_lshrrev_b32 v66, 20, v66 | v_subrev_nc_u32 v66, 0x380, v66 | " +
	"v_and_b32 v67, 0x7fffff, OUT | v_or_b32 v67, 0x800000, v67 | v_lshrrev_b32 v68, 23, OUT | v_sub_nc_u32 v68, 133, v68 | " +
	"v_sub_nc_u32 v65, 32, v68 | v_lshrrev_b32 v65, v65, v11 | v_add_nc_u32 v67, v67, v65 | v_lshrrev_b32 OUT, v68, v67 | " +
	"v_cndmask_b32 OUT, OUT, 0, s36 | v_cndmask_b32 OUT, v66, OUT, s33" + saturate)

// throughF32 is a WMMA with f16 results, made in v[64:71] as f32 and then limited and packed.
func throughF32() string {
	code := "s_wait_idle | " + overflow
	for n := range 8 {
		code += fmt.Sprintf(" | v_lshrrev_b32 v%[1]d, %[3]d, v%[2]d | v_cvt_f32_f16 v%[1]d, v%[1]d", 64+n, 36+n/2, 16*(n%2))
	}
	code += completion + " | v_wmma_scale_f32_16x16x128_f8f6f4 v[64:71], v[0:15], v[16:31], v[64:71], 0, 0" + completion + vectorNops(16) +
		" | v_mul_lo_u32 v72, 0x38002000, s35 | v_sub_nc_u32 v72, 0x7f800000, v72"
	for n := range 8 {
		code += fmt.Sprintf(" | v_maximum_f32 v%[1]d, v%[1]d, -v72 | v_minimum_f32 v%[1]d, v%[1]d, v72", 64+n)
	}
	for n := range 4 {
		code += fmt.Sprintf(" | v_cvt_pk_f16_f32 v%d, v%d, v%d", 32+n, 64+2*n, 65+2*n)
	}
	return code + completion
}

// rowHalves is a 32-row WMMA as two that keep its kind of prefix.
func rowHalves(prefix, scales string) string {
	half := "v_wmma_" + prefix + "_f32_16x16x128_f8f6f4 %s, v[16:23], %s, " + scales + fp4
	return fmt.Sprintf(half, "v[32:39], v[0:7]", "v[48:55]") + " | " + fmt.Sprintf(half, "v[40:47], v[8:15]", "v[56:63]") + " matrix_a_scale:MATRIX_SCALE_ROW1" + completion
}

func TestRocjitsu(t *testing.T) {
	const (
		modeWrite = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 25, 1), 1"
		cluster   = "cluster_load_b32 v8, v[12:13], off"
		integer   = "v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23]"
		sparse    = "v_swmmac_i32_16x16x128_iu8 v[32:39], v[0:7], v[8:23], v[24:25]"
		operands  = " v[32:39], v[0:15], v[16:31], v[40:47]"
		halfK     = "v_wmma_f32_16x16x64_fp8_fp8 v[32:39], v[0:7], v[16:23], v[32:39]"
		rows      = " v[32:47], v[0:15], v[16:23], v[48:63]"
		kept16    = "v_wmma_scale16_f32_16x16x128_f8f6f4" + operands + ", v[48:49], v[50:51]"
	)
	site, unpacking, _ := strings.Cut(unpack, " ~> ")
	rocjitsu := verify.Options{Errata: loadErrata(t, "rocjitsu")}
	checkPatches(t, []patch{{
		original: "s_barrier_signal_isfirst -1", right: "s_barrier_signal_isfirst -1",
		bugs: []bug{{"signal_isfirst", "signal", "untouched changed"}},
	}, {
		original: "s_barrier_signal_isfirst -3", right: "s_barrier_signal -3",
		bugs: []bug{{"signal", "signal_isfirst", "residue barrier-isfirst"}},
	}, {
		original: modeWrite, right: "v_nop | v_nop | " + modeWrite,
		bugs: []bug{{"v_nop | ", "", "residue mode-write"}, {"v_nop | s_", "v_nop | s_nop 0 | s_", "residue mode-write"}},
	}, {
		original: cluster,
		right:    "s_wait_idle | s_mov_b32 s32, m0 | s_mov_b32 m0, 0 | " + cluster + " | s_wait_xcnt 0 | s_mov_b32 m0, s32",
		bugs:     []bug{{"m0, 0", "m0, 1", "residue cluster-load"}, {"m0, s32", "m0, s33", "state not-restored"}},
	}, {
		// With no SGPR to spare, one lane of a dead VGPR carries s0.
		original: cluster, after: "s_mov_b32 s1, s0 | s_mov_b32 exec_lo, -1 | v_mov_b32 v20, v9",
		right: "s_wait_idle | v_writelane_b32 v64, s0, 0 | s_mov_b32 s0, m0 | s_mov_b32 m0, 0 | " + cluster + " | s_wait_xcnt 0 | s_mov_b32 m0, s0 | v_readlane_b32 s0, v64, 0",
		bugs:  []bug{{"v_readlane_b32 s0, v64, 0", "v_readfirstlane_b32 s0, v64", clobber}, {"v_writelane_b32 v64", "v_writelane_b32 v9", clobber}},
	}, {
		original: tensor,
		right:    "s_wait_idle | s_mov_b32 s32, s4 | s_pack_hh_b32_b16 s4, 0, s4 | s_wait_alu 0xff9e | " + tensor + " | s_mov_b32 s4, s32 | s_wait_alu 0xff9e",
		bugs:     []bug{{"s_pack_hh_b32_b16 s4, 0, s4", "s_mov_b32 s4, 0", "effects operand-values"}},
	}, {
		before: "s_set_vgpr_msb 0x10", original: "ds_store_2addr_b32 v4, v8, v12 offset0:1 offset1:2", after: "v_fma_f32 v0, v1, v2, v12",
		right: "ds_store_b32 v4, v8 offset:4 | s_wait_xcnt 0 | s_set_vgpr_msb 0x1014 | ds_store_b32 v4, v12 offset:8 | s_wait_xcnt 0 | s_set_vgpr_msb 0x1410 | s_wait_dscnt 0",
		bugs:  []bug{{"0x1014", "0x1011", address}, {"0x1410", "0x1400", "state bank-mode"}},
	}, {
		original: "ds_store_addtid_b32 v8 offset:128", after: "v_mov_b32 v1, v0", spills: 4,
		right: "s_wait_idle | scratch_store_b32 off, v0, off | s_wait_storecnt 0 | s_wait_xcnt 0 | v_mbcnt_lo_u32_b32 v0, -1, 0 | v_mbcnt_hi_u32_b32 v0, -1, v0 | " +
			"v_lshl_add_u32 v0, v0, 2, m0 | v_bfe_u32 v0, v0, 0, 20 | ds_store_b32 v0, v8 offset:128 | s_wait_dscnt 0 | scratch_load_b32 v0, off, off | s_wait_loadcnt 0",
		bugs: []bug{{"off, v0, off", "off, v0, off offset:4", "effects spill-slot"}, {"load_b32 v0", "load_b32 v64", clobber}, {"0, 20", "0, 16", address}},
	}, {
		original: "s_mov_b64 s[4:5], src_flat_scratch_base_hi", right: "s_mov_b64 s[4:5], src_flat_scratch_base_lo",
		bugs: []bug{{"base_lo", "base_hi", "residue flat-scratch-base"}, {"src_flat_scratch_base_lo", "src_private_base", wrongResult}},
	}, {
		original: "v_add_nc_u64 v[0:1], src_flat_scratch_base_lo, v[2:3]",
		right:    "s_wait_alu 0 | s_mov_b64 s[32:33], src_flat_scratch_base_lo | v_add_nc_u64 v[0:1], s[32:33], v[2:3]",
		bugs:     []bug{{"s_mov_b64 s[32:33]", "s_mov_b32 s32", wrongResult}},
	}, {
		original: "v_add_nc_u64 v[0:1], src_flat_scratch_base_hi, v[2:3]",
		right: "s_wait_alu 0 | v_mov_b32 v0, src_flat_scratch_base_lo | v_mov_b32 v1, src_flat_scratch_base_hi | " +
			"s_delay_alu instid0(VALU_DEP_1) | v_add_nc_u64 v[0:1], v[0:1], v[2:3]",
		bugs: []bug{{"base_hi", "base_lo", wrongResult}},
	}, {
		original: integer, right: integer + vectorNops(9),
		bugs: []bug{{" | v_nop", "", "residue wmma-spacing"}},
	}, {
		original: sparse, right: sparse + vectorNops(5),
		bugs: []bug{{" | v_nop", " | s_nop 0", "residue wmma-spacing"}},
	}, {
		original: "v_wmma_f32_16x16x128_f8f6f4" + operands + " matrix_a_fmt:MATRIX_FMT_BF8",
		right:    "v_wmma_scale_f32_16x16x128_f8f6f4" + operands + ", 0, 0 matrix_a_fmt:MATRIX_FMT_BF8" + completion,
		bugs: []bug{
			{"scale_f32_16x16x128_f8f6f4" + operands + ", 0, 0", "f32_16x16x128_f8f6f4" + operands, "residue wmma-unscaled"},
			{completion, "", "residue wmma-completion"},
			{"0, 0", "s0, 0", "effects matrix-scales"},
		},
	}, {
		original: "v_wmma_f32_16x16x128_fp8_bf8" + operands + " neg_lo:[0,0,1]",
		right:    "s_mov_b32 s32, 0x7f7f7f7f | v_wmma_scale_f32_16x16x128_f8f6f4" + operands + ", s32, s32 matrix_b_fmt:MATRIX_FMT_BF8 neg_lo:[0,0,1]" + completion,
		bugs: []bug{
			{"0x7f7f7f7f", "0", "effects matrix-scales"},
			{"matrix_b_fmt", "matrix_a_fmt", "effects matrix-formats"},
			{" neg_lo:[0,0,1]", "", "effects matrix-addend-sign"},
			{"v[0:15], v[16:31]", "v[16:31], v[0:15]", terms},
		},
	}, {
		original: halfK + " | " + halfK, right: halfK + completion + " | " + halfK + completion,
		bugs: []bug{{completion, "", "residue wmma-completion"}},
	}, {
		original: kept16, right: kept16 + completion,
	}, {
		original: "v_wmma_f32_32x16x128_f4" + rows, right: rowHalves("scale", "0, 0"),
		bugs: []bug{{"v[8:15]", "v[0:7]", terms}},
	}, {
		original: "v_wmma_scale_f32_32x16x128_f4" + rows + ", v24, v25", right: rowHalves("scale", "v24, v25"),
		bugs: []bug{{"ROW1", "ROW0", "effects matrix-scale-lanes"}},
	}, {
		original: "v_wmma_scale16_f32_32x16x128_f4" + rows + ", v[24:25], v[26:27]", right: rowHalves("scale16", "v[24:25], v[26:27]"),
		bugs: []bug{{"v[24:25], v[26:27]", "v[26:27], v[24:25]", "effects matrix-scales"}},
	}, {
		original: "v_wmma_f16_16x16x128_fp8_fp8 v[32:35], v[0:15], v[16:31], v[36:39]", right: throughF32(),
		bugs: []bug{{"v65, 16, v36", "v65, 0, v36", terms}, {"0x38002000", "0", terms}},
	}, {
		original: "v_cvt_pk_fp8_f32 v12, -v10, v11 clamp",
		right: "s_wait_idle | " + overflow + " | " + magnitudeToNearest("v64", "v10") + " | " + magnitudeToNearest("v65", "v11") +
			" | v_lshl_or_b32 v64, v65, 8, v64 | v_bfi_b32 v12, 0xffff, v64, v12",
		bugs: []bug{{overflow, "s_mov_b32 s35, 1", wrongResult}, {"0x7ffff, v64", "0x80000, v64", wrongResult}},
	}, {
		original: "v_cvt_sr_fp8_f32 v12, v10, v11 clamp",
		right:    "s_wait_idle | " + overflow + " | " + magnitudeWithNoise + " | v_bfi_b32 v12, 0xff, v64, v12",
		bugs:     []bug{{"0x36800000", "0x37000000", wrongResult}},
	}, {
		// s32 and s33 are live, so v66 and v67 carry them. Those are live too, and are spilled.
		original: site, after: "s_add_co_u32 s0, s32, s33 | v_add_nc_u32 v3, v66, v67", spills: 8,
		right: "s_cbranch_execz 1f | s_wait_idle | scratch_store_b32 off, v66, off | scratch_store_b32 off, v67, off offset:4 | s_wait_storecnt 0 | s_wait_xcnt 0 | " +
			"v_mov_b32 v66, s32 | v_mov_b32 v67, s33 | " + unpacking + " | v_readfirstlane_b32 s32, v66 | v_readfirstlane_b32 s33, v67 | " +
			"scratch_load_b32 v66, off, off | scratch_load_b32 v67, off, off offset:4 | s_wait_loadcnt 0 | 1:",
		bugs: []bug{{"s_cbranch_execz 1f | ", "", clobber}, {"v_readfirstlane_b32 s33, v67", "v_readlane_b32 s33, v67, 0", clobber}},
	}}, func(*patch) verify.Options { return rocjitsu })
}
