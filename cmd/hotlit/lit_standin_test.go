package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/testkit"
)

// comgrUser has the mock sources, and hotlit under lit's name at tools/llvm-lit, beside a clang that does not work.
func comgrUser(t *testing.T) *user {
	u := parallelUser(t).with("HOTLIT_LLVM=", "HOTLIT_TEST_DRIVER="+filepath.Join(bin, "hotswap-rewrite"))
	for _, file := range txtar.Parse(testkit.Read(t, testkit.Repo("cmd", "hotlit", "testdata", "trees.txtar"))).Files {
		u.write(file.Name, string(file.Data))
	}
	testkit.Program(t, u.dir, "tools/clang", "exit 1")
	if err := os.Symlink(filepath.Join(bin, "hotlit"), u.path("tools/llvm-lit")); err != nil {
		t.Fatal(err)
	}
	return u
}

func (u *user) configure(sources, build, lit string, flags ...string) {
	u.Helper()
	llvm, _ := testkit.LLVM().Dir()
	args := []string{"-S", sources, "-B", build, "-DLLVM_LIT_PATH=" + lit, "-DREAL_TOOLS=" + llvm, "-DHAS_AMDGPU=1"}
	u.exec("cmake", append(args, flags...)...).want(0)
}

// litCodes reads the report that -o wrote.
func (u *user) litCodes(name string) map[string]string {
	u.Helper()
	var report struct{ Tests []struct{ Name, Code string } }
	if err := json.Unmarshal([]byte(u.read(name)), &report); err != nil {
		u.Fatal(err)
	}
	codes := map[string]string{}
	for _, test := range report.Tests {
		codes[test.Name] = test.Code
	}
	return codes
}

func TestCMakeRunsHotlitInLitsPlace(t *testing.T) {
	for sources, site := range map[string]string{"comgr": "build/test-lit", "llvm": "build/tools/comgr/test-lit"} {
		t.Run(sources, func(t *testing.T) {
			u := comgrUser(t)
			u.configure(sources, "build", u.path("tools/llvm-lit"))
			check := []string{"--build", "build", "--target", "test-lit"}
			u.with("LIT_OPTS=--ci --verify --show-unsupported", "LIT_FILTER_OUT=spirv").exec("cmake", check...).
				want(0, "^2 passed, 1 failed as expected in .*build", "LIT_FILTER_OUT=spirv", "hotswap/lit.local.cfg .* not run").lacks("^  > ")
			u.hotlit("run", "--rewriter", "build", "comgr/test-lit/hotswap").want(0, "^1 passed, 1 failed as expected")
			u.hotlit("run", site+"/hotswap/absent.s").want(2, "comgr/test-lit/hotswap/absent.s: no such file")

			u.write("comgr/test-lit/transpile.c", "// REQUIRES: comgr-has-transpiler\n"+runLines("false"))
			failed := u.exec("cmake", check...).want(2, "^FAIL: .*transpile.c", "1 skipped, 1 failed")
			_, rerun, _ := strings.Cut(failed.text, "rerun: ")
			rerun, _, _ = strings.Cut(rerun, "\n")
			u.with("TMPDIR="+t.TempDir()).exec("sh", "-c", "cd "+site+" && "+rerun).want(1, "^1 failed")

			u.configure(sources, "build", u.path("tools/llvm-lit"), "-DHAS_AMDGPU=0")
			u.hotlit("run", site+"/hotswap/clause.s").want(0, "^1 skipped")
			u.exec("rm", site+"/hotswap-rewrite").want(0)
			u.hotlit("run", site).want(2, "hotswap-rewrite is not built")
		})
	}
}

func TestLitsFlagsAndVariablesDoWhatTheyDoForLit(t *testing.T) {
	u := comgrUser(t)
	lit := testkit.Tool(t, "lit")
	u.configure("comgr", "build", lit)
	for _, c := range []struct{ env, flags []string }{
		{nil, []string{"-sv", "--no-progress-bar", "--time-tests", "--order=random", "--show-xfail"}},
		{[]string{"LIT_FILTER=^comgr :: hotswap/", "LIT_FILTER_OUT=clause|test-lit"}, []string{"-q", "-vv"}},
		{[]string{"LIT_OPTS=--filter 'v.c$' --xfail=a.c;spirv.c", "LIT_FILTER=clause"}, []string{"--filter=transpile"}},
		{[]string{"LIT_XFAIL=transpile.c", "LIT_XFAIL_NOT=x;Comgr :: hotswap/expected.c"}, []string{"--filter-out=clause"}},
	} {
		u := u.with(c.env...)
		theirs := u.exec(lit, append(c.flags, "build/test-lit", "-o", "lit.json")...)
		u.exec("tools/llvm-lit", append(c.flags, "build/test-lit", "-o", "hotlit.json")...).want(theirs.status)
		if diff := cmp.Diff(u.litCodes("lit.json"), u.litCodes("hotlit.json")); diff != "" {
			t.Errorf("%v %v: lit (-) and hotlit (+) disagree:\n%s", c.env, c.flags, diff)
		}
	}
}

func TestAParameterIsAcceptedOnlyIfLitWouldNotReadIt(t *testing.T) {
	u := parallelUser(t)
	u.write("src/lit.cfg.py", "config.name = 'Comgr'\n")
	u.write("src/a.c", runLines("true"))
	u.write("build/test-lit/lit.site.cfg.py", "config.my_src_root = r'"+u.path("src")+"'\n")
	run := []string{"run", "build/test-lit", "--rewriter", "builtin", "-Dmode=1", "--param", "other"}
	u.hotlit(run...).want(0, "-D mode=1 -D other has no effect", "1 passed")
	u.write("src/sub/lit.local.cfg", "config.unsupported = 'mode' in lit_config.params\n")
	u.hotlit(run...).want(2, "lit's -D .* use --feature")
}

func TestLitsFlagsWorkOutsideABuildTree(t *testing.T) {
	u := parallelUser(t)
	for _, name := range []string{"a", "b", "c"} {
		u.write("t/"+name+".c", runLines("false"))
	}
	u.write("t/d.txtar", "exists absent\n")
	u.write("t/e.c", "// XFAIL: *\n"+runLines("sh -c 'kill -SEGV $$'"))
	u.hotlit("run", "t", "-j1", "--order=lexical", "--max-failures=2").want(1, `(?s)a.c \(1 of 5.*b.c \(2 of 5`, "^2 failed, 3 not run")
	u.with("TESTBRIDGE_TEST_ONLY=b.c").hotlit("run", "t", "--show-tests").want(0, `\At/b.c\n\z`)
	u.with("LIT_NUM_SHARDS=2").hotlit("run", "t", "--run-shard=2", "--list").want(0, `\A`+u.hotlit("run", "t", "--shard=2/2", "--list").text+`\z`)
	u.with("LIT_XFAIL=t/a.c;t/d.txtar;t/e.c;t/gone.c").hotlit("run", "t", "--show-xfail", "--time-tests").
		want(1, "^XFAIL .2.:\n  t/a.c\n  t/d.txtar", "^slowest tests:", "2 failed, 1 crashed", "t/gone.c is no test")

	// A result that a variable decided is not resumed without it.
	u.with("LIT_XFAIL=t/a.c").hotlit("run", "t/a.c", "--state", "state").want(0)
	u.hotlit("run", "t/a.c", "--state", "state").want(1)

	u.hotlit("run", "t", "-Dmode=1").want(2, "lit's -D .* use --feature")
	u.hotlit("run", "t", "--num-shards=2").want(2, "together")
	u.with("LIT_OPTS=--ignore-fail").hotlit("run", "t").want(2, "LIT_OPTS: lit's --ignore-fail .* use --known")
	u.with("LIT_OPTS=--no-such-flag").hotlit("run", "t").want(2, "LIT_OPTS: unknown flag")
	u.with("LIT_OPTS=--filter 'a").hotlit("run", "t").want(2, "LIT_OPTS: .*quote")
}

func TestEachOfLitsFlagsIsKnown(t *testing.T) {
	u := comgrUser(t)
	help := u.exec(testkit.Tool(t, "lit"), "--help").text
	flags := map[string]bool{}
	for line := range strings.Lines(help) {
		spellings, _, _ := strings.Cut(strings.TrimPrefix(line, "  "), "  ")
		for word := range strings.FieldsSeq(spellings) {
			if strings.HasPrefix(line, "  -") && word[0] == '-' {
				flags[strings.TrimSuffix(word, ",")] = true
			}
		}
	}
	if len(flags) < 50 {
		t.Fatalf("found only %d flags in:\n%s", len(flags), help)
	}
	for flag := range flags {
		u.exec("tools/llvm-lit", flag).lacks("unknown (shorthand )?flag")
	}
}
