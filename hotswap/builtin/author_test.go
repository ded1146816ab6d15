package builtin_test

import (
	"os"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
)

func TestInventedPatches(t *testing.T) {
	t.Parallel()
	const refused = "refused: "
	for source, want := range map[string]string{
		// A mnemonic covers all its encodings, and the shortest that fits is chosen.
		"v_min_u32 v0, v1, v2":                   "v_max_u32_e32 v0, v2, v1",
		"v_min_u32_e64 v0, v1, s2":               "v_max_u32_e32 v0, s2, v1",
		"v_min_u32 v0, s1, v2":                   "v_max_u32_e64 v0, v2, s1",
		"v_min_u32 v0, 0x12345, v2":              "v_max_u32_e64 v0, v2, 0x12345",
		"v_sub_f32 v0, v1, v2":                   "v_add_f32_e64 v0, v1, -v2",
		"v_sub_f32_e64 v0, v1, -v2":              "v_add_f32_e32 v0, v1, v2",
		"v_max_i32_e64 v0, s1, s2":               refused + "v_med3_i32 cannot read so many scalar values",
		"v_max_i32 v0, 0x12345, v2":              refused + "no encoding of v_med3_i32 can hold what is given as its operand 2",
		"v_floor_f32_e64 v0, -v1":                refused + "no encoding of v_not_b32 can hold what is given as its operand 2",
		"s_set_vgpr_msb 1; v_min_u32 v0, v1, v2": "s_set_vgpr_msb 0x104; v_max_u32_e32 v0, v2, v1; s_set_vgpr_msb 0x401",

		"v_dual_mov_b32 v1, v4 :: v_dual_sub_f32 v0, v1, v2": "v_add_f32_e64 v0, v1, -v2; v_mov_b32_e32 v1, v4",
		"v_dual_mov_b32 v1, v4 :: v_dual_add_f32 v0, v1, v2": "v_dual_mov_b32 v1, v4 :: v_dual_add_f32",
		"v_dual_mov_b32 v1, v0 :: v_dual_sub_f32 v0, v1, v2": refused + "each half overwrites a source of the other",

		// A modifier is carried over, or refused.
		"v_sub_f32_e64 v0, v1, v2 clamp":                         refused + "does not carry over: clamp",
		"v_sub_f32_e64 v0, v1, v2 mul:2":                         refused + "does not carry over: an output modifier",
		"v_min_u32_dpp v0, v1, v2 row_shl:1":                     refused + "does not carry over: DPP",
		"v_sqrt_f32_e64 v0, |v1|":                                refused + "does not carry over: neg or abs",
		"global_load_u16 v0, v1, s[2:3] offset:2 scope:SCOPE_SE": refused + "does not carry over: an offset, a cache policy",
		"global_store_b96 v0, v[4:6], s[2:3] scale_offset":       refused + "does not carry over: an address mode",
		"global_store_b96 v0, v[4:6], s[2:3] offset:8388604":     refused + "cannot hold the offset 8388612",
		"global_store_b96 v[0:1], v[4:6], off offset:-4 scope:SCOPE_SYS": "global_store_b64 v[0:1], v[4:5], off offset:-4 scope:SCOPE_SYS; " +
			"global_store_b32 v[0:1], v6, off offset:4 scope:SCOPE_SYS",

		// The waits come by themselves.
		"v_sqrt_f32 v0, v1":              "v_rsq_f32_e32 v16, v1; v_nop; v_mul_f32_e32 v16, 1.0, v16; v_rcp_f32_e32 v0, v16; v_nop",
		"v_mov_b64 v[0:1], v[2:3]":       "v_mov_b32_e32 v2, v2; v_permlane64_b32 v16, v2",
		"global_load_u16 v0, v0, s[2:3]": "global_load_i16 v16, v0, s[2:3]; s_wait_xcnt 0x0; s_wait_loadcnt_dscnt 0x0; v_and_b32",
		"s_load_b96 s[4:6], s[0:1], 0":   "s_nop 0; s_nop 0; s_load_b32 s6",
		"s_sleep 1":                      "s_wait_alu 0; s_getreg_b32",
	} {
		t.Run(source, func(t *testing.T) {
			t.Parallel()
			result := answerOf(t, builtin.WithInventedPatches(), request(assemble(t, source), 0))
			got := result.Reason
			if result.Status == hotswap.Success {
				out := parse(t, result.Object)
				insts, _ := trace(t, out, out.Kernels[0].Entry)
				got = listing(insts)
			}
			if want, refusal := strings.CutPrefix(want, refused); refusal != (result.Status == hotswap.Error) || !strings.Contains(got, want) {
				t.Errorf("%v: %s\nwant: %s", result.Status, got, want)
			}
		})
	}
}

func TestRivalPatches(t *testing.T) {
	t.Parallel()
	const want = "the patches e5m3 and rival both replace v_cvt_f32_fp8"
	if got := answerOf(t, builtin.WithRivalPatches(), request(assemble(t, "v_nop"), 0)); got.Reason != want {
		t.Errorf("got %v with %q, want %q", got.Status, got.Reason, want)
	}
}

func TestManualShowsTheTestedPatch(t *testing.T) {
	manual, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	example, err := os.ReadFile("store_b96_test.go")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(manual), string(example)) {
		t.Error("docs/architecture.md does not show store_b96_test.go as it is")
	}
}
