package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/testkit"
)

func TestHazards(t *testing.T) {
	const (
		site    = "ds_load_2addr_b64 v[8:11], v8 offset0:1 offset1:4"
		through = "v_mov_b32 v20, v8 | ds_load_b64 v[8:9], v20 offset:8 | ds_load_b64 v[10:11], v20 offset:32 | s_wait_dscnt 0"
		use     = "\ns_wait_dscnt 0 | global_store_b128 v[0:1], v[8:11], off"
		pending = "global_store_b32 v[20:21], v3, off\n"

		tensorLoad  = "tensor_load_to_lds s[0:3], s[4:11]"
		masked      = "s_mov_b32 s102, s4 | s_pack_hh_b32_b16 s4, 0, s4 | " + tensorLoad + " | s_mov_b32 s4, s102"
		scratchBase = "\ns_mov_b32 s20, src_flat_scratch_base_lo | v_mov_b32 v2, s20 | v_mov_b32 v3, s4 | global_store_b64 v[0:1], v[2:3], off"

		setBanks = "s_setreg_imm32_b32 hwreg(HW_REG_WAVE_MODE, 12, 8), 0x90090"
		twoBanks = setBanks + " | ds_store_2addr_b32 v2, v3, v4 offset0:1 offset1:2 ~> " + setBanks + " | "
		switched = "s_set_vgpr_msb 0x2428 | ds_store_b32 v2, v4 offset:8 | s_set_vgpr_msb 0x2824 | ds_store_b32 v2, v3 offset:4 | s_wait_dscnt 0"

		expert  = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2\nds_store_addtid_b32 v5 offset:16 ~> "
		address = "v_mbcnt_lo_u32_b32 v40, -1, 0 | v_lshlrev_b32 v40, 2, v40 | v_add_nc_u32 v40, m0, v40 | v_and_b32 v40, 0xfffff, v40 | "

		call   = "s_call_i64 s[30:31], f\n"
		callee = "\n--\n.type f,@function | f:\n"
		back   = "\ns_set_pc_i64 s[30:31] | .size f, .-f"
	)
	everySGPR, everyVGPR := registers{64, 102}, registers{1024, 32}
	check(t, []rewrite{
		{name: "scratch is a store's address", code: pending + site + " ~> " + through + use, want: "hazards", says: "writes v20, which a replay of global_store_b32"},
		{name: "scratch waits for the store", code: pending + site + " ~> s_wait_xcnt 0 | " + through + use},
		{name: "inline scratch is a store's address", code: pending + site + " => " + through + use, relink: true, want: "hazards"},
		{name: "inline scratch waits for the store", code: pending + site + " => s_wait_xcnt 0 | " + through + use, relink: true},
		{name: "the store is far back", code: pending + strings.Repeat("v_add_nc_u32 v5, v6, v7\n", 300) + site + " ~> " + through + use, want: "hazards"},
		{name: "the store is later in a loop", code: "1:\n" + site + " ~> " + through + use + "\nglobal_store_b32 v[0:1], v20, off | s_cbranch_scc0 1b", want: "state hazards"},
		{name: "a barrier may have drained the store", code: pending + "s_barrier_wait -1\n" + site + " ~> " + through + use, want: "hazards?", says: "later versions"},
		{name: "scratch is being loaded", code: "global_load_b32 v20, v[0:1], off\n" + site + " ~> " + through + use, want: "hazards", says: "may still be filling"},
		{name: "scratch is being loaded by the caller", code: "global_load_b32 v20, v[0:1], off\n" + call + callee + site + " ~> " + through + use + back, want: "hazards"},
		{name: "scratch is loaded in another bank", has: everyVGPR, code: "s_set_vgpr_msb 0x40 | global_load_b32 v20, v[0:1], off | s_set_vgpr_msb 0x4000\n" + site + " ~> " + through + use},
		{name: "scratch is a transcendental's source", code: "v_rcp_f32 v3, v20\n" + site + " ~> " + through + use, want: "hazards", says: "it needs v_nop"},
		{name: "scratch leaves the transcendental a slot", code: "v_rcp_f32 v3, v20\n" + site + " ~> v_nop | " + through + use},

		{name: "the input has the hazard in the site", code: "global_load_b32 v8, v[0:1], off\n" + site + " ~> " + through + use},
		{name: "the input has the hazard across the site", code: "global_load_b32 v5, v[0:1], off\n" + site + " ~> " + through + "\nv_mov_b32 v6, v5" + use},
		{name: "the input has the hazard on another register", code: "global_load_b32 v8, v[0:1], off | global_load_b32 v20, v[0:1], off\n" + site + " ~> " + through + use, want: "hazards"},
		{name: "a slot is lost", code: "v_rcp_f32 v3, v4\nv_nop => s_nop 0\nv_mov_b32 v4, 0" + use, want: "untouched hazards"},
		{name: "a slot is lost among moved neighbours", want: "untouched hazards",
			code: site + " | s_mov_b32 s0, 0 | s_mov_b32 s1, 0 | v_rcp_f32 v3, v4 | v_nop | v_mov_b32 v4, 0 ~> " + through + " | s_mov_b32 s0, 0 | s_mov_b32 s1, 0 | v_rcp_f32 v3, v4 | v_mov_b32 v4, 0" + use},
		{name: "an inline slot is lost", code: "v_rcp_f32 v3, v4\nv_nop =>\nv_mov_b32 v4, 0" + use, relink: true, want: "untouched hazards"},
		{name: "a detour parts a read from its wait", code: "s_wait_alu 0\ns_getreg_b32 s4, hwreg(2) | " + site + " ~> s_getreg_b32 s4, hwreg(2) | " + through + use, want: "hazards"},
		{name: "a move alone parts a read from its wait", code: "s_wait_alu 0\ns_getreg_b32 s4, hwreg(2) ~> s_getreg_b32 s4, hwreg(2)\n" + use + "\n" + site + " ~> s_wait_xcnt 0 | " + through + use, want: "hazards"},
		{name: "a move alone keeps the wait", code: "s_wait_alu 0 | s_getreg_b32 s4, hwreg(2) ~> s_wait_alu 0 | s_getreg_b32 s4, hwreg(2)\n" + use + "\n" + site + " ~> s_wait_xcnt 0 | " + through + use},

		{name: "s102 before a flat scratch read", has: everySGPR, gets: registers{64, 106}, code: tensorLoad + " ~> " + masked + scratchBase, want: "hazards"},
		{name: "s102 and a wait", has: everySGPR, gets: registers{64, 106}, code: tensorLoad + " ~> " + masked + " | s_wait_alu 0xf19e" + scratchBase},
		{name: "a bank switch after a MODE write", has: everyVGPR, code: twoBanks + switched, want: "hazards", says: "is lost"},
		{name: "a bank switch after s_nop", has: everyVGPR, code: twoBanks + "s_nop 0 | " + switched},
		{name: "expert mode without a wait", code: expert + address + "ds_store_b32 v40, v5 offset:16", want: "hazards?", says: "AMD's rewriters do not"},
		{name: "expert mode with a wait", code: expert + address + "s_wait_alu 0xf9f | ds_store_b32 v40, v5 offset:16"},
	})
}

func TestHazardHasOneCause(t *testing.T) {
	t.Parallel()
	const site = "ds_load_2addr_b32 v[8:9], v4 offset1:1 ~> v_mov_b32 SCRATCH, v4 | ds_load_b32 v8, SCRATCH | ds_load_b32 v9, SCRATCH offset:4 | s_wait_dscnt 0\n"
	pending := "global_store_b32 v[0:1], SCRATCH, off\n" + site
	r := rewrite{code: strings.ReplaceAll(pending, "SCRATCH", "v20") + strings.ReplaceAll(pending, "SCRATCH", "v21")}
	in, out := r.build(t)
	rules := judge(t, in, out, verify.Options{}).Rules
	causes := rules[slices.IndexFunc(rules, func(r verify.RuleResult) bool { return r.Name == "hazards" })].Causes
	if len(causes) != 1 || causes[0].Kind != "memory-source-overwritten" || causes[0].Sites != 2 {
		t.Errorf("got the causes %+v", causes)
	}
}

// The two programs' hazards are compared in batches of a few thousand.
func TestANewHazardShowsAmongManyOldOnes(t *testing.T) {
	t.Parallel()
	const (
		kernels = 120
		site    = "ds_load_2addr_b32 v[0:1], v4 offset1:8\n"
		split   = "ds_load_b32 v0, v4\nds_load_b32 v1, v4 offset:32\ns_wait_dscnt 0\n"
		through = "v_mov_b32 v20, v4\nds_load_b32 v0, v20\nds_load_b32 v1, v20 offset:32\ns_wait_dscnt 0\n"
	)
	compile := func(code func(kernel int) string) []byte {
		var source strings.Builder
		for k := range kernels {
			fmt.Fprintf(&source, ".kernel k%d\n.rept 100\nglobal_load_b32 v10, v[20:21], off\n%sv_mov_b32 v11, v10\n.endr\ns_endpgm\n", k, code(k))
		}
		return testkit.Compile(t, "k.s", source.String())
	}
	in := compile(func(int) string { return site })
	expect(t, judge(t, in, compile(func(int) string { return split }), verify.Options{}), "", "")
	for _, faulty := range []int{0, kernels / 2, kernels - 1} {
		out := compile(func(k int) string {
			if k == faulty {
				return through
			}
			return split
		})
		expect(t, judge(t, in, out, verify.Options{Allow: []string{"state"}}), "state hazards", fmt.Sprint("k", faulty))
	}
}
