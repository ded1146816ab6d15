package verify_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// Users store causes, and each fault that a rewriter has had must keep one of its own.
func TestKindsOfResidue(t *testing.T) {
	t.Parallel()
	const (
		convert = "v_cvt_sr_fp8_f32 v0, v1, v2 clamp"
		integer = "v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23] | "
	)
	few := registers{vgprs: 32}
	for kind, r := range map[string]rewrite{
		"e5m3":                    {code: convert, has: few},
		"e5m3-in-function":        {code: "v_nop\n--\n.type f,@function | f: | " + convert + " | s_endpgm"},
		"e5m3-moved":              {code: convert + " ~> " + convert},
		"e5m3-constant-source":    {code: with(convert, "v2", "0")},
		"e5m3-many-sgprs":         {code: convert, has: registers{sgprs: 104}},
		"e5m3-many-vgprs":         {code: convert, has: registers{vgprs: 256}},
		"e5m3-occupancy":          {code: convert, has: registers{vgprs: 128}},
		"tensor-mask":             {code: tensor},
		"tensor-mask-bypassed":    {code: "s_cbranch_scc1 1f | s_pack_hh_b32_b16 s4, 0, s4 | 1: | " + tensor},
		"wmma-hazard":             {code: integer + "v_mov_b32 v16, 0"},
		"wmma-hazard-read":        {code: integer + "v_mov_b32 v40, v16"},
		"wmma-hazard-dual":        {code: integer + "v_dual_mov_b32 v40, 0 :: v_dual_mov_b32 v17, 0"},
		"wmma-hazard-past-branch": {code: integer + "s_cbranch_scc1 1f | s_endpgm | 1: | v_mov_b32 v16, 0"},
		"wmma-split":              {code: "v_wmma_scale_f32_32x16x128_f4 v[32:47], v[0:15], v[16:23], v[32:47], v48, v49"},
	} {
		in, out := r.build(t)
		if got, want := wrongCauses(judge(t, in, out, verify.Options{})), "residue "+kind; !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// What cannot be decided about a replacement is unproven, with the reason.
func TestUndecidedReplacements(t *testing.T) {
	t.Parallel()
	cases := []struct{ original, replacement, want, says string }{
		{"v_rcp_f32 v0, v1", "v_mul_f32 v64, 2.0, v1 | v_rcp_f32 v64, v64 | v_nop | v_mul_f32 v0, 2.0, v64", "values?", "no description of this v_rcp_f32"},
		{"v_mov_b32 v0, v1", "scratch_store_b32 off, v1, s32 | v_mov_b32 v0, v1", "effects?", "at a computed address"},
		{"s_mov_b32 s0, s1", "s_mul_i32 s32, s1, 0x9e3779b9 | s_mov_b32 s0, s1 | s_cmp_lg_u32 s32, 0x12345678 | s_cbranch_scc1 1f | s_mov_b32 s0, 0 | 1:", "values?", "no sample takes"},
		{"v_mov_b32 v0, v1", "s_set_vgpr_msb 0x100 | v_mov_b32_e64 v0, v1", "state?", "as the previous mode"},
	}
	var codes []string
	for _, c := range cases {
		codes = append(codes, c.original, c.replacement)
	}
	objects := kernelsOf(t, codes)
	for i, c := range cases {
		opts := verify.Options{Triggers: strings.Fields(c.original)[:1]}
		expect(t, judge(t, objects[2*i], objects[2*i+1], opts), c.want, c.says)
	}
}
