package image_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// explore assembles a kernel for each piece of code, in which "|" parts instructions.
// It returns the image, and the address of each piece's label "here".
func explore(t *testing.T, pieces []string) (*image.Image, []isa.Addr) {
	t.Helper()
	var source strings.Builder
	for i, code := range pieces {
		suffix := strings.Repeat("x", i+1)
		local := strings.NewReplacer(" | ", "\n", "here", "here_"+suffix, "@f", "f_"+suffix, "@g", "g_"+suffix)
		source.WriteString(".kernel k_" + suffix + "\n.amdhsa_next_free_vgpr 1024\n" + local.Replace(code) + "\ns_endpgm\n")
	}
	m, err := image.Load(testkit.Compile(t, "k.s", source.String()))
	if err != nil {
		t.Fatal(err)
	}
	m.ExploreInput()
	labels := make([]isa.Addr, len(pieces))
	for _, s := range m.Symbols {
		if suffix, isLabel := strings.CutPrefix(s.Name, "here_"); isLabel {
			labels[len(suffix)-1] = s.Value
		}
	}
	return m, labels
}

const (
	call     = "s_call_i64 s[30:31], @f"
	callee   = " | s_endpgm | @f: | "
	returns  = " | s_set_pc_i64 s[30:31]"
	farCall  = "s_get_pc_i64 s[8:9] | 1: | s_add_nc_u64 s[8:9], s[8:9], @f-1b | s_mov_b64 s[10:11], s[8:9] | s_swap_pc_i64 s[30:31], s[10:11]"
	anyCall  = "s_swap_pc_i64 s[30:31], s[0:1]"
	readsV40 = "v_mov_b32 v0, v40"
	setsV40  = "v_mov_b32 v40, 0"
)

func TestLiveness(t *testing.T) {
	t.Parallel()
	const v40, s40 = isa.V0 + 40, isa.S0 + 40
	cases := []struct {
		name, code string
		reg        isa.Reg
		want       image.Answer
	}{
		{"read", "here: | " + readsV40, v40, image.Yes},
		{"overwritten", "here: | " + setsV40 + " | " + readsV40, v40, image.No},
		{"read in the next round of a loop", "1: | " + readsV40 + " | here: | s_cbranch_scc1 1b", v40, image.Yes},
		{"read by a callee", "here: | " + farCall + callee + readsV40 + returns, v40, image.Yes},
		{"overwritten by a callee", "here: | " + call + " | " + readsV40 + callee + setsV40 + returns, v40, image.No},
		{"read by the caller", call + " | " + readsV40 + callee + "here: | v_nop" + returns, v40, image.Yes},
		{"not read by the caller", readsV40 + " | " + call + callee + "here: | v_nop" + returns, v40, image.No},
		{"read only after another call", call + " | " + readsV40 + " | here: | " + call + callee + "v_nop" + returns, v40, image.No},
		{"before an unknown call", readsV40 + " | here: | " + anyCall, v40, image.Maybe},
		{"across an unknown call", "here: | " + anyCall + " | " + readsV40, v40, image.Yes},
		{"never named", "here: | " + anyCall, isa.V0 + 900, image.No},
		{"overwritten in fewer lanes", "here: | v_cmpx_gt_u32 4, v2 | " + setsV40 + " | s_mov_b32 exec_lo, -1 | " + readsV40, v40, image.Yes},
		{"used only in fewer lanes", "here: | s_and_saveexec_b32 s0, vcc_lo | " + setsV40 + " | " + readsV40 + " | s_or_b32 exec_lo, exec_lo, s0", v40, image.No},
		{"read through a constant M0", "s_mov_b32 m0, 30 | here: | s_movrels_b32 s0, s10", s40, image.Yes},
		{"not read through a constant M0", "s_mov_b32 s40, 0 | s_mov_b32 m0, 31 | here: | s_movrels_b32 s0, s10", s40, image.No},
		{"read through any M0", "s_mov_b32 s40, 0 | here: | s_movrels_b32 s0, s10", s40, image.Maybe},
		{"in another bank", "s_set_vgpr_msb 1 | here: | " + readsV40, v40, image.No},
		{"in one of a loop's banks", "1: | here: | " + readsV40 + " | s_set_vgpr_msb 1 | s_cbranch_scc1 1b", v40 + isa.BankSize, image.Yes},
	}
	var pieces []string
	for _, c := range cases {
		pieces = append(pieces, c.code)
	}
	m, labels := explore(t, pieces)
	for i, c := range cases {
		if got := m.Live(labels[i], c.reg); got != c.want {
			t.Errorf("%s: %v has the answer %d, want %d", c.name, c.reg, got, c.want)
		}
	}
}

func TestModes(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name, code string
		want       []isa.Mode
	}{
		{"a loop", "1: | here: | s_set_vgpr_msb 5 | s_cbranch_scc1 1b", []isa.Mode{0, 5}},
		{"in a callee", "s_set_vgpr_msb 5 | " + farCall + callee + "here: | v_nop" + returns, []isa.Mode{5}},
		{"after a callee that sets none", call + " | s_set_vgpr_msb 5 | " + call + " | here:" + callee + "v_nop" + returns, []isa.Mode{5}},
		{"after a callee that sets one", call + " | here:" + callee + "s_set_vgpr_msb 4" + returns, []isa.Mode{4}},
		{"after an unknown call by the convention", anyCall + " | here:", []isa.Mode{0}},
		{"after another unknown call", "s_set_vgpr_msb 5 | " + anyCall + " | here:", []isa.Mode{isa.UnknownMode}},
		{"after a write of MODE", "s_setreg_b32 hwreg(1), s0 | here:", []isa.Mode{isa.UnknownMode}},
	}
	var pieces []string
	for _, c := range cases {
		pieces = append(pieces, c.code)
	}
	m, labels := explore(t, pieces)
	for i, c := range cases {
		if got := slices.Collect(m.Modes(labels[i]).All()); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestKnownBits(t *testing.T) {
	t.Parallel()
	cases := []struct {
		name, code string
		want       image.Answer
	}{
		{"an argument", "here:", image.Yes},
		{"a constant", "s_mov_b32 s4, 0x10000 | here:", image.No},
		{"masked by a register", "s_lshl_b32 s5, s6, 16 | s_and_b32 s4, s4, s5 | here:", image.No},
		{"added to in a loop", "s_mov_b32 s4, 0 | 1: | here: | s_add_co_u32 s4, s4, 0x10000 | s_cbranch_scc1 1b", image.No},
		{"set in a loop", "s_mov_b32 s4, 0 | 1: | here: | s_or_b32 s4, s4, 1 | s_cbranch_scc1 1b", image.Yes},
		{"shifted down", "s_mov_b32 s4, 0x10000 | s_lshr_b32 s4, s4, 1 | here:", image.Yes},
		{"across a call", call + " | s_mov_b32 s4, 0 | " + call + " | here:" + callee + "v_nop" + returns, image.No},
		{"set by a callee", "s_mov_b32 s4, 0 | " + call + " | here:" + callee + "s_mov_b32 s4, 1" + returns, image.Yes},
		{"across an unknown call", "s_mov_b32 s4, 0 | " + anyCall + " | here:", image.Maybe},
	}
	var pieces []string
	for _, c := range cases {
		pieces = append(pieces, c.code)
	}
	m, labels := explore(t, pieces)
	for i, c := range cases {
		if got := m.MayBeSet(labels[i], isa.S0+4, 0xffff); got != c.want {
			t.Errorf("%s: got the answer %d, want %d", c.name, got, c.want)
		}
	}
}

// Handwritten kernels choose a function by its address, and jump far after a test of the distance's sign.
func TestHandwrittenJumps(t *testing.T) {
	t.Parallel()
	address := func(of string) string {
		return "s_get_pc_i64 s[12:13] | 1: | s_add_co_i32 s8, " + of + "-1b-4, 4 | s_add_co_u32 s12, s12, s8 | s_add_co_ci_u32 s13, s13, 0"
	}
	m, labels := explore(t, []string{
		address("@f") + " | s_cbranch_scc1 2f | " + address("@g") + " | 2: | s_swap_pc_i64 s[58:59], s[12:13] | s_endpgm | " +
			"@f: | s_set_pc_i64 s[58:59] | @g: | here: | s_set_pc_i64 s[58:59]",
		"s_get_pc_i64 s[12:13] | 1: | s_add_co_i32 s8, here-1b-4, 4 | s_cmp_ge_i32 s8, 0 | s_cbranch_scc1 2f | " +
			"s_abs_i32 s8, s8 | s_sub_co_u32 s12, s12, s8 | s_sub_co_ci_u32 s13, s13, 0 | s_set_pc_i64 s[12:13] | " +
			"2: | s_add_co_u32 s12, s12, s8 | s_add_co_ci_u32 s13, s13, 0 | s_set_pc_i64 s[12:13] | here:",
	})
	for i, label := range labels {
		if !m.Reached(label) || m.IsEntry(label) {
			t.Errorf("the jump of piece %d is not followed", i)
		}
	}
	if wild := m.WildJumps(); len(wild) > 0 {
		t.Errorf("the jumps at %v are not resolved", wild)
	}
}
