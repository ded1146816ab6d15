package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// patches holds an instruction for each patch, and flags for hotlit new.
var patches = map[string][]string{
	"clause":       {"s_nop 0\ns_clause 1\ns_load_b32 s4, s[0:1]\ns_load_b32 s5, s[0:1]"},
	"cluster":      {"cluster_load_b32 v0, v[2:3], off"},
	"barrier":      {"s_barrier_signal_isfirst -1"},
	"src2":         {".long 0xcc350800, 0x0a020501, 0xcc330800, 0x14a23108"},
	"ds":           {"ds_store_2addr_b64 v4, v[0:1], v[2:3] offset1:2"},
	"ds-bank":      {"s_set_vgpr_msb 0x41\nds_load_2addr_b64 v[254:257], v2 offset1:1"},
	"addtid-load":  {"ds_load_addtid_b32 v5 offset:128"},
	"addtid-store": {"ds_store_addtid_b32 v5 offset:128"},
	"tensor":       {"s_mov_b32 s1, s4\ns_sleep 1\ntensor_load_to_lds s[0:3], s[4:11]\ns_mov_b32 s0, s4"},
	"tensor-b0":    {"tensor_load_to_lds s[0:3], s[4:11]", "--strict-mode", "--to", "amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific+"},
	"cluster-mask": {"cluster_load_b64 v[0:1], v2, s[4:5]"},
	"hazard":       {"v_wmma_i32_16x16x64_iu8 v[16:23], v[0:7], v[8:15], v[16:23]\nv_add_f32 v16, v0, v1"},
	"k-split":      {"v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], v[40:47]"},
	"m-split":      {"v_wmma_f32_32x16x128_f4 v[32:47], v[0:15], v[16:23], v[48:63]"},
	"e5m3-pack":    {"v_cvt_pk_fp8_f32 v0, v1, v2 clamp"},
	"e5m3-round":   {"v_cvt_sr_fp8_f32 v0, v1, v2 clamp"},
	"e5m3-unpack":  {"v_cvt_f32_fp8 v0, v1 clamp"},
	"entry":        {"v_mov_b32 v0, 1", "--entry-trampolines"},
}

func TestNewWritesATestForEveryPatch(t *testing.T) {
	u := parallelUser(t)
	u.write("t/.keep", "")
	for name, p := range patches {
		u.typing(p[0]).hotlit(append([]string{"new", "t/" + name + ".txtar", "-"}, p[1:]...)...).want(0, "not comgr")
		text := u.read("t/" + name + ".txtar")
		if n := strings.Count(text, "\n"); n > 20 && !strings.HasPrefix(name, "e5m3") {
			t.Errorf("%s has %d lines:\n%s", name, n, text)
		}
		// Each moves the replacement, and the larger counts move the scratch registers.
		u.write("moved/sled-"+name+".txtar", text+"s_endpgm\n.fill 200, 4, 0xbf800000\n.amdhsa_next_free_sgpr 40\n")
		u.write("moved/far-"+name+".txtar", text+"s_endpgm\n.fill 40000, 4, 0xbe800000\n.amdhsa_next_free_vgpr 300\n")
	}
	u.hotlit("run", "t", "moved").want(0, fmt.Sprintf("^%d passed", 3*len(patches)))
	u.hotlit("run", "t", "--rewriter", testkit.Library(t, testkit.Copies)).want(1, fmt.Sprintf("^%d failed", len(patches)))
	u.exec("cat", "t/tensor.txtar").want(0, `CHECK-NEXT: s_mov_b32 \[\[S0:s\[0-9\]\+\]\], s4$`, `CHECK-NEXT: s_mov_b32 s4, \[\[S0\]\]$`)
}

func TestNewRefuses(t *testing.T) {
	u := parallelUser(t)
	u.write("ds.s", dsLoad)
	u.typing("s_nop 0").hotlit("new", "a.txtar", "-").want(1, "changed no instruction")
	u.typing("s_bogus").hotlit("new", "a.txtar", "-").want(2, "a.s:1:1: error")
	u.hotlit("new", "a.txtar", "ds.s", "--rewriter", testkit.Library(t, testkit.ChangesMach)).want(1, "wrong: identity")
	u.hotlit("new", "a.txtar", "ds.s", "--rewriter", testkit.Library(t, testkit.Refuses)).want(1, "refused")
	u.hotlit("new", "a.txtar", "none.s").want(2, "none.s: no such file")
	u.hotlit("new", "a.txt", "ds.s").want(2, "must end in .txtar")
	if u.exists("a.txtar") {
		t.Error("a test was written")
	}
	u.hotlit("new", u.write("a.txtar", "mine"), "ds.s").want(2, "never overwritten")
	if u.read("a.txtar") != "mine" {
		t.Error("a file was overwritten")
	}
}

func TestNewLITFixturePassesUnderLit(t *testing.T) {
	u := parallelUser(t)
	u.write("t/.keep", "")
	for _, name := range []string{"clause", "ds-bank", "tensor", "entry"} {
		u.typing(patches[name][0]).hotlit(append([]string{"new", "--lit", "t/" + name + ".s", "-"}, patches[name][1:]...)...).want(0)
	}
	// Two equal sites are two checks.
	u.typing("s_barrier_signal_isfirst -1\nv_nop\ns_barrier_signal_isfirst -1").hotlit("new", "--lit", "twice.s", "-").want(0)
	u.hotlit("run", "twice.s", "--rewriter", testkit.Library(t, `o->text[0] = 0xbe804ec1; o->text[2] = 0xbf800000; return SUCCESS;`)).want(1, "SITE1: expected")
	for spec, want := range map[string]string{"builtin": "PASS", testkit.Library(t, testkit.Copies): "FAIL"} {
		for name, result := range u.with("HOTLIT_REWRITER=" + spec).realLit() {
			if result != want {
				t.Errorf("%s with %s: %s, want %s\n%s", name, spec, result, want, u.read(name))
			}
		}
	}
}

func TestUpdateRenewsGeneratedChecks(t *testing.T) {
	u := parallelUser(t)
	u.typing(dsLoad+"s_barrier_signal_isfirst -1").hotlit("new", "ds.txtar", "-").want(0)
	made := strings.Replace(u.read("ds.txtar"), "// CHECK-NEXT: s_wait", "// why we wait\n// CHECK-NEXT: s_wait", 1)
	made = strings.ReplaceAll("\ufeff# a comment\n"+made+"// CHECK: s_endpgm\n-- other --\nkept", "\n", "\r\n")

	edited := strings.Replace(made, "offset1:3\r\ns_barrier", "offset1:4\r\ns_barrier", 1)
	u.write("ds.txtar", edited)
	u.hotlit("run", "ds.txtar").want(1)
	u.hotlit("run", "ds.txtar", "--update", "--rewriter", "cmd:cp {in} {out}").want(1, "wrong")
	if u.read("ds.txtar") != edited {
		t.Fatal("the test was updated from a wrong rewrite")
	}
	u.hotlit("run", "ds.txtar", "--update").want(0, `-.*offset:768`, `\+.*offset:1024`).lacks("no longer checked")
	if want := strings.NewReplacer("offset1:3", "offset1:4", "offset:768", "offset:1024").Replace(made); u.read("ds.txtar") != want {
		t.Errorf("updated to\n%q, want\n%q", u.read("ds.txtar"), want)
	}

	u.write("ds.txtar", strings.Replace(made, "\ns_barrier_signal_isfirst -1", "", 1))
	u.hotlit("run", "ds.txtar", "--update").want(0, "no longer checked: CHECK-NEXT: s_barrier_signal -1")

	for name, text := range map[string]string{
		"own-check-fails.txtar": strings.Replace(edited, "CHECK: s_endpgm", "CHECK: s_sleep", 1),
		"not-generated.txtar":   strings.Replace(dsStanza, "768", "3", 1),
		"compared-twice.txtar":  "exec echo old\ncmp stdout want\nexec echo new\ncmp stdout want\n-- want --\nold\n",
		"later-failure.txtar":   "exec echo new\ncmp stdout want\nexec false\n-- want --\nold\n",
	} {
		u.hotlit("run", u.write(name, text), "--update").want(1)
		if u.read(name) != text {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestUpdateRenewsGoldenFiles(t *testing.T) {
	u := parallelUser(t)
	u.write("t.txtar", "exec echo new\ncmp stdout a\ncmp stdout b\n-- a --\nold\nlines\n-- b --\n")
	u.hotlit("run", "t.txtar", "--update").want(0, `^ *\+new`)
	if got := u.read("t.txtar"); got != "exec echo new\ncmp stdout a\ncmp stdout b\n-- a --\nnew\n-- b --\nnew\n" {
		t.Errorf("updated to %q", got)
	}
}
