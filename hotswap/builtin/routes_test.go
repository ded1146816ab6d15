package builtin_test

import (
	"fmt"
	"strings"
	"testing"
)

// filler is straight code of about so many KB that has no site in it.
func filler(kb int) string { return fmt.Sprintf(".fill %d, 8, 0x7e0002ff;", kb<<7) }

// hemmedIn is a site between a branch and its target.
const hemmedIn = "s_cbranch_scc1 2;" + load2

// repeat has the assembler repeat some lines, in which \@ is a number of their own.
func repeat(n int, lines string) string {
	return fmt.Sprintf(".macro piece; %s; .endm; .rept %d; piece; .endr; .purgem piece;", lines, n)
}

// crowded are objects of about scale times 150 KB in which no site has room for a far jump, and no run of code is long enough for one.
func crowded(scale int) map[string]string {
	return map[string]string{
		"branches": repeat(13_000*scale, hemmedIn),
		"loops":    repeat(13_000*scale, load2+"s_cbranch_scc1 -3"),
		"calls": "s_branch 1; .Lf: s_set_pc_i64 s[30:31];" +
			repeat(6_500*scale, `s_get_pc_i64 s[8:9]; .Lpc\@: s_add_nc_u64 s[8:9], s[8:9], .Lf-.Lpc\@; s_swap_pc_i64 s[30:31], s[8:9];`+load2),
		"functions": repeat(8_000*scale, `s_call_i64 s[30:31], 1; s_branch 3; .type f\@,@function; f\@:`+load2+"s_set_pc_i64 s[30:31]"),
	}
}

func TestCrowdedObjects(t *testing.T) {
	t.Parallel()
	objects := crowded(2)
	if !*long {
		// At half the size the routes are the same, but shorter, so one large object will do.
		objects = crowded(1)
		objects["branches"] = crowded(2)["branches"]
	}
	for name, source := range objects {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := rewrite(t, request(assemble(t, source), 0))
			if insts, _ := trace(t, out, out.Kernels[0].Entry); strings.Contains(listing(insts[:1000]), "2addr") {
				t.Error("a site is left")
			}
		})
	}
}

func TestRoutes(t *testing.T) {
	t.Parallel()
	everyPairLive := allSGPRs + "s_cmp_eq_u64 vcc, 0;" + readSGPRs()
	for _, c := range []struct {
		name, source string
		farJumps     int
	}{
		{"the PC is read, and feeds no jump", nops(9) + load2 + filler(80) + "s_get_pc_i64 s[80:81];" + filler(60), 2},
		{"the PC is read beside a call", "s_get_pc_i64 s[80:81]; s_load_b32 s0, s[80:81], 0;" + label + "s_swap_pc_i64 s[30:31], s[8:9];" +
			load2 + filler(140) + "s_endpgm; .Lto: s_set_pc_i64 s[30:31]", 2},
		{"a gateway in a cave", hemmedIn + filler(140), 4},
		{"a gateway in padding that is barely in range", hemmedIn + "s_branch 4; .fill 4, 4, 0xbf800000;" + distance, 2},
		{"no pair at the site, and one nearby", load2 + everyPairLive + filler(1) + distance, 2},
		{"no pair anywhere", load2 + filler(200) + everyPairLive, 0},
		{"no pair, and islands in padding", load2 + strings.Repeat(filler(100)+"s_branch 2; s_nop 0; s_nop 0;", 4) + everyPairLive, 0},
		{"islands in a function with a computed jump", nops(1) + load2 + filler(200) + "s_get_pc_i64 s[0:1]; s_add_nc_u64 s[0:1], s[0:1], s[2:3]; s_set_pc_i64 s[0:1]", 2},
		{"a shared gateway in a cave", repeat(100, hemmedIn) + nops(8) + distance, 202},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if far := expectRun(t, c.source, split2); far != c.farJumps {
				t.Errorf("%d far jumps run, want %d", far, c.farJumps)
			}
		})
	}
}
