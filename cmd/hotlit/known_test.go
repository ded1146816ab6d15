package main

import (
	"os"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// buggyLibrary patches clauses and nothing else, so it leaves two-address
// loads behind. $AMD_COMGR_BUG gives it one more fault.
const buggyLibrary = `char *name = getenv("AMD_COMGR_BUG");
	int bug = name ? name[0] : 0, clauses = 0;
	for (size_t i = 0; i < o->words; i++) {
		if (o->text[i] >> 16 != 0xbf85) continue;
		clauses++;
		if (bug == 'c') *(volatile int *)0 = 0;
		if (bug == 'r') return ERROR;
		if (bug == 'w') o->text[i + 2] ^= 1;
		int leaves = bug == 'l' || (clauses > 1 && (bug == 'm' || clauses == 2));
		if (!leaves) o->text[i] = 0xbf800000;
	}
	if (bug == 'u') o->bytes[15]++;
	return SUCCESS;`

const (
	twoAddresses = "ds_load_2addr_b32 v[4:5], v6 offset0:1 offset1:3\ns_wait_dscnt 0\n"
	waitedClause = clauseOfLoads + "s_wait_loadcnt 0\n"
	// The library leaves the load and the second clause.
	buggySource = waitedClause + twoAddresses + waitedClause + waitedClause
)

// newFaults gives what each of the library's further bugs must be reported as.
var newFaults = map[string]string{
	"crash":  "SIGSEGV",
	"refuse": "refused: ERROR",
	"more":   `found at 2|at 2 sites`,
	"wrong":  "wrong: untouched",
}

func TestKnownFailuresExcuseNoNewFault(t *testing.T) {
	u := parallelUser(t)
	u = u.with("HOTLIT_REWRITER=" + testkit.Library(t, buggyLibrary))
	u.object("objects/a.co", buggySource)
	u.write("suite/a.txtar", "stanza a.s\n-- a.s --\n"+buggySource)
	u.write("lit/a.s", "// RUN: hotswap-rewrite %S/../objects/a.co "+isaPair+" --output %t | grep SUCCESS\n")
	u.hotlit("audit", "objects", "--json", "baseline.json").want(1)
	for _, gate := range [][]string{
		{"run", "suite", "--ci", "--known", "known.txt"},
		{"run", "lit", "--ci", "--verify", "--known", "known.txt"},
		{"audit", "objects", "--ci", "--known", "known.txt"},
		{"audit", "objects", "--ci", "--baseline", "baseline.json"},
	} {
		if gate[len(gate)-2] == "--known" {
			u.hotlit(append(gate, "--accept")...).want(0, "wrote known.txt")
		}
		u.hotlit(gate...).want(0, "1 failed as expected")
		for bug, reported := range newFaults {
			if gate[1] == "lit" && bug == "refuse" {
				reported = "not in known.txt"
			}
			u.with("AMD_COMGR_BUG="+bug).hotlit(gate...).want(1, reported)
		}
	}
	// The first cause of its rule must not excuse a second.
	u.object("objects/a.co", waitedClause+twoAddresses)
	u.hotlit("audit", "objects", "--known", "known.txt").want(1, "there is no such object")
	u.hotlit("audit", "objects", "--known", "known.txt", "--accept", "--json", "baseline.json").want(0)
	for _, flags := range [][]string{{"--known", "known.txt"}, {"--baseline", "baseline.json"}} {
		gate := append([]string{"audit", "objects"}, flags...)
		u.hotlit(gate...).want(0)
		u.with("AMD_COMGR_BUG=leave").hotlit(gate...).want(1, "not in .*: wrong: residue s_clause")
	}
}

const isaPair = "amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific+ amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific-"

func TestKnownFailuresFollowTheSuite(t *testing.T) {
	u := parallelUser(t)
	u.write("t/hotlit.toml", "known = \"known.txt\"\nexclude = [\"old.c\"]\nexpected-skips = [\"good.c\"]\n")
	u.write("t/good.c", "// RUN: true\n")
	u.write("t/bad.c", "// RUN: false\n")
	u.write("t/doomed.c", "// RUN: false\n")
	u.hotlit("run", "t").want(2, "--accept writes a first file")
	u.hotlit("run", "t", "--accept").want(0, "2 failed as expected", "no file matches old.c", "lists this test, and it ran")

	// A reason and an edit to another line are both harmless.
	u.write("t/known.txt", strings.Replace(u.read("t/known.txt"), "\n  1 ", " # our reason\n  1 ", 1))
	u.write("t/bad.c", "// RUN: true\n// RUN: false\n")
	u.hotlit("run", "t", "--state", "s.state", "--bundles", "bundles").want(0, "2 failed as expected")
	u.hotlit("run", "t", "--state", "s.state").want(0, "2 failed as expected")
	if saved, _ := os.ReadDir(u.path("bundles")); len(saved) > 0 {
		t.Errorf("a known failure has the bundle %s", saved[0].Name())
	}

	if err := os.Remove(u.path("t/doomed.c")); err != nil {
		t.Fatal(err)
	}
	u.hotlit("run", "t").want(1, `known.txt:\d+: there is no such test; remove the entry: test doomed.c`)
	u.hotlit("run", "t", "--filter", "bad").want(0)
	u.hotlit("run", "t/bad.c").want(0)
	shards := func() {
		u.hotlit("run", "t", "--shard", "1/2", "--json", "1.json")
		u.hotlit("run", "t", "--shard", "2/2", "--json", "2.json")
	}
	shards()
	u.hotlit("merge", "1.json", "2.json").want(1, "there is no such test", "1 passed, 1 failed as expected, 1 failed")

	u.hotlit("run", "t", "--accept").want(0)
	if text := u.read("t/known.txt"); strings.Contains(text, "doomed") || !strings.Contains(text, "# our reason") {
		t.Errorf("after --accept the file is:\n%s", text)
	}
	shards()
	u.hotlit("merge", "1.json", "2.json").want(0, "1 passed, 1 failed as expected")
	u.hotlit("run", "t", "--shard", "2/2", "--json", "2.json", "--verify")
	u.hotlit("merge", "1.json", "2.json").want(1, "the flags differ")

	u.write("t/bad.c", "// RUN: true\n")
	u.hotlit("run", "t").want(1, "XPASS", "this known failure is gone; remove the entry: test bad.c")
}
