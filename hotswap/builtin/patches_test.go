package builtin_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
)

// Pieces of test kernels.
const (
	tensor = "tensor_load_to_lds s[0:3], s[4:11];"
	load2  = "ds_load_2addr_b32 v[0:1], v2 offset1:1;"
	split2 = "ds_load_b32 v0, v2; ds_load_b32 v1, v2 offset:4; s_wait_dscnt 0x0"
	iu8    = "v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23];"
	// scale16 lacks its scales.
	scale16 = "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:47], v[0:7], "
	// Two paths that join in different modes.
	unknownMode   = "s_cbranch_scc1 1; s_set_vgpr_msb 0x55;"
	label         = "s_get_pc_i64 s[8:9]; .Lpc: s_add_nc_u64 s[8:9], s[8:9], .Lto-.Lpc;"
	callAndReturn = "s_cmp_eq_u64 s[30:31], 0; s_call_i64 s[30:31], 1; s_branch 1; s_set_pc_i64 s[30:31];"
	allVGPRs      = ".amdhsa_next_free_vgpr 1024;"
	// noFreeVGPRs goes after the site, since an indexed move may read any.
	noFreeVGPRs = allVGPRs + "v_movrels_b32 v0, v0;"
	allSGPRs    = ".amdhsa_next_free_sgpr 106;"
	// distance puts the pool out of s_branch range, and offers no room.
	distance = "s_endpgm; .pushsection .bss; .zero 200000; .popsection;"
)

// readSGPRs makes every SGPR pair live, but for those given.
func readSGPRs(but ...int) string {
	var b strings.Builder
	for s := 0; s < 106; s += 2 {
		if !slices.Contains(but, s) {
			fmt.Fprintf(&b, "s_cmp_eq_u64 s[%d:%d], 0;", s, s+1)
		}
	}
	return b.String()
}

func nops(n int) string { return strings.Repeat("v_nop; ", n) }

func TestRefusals(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ source, reason string }{
		{"s_barrier_signal_isfirst -1; s_branch 0; s_cbranch_scc1 0", "barrier: cannot patch s_barrier_signal_isfirst -1 at 0x"},
		{"ds_load_2addr_stride64_b64 v[0:3], v4 offset0:128 offset1:255", "(off0=raw 128 * scale 512 = 65536, off1=raw 255 * scale 512 = 130560, max"},
		{"ds_storexchg_2addr_rtn_b32 v[0:1], v0, v2, v3 offset0:4 offset1:4", "only the wrong order"},
		{".long 0xd9dc0100, 0xfd000004", "starts on an odd VGPR"},
		{"s_set_vgpr_msb 0xc0; ds_load_2addr_b64 v[254:257], v4", "past v1023"},
		{unknownMode + "ds_store_2addr_b32 v0, v1, v2", "mode, which is unknown"},
		{unknownMode + "ds_load_2addr_b64 v[254:257], v4", "mode, which is unknown"},
		{"s_setreg_b32 hwreg(1), s0; ds_load_addtid_b32 v1", "mode, which is unknown"},
		{unknownMode + "v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], 0", "mode, which is unknown"},
		{".long 0xcc800008, 0x1a022100", "overwrite the upper half of A or B"},
		{".long 0xcc808020, 0x1a022100", "a modifier"},
		{".long 0xcc800820, 0x1a022100", "a modifier"},
		{".long 0xcc884820, 0x1a022100", "a modifier"},
		{".long 0xcc800020, 0x1a022000", "must be VGPRs"},
		{".long 0xcc884014, 0x1a023100", "each half would overwrite"},
		{"v_wmma_scale_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], 0, v40, v41 matrix_a_scale:MATRIX_SCALE_ROW1", "a modifier"},
		{scale16 + "v[48:49], v[50:51] matrix_a_fmt:MATRIX_FMT_FP8;" + allSGPRs + readSGPRs() + allVGPRs + ".irp n, 100, 104, 108; ds_load_b128 v[\\n:\\n+3], v0; .endr;" + noFreeVGPRs, "none is provably dead"},
		{scale16 + "s[0:1], v[50:51]", "neither a pair of VGPRs nor 0"},
		{".long 0xcc3a0000, 0x04026530, 0xcc330010, 0x02024110", "would overwrite A or B"},
		{"v_wmma_scale16_f32_32x16x128_f4 v[0:15], v[16:31], v[32:39], 0, v[40:41], v[42:43] matrix_a_scale:MATRIX_SCALE_ROW1", "second row"},
		{"v_cvt_pk_fp8_f32_e64_dpp v0, v1, v2 clamp row_shl:1", "DPP"},
		{"v_cvt_f32_fp8 v0, src_shared_base clamp", "neither a register nor a constant"},
		{".long 0xd5ec8001, 0x20000102", "not a float32"},
		{".long 0xd76b8001, 0x40020702", "not a float32"},
		{allVGPRs + "v_cvt_sr_fp8_f32 v0, v1, v1 clamp; s_mov_b32 exec_lo, 1; v_mov_b32 v2, 0; v_movrels_b32 v0, v0", "needs 3 VGPRs"},
		{"tensor_load_to_lds s[0:3], ttmp[4:11]", "not in SGPRs"},
		{"tensor_load_to_lds s[4:7], s[4:11]", "another descriptor group"},
		{allSGPRs + tensor + readSGPRs() + noFreeVGPRs, "tensor_mask: cannot patch " + tensor[:18]},
		{allSGPRs + "cluster_load_b32 v0, v1, s[2:3];" + readSGPRs() + noFreeVGPRs, "none is provably dead"},
		{allSGPRs + "s_load_b64 s[20:21], s[0:1], 0;" + tensor + readSGPRs(20) + noFreeVGPRs, "none is provably dead"},
		{allSGPRs + load2 + strings.ReplaceAll("s_cmp_eq_u64 vcc, 0;"+readSGPRs(), ";", "; s_cbranch_scc1 0;") + distance, "no SGPR pair for a far jump"},
		{"s_cbranch_scc1 2;" + load2 + distance, "no safe short-branch gateway"},
		{"s_get_pc_i64 s[0:1];" + load2 + nops(8) + "s_set_pc_i64 s[0:1];" + distance, "no safe short-branch gateway"},
		{label + load2 + nops(2) + "s_add_nc_u64 s[8:9], s[8:9], s[2:3]; s_branch 0; s_set_pc_i64 s[8:9]; .Lto: s_endpgm; .fill 9, 4, 0xbf800000;" + distance, "no safe short-branch gateway"},
		{load2 + nops(2) + "s_add_nc_u64 s[8:9], s[8:9], s[2:3]; s_set_pc_i64 s[8:9];" + distance, "no safe short-branch gateway"},
		{load2 + nops(2) + ".long 0xffffffff;" + distance, "no safe short-branch gateway"},
		{"s_cbranch_scc1 1; s_mov_b32 s0, 0xbf850001", "inside an instruction"},
		{noMetadata(hemmedIn+nops(16)) + "; .bss; .zero 0x80000000", "more than 2 GiB"},
		{noMetadata(load2+nops(2)) + "; .bss; .zero 0x80000000", "more than 2 GiB"},
		{".text; .type f,@function; f: ds_store_addtid_b32 v1; s_set_pc_i64 s[30:31]", "only 0 are provably dead"},
	} {
		t.Run(c.reason, func(t *testing.T) {
			t.Parallel()
			expectRefusal(t, request(assemble(t, c.source), 0), hotswap.Error, c.reason)
		})
	}
}

func TestStrictModeNeedsScratch(t *testing.T) {
	t.Parallel()
	req := request(assemble(t, allSGPRs+tensor+readSGPRs()+noFreeVGPRs), hotswap.StrictMode)
	req.Target = b0
	expectRefusal(t, req, hotswap.Error, "tensor_mask_b0: cannot patch")
}

// The suite in testdata has the plain cases. These turn on the rewriter's own analyses.
func TestAnalyses(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, source string
		// want is part of what runs.
		want     string
		farJumps int
	}{
		{"no metadata", noMetadata(tensor + "s_mov_b32 s20, s4"), "s_mov_b32 s21, s4; s_pack_hh", 0},
		{"a count that is too low", tensor + "s_mov_b32 s40, s4; .metadata .sgpr_count: 8", "s_mov_b32 s41, s4;", 0},
		{"a count that is too low, and no room above", "cluster_load_b32 v0, v1, s[104:105]; .metadata .sgpr_count: 8", "s_mov_b32 s103, m0;", 0},
		{"a callee's registers", "s_call_i64 s[30:31], 1; s_branch 2; s_mov_b32 s50, 0; s_set_pc_i64 s[30:31];" + tensor + "s_mov_b32 s0, s4", "s_mov_b32 s51, s4;", 0},
		{"a dead SGPR", allSGPRs + tensor + "s_mov_b64 s[20:21], 0;" + readSGPRs(), "s_mov_b32 s21, s4;", 0},
		{"a load that has landed", allSGPRs + "s_load_b64 s[20:21], s[0:1], 0; s_wait_kmcnt 0;" + tensor + readSGPRs(20), "s_mov_b32 s21, s4;", 0},
		{"dead VCC", allSGPRs + tensor + "v_cmp_eq_u32 v0, v0;" + readSGPRs(), "s_mov_b32 vcc_hi, s4;", 0},
		{"a parked SGPR", allSGPRs + tensor + readSGPRs(), "s105, 0; s_mov_b32 s105, s4;", 0},
		{"a parked SGPR that no load writes", allSGPRs + "s_load_b64 s[104:105], s[0:1], 0;" + tensor + "s_wait_kmcnt 0;" + readSGPRs(), "v_readlane_b32 s101,", 0},
		{"a parked SGPR for M0", allSGPRs + "cluster_load_b32 v0, v1, s[2:3];" + readSGPRs(), "s_mov_b32 m0, s105; v_readlane_b32 s105,", 0},
		{"a parked SGPR for a lane mask", allSGPRs + scale16 + "v[48:49], v[50:51];" + readSGPRs(), "v_readlane_b32 s105,", 0},
		{"an unpack with no free VGPR", "v_cvt_f32_fp8 v0, v1 clamp;" + noFreeVGPRs, "v_bfe_u32 v0, v1, 0, 8", 0},
		{"an unknown opcode", allSGPRs + tensor + ".long 0xd7ff0000, 0x04020100; s_mov_b64 s[20:21], 0;" + readSGPRs(), "s_mov_b32 s21, s4;", 0},
		{"a mask that is dead past a branch", allSGPRs + tensor + "s_branch 0; s_mov_b32 s4, 0;" + readSGPRs(), "s[4:11]; s_mov_b32 s4, 0", 0},
		{"a mask cleared on one path", "s_cbranch_scc1 1; s_pack_hh_b32_b16 s4, 0, s4;" + tensor, "s4; s_pack_hh_b32_b16 s4, 0, s4; tensor", 0},
		{"a mask that is kept", "s_and_b32 m0, m0, 0xffff; cluster_load_b32 v0, v1, s[2:3]", "s_pack_hh_b32_b16 m0, 0, m0", 0},
		{"a mask that is cleared", "s_and_b32 m0, m0, 0xffff0000; cluster_load_b32 v0, v1, s[2:3]", "0xffff0000; cluster_load", 0},
		{"a load in an unknown mode", unknownMode + load2, split2, 0},
		{"the mode from a callee", "s_call_i64 s[30:31], 1; s_branch 2; s_set_vgpr_msb 0x10; s_set_pc_i64 s[30:31]; ds_store_2addr_b32 v0, v1, v2", "s_set_vgpr_msb 0x1014", 0},
		{"the mode from s_setreg", "s_setreg_imm32_b32 hwreg(1, 25, 1), 0x40001; ds_store_2addr_b32 v0, v1, v2", "s_set_vgpr_msb 0x1014", 0},
		{"a table in the code", "s_branch 1; .type t,@object; t: .long 0xbf850001; .size t, 4; v_nop", "v_nop", 0},
		{"a workgroup that just fits", ".metadata .max_flat_workgroup_size: 1024; .amdhsa_next_free_vgpr 128; ds_store_addtid_b32 v1", "ds_store_b32 v0, v1", 0},
		{"a dead VGPR", allVGPRs + "ds_store_addtid_b32 v1; v_mov_b32 v7, 0; v_movrels_b32 v0, v0", "s_wait_loadcnt_dscnt 0x0; " + nops(8) + "v_mbcnt_lo_u32_b32 v7,", 0},
		{"addtid after a WMMA", iu8 + "ds_load_addtid_b32 v1", nops(8) + "v_mbcnt_lo_u32_b32 v1,", 0},
		{"a hazard round a loop", "v_mov_b32 v30, v16; v_nop;" + iu8 + "v_nop; s_cbranch_scc1 -6", nops(7) + "v_mov_b32_e32 v30, v16", 0},
		{"a hazard past a return", "s_call_i64 s[30:31], 0;" + iu8 + "s_set_pc_i64 s[30:31]", "v[16:23]; " + nops(8) + "s_set_pc", 0},
		{"a hazard at an emulation", iu8 + "v_cvt_f32_fp8 v0, v30 clamp", "v[16:23]; " + nops(8) + "v_bfe_u32", 0},
		{"a hazard past another WMMA", iu8 + "v_wmma_f32_16x16x32_f16 v[40:47], v[0:7], v[8:15], 0; v_mov_b32 v30, v16", ", 0; " + nops(7) + "v_mov_b32_e32 v30", 0},
		{"a hazard at another WMMA", iu8 + "v_nop; v_wmma_f32_16x16x32_f16 v[40:47], v[16:23], v[8:15], 0", "v[16:23]; " + nops(9) + "v_wmma_f32", 0},
		{"an SGPR that is dead past a call", allSGPRs + tensor + callAndReturn + "s_mov_b32 s50, 0;" + readSGPRs(), "s_mov_b32 s50, s4", 0},
		{"an SGPR that is dead before a call", allSGPRs + tensor + "s_mov_b32 s20, 0;" + callAndReturn + "s_mov_b32 s50, 0;" + readSGPRs(), "s_mov_b32 s20, s4", 0},
		{"a VGPR whose next write may miss lanes", allVGPRs + "ds_store_addtid_b32 v1; v_mov_b32 v9, 0; s_mov_b32 exec_lo, 1; v_mov_b32 v7, 0;" + useVGPRs(1024), "ds_store_b32 v9, v1", 0},
		{"far, growing forward", load2 + nops(2) + distance, split2 + "; v_nop; v_nop", 2},
		{"far, growing backward", nops(2) + load2 + distance, "v_nop; v_nop; " + split2, 2},
		{"far, to where a pair is dead", allSGPRs + nops(1) + "s_mov_b64 s[20:21], 0;" + load2 + "s_cmp_eq_u64 s[20:21], 0;" + readSGPRs(20) + distance, split2, 2},
		{"far, through VCC", allSGPRs + load2 + nops(2) + readSGPRs() + distance, split2, 2},
		{"far, with data that never runs", load2 + nops(2) + distance + ".long 0xffffffff", split2, 2},
		{"a far site that follows a sled", load2 + "s_branch .Lend; .fill 6, 4, 0xbf800000; ds_load_2addr_b32 v[4:5], v2; .Lend:" + nops(20) + distance, split2, 2},
		{"a gateway in padding", "s_cbranch_scc1 2;" + load2 + "s_endpgm; .fill 4, 4, 0;" + distance, split2, 2},
		{"a gateway in dead code", load2 + "s_endpgm; .fill 20000, 8, 0x7e0002ff", split2, 2},
		{"a gateway in a window", load2 + nops(8) + "s_cbranch_scc1 2;" + load2 + distance, split2, 4},
		{"a gateway in a near site", "s_cbranch_scc1 2;" + load2 + ".fill 20000, 4, 0x7e000000;" + load2 + ".fill 20000, 4, 0x7e000000", split2, 4},
		{"a long branch of either sign", load2 + nops(2) + `s_get_pc_i64 s[8:9]; s_add_co_i32 s10, .Lto, 4; s_cmp_ge_i32 s10, 0; s_cbranch_scc1 4
			s_abs_i32 s10, s10; s_sub_co_u32 s8, s8, s10; s_sub_co_ci_u32 s9, s9, 0; s_set_pc_i64 s[8:9]
			s_add_co_u32 s8, s8, s10; s_add_co_ci_u32 s9, s9, 0; s_set_pc_i64 s[8:9]; .Lto:` + distance, split2, 2},
		{"a wait among the additions", load2 + nops(2) + `s_get_pc_i64 s[8:9]; s_add_co_i32 s10, .Lto, 4; s_wait_xcnt 0
			s_add_co_u32 s8, s8, s10; s_add_co_ci_u32 s9, s9, 0; s_set_vgpr_msb 0; s_set_pc_i64 s[8:9]; .Lto:` + distance, split2, 2},
		{"a pointer that is only jumped to", label + load2 + nops(2) + "s_set_pc_i64 s[8:9]; .Lto:" + distance, split2, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if far := expectRun(t, c.source, c.want); far != c.farJumps {
				t.Errorf("%d far jumps run, want %d", far, c.farJumps)
			}
		})
	}
}

func TestMasksThatAreZero(t *testing.T) {
	t.Parallel()
	const loop = "s_mov_b32 s4, 0; 1:" + tensor + "%s; s_cbranch_scc1 1b"
	isZero := map[string]bool{
		"s_mov_b32 s4, 0x30000; v_nop;" + tensor:                                      true,
		"s_mov_b32 s4, 0x30001; v_nop;" + tensor:                                      false,
		"s_mov_b64 s[4:5], 0; s_bitset1_b32 s4, 16;" + tensor:                         true,
		"s_mov_b64 s[4:5], 0; s_bitset1_b32 s4, 15;" + tensor:                         false,
		"s_movk_i32 s4, 0; s_lshl_b32 s20, s21, 16; s_or_b32 s4, s4, s20;" + tensor:   true,
		"s_movk_i32 s4, 0; s_lshl_b32 s20, s21, 15; s_or_b32 s4, s4, s20;" + tensor:   false,
		"s_cselect_b32 s4, 0x10000, 0; s_cbranch_scc1 1; s_mov_b32 s4, 0;" + tensor:   true,
		"s_cbranch_scc1 1; s_mov_b32 s4, 0;" + tensor:                                 false,
		"s_mov_b32 s4, 0; s_load_b128 s[4:7], s[0:1], 0; s_wait_kmcnt 0;" + tensor:    false,
		"s_mov_b32 s4, 0; s_swap_pc_i64 s[30:31], s[0:1];" + tensor:                   false,
		"s_mov_b32 m0, 0; s_branch 0; cluster_load_b32 v0, v1, s[2:3]":                true,
		fmt.Sprintf(loop, "s_and_b32 s4, s4, 0xfff7ffff; s_xor_b32 s4, s4, 0x100000"): true,
		fmt.Sprintf(loop, "s_add_co_u32 s4, s4, 1"):                                   false,
	}
	sources := slices.Sorted(maps.Keys(isZero))
	object := assembleKernels(t, sources)
	in, out := parse(t, object), rewrite(t, request(object, 0))
	for i, source := range sources {
		before, _ := trace(t, in, in.Kernels[i].Entry)
		after, _ := trace(t, out, out.Kernels[i].Entry)
		if left := slices.Equal(before, after); left != isZero[source] {
			t.Errorf("%s\nleft alone: %v, want %v", source, left, isZero[source])
		}
	}
}

// useVGPRs reads the VGPRs below end.
func useVGPRs(end int) string {
	var b strings.Builder
	for v := 0; v < end; v += 4 {
		fmt.Fprintf(&b, "s_set_vgpr_msb %d; ds_store_b128 v0, v[%d:%d];", v/256<<2, v%256, v%256+3)
	}
	return b.String() + "s_set_vgpr_msb 0;"
}

func TestScale16(t *testing.T) {
	t.Parallel()
	const (
		fp8 = scale16 + "v[48:49], v[50:51];"
		fp4 = "v_wmma_scale16_f32_16x16x128_f8f6f4 v[0:7], v[16:23], v[32:47], 1.0, v[48:49], v[50:51] matrix_a_fmt:MATRIX_FMT_FP4 neg_lo:[0,0,1];"
	)
	expectRuns(t, []runCase{
		{"8 bits go by lanes", fp8, "s_mov_b32 s1, 0xffff0000; " + nops(8) + "v_cndmask_b32_e64 v68, 0, v16, s1"},
		{"4 bits go by registers", fp4, "v_mov_b32_e32 v69, v17; v_mov_b32_e32 v70, 0"},
		{"C is negated once", fp4, "v[32:47], v[0:7], v65, v67 matrix_a_fmt:MATRIX_FMT_FP4; v_nop"},
		{"a neutral scale", scale16 + "0, v[50:51]", "v[0:7], 0, v65"},
		{"bank 0 is full", fp4 + useVGPRs(256), "v_mov_b32_e32 v0, v8; s_set_vgpr_msb 0x4000"},
		{"no run is free", allVGPRs + fp4 + useVGPRs(1000) + "s_set_vgpr_msb 0xff; .irp n, 235, 238, 241, 244, 247, 250, 253; v_mov_b32 v0, v\\n; .endr",
			"s_set_vgpr_msb 3; v_mov_b32_e32 v8, v232"},
		{"all are named, and some dead past a loop", allVGPRs + ".Lloop:" + fp4 + "s_cbranch_scc1 .Lloop;" + nops(5) +
			".irp n, 100, 104, 108; ds_load_b128 v[\\n:\\n+3], v0; .endr; s_wait_dscnt 0;" + useVGPRs(1024), "v[0:7], v[104:111], v[32:47]"},
	})
}
