package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/testkit"
)

// bundleOf runs a test that must fail, removes it, and returns its bundle.
func (u *user) bundleOf(name, text string, flags ...string) string {
	u.Helper()
	u.write(name, text)
	u.hotlit(append([]string{"run", name, "--bundles", "bundles", "--json", "report.json"}, flags...)...).want(1, `^  bundle: bundles/`)
	u.exec("rm", name).want(0)
	return u.report("report.json").Tests[0].Bundle
}

// forged returns a bundle as a stranger might have changed it.
func (u *user) forged(path string, edit func(*bundle.Bundle)) string {
	u.Helper()
	b, err := bundle.Read(u.path(path))
	if err != nil {
		u.Fatal(err)
	}
	edit(b)
	var entry result.Entry
	b.Save(u.TempDir(), &entry)
	return entry.Bundle
}

const (
	bothISAs    = " amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 "
	sleepSource = "s_sleep 7\n"
	sleepScript = "compile k.s in.co\nhotswap-rewrite in.co --output out.co\nverify in.co out.co\n-- k.s --\n" + sleepSource
	// addsToSleep is wrong, and changes its own output.
	addsToSleep = `for (size_t i = 0; i < o->words; i++) if (o->text[i] >> 16 == 0xbf83) o->text[i]++; return SUCCESS;`
)

func TestEveryStepReplays(t *testing.T) {
	t.Parallel()
	libraries := map[string]string{"builtin": "builtin"}
	for name, body := range map[string]string{"crashes": testkit.CrashOnSleep, "refuses": testkit.Refuses, "copies": testkit.Copies,
		"mach": testkit.ChangesMach, "adds": addsToSleep} {
		libraries[name] = testkit.Library(t, body)
	}
	script := func(lines, source string) string { return "compile k.s in.co\n" + lines + "\n-- k.s --\n" + source }
	object := testkit.Write(t, t.TempDir(), "in.co", testkit.Compile(t, "k.s", sleepSource))
	lit := func(lines ...string) string {
		return strings.NewReplacer("REWRITE", "hotswap-rewrite "+object+bothISAs, "INPUT", object).Replace("// RUN: "+strings.Join(lines, "\n// RUN: ")) + "\n"
	}
	const rewrite = "hotswap-rewrite in.co --output out.co\n"
	for name, c := range map[string]struct {
		text, faulty, signature string
		fixed                   string // builtin if empty
		flags                   []string
	}{
		"trial.txtar":     {text: dsStanza, faulty: "copies", signature: "wrong: residue"},
		"driver.txtar":    {text: sleepScript, faulty: "refuses", signature: "refused: ERROR: no room at _"},
		"verify.txtar":    {text: sleepScript, faulty: "adds", signature: "wrong: "},
		"elfcheck.txtar":  {text: script(rewrite+"elfcheck out.co mach=gfx1250", sleepSource), faulty: "mach", signature: "check: elfcheck mach"},
		"same.txtar":      {text: script(rewrite+"cmp in.co out.co", sleepSource), faulty: "adds", signature: "check: the rewrite's output differs"},
		"stable.txtar":    {text: script(rewrite+"hotswap-rewrite out.co --output again.co\ncmp out.co again.co", sleepSource), faulty: "adds", signature: "unstable"},
		"objdump.txtar":   {text: script(rewrite+"objdump -d out.co\nfilecheck k.s", sleepSource+"// CHECK: s_sleep 7\n"), faulty: "adds", signature: "check: CHECK: s_sleep 7"},
		"listing.txtar":   {text: "stanza k.s --allow residue\n-- k.s --\n" + dsLoad + "// CHECK: ds_load_b32\n", faulty: "copies", signature: "check: CHECK: ds_load_b32"},
		"raw.txtar":       {text: "stanza k.s --raw --allow residue\n-- k.s --\n" + dsLoad + "// CHECK: ds_load_b32\n", faulty: "copies", signature: "check: CHECK: ds_load_b32"},
		"unchanged.txtar": {text: "stanza k.s --unchanged --allow residue\n-- k.s --\n" + dsLoad, faulty: "builtin", fixed: "copies", signature: "check: the rewrite changed the code"},
		// A copy gives equal bytes for both requests, and only the second is to blame.
		"second of two.txtar": {text: script("hotswap-rewrite in.co --output a.co\nhotswap-rewrite in.co --entry-trampolines --output out.co\nobjdump -d out.co\nfilecheck k.s", "s_nop 0\n// CHECK: global_\n"),
			faulty: "copies", signature: "check: CHECK: global_"},

		"driver.s":  {text: lit("REWRITE --output %t | %FileCheck %s") + "// CHECK: SUCCESS\n", faulty: "refuses", signature: "refused: ERROR"},
		"verify.s":  {text: lit("REWRITE --output %t"), flags: []string{"--verify"}, faulty: "adds", signature: "wrong: "},
		"stdout.s":  {text: lit("REWRITE --check-idempotent | %FileCheck %s") + "// CHECK: IDEMPOTENT: YES\n", faulty: "adds", signature: "check: CHECK: IDEMPOTENT: YES"},
		"log.s":     {text: lit("env AMD_COMGR_EMIT_VERBOSE_LOGS=1 REWRITE --output %t 2>&1 | %FileCheck %s") + "// CHECK: hotswap:\n", faulty: "copies", signature: "check: CHECK: hotswap:"},
		"readelf.s": {text: lit("REWRITE --output %t", "%llvm-readelf -h %t | %FileCheck %s") + "// CHECK: 0x549\n", faulty: "mach", signature: "check: CHECK: 0x549"},
		"same.s":    {text: lit("REWRITE --output %t", "cmp INPUT %t"), faulty: "adds", signature: "check: the rewrite's output differs"},
		"stable.s":  {text: lit("REWRITE --output %t", "hotswap-rewrite %t"+bothISAs+"--output %t2", "cmp %t %t2"), faulty: "adds", signature: "unstable"},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			path := u.bundleOf(name, c.text, append(c.flags, "--rewriter", libraries[c.faulty])...)
			u.hotlit("repro", path, "--rewriter", libraries[c.faulty]).want(1, "^same failure: "+c.signature).lacks("the rewriter was")
			if c.fixed == "" {
				c.fixed = "builtin"
			}
			u.hotlit("repro", path, "--rewriter", libraries[c.fixed]).want(0, "^no failure", "^differs: +the rewriter was")
			other := libraries["refuses"]
			if c.faulty == "refuses" {
				other = libraries["crashes"]
			}
			if name != "log.s" { // a refusal is logged
				u.hotlit("repro", path, "--rewriter", other).want(1, "^another failure: (crash|refused)")
			}
		})
	}
}

func TestACrashReplaysWithoutLLVMOrTheTest(t *testing.T) {
	u, library := parallelUser(t), testkit.Library(t, testkit.CrashOnSleep)
	path := u.with("AMD_COMGR_X=1", "TOKEN=hunter2").bundleOf("a b.txtar", sleepScript, "--rewriter", library)
	bare := u.with("PATH="+bin, "HOTLIT_LLVM="+u.path("none"), "AMD_COMGR_Y=2")
	bare.hotlit("repro", path, "--rewriter", library).want(1, "last words", "^same failure: crash: SIGSEGV$",
		"LLVM was .*, and is absent", "AMD_COMGR_X=1 was set", "AMD_COMGR_Y=2 is set here")
	// The library that the bundle names is still there, and is not used.
	bare.hotlit("repro", path).want(0, `^rewriter: builtin \(hotlit's reference, not comgr\)`)
	u.exec("python3", "-m", "zipfile", "-e", path, "unpacked").want(0)
	u.exec("grep", "-r", "hunter2", "unpacked").want(1)
	u.hotlit("repro", path, "--script", "--rewriter", library).want(1, "a b.txtar:2", "^same failure")
	u.hotlit("repro", path, "--script").want(0, "the test passes")
	u.hotlit("repro", "report.json").want(2, "report.json: not a bundle")
}

func TestAssertionsAreToldApart(t *testing.T) {
	u := parallelUser(t)
	asserts := func(condition string) string {
		return testkit.Library(t, "assert("+condition+"); return SUCCESS;", "-include", "assert.h")
	}
	path := u.bundleOf("t.txtar", sleepScript, "--rewriter", asserts("o->words == 99"))
	u.hotlit("repro", path, "--rewriter", asserts("o->size == 99")).want(1, "^recorded: crash: SIGABRT: Assertion .o->words", "^another failure")
}

func TestATimeoutReplaysWithItsOwnLimit(t *testing.T) {
	u, slow := parallelUser(t), testkit.Library(t, `if (o->words > 1) sleep(30); return SUCCESS;`)
	in := u.object("in.co", sleepSource)
	path := u.bundleOf("t.s", "// RUN: hotswap-rewrite "+in+bothISAs+"\n", "--rewriter", slow, "--timeout", "1")
	u.hotlit("repro", path, "--rewriter", slow).want(1, "timed out after 1s", "^same failure: timeout")
}

func TestWhatCannotBeReplayedIsNeverAPass(t *testing.T) {
	t.Parallel()
	refuses := testkit.Library(t, testkit.Refuses)
	t.Run("a program", func(t *testing.T) {
		u := parallelUser(t)
		path := u.bundleOf("t.txtar", "exec touch "+u.path("ran")+"\nexec false\n")
		u.exec("rm", "ran").want(0)
		u.hotlit("repro", path).want(2, "cannot be replayed", "--script", "exec false")
		if u.exists("ran") {
			t.Error("the bundle's script ran without --script")
		}
		u.hotlit("repro", path, "--script").want(1, "^same failure")
		u.hotlit("repro", u.forged(path, func(b *bundle.Bundle) { b.Script.Text = []byte("skip\n") }), "--script").want(2, "skipped here")
	})
	t.Run("a refusal that the test expects", func(t *testing.T) {
		u := parallelUser(t)
		line := "// RUN: not hotswap-rewrite " + u.object("in.co", sleepSource) + bothISAs
		u.hotlit("repro", u.bundleOf("t.s", line+"&& false\n", "--rewriter", refuses)).want(2, "cannot be replayed")
		path := u.bundleOf("t.s", line+"| %FileCheck %s\n// CHECK: RESULT\n", "--rewriter", refuses)
		u.hotlit("repro", path, "--rewriter", refuses).want(1, "^same failure: check")
		u.hotlit("repro", path).want(2, "exit status has changed")
	})
	t.Run("a hollow pass", func(t *testing.T) {
		u := parallelUser(t)
		path := u.bundleOf("t.s", "// RUN: echo\n", "--ci", "--rewriter", "builtin")
		u.hotlit("repro", path).want(2, "asserts nothing")
		u.hotlit("repro", path, "--script").want(1, "^same failure")
	})
	t.Run("a variable", func(t *testing.T) {
		u, steered := parallelUser(t), testkit.Library(t, `return getenv("STEER") ? ERROR : SUCCESS;`)
		path := u.bundleOf("t.txtar", "env STEER=1\n"+sleepScript, "--rewriter", steered)
		u.hotlit("repro", path, "--rewriter", steered).want(2, "passes without STEER")
		u.with("STEER=1").hotlit("repro", path, "--rewriter", steered).want(1, "^same failure")
	})
}

func TestABundleChoosesNoProgramOrPath(t *testing.T) {
	u := parallelUser(t)
	path := u.bundleOf("t.txtar", sleepScript, "--rewriter", testkit.Library(t, testkit.Refuses))
	victim := u.path("victim")
	program := testkit.Program(t, u.dir, "program", "touch "+victim)
	spy := "cmd:" + testkit.Program(t, u.dir, "spy", `env | grep victim >`+u.path("seen")+`; cp "$1" "$2"`) + " {in} {out}"
	for name, c := range map[string]struct {
		edit   func(*bundle.Bundle)
		status int
	}{
		"rewriter": {func(b *bundle.Bundle) { b.Rewriter.Spec, b.LLVM.Dir = program, u.dir }, 0},
		"output":   {func(b *bundle.Bundle) { b.Evidence.DriverArgs = []string{"--output", victim, "--dump", victim} }, 0},
		"flag":     {func(b *bundle.Bundle) { b.Evidence.DriverArgs = []string{"--log", victim} }, 2},
		"viewer":   {func(b *bundle.Bundle) { b.Evidence.Step, b.Evidence.View = "filecheck", program }, 2},
		"viewer's flag": {func(b *bundle.Bundle) {
			b.Evidence.Step, b.Evidence.View, b.Evidence.ViewArgs = "filecheck", "llvm-objdump", []string{"@" + program}
		}, 2},
		"step": {func(b *bundle.Bundle) { b.Evidence.Step = "from a later release" }, 2},
		"variables": {func(b *bundle.Bundle) {
			b.Evidence.Variables = []string{"LD_PRELOAD=victim", "AMD_COMGR_REDIRECT_LOGS=victim", "AMD_COMGR_DRIVER_OPTIONS_APPEND=-fplugin=victim"}
		}, 2},
	} {
		u.hotlit("repro", u.forged(path, c.edit), "--rewriter", spy).want(c.status)
		if u.exists("victim") || u.exists("seen") && u.read("seen") != "" {
			t.Fatalf("the bundle's %s was obeyed", name)
		}
	}
	u.hotlit("repro", u.forged(path, func(b *bundle.Bundle) { b.Name = "../../\x1b[2Jvictim.txtar" }), "--script").want(0, `\\x1b`).lacks("\x1b")
}

func TestBundlesOfDifferentTestsDoNotCollide(t *testing.T) {
	u := parallelUser(t)
	names := []string{"a/t.txtar", "b/t.txtar", "a/T.txtar", "a/t?.txtar", "a/t*.txtar", "a/" + strings.Repeat("long", 60) + ".txtar"}
	for _, name := range names {
		u.write(name, "exec false\n")
	}
	u.hotlit("run", "a", "b", "--bundles", "out").want(1)
	written, _ := filepath.Glob(u.path("out/*.zip"))
	folded := map[string]bool{}
	for _, path := range written {
		folded[strings.ToLower(path)] = true
	}
	if len(folded) != len(names) {
		t.Errorf("%d tests left the bundles %q", len(names), written)
	}
}

func TestDebugger(t *testing.T) {
	t.Parallel()
	crashes := testkit.SharedObject(t, string(testkit.Read(t, testkit.Repo("examples", "crash.c"))))
	const gdb, frame = "gdb -batch -ex run -ex bt", `^#0 .*replacement_for .*mock\.c`
	t.Run("gdb", func(t *testing.T) {
		u := parallelUser(t)
		path := u.bundleOf("t.txtar", sleepScript, "--rewriter", crashes)
		u.typing("run\nbt\nquit\n").hotlit("repro", path, "--rewriter", crashes, "--debugger", "gdb").want(1, `#0 .*replacement_for`, `#1 .* patch `, "same failure")
		u.hotlit("repro", path, "--debugger", "gdb").want(2, "needs a library or a program")
		u.hotlit("repro", path, "--debugger", "no-such-debugger").want(2, "no such program")
	})
	t.Run("rewrite", func(t *testing.T) {
		u := parallelUser(t)
		u.hotlit("rewrite", u.object("in.co", sleepSource), "--rewriter", crashes, "--debugger", gdb).want(1, frame, "did not finish under gdb")
		if u.exists("in.rewritten.co") {
			t.Error("a call that crashed left an output")
		}
	})
	t.Run("a command that prints its object", func(t *testing.T) {
		u := parallelUser(t)
		u.hotlit("rewrite", u.object("it's.co", sleepSource), "--rewriter", "cmd:cat {in}", "--debugger", gdb).want(0, "SUCCESS: unchanged").lacks("\x7fELF")
		u.hotlit("rewrite", "it's.co", "--rewriter", `cmd:sh -c 'cat "$0"; kill -SEGV $$' {in}`, "--debugger", gdb).want(1, "received signal SIGSEGV", "did not finish")
	})
	t.Run("a prefix", func(t *testing.T) {
		u := parallelUser(t)
		in := u.object("in.co", "s_sleep 1\n")
		slow := testkit.Program(t, u.dir, "slow", `echo wrapped >&2; sleep 0.3; exec "$@"`)
		for _, spec := range []string{crashes, filepath.Join(bin, "hotswap-rewrite"), "cmd:cp {in} {out}"} {
			u.hotlit("rewrite", in, "--rewriter", spec, "--debugger", slow, "--timeout", "0.1").want(0, "^wrapped", "^SUCCESS")
		}
	})
	t.Run("valgrind", func(t *testing.T) {
		u := parallelUser(t)
		const valgrind = "valgrind -q --error-exitcode=9"
		overruns := testkit.Library(t, `if (o->text[0] == 0xbf830007) o->bytes[o->size] = 0; return SUCCESS;`)
		path := u.bundleOf("t.txtar", sleepScript, "--rewriter", crashes)
		u.hotlit("repro", path, "--rewriter", overruns, "--debugger", valgrind).want(1, `Invalid write of size 1\n.* patch `, "^another failure").lacks("Conditional jump")
	})
}
