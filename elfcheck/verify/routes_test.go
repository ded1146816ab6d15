package verify_test

import (
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
)

const (
	load2    = "ds_load_2addr_b32 v[0:1], v2 offset0:1 offset1:3"
	halves   = "ds_load_b32 v0, v2 offset:4 | ds_load_b32 v1, v2 offset:12 | s_wait_dscnt 0"
	store2   = "ds_store_2addr_b32 v2, v4, v5 offset1:2"
	stores   = "ds_store_b32 v2, v4 | ds_store_b32 v2, v5 offset:8 | s_wait_dscnt 0"
	nops     = ".fill 16, 4, 0xbf800000"
	prefix   = "global_prefetch_b8 v0, s[0:1] scope:SCOPE_SE | v_nop"
	notKnown = "state? effects? values?"
	// notFollowed is what the rules say of code that the walk did not come to.
	notFollowed = notKnown + " waits? hazards?"
)

// jump returns a long jump through a pair of SGPRs. It has 16 bytes forward and 20 backward.
func jump(pair, to string) string {
	offset := "lit64(" + to + "-1b)"
	if strings.HasPrefix(to, "body") {
		offset = "lit(" + to + "-1b)"
	}
	return "s_get_pc_i64 " + pair + " | 1: | " + add(pair, offset) + " | s_set_pc_i64 " + pair
}

// add encodes s_add_nc_u64 by hand, because the assembler picks the size of a literal before it knows the value.
func add(pair, offset string) string {
	n := map[string]string{"s[32:33]": "32", "s[34:35]": "34", "s[8:9]": "8", "vcc": "106"}[pair]
	code, directive := "0xa980ff00", ".long "
	if strings.HasPrefix(offset, "lit64") {
		code, directive = "0xa980fe00", ".quad "
	}
	return ".long " + code + "+0x10001*" + n + " | " + directive + offset[strings.Index(offset, "("):]
}

var (
	spare = registers{sgprs: 38}

	farWindow = windowThrough("s[32:33]")

	stub = "v_mov_b32 v0, s8\npool: " + prefix + " | s_get_pc_i64 s[32:33] | 1: | .long 0x8020ff20, k-1b | s_add_co_ci_u32 s33, s33, -1 | s_set_pc_i64 s[32:33] | .p2align 8"
)

// windowThrough merges two sites and three neighbours, after which s8 is read.
func windowThrough(pair string) string {
	return "s_cmp_eq_u32 s0, s1\nv_add_nc_u32 v2, 4, v2 | " + load2 + " | v_mov_b32 v4, v3 | " + store2 + " | s_wait_dscnt 0 => " + jump(pair, "body") + `
		back: | s_cselect_b32 s2, s3, s8
		pool: body: | v_add_nc_u32 v2, 4, v2 | ` + halves + " | v_mov_b32 v4, v3 | " + stores + " | s_wait_dscnt 0 | " + jump(pair, "back")
}

func TestGoodRoutes(t *testing.T) {
	check(t, []rewrite{
		{name: "pool", code: load2 + " ~> " + halves},
		{name: "adjacent sites, the second a branch target", code: load2 + " ~> " + halves + "\nloop:\n" + store2 + " ~> " + stores + "\ns_cbranch_scc1 loop"},
		{name: "sled", code: load2 + " => s_branch sled\nback: | s_endpgm | sled:\n" + nops + " => " + halves + " | s_branch back"},
		{name: "return into the site's own padding", code: load2 + " => s_branch body | back:\npool: body: | " + halves + " | s_branch back"},
		{name: "far window", code: farWindow, far: true, gets: spare},
		{name: "far through a dead pair", code: with(windowThrough("s[8:9]"), "s3, s8", "s3, s4"), far: true},
		{name: "gateway", far: true, gets: spare, code: load2 + " => s_branch gate\nback:\n--\ngate:\n.fill 4, 4, 0 => " + jump("s[32:33]", "body") +
			"\npool: body: | " + halves + " | " + jump("s[32:33]", "back")},
		{name: "islands, one in another site's tail", code: load2 + " => s_branch tail\nback:\n" + store2 + " => s_branch second | tail: | s_branch island\nback2:\n--\n" +
			"island:\n.long 0 => s_branch first\npool: first: | " + halves + " | s_branch back | second: | " + stores + " | s_branch back2"},
		{name: "gateway in the next window's tail", far: true, gets: spare, code: load2 + " => s_branch gate\nback:\n" +
			store2 + " | v_nop | v_nop | .rept 4 | v_nop | .endr => " + jump("s[32:33]", "body2") + " | gate: | " + jump("s[32:33]", "body") + "\nback2: | s_cbranch_scc1 back\n" +
			"pool: body: | " + halves + " | " + jump("s[32:33]", "back") + " | body2: | " + stores + " | .rept 6 | v_nop | .endr | " + jump("s[32:33]", "back2")},
		{name: "vcc kept in an SGPR", far: true, gets: spare, code: "v_cmp_eq_u32 vcc_lo, v8, v9\n" +
			load2 + " | v_mov_b64 v[10:11], 0x1234 | " + store2 + " => s_mov_b32 s32, vcc_lo | " + jump("vcc", "body") + " | back: | s_mov_b32 vcc_lo, s32\n" +
			"v_cndmask_b32 v8, v8, v9, vcc_lo\npool: body: | s_mov_b32 vcc_lo, s32 | " + halves + " | v_mov_b64 v[10:11], 0x1234 | " + stores +
			" | s_mov_b32 s32, vcc_lo | " + jump("vcc", "back")},
		{name: "call gateway", far: true, gets: spare, code: "first:\n" + load2 + " => s_call_i64 s[32:33], gate\nback:\n" + store2 + " => s_call_i64 s[32:33], gate\n" +
			"back2:\n--\ngate:\n.fill 4, 4, 0 => " + add("s[32:33]", "lit(body-first-4)") + " | s_set_pc_i64 s[32:33]\n" +
			"pool: body: | s_branch one | s_nop 0 | s_branch two | one: | " + halves + " | " + jump("s[32:33]", "back") + " | two: | " + stores + " | " + jump("s[32:33]", "back2")},
		{name: "dispatcher that saves SCC", far: true, gets: spare, code: "s_cmp_eq_u32 s0, s1\nfirst:\n" + load2 + " => s_get_pc_i64 s[34:35] | s_branch gate\nback:\n" +
			store2 + " => s_get_pc_i64 s[34:35] | s_branch gate\nback2: | s_cselect_b32 s2, 1, 0\n--\ngate:\n.fill 4, 4, 0 => " + jump("s[32:33]", "body") +
			"\npool: body: | s_cselect_b32 s36, 1, 0 | s_get_pc_i64 s[32:33] | 1: | " + add("s[32:33]", "lit64(first+4-1b)") + " | s_cmp_eq_u64 s[32:33], s[34:35] | s_cbranch_scc0 two" +
			"\npool: s_cmp_lg_u32 s36, 0 | " + halves + " | " + jump("s[32:33]", "back") + " | two: | s_cmp_lg_u32 s36, 0 | " + stores + " | " + jump("s[32:33]", "back2")},
		{name: "a window that takes in a branch and the end", code: "loop:\n" + load2 + " | s_cbranch_scc1 loop | s_endpgm => s_branch body\npool: body: | " + halves + " | s_cbranch_scc1 loop | s_endpgm"},
		{name: "a window that takes in a jump", code: load2 + " | s_branch done => s_branch body\nv_nop | done:\npool: body: | " + halves + " | s_branch done"},
		{name: "stub", code: stub, stub: true, gets: spare, opts: entry, descriptor: ".amdhsa_inst_pref_size 2"},
		{name: "a new copy of the kernel", code: load2 + "\npool: " + halves + " | s_endpgm", stub: true},
		{name: "a sled and a window, with a call through a pointer", far: true, gets: spare, code: "s_swap_pc_i64 s[30:31], s[0:1]\n" + farWindow},
		{name: "a cave without a trigger", code: "v_mov_b32 v8, v9 | v_mov_b32 v9, 1 | v_mov_b32 v10, 2 => s_branch cave | island: | s_branch body\nout:\n" +
			load2 + " => s_branch island\nback:\npool: cave: | v_mov_b32 v8, v9 | v_mov_b32 v9, 1 | v_mov_b32 v10, 2 | s_branch out | body: | " + halves + " | s_branch back"},
		{name: "a bad split that cannot run", code: "s_endpgm\n" + load2 + " ~> " + with(halves, ":12", ":3")},
		{name: "a stub before a branch", code: "s_branch on | v_nop | on:\n" + stub, stub: true, gets: spare, opts: entry},
		{name: "unreachable code", code: "s_endpgm\n" + load2 + " ~> " + halves + "\n" + store2},
	})
}

func TestBadRoutes(t *testing.T) {
	const (
		lost     = "flow " + notFollowed
		wildJump = "s_cbranch_execz 1 | s_set_pc_i64 s[0:1]\n"
	)
	check(t, []rewrite{
		{name: "return too late", want: "flow state", says: "and so skips v_mov_b32", code: load2 + " => s_branch body\nv_mov_b32 v3, v0 | back:\npool: body: | " + halves + " | s_branch back"},
		{name: "return too early", code: "back: | v_nop\n" + load2 + " => s_branch body\npool: body: | " + halves + " | s_branch back", want: lost, says: "loops"},
		{name: "return to earlier code", code: "back: | v_mov_b32 v3, 0\n" + load2 + " => s_branch body\npool: body: | " + halves + " | s_branch back", want: lost, says: "does not come next"},
		{name: "return to the site", code: "back:\n" + load2 + " => s_branch body\npool: body: | " + halves + " | s_branch back", want: lost, says: "loops"},
		{name: "no return", code: load2 + " => s_branch body\npool: body: | " + halves, want: lost, says: "no code"},
		{name: "into the guard", code: load2 + " ~> " + halves + " | s_code_end", want: lost, says: "s_code_end"},
		{name: "a branch that may not be taken", want: "state effects", code: load2 + " => s_cbranch_scc1 body\nback:\npool: body: | " + halves + " | s_branch back"},
		{name: "paths that come back apart", want: lost, says: "one path comes back",
			code: load2 + " => s_branch body\nback: | v_nop | later:\npool: body: | " + halves + " | s_cbranch_scc1 later | s_branch back"},
		{name: "a loop on program data", want: "flow? " + notFollowed, code: load2 + " ~> again: | s_cbranch_vccz again | " + halves, says: "has a loop"},
		{name: "a very long way round", want: "flow? " + notFollowed, code: load2 + " => s_branch body\npool: body: | .fill 70000, 4, 0xbf800000", says: "has not come back"},
		{name: "a jump through the wrong pair", code: with(farWindow, "s_set_pc_i64 s[32:33]", "s_set_pc_i64 s[34:35]"), far: true, gets: spare, want: lost, says: "has not computed"},
		{name: "a branch target overwritten", want: "flow", says: "does not go on as", code: load2 + " | inside: | v_mov_b32 v3, v4 => s_branch body | s_nop 0 | inside:\nback: | s_cbranch_scc1 inside\npool: body: | " + halves + " | v_mov_b32 v3, v4 | s_branch back"},
		{name: "a branch retargeted past a v_nop", want: "untouched", code: "a: | v_nop | b: | v_nop\ns_cbranch_scc1 a => s_cbranch_scc1 b"},
		{name: "a moved neighbour lost", want: "untouched state effects", code: with(farWindow, "| v_mov_b32 v4, v3 | ds_store_b32", "| ds_store_b32"), far: true, gets: spare, says: "--trigger v_mov_b32"},
		{name: "a pair that is not aligned", want: lost, says: "not aligned", code: with(farWindow, "s_set_pc_i64 s[32:33]", ".long 0xbe804821"), far: true, gets: spare},
		{name: "a live pair", want: "state", says: "s8", code: windowThrough("s[8:9]"), far: true},
		{name: "a pair that was not counted", want: "resources", says: "s33, but .sgpr_count is 32", code: farWindow, far: true},
		{name: "s_add_pc_i64", want: "residue", says: "other waves", far: true, gets: spare,
			code: load2 + " => .long 0xbe804bff, body-back\nback:\npool: body: | " + halves + " | " + jump("s[32:33]", "back")},
		{name: "a sled that a neighbour runs through", want: lost, code: load2 + " => s_branch sled\nback:\n--\n.type f,@function | f: | v_nop | sled:\n" + nops + " => " + halves + " | s_branch back\ns_set_pc_i64 s[30:31]"},
		{name: "a sled, with a jump to who knows where", want: "untouched?", code: wildJump + load2 + " => s_branch sled\nback: | s_endpgm | sled:\n" + nops + " => " + halves + " | s_branch back", says: "could lead to it"},
		{name: "a window, with a jump to who knows where", want: "flow?", code: wildJump + farWindow, far: true, gets: spare},
		{name: "a trigger behind a jump to who knows where", code: "s_set_pc_i64 s[0:1]\n" + load2, want: "residue?"},
		{name: "a gateway in data that looks like padding", want: "untouched", says: "zeros is data",
			code: load2 + " => s_branch zeros\nback:\n--\n.type zeros,@object | zeros:\n.long 0, 0 => s_branch body\n.size zeros, 8\npool: body: | " + halves + " | s_branch back"},
		{name: "a bad split behind a jump to who knows where", code: "s_set_pc_i64 s[0:1]\n" + load2 + " ~> " + with(halves, ":12", ":3"), want: "effects?"},
		{name: "a trigger in a function with no type", code: "v_nop\n--\n.globl f | f: | " + load2 + " | s_set_pc_i64 s[30:31]", want: "residue"},
		{name: "a literal run as code", want: "untouched values", code: "s_mov_b32 s0, 0x7e020280 => s_mov_b32 s0, src_flat_scratch_base_lo | .long 0x7e020280"},
		{name: "a detour for nothing", code: "v_add_f32 v0, v1, v2 ~> v_nop | v_add_f32 v0, v1, v2", want: "untouched", says: "--trigger v_add_f32"},
		{name: "a moved s_get_pc_i64", code: load2 + " | s_get_pc_i64 s[8:9] ~> " + halves + " | s_get_pc_i64 s[8:9]\ns_add_nc_u64 s[8:9], s[8:9], -256", want: "references"},
		{name: "a moved s_get_pc_i64 of unknown use", want: "references", code: load2 + " | s_get_pc_i64 s[8:9] ~> " + halves + " | s_get_pc_i64 s[8:9]\nv_mov_b32 v3, s8"},
		{name: "an offset changed in a trampoline", want: "references",
			code: "s_get_pc_i64 s[8:9]\ns_add_nc_u64 s[8:9], s[8:9], -4 | " + load2 + " ~> s_add_nc_u64 s[8:9], s[8:9], -8 | " + halves},
		{name: "no guard", want: "layout", says: "a prefetch of up to 256", code: load2 + " ~> " + halves, descriptor: ".amdhsa_inst_pref_size 2"},

		{name: "no entry workaround", code: "v_nop", opts: entry, want: "residue", says: "entry workaround"},
		{name: "stub into the kernel's middle", want: "symbols " + notFollowed, code: with(stub, "k-1b", "k+4-1b"), stub: true, gets: spare, opts: entry},
		{name: "stub on the kernel's arguments", stub: true, opts: entry, want: "state", descriptor: ".amdhsa_user_sgpr_count 10",
			code: "s_load_b32 s0, s[8:9], 0\npool: " + prefix + " | " + jump("s[8:9]", "k")},
		{name: "stub on an SGPR that is read but never set", code: with(stub, "v0, s8", "v0, s33"), stub: true, gets: spare, opts: entry, want: "state?"},
		{name: "prefetch past the stub", code: stub, stub: true, gets: spare, opts: entry, descriptor: ".amdhsa_inst_pref_size 7", want: "layout", says: "prefetches 896 bytes"},
		{name: "an entry that is not aligned", want: "symbols untouched", code: "v_nop | v_nop", says: "not aligned",
			edit: func(f *codeobj.File) {
				setField(f, codeobj.EntryOffset, f.Kernels[0].Descriptor.Get(codeobj.EntryOffset)+4)
			}},
	})
}

func TestCodeThatMoves(t *testing.T) {
	const (
		loop    = "loop: | v_add_f32 v3, v3, v0 | s_cbranch_scc1 loop"
		address = "s_get_pc_i64 s[8:9] | s_add_co_u32 s8, s8, table@rel32@lo+4 | s_add_co_ci_u32 s9, s9, table@rel32@hi+12"
		call    = "s_call_i64 s[30:31], f\n--\n.type f,@function | f: | v_nop | s_set_pc_i64 s[30:31] | .data | table: | .quad f"
		program = address + "\nagain:\n" + load2 + " => " + halves + "\n" + loop + "\ns_clause 0 =>\ns_cbranch_vccz again\n" + call
	)
	stubsOnly := verify.Options{Target: b0, Flags: hotswap.EntryTrampolines}
	check(t, []rewrite{
		{name: "prefix", relink: true, opts: stubsOnly, code: "=> " + prefix + "\n" + address + "\n" + loop + "\n" + call},
		{name: "prefix and a sled", relink: true, opts: entry,
			code: "=> " + prefix + "\n" + load2 + " => s_branch sled | s_nop 0\nback: | s_endpgm | sled:\n.fill 6, 4, 0xbf800000 => " + halves + " | s_branch back"},
		{name: "prefix and a bad split", relink: true, opts: entry, want: "effects",
			code: "=> " + prefix + "\n" + load2 + " => s_branch sled | s_nop 0\nback: | s_endpgm | sled:\n.fill 6, 4, 0xbf800000 => " + with(halves, ":12", ":3") + " | s_branch back"},
		{name: "prefix and a call that was not repaired", want: "untouched", relink: true, opts: stubsOnly,
			code: "=> " + prefix + "\nv_nop | late: | v_nop\n--\n.type f,@function | f:\ns_call_i64 s[30:31], k => s_call_i64 s[30:31], late\ns_endpgm"},
		{name: "a function that no longer runs into the next", want: "flow " + notFollowed, relink: true,
			code: "v_nop\n--\n.type f,@function | f: | v_nop | .size f, 4\n=> s_code_end\n.type g,@function | g: | s_endpgm"},
		{name: "bodies appended to .text, and data moved", relink: true, code: address + "\n" + load2 + " => s_branch body | s_nop 0\nback:\n--\n" +
			"=> body: | " + halves + " | s_branch back\n.data | table: | .quad 0"},
		{name: "inline", relink: true, code: program},
		{name: "inline, with much that is not known", relink: true,
			code: "s_setreg_b32 hwreg(1), s0\n" + load2 + " => " + halves + "\ns_swap_pc_i64 s[30:31], s[0:1]"},
		{name: "inline, and running into the next function", relink: true,
			code: "v_nop\n--\n.type f,@function | f:\n" + load2 + " => " + halves + "\nv_nop | .type g,@function | g: | s_endpgm"},
		{name: "prefix, with debug information", relink: true, opts: stubsOnly, want: "references?", code: "=> " + prefix + "\nv_nop\n--\n.section .debug_info | .quad k"},
		{name: "prefix, with a PC of unknown use", want: "references?", relink: true, opts: stubsOnly, code: "=> " + prefix + "\ns_get_pc_i64 s[8:9] | v_mov_b32 v3, s8"},
		{name: "inline with a bad split", want: "effects", relink: true, code: with(program, ":12", ":3")},
		{name: "inline with a bad branch", want: "flow", relink: true, code: with(program, "s_cbranch_vccz again", "s_cbranch_vccz again => s_cbranch_vccz loop")},
		{name: "inline with a stale address", want: "references", relink: true, code: with(program, address, address+" => "+with(address, "+4", "+8"))},
		{name: "inline with a trigger left", want: "residue", relink: true, code: store2 + "\n" + program},
		{name: "other registers and another order", want: "untouched state", relink: true,
			code: "v_mov_b32 v2, 0 | " + load2 + " | " + loop + " => v_mov_b32 v7, 0 | " + strings.ReplaceAll(halves, "v2", "v7") + " | " + loop},
	})
}
