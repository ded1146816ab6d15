package machine

import (
	"errors"
	"math"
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
		{"v_cvt_f32_fp8 v0, v1 byte_sel:2", 0xfe0000, 0, 0, v0, 0xc3e00000}, // -448
		{"v_cvt_f32_fp8 v0, v1", 0x7f, 0, 0, v0, nan},
		{"v_cvt_f32_bf8 v0, v1 byte_sel:1", 0x7c00, 0, 0, v0, inf},
		{"v_cvt_pk_f16_fp8 v0, v1", 0x0138, 0, 0, v0, 0x18003c00},
		{"v_cvt_pk_fp8_f32 v0, v1, -v2 op_sel:[0,0,1]", 0x43e90000, 0x3f880000, 0, v0, 0xb87fbbbb}, // 466 overflows, and 1.0625 ties
		{"v_cvt_pk_bf8_f16 v0, v1", 0x7bff3c00, 0, 0, v0, 0xaaaa7c3c},
		{"v_cvt_pk_norm_i16_f32 v0, v1, -v2", 0x3e800000, two, 0, v0, 0x80012000},
		{"v_cvt_pk_i16_i32 v0, v1, v2", 70000, minus, 0, v0, 0x80007fff},
		{"v_fma_mixhi_f16 v0, v1, v2, 1.0 op_sel:[1,0,0] op_sel_hi:[1,0,0]", 0x40000000, two, 0, v0, 0x4500bbbb},
		{"v_sub_nc_i16 v0, v1, v2 op_sel:[1,0,1] clamp", minus, 1, 0, v0, 0x8000bbbb},
		{"v_swap_b32 v0, v1 & v_sub_nc_u32 v0, v1, v0", 0xbbbb, 0, 0, v0, 0xaaaa0000},
		{"v_sad_u8 v0, v1, v2, v3", 0x01ff0003, 0x02000001, 2, v0, 260},
		{"v_msad_u8 v0, v1, v2, v3", 0x01ff0003, 0x02000001, 2, v0, 5},
		{"v_qsad_pk_u16_u8 v[0:1], v[2:3], v1, 1", 0, 0x04030201, 5, v0, 0x000e000b},
		{"v_lerp_u8 v0, v1, v2, v3", 0xff0101, 0xff0202, 0x100, v0, 0xff0201},
		{"v_sat_pk_u8_i16 v0, v1", 0xffff0100, 0, 0, v0, 0xaaaa00ff},
		{"v_dot4_i32_iu8 v0, v1, v2, v3 neg_lo:[1,0,0]", 0xff02, 0xff03, 300, v0, 51},
		{"v_mad_co_u64_u32 v[0:1], s0, v1, v2, -1", 1, 1, 0, s0, ones},
		{"v_cls_i32 v0, v1", 0xffff0000, 0, 0, v0, 16},
		{"s_and_not0_wrexec_b32 s0, s1", 0xff, 0, 0, s0, 0xffffff00},
		{"s_set_vgpr_msb 0x41 & s_getreg_b32 s0, hwreg(HW_REG_WAVE_MODE, 12, 8)", 0, 0, 0, s0, 5},
		{"s_mov_b64 s[0:1], src_flat_scratch_base_lo & s_cmp_eq_u32 s1, src_flat_scratch_base_hi", 0, 0, 0, scc, 1},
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

func TestSmallFloatsRoundTrip(t *testing.T) {
	for _, f := range []format{e4m3, e5m2, f16, bf16} {
		for bits := range uint64(1) << f.bits {
			if v := f.float(bits); !math.IsNaN(v) && f.round(v, nearestEven) != bits {
				t.Fatalf("%#x in %+v is %v, which rounds to %#x", bits, f, v, f.round(v, nearestEven))
			}
		}
	}
}

func TestFP16OverflowKeepsResultsFinite(t *testing.T) {
	code := assemble(t, []string{"v_cvt_pk_f16_f32 v0, v1, v2 & v_cvt_pk_fp8_f32 v1, v1, v2"})[0]
	m := new(Machine)
	reset(m, 1)
	m.SetHardware(isa.HwregMode, 1<<isa.ModeFP16OverflowShift)
	m.Vector(1)[0], m.Vector(2)[0] = math.Float32bits(1e6), math.Float32bits(float32(math.Inf(-1)))
	run(t, m, code)
	if halves, bytes := m.Lane(0, 0), uint16(m.Lane(1, 0)); halves != 0xfc007bff || bytes != 0xfe7e {
		t.Errorf("got %#x and %#x", halves, bytes)
	}
}

func TestFloatsTellsWhereNaNsAre(t *testing.T) {
	code := assemble(t, []string{"v_pk_add_f16 v0, v1, v1 & v_mov_b32 v2, v0 & v_cmp_u_f32 vcc_lo, v1, v1"})[0]
	steps, err := CompileAll(code, 0)
	if err != nil {
		t.Fatal(err)
	}
	m := new(Machine)
	reset(m, 1)
	m.Vector(1)[0] = 0xffff3c00
	m.Run(steps...)
	if floats := steps[0].Floats(); len(floats) != 2 || floats[0].IsNaN(m, 0) || !floats[1].IsNaN(m, 0) {
		t.Errorf("the sum has %v, of which only the high half should be a NaN", floats)
	}
	if steps[1].Floats() != nil || steps[2].Floats() != nil {
		t.Error("a move or a comparison is said to compute a float")
	}
}

func TestWhatIsNotModelledIsUndescribed(t *testing.T) {
	lines := []string{
		"v_sin_f32 v0, v1", "s_branch 1", "s_setreg_b32 hwreg(HW_REG_WAVE_MODE), s0", "s_getreg_b32 s0, hwreg(HW_REG_WAVE_STATUS)",
		"ds_load_tr8_b64 v[0:1], v2", "ds_swizzle_b32 v0, v1 offset:0xc020", "buffer_load_b32 v[0:1], off, s[4:7], s0 tfe",
		"v_cvt_f32_fp8 v0, v1 clamp", "v_cvt_pk_fp8_f32 v0, v1, v2 clamp", "v_add_nc_u64 v[0:1], v[2:3], v[4:5] clamp",
		"v_cmp_lt_f32 s0, v1, v2 clamp", "v_permlane16_swap_b32 v0, v1 fi:1",
		".long 0xd51b0000, 0x20020501", // v_and_b32 with neg
		".long 0xd51b0800, 0x00020501", // and with op_sel
		".long 0xd52b0000, 0x80020501", // v_fmac_f32 with neg on its sum
		".long 0xcc294000, 0x18020400", // v_pk_add_f32 of both words of s[0:1]
		".long 0x7e003b03",             // v_mov_b64 from an odd register
		".long 0x7e0002fa, 0xff013001", // v_mov_b32 with wave_shl, which only older processors have
	}
	for i, code := range assemble(t, lines) {
		if _, err := Compile(code[0], 0); !errors.Is(err, ErrUndescribed) || code[0].Op == isa.Unknown {
			t.Errorf("%s: got %v", lines[i], err)
		}
	}
	if _, err := Compile(isa.Encode(isa.V_MOV_B32), isa.UnknownMode); !errors.Is(err, ErrUndescribed) {
		t.Errorf("with unknown banks: got %v", err)
	}
}
