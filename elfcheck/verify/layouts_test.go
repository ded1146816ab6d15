package verify_test

import (
	"bytes"
	"debug/elf"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/testkit"
)

// inlined is a site whose replacement is longer, so that all the code after it moves.
const inlined = load2 + " => " + halves + "\n"

// function returns the lines that start a function after the kernel.
func function(name string) string { return ".type " + name + ",@function | " + name + ":\n" }

// addressOf returns the instructions that put the address of a symbol into s[8:9].
func addressOf(symbol string) string {
	return "s_get_pc_i64 s[8:9] | s_add_nc_u64 s[8:9], s[8:9], " + symbol + "@rel64+4"
}

func relinked(rewrites []rewrite) []rewrite {
	for i := range rewrites {
		rewrites[i].relink = true
	}
	return rewrites
}

func TestBranchesOfRelaidCode(t *testing.T) {
	const (
		arms = "\nv_mov_b32 v3, 1 | v_mov_b32 v4, 2\nskip: | v_mov_b32 v5, s10"
		lost = "flow " + notFollowed
	)
	long := func(pair string) string {
		return inlined + "s_cbranch_scc1 skip => s_cbranch_scc0 near | s_nop 0x1250 | " + jump(pair, "skip") + " | near:" + arms
	}
	check(t, relinked([]rewrite{
		{name: "a long branch", code: long("s[8:9]")},
		{name: "a long branch through live registers", code: with(long("s[8:9]"), "v5, s10", "v5, s9"), want: "state", says: "s9"},
		{name: "a long branch that is not turned round", code: with(long("s[8:9]"), "scc0", "scc1"), want: "flow"},
		{name: "a long jump", code: inlined + "s_cbranch_execz near\ns_branch skip => " + jump("s[8:9]", "skip") + "\nnear:" + arms},
		{name: "islands", code: inlined + "s_cbranch_scc1 skip => s_cbranch_scc0 near | s_branch island | near:\nv_mov_b32 v6, 0\n" +
			"=> s_nop 0x1251 | s_branch over | island: | s_branch skip | s_branch 0 | over:" + arms},
		{name: "inverted", code: inlined + "s_cbranch_scc1 skip => s_cbranch_scc0 skip" + arms, want: "flow", says: "with the same target"},
		{name: "another condition", code: inlined + "s_cbranch_scc1 skip => s_cbranch_vccnz skip" + arms, want: "flow", says: "has become s_cbranch_vccnz"},
		{name: "a stale offset", code: "s_cbranch_scc1 skip => s_cbranch_scc1 4\n" + inlined + with(arms, "v5, s10", "v5, v3"), want: "flow", says: "does not go on as"},
		{name: "a branch gone", code: inlined + "s_cbranch_scc1 skip =>" + arms, want: lost},
		{name: "a jump to what now comes next", code: inlined + "s_branch skip | v_mov_b32 v3, 1 =>\nskip: | v_mov_b32 v5, v0"},
		{name: "a loop of one site", code: "again:\n" + inlined + "s_branch again"},
		{name: "dead code after an abort", code: inlined + "s_trap 2\nv_mov_b32 v3, 1 =>"},
		{name: "an instruction lost", code: inlined + "v_mov_b32 v3, v0 =>\nglobal_store_b32 v[8:9], v3, off", want: "untouched state", says: "does not run it"},
		{name: "an instruction added", code: inlined + "v_mov_b32 v3, v0\n=> v_mov_b32 v3, 0\nglobal_store_b32 v[8:9], v3, off", want: "untouched state", says: "has been put before it"},
		{name: "a replacement that has the next instruction in it", gets: spare,
			code: "cluster_load_b32 v1, v2, s[4:5] => s_mov_b32 s32, m0 | s_mov_b32 m0, 0 | cluster_load_b32 v1, v2, s[4:5] | s_wait_xcnt 0 | s_mov_b32 m0, s32\n" +
				"s_mov_b32 m0, 0 | s_sendmsg sendmsg(MSG_INTERRUPT)"},
		{name: "a replacement that branches as the next instruction does", code: store2 + " => s_cbranch_execz over | " + stores + " | over:\ns_cbranch_execz skip" + arms},
		{name: "a long row of sites", code: ".rept 300\n" + store2 + " => " + stores + "\n.endr"},
	}))
}

func TestCallsOfRelaidCode(t *testing.T) {
	const (
		swap    = "s_swap_pc_i64 s[30:31], s[8:9]"
		returns = "s_set_pc_i64 s[30:31]\n"
	)
	callees := "\n--\n" + function("f") + "v_mov_b32 v3, 1 | " + returns + function("g") + "v_mov_b32 v3, 2 | " + returns
	parked := addressOf("f") + " | v_writelane_b32 v40, s8, 0 | v_writelane_b32 v40, s9, 1\n" + inlined + "v_readlane_b32 s8, v40, 0 | v_readlane_b32 s9, v40, 1\n"
	either := addressOf("f") + " | s_cbranch_scc1 call | " + addressOf("g") + "\ncall:\n" + inlined
	copied := "s_call_i64 s[30:31], f | v_mov_b32 v4, v0\ns_call_i64 s[30:31], f => s_call_i64 s[30:31], copy\n--\n" +
		function("f") + inlined + returns + "=> copy: | " + halves + " | " + returns
	check(t, relinked([]rewrite{
		{name: "made direct", code: inlined + addressOf("f") + "\n" + swap + " => s_call_i64 s[30:31], f" + callees},
		{name: "made direct, by way of a lane", code: parked + swap + " => s_call_i64 s[30:31], f" + callees},
		{name: "made direct, to another function", code: parked + swap + " => s_call_i64 s[30:31], g" + callees, want: "flow"},
		{name: "two targets", code: either + swap + callees},
		{name: "two targets, made direct", code: either + swap + " => s_call_i64 s[30:31], f" + callees, want: "flow " + notFollowed, says: "only one target"},
		{name: "made long", code: inlined + "s_call_i64 s[30:31], f => s_nop 0x1250 | " + addressOf("f") + " | " + swap + callees},
		{name: "made again in its own registers", code: parked + swap + " => s_nop 0x1250 | " + addressOf("f") + " | " + swap + callees},
		{name: "another link", code: inlined + "s_call_i64 s[30:31], f => s_call_i64 s[28:29], f" + callees, want: "flow " + notFollowed},
		{name: "a pointer to another function", code: inlined + addressOf("f") + " => " + addressOf("g") + "\n" + swap + callees, want: "references " + notFollowed},
		{name: "an address in another form", code: inlined + "s_get_pc_i64 s[8:9]\n" +
			"s_add_co_u32 s8, s8, f@rel32@lo+4 | s_add_co_ci_u32 s9, s9, f@rel32@hi+12 => s_add_nc_u64 s[8:9], s[8:9], f@rel64+4 | s_nop 0\n" + swap + callees},
		{name: "an address in another form, whose carry is read", want: "references", says: "changes scc", code: inlined + "s_get_pc_i64 s[8:9]\n" +
			"s_add_co_u32 s8, s8, f@rel32@lo+4 | s_add_co_ci_u32 s9, s9, f@rel32@hi+12 => s_add_nc_u64 s[8:9], s[8:9], f@rel64+4\ns_cselect_b32 s0, 1, 0 | " + swap + callees},
		{name: "a copy", code: copied},
		{name: "a faulty copy", code: with(copied, "copy: | "+halves, "copy: | "+with(halves, ":12", ":16")), want: "effects"},
		{name: "a copy with the trigger left", code: with(copied, "copy: | "+halves, "copy: | "+load2), want: "residue"},
	}))
}

func TestJumpTablesOfRelaidCode(t *testing.T) {
	program := addressOf("table") + " | s_load_b64 s[10:11], s[8:9], s4 | s_wait_kmcnt 0 | s_add_nc_u64 s[10:11], s[10:11], s[8:9] | s_set_pc_i64 s[10:11]\n" +
		"one:\n" + inlined + "s_endpgm\ntwo: | v_mov_b32 v3, 1\n" + store2 + " => " + stores +
		"\n--\n.section .rodata | .p2align 3 | table: | .quad one-table\n.quad two-table\n.size table, 16"
	check(t, relinked([]rewrite{
		{name: "repaired", code: program},
		{name: "stale", code: with(program, ".quad two-table", ".quad two-table => .quad two-table-12"), want: "flow " + notFollowed},
		{name: "a trigger left behind it", code: with(program, " => "+stores, ""), want: "residue"},
		{name: "a jump into a row of instructions", want: "flow?", says: "where this leads is not known",
			code: "s_cbranch_scc1 row | s_get_pc_i64 s[8:9] | s_add_nc_u64 s[8:9], s[8:9], 16 | s_add_nc_u64 s[8:9], s[8:9], s[4:5] | s_set_pc_i64 s[8:9]\nrow:\n" + inlined + "v_mov_b32 v3, 1"},
	}))
}

// rocjitsu drops what no kernel reaches, and leaves the metadata as it is.
func TestStaleSymbolsAndMetadata(t *testing.T) {
	rocjitsu, err := verify.LoadErrata("rocjitsu")
	if err != nil {
		t.Fatal(err)
	}
	habits := verify.Options{Errata: rocjitsu}
	const scratch = load2 + " => s_wait_idle | v_mov_b32 v64, v2 | ds_load_b32 v0, v64 offset:4 | ds_load_b32 v1, v64 offset:12 | s_wait_dscnt 0"
	unused := "\n--\n" + function("unused") + "v_mov_b32 v3, 1 | s_set_pc_i64 s[30:31] => .fill 2, 4, 0xbf800000\n.fill 32, 4, 0xbf800000"
	undefine := func(f *codeobj.File) { clear(f.Data[symbol(f.Symbols, "unused").Offset+6:][:18]) }
	grow := func(f *codeobj.File) { setVGPRs(f, 65) }
	flip := func(bit uint) func(*codeobj.File) {
		return func(f *codeobj.File) { setField(f, codeobj.Rsrc1, f.Kernels[0].Descriptor.Get(codeobj.Rsrc1)^1<<bit) }
	}
	check(t, relinked([]rewrite{
		{name: "a local function undefined", code: inlined + unused, edit: undefine},
		{name: "a used function undefined", code: inlined + "s_call_i64 s[30:31], unused\n--\n" + function("unused") + "s_set_pc_i64 s[30:31]", edit: undefine, want: "symbols"},
		{name: "an exported function gone", code: with(unused, "--\n", "--\n.globl unused\n"), want: "symbols?", says: "is exported"},
		{name: "counts left", code: scratch, edit: grow, opts: habits},
		{name: "counts left, by comgr's account", code: scratch, edit: grow, want: "resources"},
		{name: "descriptor left too", code: scratch, opts: habits, want: "resources"},
		{name: "revision left", code: inlined, metadata: ".gfx1250_revision: B0", opts: habits},
		{name: "private size left", code: inlined, opts: habits, want: "resources?", edit: func(f *codeobj.File) { setField(f, codeobj.PrivateSegmentSize, 16) }},
		{name: "forward progress set", code: inlined, descriptor: ".amdhsa_forward_progress 0", opts: habits, edit: flip(31)},
		{name: "forward progress cleared", code: inlined, opts: habits, edit: flip(31), want: "identity"},
	}))
}

func TestSymbolsInAnotherOrder(t *testing.T) {
	t.Parallel()
	const first, second = ".kernel first\ns_endpgm\n", ".kernel second\nv_nop\ns_endpgm\n"
	object := testkit.Compile(t, "k.s", first+second)
	f := parse(t, object)
	for _, s := range f.Sections {
		for i := 1; i < len(f.DynSymbols) && (s.Type == elf.SHT_HASH || s.Type == elf.SHT_GNU_HASH); i++ {
			if !f.Finds(&s, i) {
				t.Errorf("the linker's %v does not find %s", &s, f.DynSymbols[i].Name)
			}
		}
	}
	swapped := bytes.Clone(object)
	a, b := (*[elf.Sym64Size]byte)(swapped[f.DynSymbols[1].Offset:]), (*[elf.Sym64Size]byte)(swapped[f.DynSymbols[2].Offset:])
	*a, *b = *b, *a
	expect(t, judge(t, object, swapped, verify.Options{}), "layout", "section .gnu.hash does not find")
}

func TestCopiesAreOneSite(t *testing.T) {
	t.Parallel()
	r := rewrite{relink: true, code: "s_call_i64 s[30:31], f\ns_call_i64 s[30:31], f => s_call_i64 s[30:31], copy\n--\n" +
		function("f") + load2 + " | s_set_pc_i64 s[30:31]\n=> copy: | " + load2 + " | s_set_pc_i64 s[30:31]"}
	in, out := r.build(t)
	var causes []verify.Cause
	for _, rule := range judge(t, in, out, r.opts).Rules {
		causes = append(causes, rule.Causes...)
	}
	if len(causes) != 1 || causes[0].Sites != 1 || causes[0].Mnemonic != "ds_load_2addr_b32" || causes[0].Example.Kernel != "f" {
		t.Errorf("the causes are %+v", causes)
	}
}

func TestDiffOfRelaidCode(t *testing.T) {
	t.Parallel()
	r := rewrite{relink: true, code: "again: | v_mov_b32 v3, 1\n" + inlined + "v_mov_b32 v4, v0 | s_cbranch_scc1 again"}
	in, out := r.build(t)
	changes, err := verify.Diff(in, out, r.opts)
	if err != nil || len(changes) != 1 || len(changes[0].Before) != 1 || len(changes[0].After) != 3 {
		t.Fatalf("got %v and %v, want the one site", changes, err)
	}
	originOf, err := verify.Origins(t.Context(), in, out, r.opts)
	if err != nil {
		t.Fatal(err)
	}
	text := uint64(parse(t, out).Section(".text").Offset)
	for offset, want := range map[uint64]uint64{0: text, 4: 0, 20: 0, 24: text + 12, 28: text + 16} {
		if got, kept := originOf(text + offset); got != want || kept != (want != 0) {
			t.Errorf("byte %d of the code comes from %#x, want %#x", offset, got, want)
		}
	}
}

func TestWhatCanBeDecided(t *testing.T) {
	const (
		overlap = "ds_load_2addr_b64 v[8:11], v8 offset0:1 offset1:4"
		high    = "ds_load_b64 v[10:11], v8 offset:32"
		low     = "ds_load_b64 v[8:9], v8 offset:8"
		store   = "s_wait_dscnt 0 | global_store_b128 v[0:1], v[8:11], off"
		inline  = overlap + " => " + high + " | " + low + "\n" + store
		dropped = "s_branch on\nv_mov_b32 v1, 0 | s_endpgm =>\non:\n" + inline
		narrow  = overlap + " ~> v_mov_b32 v50, v8 | ds_load_b64 v[8:9], v50 offset:8 | ds_load_b64 v[10:11], v50 offset:32\n" + store +
			" | v_cmpx_gt_u32 4, v2 | v_mov_b32 v20, 0 | s_mov_b32 exec_lo, -1 | global_store_b32 v[0:1], v20, off"
		clears = "s_pack_hh_b32_b16 s4, 0, s4 | " + tensor
	)
	callee := "s_call_i64 s[30:31], f | v_mov_b32 v3, s4\n--\n" + function("f")
	table := addressOf("table") + " | s_load_b64 s[10:11], s[8:9], 0 | s_wait_kmcnt 0 | s_add_nc_u64 s[10:11], s[10:11], s[8:9] | s_cbranch_scc1 site | s_set_pc_i64 s[10:11]\n" +
		"site:\n" + load2 + " => s_branch body | s_nop 0\nmiddle:\nv_mov_b32 v3, 1\nback: | s_endpgm\n--\n" +
		"=> body: | " + halves + " | s_branch middle\n.section .rodata | .p2align 3 | table: | .quad middle-table | .size table, 8"
	check(t, []rewrite{
		{name: "gutted", relink: true, code: load2 + " | " + store + " => s_nop 0", want: "untouched state effects"},
		{name: "inline", relink: true, code: inline},
		{name: "inline, address overwritten", relink: true, code: with(inline, high+" | "+low, low+" | s_wait_dscnt 0 | "+high), want: "state"},
		{name: "dead code dropped", relink: true, code: dropped},
		{name: "dead code dropped, wrong offset", relink: true, code: with(dropped, ":32", ":36"), want: "effects"},
		{name: "scratch that fewer lanes overwrite", code: strings.ReplaceAll(narrow, "v50", "v20"), want: "state"},
		{name: "other scratch", code: narrow},
		{name: "restored for the caller", gets: spare, code: callee + tensor + " ~> " + tensorWrap + "\ns_set_pc_i64 s[30:31]"},
		{name: "not restored for the caller", code: callee + tensor + " ~> " + clears + "\ns_set_pc_i64 s[30:31]", want: "state"},
		{name: "bits cleared that were zero", code: "s_mov_b32 s4, 0x10000\n" + tensor + " ~> " + clears + "\nv_mov_b32 v3, s4"},
		{name: "a table's target kept", relink: true, code: table},
		{name: "a table's target taken into a detour", relink: true, want: "flow",
			code: with(with(table, "\nv_mov_b32 v3, 1\n", "\nv_mov_b32 v3, 1 => s_nop 0\n"), "s_branch middle", "v_mov_b32 v3, 1 | s_branch back")},
	})
}

func TestFalseTrailsInRelaidCode(t *testing.T) {
	const (
		returns = "s_set_pc_i64 s[30:31]\n"
		waits   = "s_wait_kmcnt 0 | v_mov_b32 v3, 1 | " + returns
		equal   = ".rept 40 | v_mov_b32 v3, 1 | .endr"
	)
	sized := func(name, code string) string {
		return function(name) + code + " | .size " + name + ", .-" + name + "\n"
	}
	outOnly := func(code string) string {
		return "=> " + strings.ReplaceAll(strings.TrimSpace(code), "\n", " | ") + "\n"
	}
	inOnly := func(code string) string { return strings.TrimPrefix(strings.TrimSpace(outOnly(code)), "=>") + " =>\n" }
	other := sized("g", "v_mov_b32 v3, 2 | s_mov_b32 s0, 1 | s_set_pc_i64 s[30:31]")
	dies := sized("die", "global_store_b32 v1, v0, s[0:1] | s_trap 2")
	callsAll := inlined + "s_call_i64 s[30:31], g | s_call_i64 s[30:31], f\n--\n"
	data := inlined + addressOf("data") + " | s_load_b64 s[10:11], s[8:9], 0\n--\ndata: | .long 0x1234\n.long 0x5678"
	check(t, relinked([]rewrite{
		{name: "another function after an abort", code: callsAll + inOnly(other) + sized("f", "global_store_b32 v1, v0, s[0:1] | s_trap 2") + outOnly(other)},
		{name: "another function after a call that never returns", code: callsAll + dies + sized("f", "s_call_i64 s[30:31], die") + inOnly(other) + sized("h", "s_endpgm") + outOnly(other)},
		{name: "a change behind an abort", code: inlined + "s_trap 2 | v_mov_b32 v3, 1 | v_mov_b32 v4, 1\nv_mov_b32 v5, 1 => v_mov_b32 v5, 2", want: "untouched values"},
		{name: "a call just past a wait", code: inlined + "s_wait_idle\ns_call_i64 s[30:31], f => s_call_i64 s[30:31], .Lpast\n--\n" + function("f") + "s_wait_kmcnt 0 | .Lpast:\n" + inlined + returns, want: "untouched", says: "just past it"},
		{name: "a return lost before a loop", want: "flow " + notFollowed, code: inlined + "s_call_i64 s[30:31], f\n--\n" + function("f") + "v_mov_b32 v3, 1\ns_set_pc_i64 s[30:31] =>\n" +
			function("g") + "v_mov_b32 v4, 1 | s_cbranch_scc1 g | " + waits},
		{name: "a call at a fixed distance from another address", want: "references?", says: "fixed distance",
			code: addressOf("f") + " | s_add_nc_u64 s[10:11], s[8:9], 12 | s_swap_pc_i64 s[30:31], s[10:11]\n--\n" + function("f") + inlined + returns + function("g") + waits},
		{name: "a replacement that tests at the top of its loop", opts: verify.Options{Triggers: []string{"v_not_b32"}}, want: "flow? " + notFollowed,
			code: "v_not_b32 v0, v1 => s_mov_b32 s20, exec_lo | 1: | s_ctz_i32_b32 s21, s20 | s_cmp_lt_i32 s21, 0 | s_cbranch_scc1 3f | " +
				"v_readlane_b32 s22, v1, s21 | s_not_b32 s22, s22 | v_writelane_b32 v0, s22, s21 | s_bitset0_b32 s20, s21 | s_branch 1b | 3:"},
		{name: "five replacements in a row that branch", code: strings.Repeat(store2+" => s_cbranch_execz 1f | "+stores+" | 1:\n", 5)},
		{name: "an address for a row of prefetches", code: inlined + "s_get_pc_i64 s[8:9] | s_prefetch_inst s[8:9], 0, null, 31 | s_prefetch_inst s[8:9], 4096, null, 31"},
		{name: "data without a symbol", code: data},
		{name: "data without a symbol, changed", code: data + " => .long 0x5679", want: "references", says: "have changed"},
		{name: "an island before equal instructions", code: inlined + "s_cbranch_scc1 row => s_cbranch_scc1 island\ns_endpgm\n=> island: | s_branch row | s_branch 0\nrow: | " + equal},
		{name: "an island before the input's s_add_pc_i64", want: "residue?",
			code: inlined + "s_cbranch_scc1 far => s_cbranch_scc1 island\ns_endpgm\n=> island: | s_branch far\nfar: | s_add_pc_i64 4 | s_endpgm | v_mov_b32 v3, 1"},
	}))
}

func TestFalseTrailsInPlace(t *testing.T) {
	const inactiveLanes = " | v_mov_b32 v9, 0 | v_mov_b32 v8, v9 row_shr:1 fi:1 | global_store_b32 v[20:21], v8, off"
	const (
		load    = "cluster_load_async_to_lds_b128 v50, v48, s[28:29]"
		clears  = "s_wait_xcnt 0 | s_pack_hh_b32_b16 m0, 0, m0 | "
		wrapped = "s_wait_xcnt 0 | s_mov_b32 s32, m0 | s_pack_hh_b32_b16 m0, 0, m0 | " + load + " | s_wait_xcnt 0 | s_mov_b32 m0, s32"
	)
	allLanes := load2 + " ~> s_mov_b32 s32, exec_lo | s_mov_b32 exec_lo, -1 | v_mov_b32 v9, 7 | s_mov_b32 exec_lo, s32 | " + halves + "\ns_nop 0"
	check(t, []rewrite{
		{name: "a detour back to a branch before equal instructions", code: "s_clause 0 ~> s_nop 0\nv_mov_b32 v4, 1 ~> v_mov_b32 v4, 1\ns_branch row | " + nops + "\nrow: | .rept 40 | v_mov_b32 v3, 1 | .endr"},
		{name: "a long jump through the pair of a later return", code: with(windowThrough("s[8:9]"), "s3, s8", "s3, s4") + "\ns_call_i64 s[8:9], f\n--\n" + function("f") + load2 + " ~> " + halves + "\ns_nop 0\n" +
			"s_clause 0 => s_nop 0\ns_set_pc_i64 s[8:9]"},
		{name: "a site in a loop with no exit", code: "again:\n" + load2 + " ~> " + halves + "\nv_mov_b32 v3, 1 | s_branch again"},
		{name: "a replacement that looks like the end of its loop", code: "again:\n" + tensor + " ~> s_pack_hh_b32_b16 s4, 0, s4 | " + tensor +
			"\ns_wait_xcnt 0 | s_mov_b32 s4, s20 | s_pack_hh_b32_b16 s4, 0, s4\ns_clause 0 => s_nop 0\ns_branch again"},
		{name: "equal replacements that look like the code after them", gets: spare,
			code: load + " | " + load + " | " + load + " ~> " + wrapped + " | " + wrapped + " | " + wrapped + "\n" + clears + load + " offset:64"},
		{name: "a stub that begins as its kernel does", code: prefix + " | " + stub, stub: true, gets: spare, opts: entry},
		{name: "a stub that begins as its kernel goes on", code: "s_nop 0 | " + prefix + " | " + stub, stub: true, gets: spare, opts: entry},
		{name: "inactive lanes that DPP fetches", gets: spare, code: allLanes + inactiveLanes, want: "state?"},
		{name: "inactive lanes that DPP does not fetch", gets: spare, code: allLanes + with(inactiveLanes, " fi:1", "")},
	})
}
