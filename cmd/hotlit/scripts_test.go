package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A row is a test file, the result that it must get, and a pattern for its message, warnings and notes.
type row struct {
	text    string
	result  result.Result
	message string
}

// runRows runs all rows as one suite, each in a file of its name.
func (u *user) runRows(suffix string, rows map[string]row, flags ...string) outcome {
	u.Helper()
	for name, r := range rows {
		u.write("t/"+name+suffix, r.text)
	}
	o := u.hotlit(append([]string{"run", "t", "--json", "report.json"}, flags...)...)
	if o.status > 1 {
		o.want(1)
	}
	entries := u.report("report.json").Tests
	if len(entries) != len(rows) {
		u.Errorf("%d tests ran, want %d", len(entries), len(rows))
	}
	for _, e := range entries {
		want := rows[strings.TrimSuffix(strings.TrimPrefix(e.Name, "t/"), suffix)]
		said := strings.Join(append(append([]string{e.Message}, e.Warnings...), e.Notes...), "\n")
		if e.Result != want.result || !regexp.MustCompile("(?s)"+want.message).MatchString(said) {
			u.Errorf("%s: %s, want %s and %q\n%s\n%s", e.Name, e.Result, want.result, want.message, said, e.Log)
		}
	}
	return o
}

const (
	pass, fail = result.Pass, result.Fail
	nop        = "-- k.s --\ns_nop 0\n"
	compiled   = "compile k.s in.co\n"
)

func TestScriptsCannotPassFalsely(t *testing.T) {
	u := parallelUser(t)
	u.runRows(".txtar", map[string]row{
		"empty":            {"", fail, "asserts nothing"},
		"only-comments":    {"# stanza k.s\n" + nop, fail, "asserts nothing"},
		"only-makes":       {compiled + "hotswap-rewrite in.co --output out.co\nobjdump -d out.co\n" + nop, fail, "asserts nothing"},
		"guarded-away":     {"[!builtin] exec true\n", fail, "asserts nothing"},
		"stops-first":      {"stop\nexec true\n", fail, "asserts nothing"},
		"unknown-command":  {"exec true\n[windows] stanzza k.s\n", fail, `:2: unknown command "stanzza"; did you mean stanza\?`},
		"unknown-cond":     {"exec true\n[biultin] exec false\n", fail, `:2: .*unknown condition \[biultin\]; did you mean builtin`},
		"hash-in-word":     {"exec echo a\nstdout a#b\n", fail, ":2: # after"},
		"open-quote":       {"exec echo 'a\n", fail, ":1: a quote is not closed"},
		"unset-variable":   {"exec echo a\nstdout $WANTED\n", fail, `:2: .*\$WANTED is not set`},
		"stale-stdout":     {compiled + "objdump -d in.co\nelfcheck in.co mach=gfx1250\nstdout s_nop\n" + nop, fail, ":4: .*no match"},
		"stale-filecheck":  {compiled + "objdump -d in.co\n" + compiled + "filecheck k.s\n" + nop + "// CHECK: s_nop\n", fail, "empty"},
		"not-success":      {"! " + compiled + nop, fail, "it succeeded"},
		"not-usage":        {"! elfcheck in.co\n", fail, "usage: elfcheck FILE"},
		"not-missing-file": {"! elfcheck in.co mach=gfx1250\n", fail, "no such file"},
		"not-missing-src":  {"! compile k.s in.co\n", fail, "no such file"},
		"not-missing-in":   {"! hotswap-rewrite in.co --output out.co\n", fail, "no such file"},
		"not-missing-dump": {"! objdump -d in.co\n", fail, "No such file"},
		"not-bad-key":      {compiled + "! elfcheck in.co mahc=gfx942\n" + nop, fail, "mahc"},
		"not-bad-flag":     {compiled + "! hotswap-rewrite in.co --outptu x\n" + nop, fail, "unknown argument"},
		"not-bad-status":   {compiled + "! hotswap-rewrite in.co --expect-status FINE\n" + nop, fail, "unknown status"},
		"not-bad-checks":   {"exec echo a\n! filecheck c\n-- c --\nnothing\n", fail, "no check strings"},
		"not-bad-rule":     {compiled + "! verify in.co in.co --allow flwo\n" + nop, fail, "flwo"},
		"not-bad-stanza":   {"! stanza k.s\n-- k.s --\ns_bogus\n// CHECK: x\n", fail, "not-bad-stanza.txtar:3:1: error"},
		"not-no-program":   {"! exec no-such-program\n", fail, "no such program"},
		"not-segfault":     {"! exec sh -c 'kill -SEGV $$'\n", result.Crash, "SIGSEGV"},
		"not-in-the-back":  {"! exec sh -c 'kill -SEGV $$' &\nwait\n", result.Crash, "SIGSEGV"},
		"not-in-a-shell":   {"! exec sh -c 'sh -c \"kill -SEGV \\$$\"; exit $?'\n", result.Crash, "SIGSEGV"},
		"never-waits":      {"exec false &\n", fail, "asserts nothing"},
		"not-clang-flag":   {"! compile k.s in.co --no-such-flag\n" + nop, fail, "no-such-flag"},
		"not-include":      {"! compile k.s in.co\n-- k.s --\n.include \"absent\"\n", fail, "absent"},
		"unused-checks":    {"exec true\n-- checks.txt --\nCHECK: s_nop 0\n", fail, ":3: .*CHECK"},
		"back-fails":       {"exec false &\nwait\n", fail, ":2: .*exit status 1"},
		"fail-then-skip":   {"exec false\nskip\n", fail, ":1: exec false"},
		"refusal":          {compiled + "hotswap-rewrite in.co --zero-size --output out.co\n" + nop, fail, "refused with INVALID_ARGUMENT"},
		"ignored-flag":     {compiled + "hotswap-rewrite in.co --output out.co --check-idempotent\n" + nop, fail, "ignores --check-idempotent"},
		"escapes":          {"exec true\n-- ../../../../escaped --\n", fail, ":2: file name"},
		"escapes-by-var":   {"exec true\n-- $HOME/x --\n", fail, ":2: file name"},
		"no-name":          {"exec true\n-- a --\n-- --\n", fail, ":3: this file marker has no name"},
		"same-name":        {"exec true\n-- a --\n1\n-- ./a --\n2\n", fail, ":4: there is already"},
		"cmp":              {"exec echo a\ncmp stdout want\n-- want --\nb\n", fail, ":2: .*differ.*-a\n\\+b"},
		"too-long":         {"exec head -c 70000000 /dev/zero\n! stdout x\n", fail, "cannot be checked"},
		"elfcheck":         {compiled + "elfcheck in.co mach=gfx1251\n" + nop, fail, "gfx1251.*gfx1250"},
	})
	if u.exists("escaped") {
		t.Error("a file was written outside the test's directory")
	}
}

func TestScriptsThatPass(t *testing.T) {
	u := parallelUser(t)
	source := func(name, text, check string) row {
		return row{"compile " + name + " in.co\nelfcheck in.co " + check + "\n-- " + name + " --\n" + text + "\n", pass, "^$"}
	}
	u.runRows(".txtar", map[string]row{
		"stanza":        {dsStanza, pass, "^$"},
		"crlf":          {"\ufeff" + strings.ReplaceAll("exec echo a\ncmp stdout want\n"+dsStanza+"-- want --\na", "\n", "\r\n"), pass, "^$"},
		"cr":            {strings.ReplaceAll(dsStanza, "\n", "\r"), pass, "^$"},
		"blanks":        {strings.ReplaceAll(dsStanza, "\n", " \t\n"), pass, "^$"},
		"utf16":         {"\xff\xfee\x00x\x00e\x00c\x00 \x00t\x00r\x00u\x00e\x00", pass, "^$"},
		"ü and space":   {dsStanza, pass, "^$"},
		"a/same":        {"exec cat f\nstdout 1\n-- f --\n1\n", pass, "^$"},
		"b/same":        {"! exists f\n", pass, "^$"},
		"skip":          {"[!exec:no-such-program] skip 'no tool'\nexec false\n", result.Unsupported, "no tool"},
		"conditions":    {"[short] exec false\n[!net] exec true\n[library] exec false\n[system-windows] exec false\n[builtin] [unix] exec true\n", pass, "^$"},
		"env-and-stdin": {"env A=1 B=\nstdin f\nexec sh -c 'cat; echo $A'\nstdout ^x\\n1$B$\n-- f --\nx\n", pass, "^$"},
		"background":    {"exec echo early &e&\n! exec sleep 100 &s&\nkill s\nwait s\nwait e\nstdout early\nexec sleep 100 &\n", pass, "^$"},
		"terminal":      {"ttyin -stdin f\nexec sh -c 'test -t 0 && read x && echo got $x'\nstdout 'got hi'\n-- f --\nhi\n", pass, "^$"},
		"two-prefixes":  {"exec echo a\nfilecheck c --check-prefix=A\n! filecheck c --check-prefix=B\nstderr 'expected string not found'\n-- c --\nA: a\nB: b\n", pass, "^$"},
		"guarded-check": {"exec echo a\nfilecheck c\n[windows] filecheck c --check-prefix=WIN\n-- c --\n// CHECK: a\n// WIN-NEXT: b\n", pass, "^$"},
		"shim":          {compiled + "exec sh -c 'hotswap-rewrite | FileCheck k.s'\n" + nop + "// CHECK: NULL_ARGS\n", pass, "^$"},
		"loud":          {"exec head -c 70000000 /dev/zero\n", pass, "^$"},
		"not-compiles":  {"! compile k.s in.co\nstderr 'invalid instruction'\n-- k.s --\ns_bogus\n", pass, "^$"},
		"opencl":        source("k.cl", "kernel void f(global int *p) { *p = 1; }", "symbol:f.kd=OBJECT"),
		"c":             source("k.c", "int f(void) { return 1; }", "mach=gfx1250"),
		"ir":            source("k.ll", "define amdgpu_kernel void @f() { ret void }", "symbol:f.kd=OBJECT"),
		"yaml":          source("k.yaml", "--- !ELF\nFileHeader: {Class: ELFCLASS64, Data: ELFDATA2LSB, OSABI: ELFOSABI_AMDGPU_HSA, Type: ET_REL, Machine: EM_AMDGPU, Flags: [EF_AMDGPU_MACH_AMDGCN_GFX1250]}", "mach=gfx1250"),
		"block-comment": source("k.s", "/* no\n.text */ s_nop 0", "symbol:kernel.kd=OBJECT"),
		"upper-case":    source("K.S", "s_nop 0", "mach=gfx1250"),
		"raw-words":     source("k.s", "s_set_vgpr_msb 0x40\n.long 0x7e0e0280 // v_mov_b32 v7, 0", "note:amdhsa.kernels[0].vgpr_count=264"),
		"declared":      source("k.s", ".kernel a\n.amdhsa_next_free_sgpr 50\n.kernel b\n.metadata .sgpr_count: 7", "note:amdhsa.kernels[0].sgpr_count=50 note:amdhsa.kernels[1].sgpr_count=7"),
	})
}

func TestStanza(t *testing.T) {
	u := parallelUser(t)
	edit := func(old, new string) string { return strings.Replace(dsStanza, old, new, 1) }
	const oldTensor = "-- k.s --\n.long 0xd0310000, 0x00100000, 0x7c7c0400\n"
	u.runRows(".txtar", map[string]row{
		"wrong-offset":   {edit("offset:768", "offset:3"), fail, `wrong-offset.txtar:7: CHECK-NEXT.*want +ds_load_b32 v1, v2 offset:3\n +got +ds_load_b32 v1, v2 offset:768 .*rewritten object, 0x.*what the rewrite changed`},
		"part-of-word":   {edit("offset:256", "offset:25"), fail, "part-of-word.txtar:6: CHECK"},
		"raw":            {strings.Replace(edit("offset:256", "offset:25"), "ds.s", "ds.s --raw", 1), pass, "^$"},
		"false-premise":  {edit("BEFORE:     ds_load_2addr_stride64_b32", "BEFORE: s_clause"), fail, "BEFORE: expected"},
		"vacuous":        {"stanza k.s\n-- k.s --\n" + dsLoad + "// CHECK: s_endpgm\n", fail, "also pass on the unrewritten input"},
		"not-vacuous":    {"! stanza k.s\n-- k.s --\n" + dsLoad + "// CHECK: s_endpgm\n", fail, "also pass on the unrewritten input"},
		"no-checks":      {"stanza k.s\n-- k.s --\n" + dsLoad, pass, "^$"},
		"unchanged":      {"stanza k.s --unchanged\n" + nop, pass, "^$"},
		"changed":        {"stanza k.s --unchanged\n-- k.s --\n" + dsLoad, fail, "changed the code"},
		"b0-to-b0":       {"stanza k.s --unchanged --to amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific+\n-- k.s --\n" + dsLoad, pass, "^$"},
		"unknown-flag":   {edit("ds.s", "ds.s -O2"), fail, "go after --"},
		"compiler-flags": {strings.Replace(edit("offset1:3", "offset1:N"), "ds.s", "ds.s -- -Wa,-defsym,N=3", 1), pass, "^$"},
		"near-miss":      {edit("CHECK-NEXT: s_wait", "CHECK-NXET: s_wait"), fail, `near-miss.txtar:8: .*CHECK-NEXT`},
		"no-colon":       {edit("CHECK-NEXT: s_wait", "CHECK-NEXT s_wait"), fail, `no-colon.txtar:8: `},
		"unselected":     {dsStanza + "// OTHER: ds_load_b32 v0, v2\n// OTHER-NEXT: s_nop 0\n", fail, "unselected.txtar:9: .*OTHER"},
		"never-checked":  {compiled + "elfcheck in.co mach=gfx1250\n" + nop + "// CHECK: s_nop 0\n", fail, "never-checked.txtar:5: .*CHECK"},
		"blind-not":      {compiled + "objdump -d in.co\nfilecheck k.s\n" + oldTensor + "// CHECK-NOT: tensor_load\n", fail, "could not decode"},
		"keeps-step":     {"stanza k.s\n" + oldTensor + "// CHECK: s_pack_hh_b32_b16 s4, 0, s4\n// CHECK-NEXT: .long 0xd0310000, 0x00100000, 0x7c7c0400\n// CHECK-NEXT: s_endpgm\n", pass, "^$"},
		"far-pool":       {dsStanza + "// CHECK-NEXT: s_mov_b32 s0, s0\n.fill 33000, 4, 0xbe800000\n", pass, "^$"},
		"unreachable":    {dsStanza + "s_endpgm\ns_sleep 1\n// CHECK-NOT: s_sleep\n", pass, "^$"},
		"loop": {"stanza k.s\n-- k.s --\ns_set_vgpr_msb 0x41\nloop:\n" + dsLoad + "s_cbranch_scc1 loop\ns_set_vgpr_msb 0x4100\n" +
			"// CHECK: <loop>:\n// CHECK-NEXT: ds_load_b32 v0 /*v256*/, v2 /*v258*/ offset:256\n// CHECK: s_cbranch_scc1 loop\n", pass, "^$"},
		"vary":       {edit("ds.s", "ds.s --vary"), pass, ""},
		"vary-long":  {edit("ds.s", "ds.s --vary") + ".fill 33000, 4, 0xbe800000\n", pass, ""},
		"vary-label": {"stanza k.s --vary\n-- k.s --\n.Lx:ds_load_2addr_b64 v[252:255], v2 offset1:1\n// CHECK: ds_load_b64\n", pass, ""},
	})
}

func TestStanzaJudgesTheRewriter(t *testing.T) {
	u := parallelUser(t)
	u.write("ds.txtar", dsStanza)
	u.hotlit("run", "--rewriter", "cmd:cp {in} {out}", "ds.txtar").want(1, "wrong: residue")

	u.write("clause.txtar", "stanza k.s\n-- k.s --\ns_clause 1\ns_load_b32 s4, s[0:1]\ns_load_b32 s5, s[0:1]\n// CHECK: s_nop 0\n")
	u.hotlit("run", "--rewriter", testkit.Library(t, testkit.PatchesInPlace), "clause.txtar").want(0)
	growing := testkit.Library(t, `o->bytes = realloc(o->bytes, o->size + 8); memset(o->bytes + o->size, 0, 8); o->size += 8; find_text(o);`+testkit.PatchesInPlace)
	u.hotlit("run", "--rewriter", growing, "clause.txtar").want(1, "a second rewrite")
	u.write("no.txtar", compiled+"hotswap-rewrite in.co --check-idempotent\n"+nop)
	u.hotlit("run", "--rewriter", growing, "no.txtar").want(1, "a second rewrite")

	// These two go wrong only in surroundings that the stanza's author did not write.
	u.write("vary.txtar", strings.Replace(u.read("clause.txtar"), "k.s", "k.s --vary", 1))
	u.hotlit("run", "--rewriter", testkit.Library(t, `if (o->words > 30000) return SUCCESS;`+testkit.PatchesInPlace), "vary.txtar").
		want(1, `variant far-pool \(run with --keep, and its source is k.far-pool.s`, "residue")
	u.hotlit("run", "--rewriter", testkit.Library(t, `if (o->words > 30000) return ERROR;`+testkit.PatchesInPlace), "vary.txtar").
		want(0, "variant far-pool of k.s: the rewriter refused")
}

// Every test of a patch must notice a rewriter that does nothing.
func TestSuiteReachesEveryFormAndFailsACopy(t *testing.T) {
	u := parallelUser(t)
	u.hotlit("init", "suite").want(0)
	u.hotlit("run", "suite", "--verify", "--strict", "--coverage", "--json", "r.json").want(0, `^all +\d+ +\d{3,}/`).lacks("warning|skipped")
	u.wantEveryForm("r.json")
	results := u.hotlit("run", "suite", "--rewriter", testkit.Library(t, testkit.Copies)).want(1).results()
	patches := regexp.MustCompile(`(?m)^stanza .*`)
	stanzas := 0
	for name, result := range results {
		for _, line := range patches.FindAllString(u.read(name), -1) {
			if stanzas++; !strings.Contains(line, "--may-keep") && result == "PASS" {
				t.Errorf("%s passes", name)
			}
		}
	}
	if stanzas < 40 {
		t.Errorf("the suite has only %d stanzas", stanzas)
	}
	u.hotlit("init", "suite").want(2, "exists; nothing was written")
}
