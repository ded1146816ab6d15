package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestRewriteInspectVerifyDiff(t *testing.T) {
	u := parallelUser(t)
	u.object("k.co", dsLoad)
	original := u.read("k.co")
	u.hotlit("inspect", "k.co").want(0, "processor +gfx1250", `\.text +PROGBITS +AX`, "kernel +entry", "1 site to patch", "ds_load_2addr_stride64_b32")
	u.hotlit("rewrite", "k.co").want(0, "patched, wrote k.rewritten.co .*not comgr")
	u.hotlit("rewrite", "k.rewritten.co", "-o", "again.co").want(0, "unchanged")
	u.hotlit("inspect", "k.rewritten.co", "--json").want(0, `"version": 1`, `"sites": \[\]`)
	u.hotlit("diff", "k.co", "k.rewritten.co").want(0, `- .* ds_load_2addr_stride64_b32 .*\n.*\n +\+ .* ds_load_b32 v0, v2 offset:256`, "^1 change$")
	u.hotlit("verify", "k.co", "k.rewritten.co", "--strict").want(0).lacks("wrong")
	u.hotlit("verify", "k.co", "k.co").want(1, "residue.*wrong|wrong.*residue")
	u.hotlit("verify", "k.co", "k.co", "--allow", "residue").want(0)
	u.hotlit("verify", "k.co", "k.co", "--to", "amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific+").want(0)

	var report struct {
		Version int
		Rules   []struct{ Name, Verdict string }
	}
	if err := json.Unmarshal([]byte(u.hotlit("verify", "k.co", "k.co", "--json").want(1).text), &report); err != nil || report.Version != 1 || len(report.Rules) != 13 {
		t.Errorf("verify --json: %v, %+v", err, report)
	}

	u.object("barrier.co", "s_barrier_signal_isfirst -1\ns_cselect_b32 s0, 1, 0")
	u.hotlit("rewrite", "barrier.co", "-o", "out.co", "--rewriter", testkit.Library(t, testkit.PatchesInPlace)).want(0)
	u.hotlit("verify", "barrier.co", "out.co").want(1, "state +wrong", "SCC")
	u.object("jump.co", "s_add_pc_i64 0")
	u.hotlit("verify", "jump.co", "jump.co").want(0, "unproven")
	u.hotlit("verify", "jump.co", "jump.co", "--strict").want(1)

	u.hotlit("rewrite", "k.co", "-o", "./k.co").want(2, "never overwritten")
	u.hotlit("rewrite", "k.co", "--to", "gfx942").want(2, "ISA name")
	u.hotlit("rewrite", "k.co", "-o", "no.co", "--rewriter", testkit.Library(t, testkit.Refuses)).want(1, "no room at 0x1A")
	u.hotlit("rewrite", "k.co", "-o", "no.co", "--rewriter", testkit.Library(t, testkit.Crashes)).want(1, "SIGSEGV")
	if u.read("k.co") != original || u.exists("no.co") {
		t.Error("a failed rewrite wrote a file")
	}
}

func TestBadObjectsGetOneClearMessage(t *testing.T) {
	u := parallelUser(t)
	good := u.read(strings.TrimPrefix(u.object("good.co", dsLoad), u.dir))
	note := strings.Index(good, "AMDGPU\x00") + 8
	for name, data := range map[string]string{
		"truncated.co": good[:len(good)/2],
		"empty.co":     "",
		"text.co":      "hello, this is long enough to be taken for the header of an ELF file\n",
		"foreign.co":   good[:18] + "\x3e\x00" + good[20:],
		"note.co":      good[:note] + "\xc1" + good[note+1:],
	} {
		u.write(name, data)
		for _, args := range [][]string{{"inspect", name}, {"verify", name, "good.co"}, {"diff", "good.co", name}} {
			u.hotlit(args...).want(2, `\Ahotlit \w+: `+name+`: .+\n\z`)
		}
		u.hotlit("verify", "good.co", name).want(1, "wrong")
		u.hotlit("rewrite", name).want(1, name+".*refused")
	}
	u.hotlit("inspect", ".").want(2, "not a regular file")
}

func TestEverySubcommandHasAnExample(t *testing.T) {
	u := parallelUser(t)
	for _, cmd := range newRoot().Commands() {
		u.hotlit(cmd.Name(), "--help").want(0, `Examples:\n.*hotlit `+cmd.Name())
	}
	u.hotlit("--version").want(0, `^hotlit version \S`)
	u.hotlit("completion", "bash").want(0, "complete ")
	u.hotlit("__complete", "run", "--retr").want(0, "--retry-failed")
}
