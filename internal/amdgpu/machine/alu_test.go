package machine

import (
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func TestOpcodes(t *testing.T) {
	const (
		v0, s0, scc, vcc = isa.V0, isa.S0, isa.SCC, isa.VCCLo
		one, two, three  = 0x3f800000, 0x40000000, 0x40400000
		minus, nan, inf  = 0x80000000, 0x7fc00000, 0x7f800000
		ones             = 0xffffffff
	)
	// a, b and c go to v1, v2, v3 and to s1, s2, s3. v0 and s0 start as 0xaaaabbbb, and a VGPR is read in lane 5.
	cases := []struct {
		code    string
		a, b, c uint32
		reg     isa.Reg
		want    uint32
	}{
		{"s_add_co_u32 s0, s1, s2 & s_add_co_ci_u32 s0, s0, s3", ones, 3, 10, s0, 13},
		{"s_sub_co_u32 s0, s1, s2 & s_sub_co_ci_u32 s0, s3, 1", 1, 2, 10, s0, 8},
		{"s_add_co_i32 s0, s1, s2", 0x7fffffff, 1, 0, scc, 1},
		{"s_sub_co_i32 s0, s1, s2", 1, 2, 0, scc, 0},
		{"s_movk_i32 s0, 0xfffe & s_addk_co_i32 s0, 0xffff", 0, 0, 0, s0, ones - 2},
		{"s_min_u32 s0, s1, s2 & s_max_u32 s0, s0, s3", ones, 7, 5, s0, 7},
		{"s_cmp_lt_i32 s1, s2 & s_cselect_b32 s0, 4, 9", ones, 0, 0, s0, 4},
		{"s_cmp_lt_u32 s1, s2 & s_cmov_b32 s0, 4", ones, 0, 0, s0, 0xaaaabbbb},
		{"s_bitcmp1_b32 s1, 33", 2, 0, 0, scc, 1},
		{"s_bitcmp0_b32 s1, 1", 2, 0, 0, scc, 0},
		{"s_cmp_eq_u32 0, 0 & s_pack_hh_b32_b16 s0, 0, 0", 0, 0, 0, scc, 1},
		{"s_cmp_eq_u32 0, 0 & s_lshl_b32 s0, s1, 1", minus, 0, 0, scc, 0},
		{"s_pack_hh_b32_b16 s0, s1, s2", 0x11112222, 0x33334444, 0, s0, 0x33331111},
		{"s_pack_hl_b32_b16 s0, s1, s2", 0x11112222, 0x33334444, 0, s0, 0x44441111},
		{"s_pack_lh_b32_b16 s0, s1, s2", 0x11112222, 0x33334444, 0, s0, 0x33332222},
		{"s_pack_ll_b32_b16 s0, s1, s2", 0x11112222, 0x33334444, 0, s0, 0x44442222},
		{"s_and_not1_b32 s0, s1, s2 & s_or_not1_b32 s0, s0, -2 & s_xor_b32 s0, s0, s3", 0xfc, 0xcc, 0x110, s0, 0x121},
		{"s_nand_b32 s0, s1, s2 & s_nor_b32 s0, s0, s3 & s_xnor_b32 s0, s0, 1 & s_not_b32 s0, s0", 0xfc, 0xcf, 4, s0, 0xc9},
		{"s_ashr_i32 s0, s1, 4 & s_lshr_b32 s0, s0, 8", minus, 0, 0, s0, 0xf80000},
		{"s_bfe_u32 s0, s1, 0x80004", 0x12345, 0, 0, s0, 0x34},
		{"s_bfm_b32 s0, 3, 4 & s_bitset0_b32 s0, 5 & s_bitset1_b32 s0, 0 & s_brev_b32 s0, s0", 0, 0, 0, s0, 0x8a000000},
		{"s_sext_i32_i16 s0, s1 & s_mul_i32 s0, s0, s2", 0xfffe, 3, 0, s0, ones - 5},
		{"s_get_pc_i64 s[0:1] & s_sub_nc_u64 s[0:1], s[0:1], s[2:3]", 0, 0x105, 0, s0 + 1, ones},
		{"s_add_nc_u64 s[0:1], s[2:3], 1", 0, ones, 4, s0 + 1, 5},
		{"s_and_saveexec_b32 s0, s1 & v_mov_b32 v0, 1", 1, 0, 0, v0, 0xaaaabbbb},
		{"s_xor_saveexec_b32 s0, s1", 1, 0, 0, s0, ones},
		{"s_mov_b32 null, 1 & v_mov_b32 v0, null", 0, 0, 0, v0, 0},

		{"v_cmp_lt_u32 vcc_lo, v1, v2", 1, ones, 0, vcc, ones},
		{"v_cmp_ge_i32 s0, v1, v2 & v_cndmask_b32 v0, v1, -v3, s0", 1, ones, one, v0, minus | one},
		{"v_cmp_neq_f32 vcc_lo, v1, v1", nan, 0, 0, vcc, ones},
		{"v_cmp_lg_f32 vcc_lo, v1, v2", nan, 0, 0, vcc, 0},
		{"v_cmp_u_f32 vcc_lo, v1, v2", 0, nan, 0, vcc, ones},
		{"v_cmp_le_f32 s0, |v1|, v2", minus | two, one, 0, s0, 0},
		{"v_cmp_gt_i16 vcc_lo, v1, v2", 1, 0x18000, 0, vcc, ones},
		{"v_cmp_class_f32 vcc_lo, v1, v2", minus | 1, 1 << 4, 0, vcc, ones},
		{"v_cmp_class_f32 vcc_lo, v1, v2", inf, 1 << 9, 0, vcc, ones},
		{"v_cmp_class_f32 vcc_lo, v1, v2", nan, 0x3fd, 0, vcc, 0},
		{"v_cmpx_eq_u32 v1, v2", 3, 3, 0, isa.ExecLo, ones},
		{"v_add_co_u32 v0, vcc_lo, v1, v2 & v_add_co_ci_u32 v0, vcc_lo, 0, v3, vcc_lo", ones, 1, 7, v0, 8},
		{"v_sub_co_u32 v0, s0, v1, v2 & v_subrev_co_ci_u32 v0, s0, 2, v3, s0", 0, 1, 7, v0, 4},
		{"v_sub_nc_u32 v0, v1, v2 clamp", 1, 2, 0, v0, 0},
		{"v_subrev_nc_u32 v0, v1, v2 clamp", 1, 3, 0, v0, 2},
		{"v_add_nc_u32 v0, v1, v2 clamp", ones, 2, 0, v0, ones},
		{"v_add3_u32 v0, v1, v2, v3 & v_subrev_nc_u32 v0, 1, v0 & v_sub_nc_u32 v0, v0, v1", 1, 20, 300, v0, 319},
		{"v_mad_u32_u24 v0, v1, v2, v3", 0x1000002, 3, 1, v0, 7},
		{"v_mul_i32_i24 v0, v1, v2", 0xffffff, 3, 0, v0, ones - 2},
		{"v_mul_hi_i32_i24 v0, v1, v2", 0xffffff, 3, 0, v0, ones},
		{"v_mul_hi_u32 v0, v1, v2 & v_mul_lo_u32 v0, v0, v3", minus, 6, 5, v0, 15},
		{"v_med3_i32 v0, v1, v2, v3", ones, 9, 4, v0, 4},
		{"v_med3_u32 v0, v1, v2, v3", ones, 9, 4, v0, 9},
		{"v_min_i32 v0, v1, v2 & v_max_i32 v0, v0, v3", ones, 1, ones - 1, v0, ones},
		{"v_minmax_u32 v0, v1, v2, v3", 1, 5, 3, v0, 3},
		{"v_maxmin_i32 v0, v1, v2, v3", ones, 5, 7, v0, 5},
		{"v_xad_u32 v0, v1, v2, v3", 3, 1, 1, v0, 3},
		{"v_and_or_b32 v0, v1, v2, v3 & v_xor3_b32 v0, v0, 1, 2 & v_or3_b32 v0, v0, 1, 64", 0xc, 0xa, 0x12, v0, 0x59},
		{"v_lshlrev_b32 v0, 33, v1 & v_ashrrev_i32 v0, 4, v0 & v_lshrrev_b32 v0, 8, v0", two, 0, 0, v0, 0xf80000},
		{"v_lshl_or_b32 v0, v1, 4, v2 & v_lshl_add_u32 v0, v0, 1, v3 & v_add_lshl_u32 v0, v0, 1, 4", 1, 2, 3, v0, 0x280},
		{"v_bfe_u32 v0, v1, 4, 8", 0x12f45, 0, 0, v0, 0xf4},
		{"v_bfe_i32 v0, v1, 4, 8", 0x12f45, 0, 0, v0, 0xfffffff4},
		{"v_bfi_b32 v0, 0xff00, v1, v0", 0x11223344, 0, 0, v0, 0xaaaa33bb},
		{"v_alignbit_b32 v0, v1, v2, 8", 0x11, 0x22334455, 0, v0, 0x11223344},
		{"v_perm_b32 v0, v1, v2, 0x0d0c0601", 0x77665544, 0x33221100, 0, v0, 0xff006611},
		{"v_perm_b32 v0, v1, v2, 0x0b0a0908", 0x80000000, 0x8000, 0, v0, 0xff0000ff},
		{"v_bitop3_b32 v0, v1, v2, v3 bitop3:0x9c", 0xf0, 0xcc, 0xaa, v0, 0x9c},
		{"v_clz_i32_u32 v0, v1 & v_ctz_i32_b32 v0, v0 & v_bcnt_u32_b32 v0, v2, v0", 0x8000, 7, 0, v0, 7},
		{"v_mbcnt_lo_u32_b32 v0, -1, 2 & v_mbcnt_hi_u32_b32 v0, -1, v0", 0, 0, 0, v0, 7},
		{"v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v1, v0", 4, 0, 0, v0 + 1, 0xaaaabbbb},
		{"s_set_vgpr_msb 0x40 & v_mov_b32 v1, v2 & s_set_vgpr_msb 0x4001 & v_mov_b32 v0, v1", 4, 5, 0, v0, 5},

		{"v_add_f32 v0, v1, v2 & v_mul_f32 v0, 0.5, v0 & v_subrev_f32 v0, 0.5, v0", one, two, 0, v0, one},
		{"v_sub_f32 v0, v1, -v2 clamp", one, two, 0, v0, one},
		{"v_fmamk_f32 v0, v1, 0x40000000, v2", one, one, 0, v0, three},
		{"v_mov_b32 v0, 1.0 & v_fmac_f32 v0, v1, v2", one, two, 0, v0, three},
		{"v_fma_f32 v0, v1, v2, v3", 0x3f800800, 0x3f800800, 1, v0, 0x3f801001}, // the addend breaks a tie
		{"v_max_num_f32 v0, 0, v1", nan, 0, 0, v0, 0},
		{"v_max_num_f32 v0, 0, v1", minus, 0, 0, v0, 0},
		{"v_minimum_f32 v0, v1, v2", nan | 1, 0, 0, v0, nan},
		{"v_med3_num_f32 v0, v1, v2, v3", three, one, two, v0, two},
		{"v_rndne_f32 v0, v1", 0x40200000, 0, 0, v0, two},
		{"v_ldexp_f32 v0, v1, v2", one, ones - 148, 0, v0, 1},
		{"v_frexp_exp_i32_f32 v0, v1", three, 0, 0, v0, 2},
		{"v_cvt_nearest_i32_f32 v0, v1", 0x40200000, 0, 0, v0, 3},
		{"v_cvt_floor_i32_f32 v0, v1", minus | 1, 0, 0, v0, ones},
		{"v_cvt_i32_f32 v0, v1", inf, 0, 0, v0, 0x7fffffff},
		{"v_cvt_u32_f32 v0, v1", minus | one, 0, 0, v0, 0},
		{"v_cvt_f32_i32 v0, v1", ones, 0, 0, v0, minus | one},
		{"v_cvt_f32_ubyte2 v0, v1", 0x1030405, 0, 0, v0, three},
		{"v_cvt_f16_f32 v0, v1", 0x477ff000, 0, 0, v0, 0xaaaa7c00},
		{"v_cvt_f16_f32 v0, v1", 0x3f801000, 0, 0, v0, 0xaaaa3c00},
		{".long 0x7f001501", one, 0, 0, v0, 0x3c00bbbb}, // v_cvt_f16_f32 v0.h, v1
		{"v_cvt_f32_f16 v0, v1", 0x12340001, 0, 0, v0, 0x33800000},
		{"v_cvt_pk_rtz_f16_f32 v0, v1, v2", 0x3f803fff, 0x48000000, 0, v0, 0x7bff3c01},
		{"v_add_f16 v0, v1, 1.0", 0x3c00, 0, 0, v0, 0xaaaa4000},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.code)
	}
	m := new(Machine)
	for i, code := range assemble(t, lines) {
		c := cases[i]
		reset(m, ones)
		for n, v := range []uint32{0xaaaabbbb, c.a, c.b, c.c} {
			fill(m, v0+isa.Reg(n), func(int) uint32 { return v })
			m.SetScalar(s0+isa.Reg(n), v)
		}
		run(t, m, code)
		if got := m.Lane(c.reg, 5); got != c.want {
			t.Errorf("%s on %#x, %#x, %#x: %v = %#x, want %#x", c.code, c.a, c.b, c.c, c.reg, got, c.want)
		}
	}
}
