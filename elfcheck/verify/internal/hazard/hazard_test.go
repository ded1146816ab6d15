package hazard

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

const (
	store     = "global_store_b32 v[0:1], v2, off"
	load      = "global_load_b32 v4, v[0:1], off"
	wmma      = "v_wmma_f32_16x16x32_f16 v[16:23], v[0:7], v[8:15], v[24:31]"
	scaled    = "v_wmma_scale_f32_16x16x128_f8f6f4 v[32:39], v[0:15], v[16:31], v[32:39], v40, v41"
	expert    = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2"
	twoNops   = "v_nop | v_nop"
	threeNops = "v_nop | v_nop | v_nop"
	call      = "s_call_i64 s[30:31], 9f"
	callee    = "s_endpgm | 9:"
	ret       = "s_set_pc_i64 s[30:31]"
)

// In a sequence, "|" parts instructions. It has exactly one hazard, and none once what is in braces is added.
var sequences = []struct {
	code   string
	hazard *Hazard
	doubt  Doubt
}{
	{load + " | {s_wait_loadcnt 0} | v_mov_b32 v4, 0", &vectorLoadInFlight, Certain},
	{load + " | {global_inv} | s_wait_loadcnt_dscnt 0x100 | v_mov_b32 v5, v4", &vectorLoadInFlight, Certain},
	{load + " | .rept 500 | s_nop 0 | .endr | {s_wait_idle} | v_mov_b32 v5, v4", &vectorLoadInFlight, Certain},
	{load + " | .long 0xee3fc07c, 0, 0 | {s_wait_loadcnt 0} | v_mov_b32 v5, v4", &vectorLoadInFlight, UnknownOpcode},
	{"ds_load_b32 v1, v0 | {ds_store_b32 v0, v2} | s_wait_dscnt 1 | v_mov_b32 v5, v1", &ldsLoadInFlight, Certain},
	{"s_load_b32 s4, s[0:1] | s_load_b32 s5, s[0:1] | s_wait_kmcnt 1 | {s_wait_kmcnt 0} | s_mov_b32 s4, 0", &scalarLoadInFlight, Certain},
	{"s_get_barrier_state s4, 1 | {s_wait_kmcnt 0} | s_mov_b32 s4, 0", &scalarLoadInFlight, Certain},
	{"s_barrier_signal_isfirst -1 | s_barrier_wait 1 | {s_barrier_wait -1} | s_cmp_eq_u32 0, 0", &barrierResultInFlight, Certain},

	{store + " | s_wait_storecnt 0 | {s_wait_xcnt 0} | v_mov_b32 v2, 0", &vectorSourceOverwritten, Certain},
	{"scratch_store_b32 off, v2, off | s_wait_storecnt 0 | {s_wait_xcnt 0} | v_mov_b32 v2, 0", &vectorSourceOverwritten, RewritersOmit},
	{"buffer_store_b32 v2, off, s[4:7], s8 | {s_wait_xcnt 0} | s_mov_b32 s7, 0", &vectorSourceOverwritten, Certain},
	{store + " | s_barrier_wait -1 | {s_wait_xcnt 0} | v_mov_b32 v2, 0", &vectorSourceOverwritten, LaterLLVMClears},
	{"cluster_load_b32 v4, v[0:1], off | {s_wait_xcnt 0} | s_mov_b32 m0, s0", &vectorSourceOverwritten, RewritersOmit},
	{"s_load_b32 s4, s[0:1] | {" + store + "} | s_mov_b32 s0, 0", &scalarSourceOverwritten, Certain},
	{"s_load_b32 s8, s[2:3] | {s_nop 0} | s_load_b32 s4, s[4:5]", &scalarRunOverwritesSource, Certain},
	{store + " | {s_wait_xcnt 0} | global_atomic_add_u32 v[0:1], v2, off", &atomicAfterAccess, Certain},

	{wmma + " | " + threeNops + " | s_nop 7 | {v_nop} | v_mov_b32 v40, v16", &matrixResultUsed, Certain},
	{wmma + " | " + threeNops + " | {tensor_load_to_lds s[0:3], s[4:11]} | v_mov_b32 v0, 0", &matrixSourceOverwritten, Certain},
	{wmma + " | " + threeNops + " | {v_nop} | v_rcp_f32 v40, v16", &matrixResultUsed, LLVM22Misses},
	{wmma + " | " + threeNops + " | {v_nop} | v_dual_mov_b32 v40, 0 :: v_dual_mov_b32 v1, 0", &matrixSourceOverwritten, LLVM22Misses},
	{wmma + " | " + threeNops + " | {v_nop} | v_mov_b32 v24, 0", &matrixAddendOverwritten, LLVM22Misses},
	{scaled + " | .rept 7 | v_nop | .endr | {v_nop} | v_mov_b32 v41, 0", &matrixAddendOverwritten, LLVM22Misses},
	{wmma + " | s_wait_alu 0xf9f | " + threeNops + " | {v_nop} | v_mov_b32 v40, v16", &matrixResultUsed, WaitsForALU},
	{wmma + " | {v_nop} | v_wmma_f32_16x16x4_f32 v[32:39], v[16:17], v[0:1], 0", &matrixResultIntoF32Matrix, Certain},
	{"v_rcp_f32 v1, v0 | s_nop 0 | {v_nop} | v_mov_b32 v2, v1", &transcendentalResultRead, Certain},
	{"v_rcp_f32 v1, v0 | {v_nop} | v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v3, 0", &transcendentalSourceOverwritten, LLVM22Misses},
	{"v_cmpx_eq_u32 0, v0 | v_nop | {v_mov_b32 v2, v2} | v_permlane64_b32 v1, v2", &permlaneAfterCmpx, Certain},

	{"s_mov_b32 s103, 0 | {s_wait_alu 0xf19e} | s_mov_b64 s[4:5], src_flat_scratch_base_lo", &scratchBaseRead, Certain},
	{"{s_endpgm} | s_mov_b64 s[4:5], src_flat_scratch_base_hi", &scratchBaseHighHalf, Certain},
	{"s_wait_alu 0 | s_nop 0 | {s_wait_alu 0} | s_getreg_b32 s0, hwreg(2)", &statusRead, Certain},
	{"{s_wait_alu 0xff83} | ds_atomic_async_barrier_arrive_b64 v1 | s_wait_alu 0xff83", &asyncBarrierArrive, Certain},
	{"s_wait_alu 0xff83 | ds_atomic_async_barrier_arrive_b64 v1 | {s_wait_alu 0xff83}", &asyncBarrierArrive, Certain},
	{"v_nop | {v_nop} | s_setreg_imm32_b32 hwreg(1, 0, 1), 0", &modeWrite, Certain},
	{"{" + twoNops + "} | s_setreg_b32 hwreg(1, 4, 4), s0", &modeWrite, LLVM22Misses},
	{twoNops + " | s_setreg_imm32_b32 hwreg(1, 25, 1), 1 | {s_nop 0} | s_set_vgpr_msb 1", &bankSwitchLost, Certain},
	{"s_clause 1 | " + load + " | {s_nop 0} | v_nop", &clauseBroken, Certain},
	{"s_clause 1 | " + load + " | {" + store + "} | flat_store_b32 v[0:1], v2", &clauseBroken, Certain},

	{expert + " | v_mov_b32 v0, 0 | {s_wait_alu 0xf9f} | ds_store_b32 v0, v1", &expertVectorResult, RewritersOmit},
	{expert + " | v_mov_b32 v0, 0 | {s_setreg_imm32_b32 hwreg(26, 0, 2), 0} | " + store, &expertVectorResult, Certain},
	{expert + " | v_rcp_f32 v2, v9 | v_nop | s_wait_alu 0x1f9f | {s_wait_alu 0xf9f} | " + store, &expertTranscendentalResult, Certain},
	{expert + " | v_mov_b32 v9, v4 | {s_wait_alu 0xf9f} | " + load, &expertVectorSource, LLVM22Misses},
	{expert + " | ds_store_b32 v0, v1 | {s_wait_dscnt 0} | v_mov_b32 v1, 0", &expertLDSSource, Certain},
	{expert + " | " + store + " | s_wait_xcnt 0 | {s_wait_alu 0xff83} | v_mov_b32 v2, 0", &expertMemorySource, Certain},

	// Registers are compared after their bank.
	{"s_set_vgpr_msb 0x40 | " + load + " | {s_set_vgpr_msb 0x4080} | v_mov_b32 v4, 0", &vectorLoadInFlight, Certain},
	{"s_set_vgpr_msb 0x40 | " + load + " | s_set_vgpr_msb 0x4000 | 1: | v_mov_b32 v4, 0 | s_set_vgpr_msb 0x40 | {s_wait_loadcnt 0} | s_cbranch_scc0 1b", &vectorLoadInFlight, Certain},
	{load + " | " + twoNops + " | s_setreg_b32 hwreg(1), s0 | {s_wait_loadcnt 0} | v_mov_b32 v4, 0", &vectorLoadInFlight, UnknownBank},

	// Paths lead through branches, loops, calls and returns.
	{load + " | {s_wait_loadcnt 0} | s_cbranch_scc0 1f | s_wait_loadcnt 0 | 1: | v_mov_b32 v4, 0", &vectorLoadInFlight, Certain},
	{"1: | v_mov_b32 v2, 0 | " + store + " | {s_wait_xcnt 0} | s_cbranch_scc0 1b", &vectorSourceOverwritten, acrossBranch},
	{"v_rcp_f32 v1, v0 | " + call + " | " + callee + " | {v_nop} | v_mov_b32 v0, 0 | " + ret, &transcendentalSourceOverwritten, Certain},
	{call + " | v_mov_b32 v4, 0 | " + call + " | " + callee + " | " + "ds_store_b32 v0, v0 | s_wait_dscnt 0 | ds_load_b32 v4, v0 | {s_wait_dscnt 0} | " + ret, &ldsLoadInFlight, Certain},
	{load + " | " + call + " | v_mov_b32 v4, 0 | " + callee + " | {s_wait_loadcnt 0} | " + ret, &vectorLoadInFlight, Certain},
	{call + " | v_mov_b32 v4, 0 | " + load + " | " + call + " | " + callee + " | {s_wait_loadcnt 0} | " + ret, &vectorLoadInFlight, OtherCaller},
	{load + " | {s_swap_pc_i64 s[30:31], s[4:5]} | v_mov_b32 v4, 0", &vectorLoadInFlight, Certain},
}

func TestSequences(t *testing.T) {
	t.Parallel()
	remedy := regexp.MustCompile(`\{(.*)\}`)
	var source strings.Builder
	for i, s := range sequences {
		fmt.Fprintf(&source, ".kernel bare%d | %s | s_endpgm\n", i, remedy.ReplaceAllString(s.code, ""))
		fmt.Fprintf(&source, ".kernel safe%d | %s | s_endpgm\n", i, remedy.ReplaceAllString(s.code, "$1"))
	}
	functions := functionsOf(t, testkit.Compile(t, "k.s", strings.ReplaceAll(source.String(), "|", "\n")))
	untested := slices.Clone(all[:])
	for i, s := range sequences {
		untested = slices.DeleteFunc(untested, func(h *Hazard) bool { return h == s.hazard })
		found := functions[fmt.Sprint("bare", i)].hazards
		if len(found) == 0 {
			t.Errorf("%s: no hazard, want %s", s.code, s.hazard.Kind)
		}
		for _, f := range found {
			if f.Hazard != s.hazard || f.Doubt != s.doubt {
				t.Errorf("%s: %s with doubt %d, want %s with doubt %d", s.code, f.Kind, f.Doubt, s.hazard.Kind, s.doubt)
			}
		}
		for _, f := range functions[fmt.Sprint("safe", i)].hazards {
			t.Errorf("%s: %s in spite of the remedy", s.code, f.Kind)
		}
	}
	for _, h := range untested {
		t.Errorf("no sequence has %s", h.Kind)
	}
}
