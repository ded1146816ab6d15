package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

// copies leaves every instruction as it is, which is wrong for any that needs a patch.
const copies = "cmd:cp {in} {out}"

// failures lists a test's failures as "STEP: CLASS", in order.
func failures(e result.Entry) string {
	var all []string
	for _, f := range e.Failures {
		all = append(all, fmt.Sprintf("%s: %s", strings.Split(f.Step, "@")[0], f.Causes[0].Cause.Class))
	}
	return strings.Join(all, ", ")
}

func TestEveryFailureOfAScriptIsReported(t *testing.T) {
	u := parallelUser(t)
	const files = "-- a.s --\n" + dsLoad + "// CHECK: ds_load_b32\n-- b.s --\ns_nop 0\n-- c.s --\n" + dsLoad
	u.write("t.txtar", "stanza a.s\nexists absent\nstanza b.s --unchanged\nstanza c.s\nexec false\nexec false\n"+files)
	u.hotlit("run", "t.txtar", "--rewriter", copies, "--json", "r.json").want(1, `t.txtar:2: exists absent\n.*absent does not exist`)
	before := u.report("r.json").Tests[0]
	if got, want := failures(before), "a.s: wrong, a.s: check, exists: check, c.s: wrong, exec: check"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}

	// Steps and causes survive edits to other lines, and a run in another directory.
	u.write("t.txtar", "# more\nenv A=1\n"+u.read("t.txtar"))
	u.hotlit("run", "t.txtar", "--rewriter", copies, "--json", "r.json").want(1)
	for i, f := range u.report("r.json").Tests[0].Failures {
		if was := before.Failures[i]; f.Step != was.Step || !reflect.DeepEqual(f.Causes, was.Causes) || f.Line != was.Line+2 {
			t.Errorf("got %+v, was %+v", f, was)
		}
	}
}

func TestAWrongRewriteDoesNotStopALITFile(t *testing.T) {
	u := parallelUser(t)
	rewrite := "hotswap-rewrite " + u.object("in.co", dsLoad) + bothISAs + "--output %t"
	u.write("t/a.c", runLines(rewrite, rewrite, "false", "false"))
	u.write("t/bash.c", runLines("true", "for i in 1; do env -i PATH=$PATH "+rewrite+"; done", "false"))
	u.write("t/xfail.c", "// XFAIL: *\n"+runLines(rewrite, "false"))
	u.hotlit("run", "t", "--verify", "--rewriter", copies, "--json", "r.json").want(1)
	want := []string{"hotswap-rewrite: wrong, hotswap-rewrite: wrong, false: check", "for: wrong, false: check", "hotswap-rewrite: wrong, false: check"}
	for i, e := range u.report("r.json").Tests {
		if failures(e) != want[i] || e.Failures[0].Step == e.Failures[1].Step {
			t.Errorf("%s: got %s, want %s: %+v", e.Name, failures(e), want[i], e.Failures)
		}
	}
}

func TestStanzasWithoutChecks(t *testing.T) {
	u := parallelUser(t)
	u.runRows(".txtar", map[string]row{
		"changed":   {"stanza k.s\n-- k.s --\n" + dsLoad, pass, "^$"},
		"unchanged": {"stanza k.s\n" + nop, fail, "tests nothing"},
		"may-keep":  {"stanza k.s --may-keep\n" + nop, pass, "^$"},
		"misspelt":  {"stanza k.s\n-- k.s --\n" + dsLoad + "// CHECK-NXET: v_nop\n", fail, "CHECK-NXET"},
		"late":      {"stanza k.s\n-- k.s --\n" + dsLoad + "// CHECKS follow. CHECK: v_nop\n", fail, "not found"},
		"only-not":  {"stanza k.s --implicit-check-not 2addr\n-- k.s --\n" + dsLoad, pass, "^$"},
	})
	u.write("refusal.txtar", "stanza k.s --may-refuse\n-- k.s --\n"+dsLoad)
	u.hotlit("run", "refusal.txtar", "--rewriter", "cmd:false {in}").want(0, "which the stanza allows")
	u.hotlit("run", "refusal.txtar", "--rewriter", copies).want(1, "wrong")
}

func TestProgramsThatNobodySawFail(t *testing.T) {
	parallelUser(t).runRows(".txtar", map[string]row{
		"not-found":      {"! exec sh -c 'exit 127'\n", fail, "could not start"},
		"not-executable": {"! exec sh -c 'exit 126' &\nwait\n", fail, "could not start"},
		"other-status":   {"! exec sh -c 'exit 125'\n", pass, "^$"},
		"crashes":        {"exec sh -c 'touch x; kill -SEGV $$' &\nexec sh -c 'until test -e x; do sleep 0.01; done; sleep 0.1'\n", result.Crash, ":1: .*SIGSEGV"},
		"fails":          {"exec sh -c 'touch x; false' &\nexec sh -c 'until test -e x; do sleep 0.01; done; sleep 0.1'\n", fail, ":1: .*exit status 1"},
		"still-runs":     {"exec sleep 100 &\nexec true\n", pass, "^$"},
		"is-killed":      {"exec sleep 100 &\nkill\nexec true\n", pass, "^$"},
	})
}

func TestUpdateWritesOnlyWhatPassesItsNextRun(t *testing.T) {
	u := parallelUser(t)
	u.typing("s_clause 1\nglobal_load_b32 v0, v[2:3], off\nglobal_load_b32 v1, v[2:3], off\n"+dsLoad).hotlit("new", "made.txtar", "-").want(0)
	rows := map[string]row{
		"directory":  {"exec pwd\ncmp stdout g\n-- g --\nold\n", fail, "would fail its next run"},
		"read-first": {"grep old g\nexec echo new\ncmp stdout g\n-- g --\nold\n", fail, "would fail its next run"},
		"regression": {strings.Replace(u.read("made.txtar"), "made.s", "made.s --allow residue", 1), fail, "not updated: ds_load_2addr.* is still in the source"},
	}
	u.runRows(".txtar", rows, "--update", "--rewriter", testkit.Library(t, testkit.PatchesInPlace))
	for name, r := range rows {
		if u.read("t/"+name+".txtar") != r.text {
			t.Errorf("%s was changed", name)
		}
	}
}

func TestChecksThatCannotFail(t *testing.T) {
	t.Parallel()
	stanza := func(check string) string { return dsStanza + "// CHECK-NOT: " + check + "\n" }
	lit := func(source, checks string) string {
		in := testkit.Write(t, t.TempDir(), "in.co", testkit.Compile(t, "k.s", source))
		return runLines("hotswap-rewrite "+in+bothISAs+"--output %t", "%llvm-objdump -d %t | %FileCheck %s") + checks
	}
	rows := map[string]row{
		"no-instruction.txtar": {stanza("ds_read2_b32"), pass, ":9: CHECK-NOT: ds_read2_b32 cannot fail"},
		"other-trigger.txtar":  {stanza("ds_load_2addr_b64"), pass, "cannot fail"},
		"removed.txtar":        {stanza("ds_load_2addr"), pass, "^$"},
		"guard.txtar":          {stanza("s_and_b32 m0"), pass, "^$"},
		"weak.c":               {lit(dsLoad, "// CHECK: ds_load\n"), pass, ":2: these checks also pass on the rewrite's input"},
		"strong.c":             {lit(dsLoad, "// CHECK: ds_load_b32\n"), pass, "^$"},
		"negative.c":           {lit(dsLoad, "// CHECK-NOT: ds_read2\n// CHECK: ds_load_b32\n"), pass, ":3: CHECK-NOT: ds_read2 cannot fail"},
		"no-change.c":          {lit("s_nop 0\n", "// CHECK: s_nop\n// CHECK-NOT: ds_load_2addr\n"), pass, "^$"},
	}
	newUser(t).runRows("", rows, "--ci", "--rewriter", "builtin")
	for name, r := range rows {
		if r.message != "^$" {
			rows[name] = row{r.text, fail, r.message}
		}
	}
	newUser(t).runRows("", rows, "--strict")
}

func TestSettingsReachTheVerifier(t *testing.T) {
	u := parallelUser(t)
	u.write("t/a.c", runLines("hotswap-rewrite "+u.object("in.co", dsLoad)+bothISAs+"--output %t", "test -e %t"))
	u.write("t/skipped.txtar", "[errata:none] skip\nexec true\n")
	run := func(flags ...string) outcome {
		return u.hotlit(append([]string{"run", "t", "--verify", "--ci", "--rewriter", copies}, flags...)...)
	}
	run().want(1, "wrong: residue")
	run("--allow", "residue").want(0, "^2 passed")
	run("--allow", "resdue").want(2, "unknown rule")
	u.write("elsewhere/my.toml", "allow = ['residue']\nerrata = 'none'\nexpected-skips = ['t/skip*']\n")
	run("--config", "elsewhere/my.toml").want(0, "^1 passed, 1 skipped")
	run("--config", "elsewhere/my.toml", "--errata", "comgr").want(0, "^2 passed")
	run("--config", "absent.toml").want(2, "absent.toml: no such file")
	run("--errata", "rocjistu").want(2, "did you mean rocjitsu")
}

func TestAFailedCheckHidesNoLaterOne(t *testing.T) {
	u := parallelUser(t)
	u.write("t.txtar", compiled+"hotswap-rewrite in.co --output out.co\nverify in.co out.co\nelfcheck out.co mach=gfx942\n"+
		"elfcheck absent.co mach=gfx942\nexec false\n-- k.s --\n"+dsLoad)
	u.hotlit("run", "t.txtar", "--rewriter", copies, "--json", "r.json").want(1)
	if got, want := failures(u.report("r.json").Tests[0]), "verify: wrong, elfcheck: check, elfcheck: error"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAnUnprovenRewriteIsNamedAndCounted(t *testing.T) {
	u := parallelUser(t)
	// Nothing says what s_sleep does, so its replacement cannot be judged.
	shortens := testkit.Library(t, `if (o->text[0] == 0xbf830007) o->text[0]--; return SUCCESS;`)
	u.typing("s_sleep 7\ns_sleep 9\n").hotlit("new", "t.txtar", "-", "--trigger", "s_sleep", "--rewriter", shortens).want(0, "trigger was left as it is: s_sleep 9").lacks("is: s_sleep 7")
	u.hotlit("run", "t.txtar", "--ci", "-s", "--rewriter", shortens, "--junit", "r.xml").want(0, "t.txtar:1: unproven: ", "^1 passed, 1 unproven rewrite")
	if !strings.Contains(u.read("r.xml"), "line 1: unproven: ") {
		t.Error(u.read("r.xml"))
	}
	u.hotlit("run", "t.txtar", "--strict", "--rewriter", shortens).want(1, "verify: unproven")
	u.write("hotlit.toml", "[defaults]\nstrict = true\n")
	u.hotlit("run", "t.txtar", "--rewriter", shortens).want(1, "verify: unproven")
}

func TestErrataTravelWithTheirFailure(t *testing.T) {
	u := parallelUser(t)
	u.write("my.toml", "base = 'comgr'\n[[erratum]]\nname = 'sleep'\nmatch = 's_sleep'\n")
	path := u.bundleOf("t.txtar", sleepScript, "--errata", "my.toml")
	u.write("t.txtar", sleepScript)
	u.hotlit("run", "t.txtar", "--errata", "my.toml", "--state", "state").want(1, "wrong: residue")
	u.write("my.toml", "base = 'comgr'\n")
	u.hotlit("run", "t.txtar", "--errata", "my.toml", "--state", "state").want(0)
	u.hotlit("repro", path).want(1, "^same failure: wrong: residue s_sleep")
	u.hotlit("repro", path, "--script").want(1, "^same failure: wrong: residue s_sleep")
}

func TestAFailureThatTheOtherProfileAllowsSaysSo(t *testing.T) {
	u := parallelUser(t)
	u.write("t.txtar", "stanza k.s\n-- k.s --\ns_barrier_signal_isfirst -1\n")
	u.hotlit("run", "t.txtar", "--rewriter", copies).want(1, "not wrong under --errata rocjitsu")
}
