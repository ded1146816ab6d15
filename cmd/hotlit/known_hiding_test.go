package main

import (
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestAKnownFailureHidesNoLaterCheckOrLine(t *testing.T) {
	const checks = "// CHECK: known\n// CHECK: good\n"
	for name, text := range map[string]string{
		"check.c":       runLines("%FileCheck %s < %S/input") + checks,
		"bash.c":        runLines("cd %S; %FileCheck %s < input") + checks,
		"line.c":        runLines("grep known %S/input", "grep good %S/input"),
		"after-crash.c": runLines("sh -c 'kill -SEGV $$'", "grep good %S/input"),
		"check.txtar":   "stdin DIR/input\nfilecheck c\n-- c --\n" + checks,
		"exec.txtar":    "exec FileCheck c --input-file DIR/input\n-- c --\n" + checks,
		"line.txtar":    "grep known DIR/input\ngrep good DIR/input\n",
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.write(name, strings.ReplaceAll(text, "DIR", u.dir))
			gate := []string{"run", name, "--known", "known.txt", "--state", "state"}
			u.write("input", "good\n")
			u.hotlit("run", name, "--state", "state").want(1) // this record has only the first failure
			u.hotlit(append(gate, "--accept")...).want(0, "1 cause added").lacks("from the state file")
			u.hotlit(gate...).want(0, "1 failed as expected")
			u.write("input", "bad\n")
			u.hotlit(gate...).want(1, "not in known.txt: check: .*(good|grep)")
		})
	}
}

func TestLinesThatLackAFailedLinesOutputAreNoFailuresOfTheirOwn(t *testing.T) {
	u := parallelUser(t)
	u.write("a.c", runLines("cp absent %t.1", "cat %t.1 > %t.2", "grep a %t.2", "false"))
	u.hotlit("run", "a.c", "--known", "known.txt", "--accept").want(0, "2 causes added")

	// Where a test cannot go on, the gate says what it has not seen.
	u.write("t/bash.c", runLines("cd .; false", "true"))
	u.write("t/script.txtar", "exec false\nexec true\n")
	u.write("t/last.txtar", "exec true\nexec false\n")
	u.hotlit("run", "t", "--known", "known.txt", "--accept").want(0)
	u.hotlit("run", "t", "--known", "known.txt").want(0, "bash.c:1: .*were not tried", "script.txtar:1: .*were not tried").lacks("last.txtar:2: the test")
}

func TestTwoFaultsOfOneLineHaveTwoCauses(t *testing.T) {
	u := parallelUser(t)
	u = u.with("HOTLIT_REWRITER=" + testkit.Library(t, buggyLibrary))
	rewrite := "hotswap-rewrite " + u.object("a.co", waitedClause) + " " + isaPair + " --output out.co"
	u.write("t/bash.c", runLines("cd .; "+rewrite+" | grep absent"))
	u.write("t/own.c", runLines(rewrite+" | grep absent"))
	u.write("t/printed.c", runLines("echo the same start; grep a %S/../input"))
	u.write("input", "b\n")
	gate := []string{"run", "t", "--known", "known.txt"}
	u.hotlit(append(gate, "--accept")...).want(0, "3 failed as expected")
	u.exec("rm", "input").want(0)
	u.with("AMD_COMGR_BUG=refuse").hotlit(gate...).want(1, "^3 failed", "not in known.txt: refused: ERROR", "not in known.txt: check: grep: exit status 2")
}

func TestCausesAreTheSameFromAnyDirectory(t *testing.T) {
	u := parallelUser(t)
	u.write("t/empty-1.c", runLines("true | %FileCheck %s")+"// CHECK: a\n")
	u.write("t/chatty.c", runLines("sh -c 'mktemp -u XXXXXXXX; echo \"error: no (%t)\"; exit 3'"))
	u.write("t/empty.txtar", "filecheck c\n-- c --\nCHECK: a\n")
	u.hotlit("run", "t", "--known", "t/known.txt", "--accept").want(0)
	u.hotlit("run", u.path("t"), "--known", "t/known.txt", "--repeat", "2").want(0, "3 failed as expected")
	u.exec("sh", "-c", "mv t moved && cd moved && hotlit run . --known known.txt").want(0, "3 failed as expected")
}

func TestARepeatThatFailsForAnotherCauseIsFlaky(t *testing.T) {
	u := parallelUser(t)
	u.write("a.c", runLines("sh -c 'test -e %S/ran && exit 2; touch %S/ran; exit 1'"))
	u.hotlit("run", "a.c", "--known", "known.txt", "--accept").want(0)
	u.exec("rm", "ran").want(0)
	u.hotlit("run", "a.c", "--known", "known.txt", "--repeat", "2").want(1, "^FLAKY", "run 2 failed for another cause")
}

func TestTheBundleOfAFailureAfterAKnownOneReplays(t *testing.T) {
	u := parallelUser(t)
	u.write("a.c", runLines("false"))
	u.hotlit("run", "a.c", "--known", "known.txt", "--accept").want(0)
	u.write("a.c", runLines("false", "grep absent /dev/null"))
	u.hotlit("run", "a.c", "--known", "known.txt", "--bundles", "bundles", "--json", "report.json").want(1)
	u.hotlit("repro", "--script", u.report("report.json").Tests[0].Bundle).want(1, "same failure: .*grep")
}
