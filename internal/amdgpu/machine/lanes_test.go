package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func TestLanes(t *testing.T) {
	// In each lane v1 holds a letter from "a" on, and then from "A" in the second row. v0
	// starts as a dot, and v2 holds the number of the lane after. Zero is shown as 0.
	const all, even = 0xffffffff, 0x55555555
	cases := []struct {
		code string
		exec uint32
		want string
	}{
		{"v_mov_b32 v0, v1", even, "a.c.e.g.i.k.m.o. A.C.E.G.I.K.M.O."},
		{"v_mov_b32 v0, v1 quad_perm:[3,3,0,1]", all, "ddabhhefllijppmn DDABHHEFLLIJPPMN"},
		{"v_mov_b32 v0, v1 row_shl:2", all, "cdefghijklmnop.. CDEFGHIJKLMNOP.."},
		{"v_mov_b32 v0, v1 row_shr:1 bound_ctrl:1", all, "0abcdefghijklmno 0ABCDEFGHIJKLMNO"},
		{"v_mov_b32 v0, v1 row_ror:3 row_mask:2", all, "................ NOPABCDEFGHIJKLM"},
		{"v_mov_b32 v0, v1 row_mirror bank_mask:9", all, "ponm........dcba PONM........DCBA"},
		{"v_mov_b32 v0, v1 row_half_mirror", all, "hgfedcbaponmlkji HGFEDCBAPONMLKJI"},
		{"v_mov_b32 v0, v1 row_share:2", all, "cccccccccccccccc CCCCCCCCCCCCCCCC"},
		{"v_mov_b32 v0, v1 row_xmask:1", even, "................ ................"},
		{"v_mov_b32 v0, v1 row_xmask:1 bound_ctrl:1", even, "0.0.0.0.0.0.0.0. 0.0.0.0.0.0.0.0."},
		{"v_mov_b32 v0, v1 row_xmask:1 fi:1", even, "b.d.f.h.j.l.n.p. B.D.F.H.J.L.N.P."},
		{"v_mov_b32 v0, v1 dpp8:[6,0,1,0,2,0,0,0]", even, "g.0.c.a.o.0.k.i. G.0.C.A.O.0.K.I."},
		{"v_mov_b32 v0, v1 dpp8:[6,0,1,0,2,0,0,0] fi:1", even, "g.b.c.a.o.j.k.i. G.B.C.A.O.J.K.I."},
		{"v_sub_nc_u32 v0, v1, v2 row_shl:1", 0xff, "aaaaaaa......... ................"},
		{"v_cmp_ne_u32 vcc_lo, v1, v1 row_shl:4 & v_cndmask_b32 v0, 0, v1", all, "abcdefghijkl0000 ABCDEFGHIJKL0000"},
		{"v_readlane_b32 s0, v1, 49 & v_writelane_b32 v0, s0, 3", 0, "...B............ ................"},
		{"v_readfirstlane_b32 s0, v1 & v_writelane_b32 v0, s0, 0", 0x30, "e............... ................"},
		{"v_readfirstlane_b32 s0, v1 & v_writelane_b32 v0, s0, 0", 0, "a............... ................"},
		{"s_mov_b32 s0, 0x21 & v_permlane16_b32 v0, v1, s0, 15", all, "bcaaaaaapaaaaaaa BCAAAAAAPAAAAAAA"},
		{"v_permlanex16_b32 v0, v1, 1, 0 op_sel:[0,1]", even, "0.A.A.A.A.A.A.A. 0.a.a.a.a.a.a.a."},
		{"v_permlanex16_var_b32 v0, v1, v2 op_sel:[1,0]", even, "B.D.F.H.J.L.N.P. b.d.f.h.j.l.n.p."},
		{"v_permlane16_swap_b32 v0, v1", all, "................ abcdefghijklmnop"},
		{"v_permlane16_swap_b32 v1, v0", all, "ABCDEFGHIJKLMNOP ................"},
		{"v_lshlrev_b32 v2, 2, v2 & ds_bpermute_b32 v0, v2, v1 offset:4", all, "cdefghijklmnopAB CDEFGHIJKLMNOPab"},
		{"v_lshlrev_b32 v2, 2, v2 & ds_bpermute_b32 v0, v2, v1", 7, "bc0............. ................"},
		{"v_lshlrev_b32 v2, 2, v2 & ds_bpermute_fi_b32 v0, v2, v1", 7, "bcd............. ................"},
		{"v_lshlrev_b32 v2, 2, v2 & ds_permute_b32 v0, v2, v1", 7, "0ab............. ................"},
		// The assembler works out these patterns.
		{"ds_swizzle_b32 v0, v1 offset:swizzle(SWAP,16)", all, "ABCDEFGHIJKLMNOP abcdefghijklmnop"},
		{"ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,1)", all, "bbbbbbbbjjjjjjjj BBBBBBBBJJJJJJJJ"},
		{"ds_swizzle_b32 v0, v1 offset:swizzle(QUAD_PERM,3,3,0,1)", all, "ddabhhefllijppmn DDABHHEFLLIJPPMN"},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.code)
	}
	m := new(Machine)
	for i, code := range assemble(t, lines) {
		reset(m, cases[i].exec)
		fill(m, 0, func(int) uint32 { return '.' })
		fill(m, 1, func(lane int) uint32 { return uint32("aA"[lane/rowSize]) + uint32(lane%rowSize) })
		fill(m, 2, func(lane int) uint32 { return uint32(lane + 1) })
		run(t, m, code)
		var letters []byte
		for _, value := range m.Vector(isa.V0) {
			letters = append(letters, byte(value))
		}
		got := strings.ReplaceAll(fmt.Sprintf("%s %s", letters[:rowSize], letters[rowSize:]), "\x00", "0")
		if got != cases[i].want {
			t.Errorf("%s with EXEC %#x:\n got %q\nwant %q", lines[i], cases[i].exec, got, cases[i].want)
		}
	}
}
