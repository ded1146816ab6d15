package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/testkit"
)

var (
	e2e      = testkit.Repo("testdata", "hotswap", "e2e")
	negative = testkit.Repo("testdata", "hotswap", "negative")
)

// rewrites is a script that rewrites one instruction and checks only the status.
func rewrites(instruction string) string {
	return "compile k.s in.co\nhotswap-rewrite in.co --expect-status SUCCESS\n-- k.s --\n" + instruction + "\n"
}

func TestEveryKindOfRewriterPassesEndToEnd(t *testing.T) {
	u := parallelUser(t)
	library := testkit.Library(t, testkit.Copies)
	// Here the data API is found only through the library's dependency on Debian's comgr.
	onRealComgr := testkit.Library(t, testkit.Copies, "-DREAL_COMGR", "-lamd_comgr")
	tree := filepath.Dir(filepath.Dir(testkit.Program(t, u.dir, "build/test-lit/hotswap-rewrite", `exec `+filepath.Join(bin, "hotswap-rewrite")+` "$@"`)))
	for _, spec := range []string{"builtin", library, onRealComgr, filepath.Dir(library), filepath.Join(bin, "hotswap-rewrite"), tree} {
		u.hotlit("run", "--rewriter", spec, e2e, negative).want(0, `7 passed in .*; rewriter: `+spec)
	}
	for _, spec := range []string{"cmd:cp {in} {out}", "cmd:cat {in}"} {
		u.hotlit("run", "--rewriter", spec, e2e).want(0, "2 passed")
	}
	u.with("HOTLIT_REWRITER="+filepath.Join(bin, "hotswap-rewrite")).hotlit("run", e2e).want(0, "2 passed.*serving builtin .*not comgr")
	u.with("HOTLIT_REWRITER=cmd:false {in}").hotlit("run", e2e, "--rewriter", "hotswap-rewrite").want(1, `rerun: HOTLIT_REWRITER='cmd:false \{in\}' hotlit`)
	u.hotlit("run", e2e).want(0, `rewriter: builtin .*not comgr`)
}

func TestEndToEndCatchesEachDamage(t *testing.T) {
	u := parallelUser(t)
	each := `for (size_t i = 0; i < o->words; i++) `
	for body, want := range map[string]string{
		testkit.ChangesMach: "gfx1251",
		`((char *)memmem(o->bytes, o->size, "-gfx1250", 8))[7] = '1'; return SUCCESS;`: "target",
		`Elf64_Shdr *s = (Elf64_Shdr *)(o->bytes + ((Elf64_Ehdr *)o->bytes)->e_shoff);
		 while (!(s->sh_flags & SHF_EXECINSTR)) s++; s->sh_type = SHT_NOBITS; return SUCCESS;`: "NOBITS",
		each + `if (o->text[i] == 0xbfb00000) o->text[i] = 0xbf800000; return SUCCESS;`: "wrong",
		`o->size /= 2; return SUCCESS;`: "out.co",
		testkit.Refuses:                 "refused with ERROR: no room at 0x1A",
	} {
		u.hotlit("run", "--rewriter", testkit.Library(t, body, "-D_GNU_SOURCE"), e2e).want(1, "FAIL: .*hip.txtar", want)
	}
}

func TestUnusableRewritersAreNamedBeforeAnyTest(t *testing.T) {
	u := parallelUser(t)
	stub := testkit.Library(t, testkit.IsStub)
	debian, err := filepath.Glob("/usr/lib/*/libamd_comgr.so")
	if err != nil || len(debian) == 0 {
		t.Fatal("Debian's libamd-comgr-dev is not installed")
	}
	for spec, want := range map[string]string{
		debian[0]:                      "no amd_comgr_hotswap_rewrite symbol",
		stub:                           "stub",
		u.write("broken.so", "junk\n"): "cannot load",
		u.write("notes.txt", "junk\n"): "neither a shared library nor an executable",
		t.TempDir():                    "holds neither",
		"/no/such/file":                "no such file",
		"buitlin":                      "no such file or program",
		"cmd:cp a b":                   "no word {in}",
		"cmd:cp {in} -o={out}":         "a word of its own",
		"cmd:no-such-program {in}":     "no such program",
		testkit.Program(t, u.dir, "stub-driver", "echo RESULT: INVALID_ARGUMENT"): "stub",
	} {
		o := u.hotlit("run", "--rewriter", spec, negative).want(2, strings.ReplaceAll(want, "{", `\{`))
		if strings.Count(o.text, "\n") != 1 {
			t.Errorf("%s: want one line, got\n%s", spec, o.text)
		}
	}
	u.hotlit("run", "--rewriter", "", negative).want(2, "--rewriter is empty")
}

func TestCrashCostsOneTest(t *testing.T) {
	u := parallelUser(t)
	u.write("t/crashes.txtar", rewrites("s_sleep 1"))
	u.write("t/negated.txtar", strings.Replace(rewrites("s_sleep 1"), "hotswap-rewrite", "! hotswap-rewrite", 1))
	u.write("t/fine.txtar", rewrites("s_nop 0"))
	for body, want := range map[string]string{
		testkit.Crashes: "crashed: SIGSEGV",
		`fputs("last words\n", stderr); abort();`: "crashed: SIGABRT",
		`fputs("last words\n", stderr); exit(0);`: "crashed: it exited during the call",
	} {
		library := testkit.Library(t, strings.Replace(testkit.CrashOnSleep, testkit.Crashes, body, 1))
		specs := []string{library}
		if body == testkit.Crashes {
			specs = append(specs, testkit.Program(t, u.dir, "driver", fmt.Sprintf(`HOTLIT_REWRITER=%s %s/hotswap-rewrite "$@"`, library, bin)))
		}
		for _, spec := range specs {
			o := u.hotlit("run", "--rewriter", spec, "t").want(1, want, "last words", `rerun: hotlit run -v --keep --rewriter \S+ t/crashes.txtar`).lacks("goroutine")
			if diff := cmp.Diff(map[string]string{"t/crashes.txtar": "CRASH", "t/negated.txtar": "CRASH", "t/fine.txtar": "PASS"}, o.results()); diff != "" {
				t.Errorf("%s:\n%s", body, diff)
			}
		}
	}
	u.hotlit("run", "--rewriter", `cmd:sh -c 'kill -SEGV $$' {in}`, "t/negated.txtar").want(1, "CRASH", "SIGSEGV")
}

func TestHangCostsOneTest(t *testing.T) {
	u := parallelUser(t)
	u.write("t/hangs.txtar", "! hotswap-rewrite "+u.object("in.co", "s_sleep 1")+" --output out.co\n")
	library := testkit.Library(t, strings.Replace(testkit.CrashOnSleep, testkit.Crashes, `fputs("last words\n", stderr); `+testkit.Hangs, 1))
	u.hotlit("run", "--rewriter", library, "--timeout", "2", "t").want(1, "^TIMEOUT: ", "timed out after 2s", "last words", "rerun: .*--timeout 2s")
}

func TestLibraryMisbehaviourIsNoPass(t *testing.T) {
	u := parallelUser(t)
	u.write("options.txtar", "compile k.s in.co\n! hotswap-rewrite in.co --strict-mode --output out.co\n-- k.s --\ns_nop 0\n")
	u.hotlit("run", "--rewriter", testkit.Library(t, testkit.Copies, "-DNO_OPTIONS"), "options.txtar").want(1, "FAIL", "_with_options")
	u.hotlit("run", "--rewriter", "cmd:cp {in} {out}", "options.txtar").want(1, "cannot be given comgr's options")

	u.write("t.txtar", rewrites("s_nop 0"))
	for statements, want := range map[string]string{
		"": "SUCCESS and no output",
		`((struct data *)in.handle)->bytes[9]++; *out = in;`: "modified its input",
	} {
		library := testkit.SharedObject(t, "#define amd_comgr_hotswap_rewrite unused\n#include \"minicomgr.h\"\n#undef amd_comgr_hotswap_rewrite\n"+
			"int amd_comgr_hotswap_rewrite(data_t in, char *s, char *t, data_t *out) {"+statements+"return 0;}")
		u.hotlit("run", "--rewriter", library, "t.txtar").want(1, want)
	}
	u.hotlit("run", "--rewriter", "cmd:true {in} {out}", "t.txtar").want(1, "without giving an object")
	u.hotlit("run", "--rewriter", testkit.Program(t, u.dir, "silent", "exit 0"), "t.txtar").want(1, "did not print")
}

func TestSanitizerIsPreloaded(t *testing.T) {
	t.Parallel()
	u := releaseUser(t) // a test binary built with -race cannot share a process with a sanitizer
	u.write("t.txtar", rewrites("s_nop 0"))
	u.hotlit("run", "--rewriter", testkit.Library(t, testkit.Copies, "-fsanitize=address"), "t.txtar").want(0)
	overflows := testkit.Library(t, `volatile char c = o->bytes[o->size]; return SUCCESS;`, "-fsanitize=address")
	u.hotlit("run", "--rewriter", overflows, "t.txtar").want(1, "CRASH", "heap-buffer-overflow")
}

func TestWorkersAreReusedPerEnvironment(t *testing.T) {
	u := parallelUser(t)
	// Like comgr, it reads its variable once.
	library := testkit.Library(t, `static int calls; static char *mode; if (!calls++) mode = getenv("AMD_COMGR_MODE");
		fprintf(stderr, "call %d mode %s\n", calls, mode ? mode : "none"); return SUCCESS;`)
	script := func(first, second string) string {
		return strings.Replace(rewrites("s_nop 0"), "-- k.s", "stderr '^call "+first+" mode none$'\n"+
			"env AMD_COMGR_MODE=x\nhotswap-rewrite in.co --output out.co\nstderr '^call 1 mode x$'\n"+
			"hotswap-rewrite in.co --output out.co\nstderr '\\Acall "+second+" mode x\\n\\z'\n-- k.s", 1)
	}
	u.write("reused.txtar", script("2", "2")) // the probe was the first call
	u.write("isolated.txtar", script("1", "1"))
	u.hotlit("run", "--rewriter", library, "reused.txtar").want(0)
	u.hotlit("run", "--rewriter", library, "--isolate", "isolated.txtar").want(0)

	// A LIT file has a PWD of its own, which must not cost another load of the library.
	u.write("reused.s", `// RUN: %clang -target amdgcn-amd-amdhsa -mcpu=gfx1250 -nostdlib %s -o %t.in
// RUN: hotswap-rewrite %t.in amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 --output %t.out 2>&1 | %FileCheck %s
// CHECK: call 2 mode none
s_nop 0
`)
	u.env = u.env.With("PWD="+u.dir, "OLDPWD=/") // as a shell sets them
	u.hotlit("run", "--rewriter", library, "reused.s").want(0)
}

func TestCrashInReusedWorkerIsRetriedAndReported(t *testing.T) {
	u := parallelUser(t)
	library := testkit.Library(t, `static int calls; if (calls++) abort(); return SUCCESS;`)
	u.write("t.txtar", rewrites("s_nop 0"))
	u.hotlit("run", "--rewriter", library, "t.txtar").want(0, "^PASS", "warning: the rewriter crashed in a process that had served", "SIGABRT")
	u.hotlit("run", "--rewriter", library, "--ci", "t.txtar").want(1, "^FLAKY")
	u.hotlit("run", "--rewriter", library, "--ci", "--isolate", "t.txtar").want(0).lacks("warning")
}

func TestDisplacementToggleReachesC(t *testing.T) {
	u := parallelUser(t)
	u.write("t.txtar", "compile k.s in.co\nhotswap-rewrite in.co --check-displacement-toggle --output out.co\nstdout 'TOGGLE: OBSERVED'\n-- k.s --\ns_nop 0\n")
	const body = `char *v = getenv("AMD_COMGR_HOTSWAP_DISABLE_DISPLACEMENT"); static int on = -1; if (%s) on = v && *v == '1'; o->text[0] += on; return SUCCESS;`
	u.hotlit("run", "--rewriter", testkit.Library(t, fmt.Sprintf(body, "1")), "t.txtar").want(0)
	u.hotlit("run", "--rewriter", testkit.Library(t, fmt.Sprintf(body, "on < 0")), "t.txtar").want(1, "toggle had no effect")
}

func TestBuildTreeGivesDriverPathAndLLVM(t *testing.T) {
	u := parallelUser(t)
	llvm, _ := testkit.LLVM().Dir()
	if err := os.Symlink(llvm, u.path("its-llvm")); err != nil {
		t.Fatal(err)
	}
	testkit.Program(t, u.dir, "build/test-lit/hotswap-rewrite", `echo "RESULT: SUCCESS"; echo "got $4"`)
	testkit.Program(t, u.dir, "build/test-lit/other-driver", `echo "$LD_LIBRARY_PATH $LLVM_PATH $AMD_COMGR_CACHE"`)
	u.write("build/test-lit/lit.site.cfg.py", fmt.Sprintf("config.llvm_tools_dir = r\"%s\"\n", u.path("its-llvm")))
	u.write("t.c", fmt.Sprintf(`// RUN: (hotswap-rewrite a b c --new-flag; other-driver; echo %%clang) | %%FileCheck %%s
// CHECK: got --new-flag
// CHECK: %[1]s/build %[1]s 0
// CHECK: %[1]s/its-llvm/clang
`, u.dir))
	u.with("HOTLIT_LLVM=").hotlit("run", "--rewriter", "build", "t.c").want(0)
}
