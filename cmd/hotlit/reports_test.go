package main

import (
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestRunAgainstAnotherRewriter(t *testing.T) {
	u := parallelUser(t)
	u.write("t/clause.txtar", "stanza k.s\n-- k.s --\n"+clauseOfLoads)
	u.write("t/same.txtar", "stanza k.s --unchanged\n-- k.s --\ns_nop 0\n")
	u.write("t/none.txtar", "exists k.s\n-- k.s --\n")
	run := func(other string, more ...string) outcome {
		return u.hotlit(append([]string{"run", "t", "--against", other}, more...)...)
	}
	run("builtin").want(0, `rewrites +2$`, `another answer +0$`, `nothing to compare +1$`).lacks("First differences")

	otherNop := testkit.Library(t, `if (o->text[0] >> 16 == 0xbf85) o->text[0] = 0xbf800001; return SUCCESS;`)
	differs := []string{`another answer +1, in 1 test$`, `t/clause.txtar:1 +patched +patched`, `s_clause 0x1\n +> \S+ +s_nop 1 \|> \S+ +s_nop 0$`}
	run(otherNop, "--state", "s", "--json", "r.json").want(0, differs...)
	u.hotlit("merge", "r.json", "--html", "r.html").want(0, differs...)
	if page := u.read("r.html"); !strings.Contains(page, "s_nop 1") || !strings.Contains(page, "t/clause.txtar:1") {
		t.Errorf("the page lacks the difference:\n%s", page)
	}

	const isa = "amdgcn-amd-amdhsa--gfx1250"
	u.object("k.co", clauseOfLoads)
	u.write("bash.c", "// RUN: for i in 1; do hotswap-rewrite %S/k.co "+isa+" "+isa+" --output %t; done\n")
	u.hotlit("run", "bash.c", "--against", otherNop).want(0, `bash.c:1 +patched +patched`)

	// The other rewriter's faults are shown, and fail nothing.
	run(testkit.Library(t, testkit.Crashes), "--state", "s").want(0, `t/same.txtar:1 +crash: SIGSEGV +unchanged`).lacks("state file")
	run("").want(2, "is empty")
	run("absent", "--html", "r.html").want(2, "--against: .*no such file")
	if u.exists("r.html") {
		t.Error("an earlier page stands for a run that did not start")
	}
	run("builtin", "--html", "r", "--json", "./r").want(2, "named for both")
	u.hotlit("merge", "r.json", "--html", "r.json").want(2, "would be overwritten")
}

func TestAnEncodingThatLLVMCannotDecodeIsNamed(t *testing.T) {
	u := parallelUser(t)
	u.object("old.co", ".long 0xd0310000, 0x00100000, 0x7c7c0400\n")
	u.object("new.co", "tensor_load_to_lds s[0:3], s[4:11]\n")
	const copies = "cmd:cp {in} {out}"
	u.hotlit("audit", "old.co", "--rewriter", copies).want(1, `note: your LLVM (?s:.*)cannot\s+decode(?s:.*)0xd0310000`)
	u.hotlit("audit", "new.co", "--rewriter", copies).want(1, "wrong: residue tensor_load_to_lds").lacks("your LLVM")
}
