package main

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

func (u *user) manyTests(n int) {
	for i := range n {
		u.write(fmt.Sprintf("t/%02d.c", i), runLines("true"))
	}
}

func TestBadArgumentsStopBeforeAnyWork(t *testing.T) {
	u := parallelUser(t)
	u.write("t/a.c", runLines("touch "+u.path("ran")))
	u.write("empty/readme.txt", "")
	for args, want := range map[string]string{
		"t -j 0":                       "at least one worker",
		"t --repeat 0":                 "at least one run",
		"t --timeout soon":             "want seconds",
		"t --filter (":                 "--filter: error parsing",
		"t --filter-out a":             "no tests selected",
		"t --shard 0/2":                "want I/N",
		"t --shard 3/2":                "want I/N",
		"t --retry-failed":             "needs --state",
		"t --ci":                       "needs the rewriter named",
		"t --ci --rewriter=x --update": "never updates",
		"t --json no/such/dir/r.json":  "cannot write the report",
		"t --json t/a.c":               "would be overwritten",
		"t --json r --junit r":         "both",
		"t --json r --state r":         "both",
		"t --state t":                  "not a regular file",
		"t --subst x=1":                "want %NAME=TEXT",
		"t --llvm empty":               "no LLVM in empty",
		"t --colour":                   "unknown flag",
		"t missing":                    "missing: no such file",
		"t empty":                      "no tests found in empty",
		"-":                            "list on standard input is empty",
		"":                             "no testdata here",
	} {
		u.hotlit(append([]string{"run"}, strings.Fields(args)...)...).want(2, regexp.QuoteMeta(want))
	}
	for text, want := range map[string]string{
		"feature = []":              "unknown key feature; did you mean features",
		"features = 1":              "hotlit.toml: line 1",
		"version = 2":               "version 2",
		"triggers = ['v_sqrt_f3']":  "v_sqrt_f3",
		"exclude = ['[']":           "syntax error in pattern",
		"[defaults]\ntimeout = 'x'": "want seconds",
	} {
		u.write("t/hotlit.toml", text)
		u.hotlit("run", "t").want(2, want)
	}
	u.hotlit().want(2, "Usage")
	u.hotlit("rnu").want(2, "unknown command", "run")
	if u.exists("ran") {
		t.Error("a test ran")
	}
}

func TestMissingLLVMIsOneMessage(t *testing.T) {
	u := parallelUser(t)
	u.write("t/a.txtar", dsStanza)
	u.write("t/b.s", runLines("%llvm-objdump --version"))
	u.write("other.txtar", "exists f\n-- f --\n")
	bare := u.with("PATH="+bin, "HOTLIT_LLVM=")
	for _, test := range []string{"t/a.txtar", "t/b.s"} {
		bare.hotlit("run", test).want(2, "LLVM 22 or later was not found.*apt-get install").lacks("PASS|FAIL")
	}
	bare.hotlit("run", "other.txtar").want(0)
	bare.hotlit("doctor").want(2, "MISSING +LLVM")

	if err := os.Mkdir(u.path("llvm"), 0o777); err != nil {
		t.Fatal(err)
	}
	for _, tool := range []string{"clang", "llvm-mc", "ld.lld"} {
		if err := os.Symlink(testkit.Tool(t, tool), u.path("llvm/"+tool)); err != nil {
			t.Fatal(err)
		}
	}
	u.hotlit("run", "--llvm", "llvm", "t").want(2, "llvm-objdump is missing from")
	testkit.Program(t, u.dir, "old/bin/clang", "echo clang version 14.0.6")
	u.hotlit("run", "--llvm", "old", "t").want(2, "holds LLVM 14")
	u.hotlit("doctor").want(0, "not comgr", "ok +compile", "ok +rewrite ")
	u.hotlit("doctor", "--rewriter", testkit.Library(t, testkit.IsStub)).want(2, "MISSING +rewriter .*stub")
}

func TestCIWantsSkipsExpected(t *testing.T) {
	u := parallelUser(t).with("HOTLIT_REWRITER=builtin")
	u.write("t/gpu/a.c", "// REQUIRES: gpu\n"+runLines("false"))
	u.write("t/b.txtar", "skip\n")
	u.hotlit("run", "t").want(0, "2 skipped")
	u.hotlit("run", "t", "--ci").want(1, "2 failed", "expected-skips")
	u.write("t/hotlit.toml", "\ufeffexpected-skips = ['gpu', '*.txtar']\r\n")
	u.hotlit("run", "t", "--ci").want(0, "2 skipped")
}

func TestSelection(t *testing.T) {
	u := parallelUser(t)
	u.manyTests(4)
	u.write("t/Z.CPP", runLines("false"))
	if err := os.Symlink(".", u.path("t/loop")); err != nil {
		t.Fatal(err)
	}
	u.hotlit("run", "t", "t/00.c", "--list", "--filter", "0[012]|z", "--filter-out", "1").want(0, `\At/00.c\nt/02.c\nt/Z.CPP\n\z`)
	u.typing("\ufeff t/01.c \r\n\r\n# no\nt/03.c").hotlit("run", "-").want(0, "^2 passed")
	u.write("t/01.c", runLines("false"))
	u.hotlit("run", "t", "-j1", "--fail-fast").want(1, "^1 passed, 1 failed, 3 not run")
	u.write("t/hotlit.toml", "[defaults]\njobs = 3\ntimeout = 0.2\n")
	u.write("t/01.c", runLines("sleep 100"))
	u.hotlit("run", "t", "-s").want(1, "3 workers", "timed out after 200ms").lacks("^PASS")
}

func TestOutput(t *testing.T) {
	u := parallelUser(t)
	u.write("t/a good.c", runLines("echo sp''oken | grep ."))
	u.write("t/b,it's\x1b[2J.c", runLines("true", `printf '::error::forged\n\033[31m100%%%%\n'; false`))
	u.hotlit("run", "t", "-j1").want(1, `^PASS: hotlit :: t/a good.c \(1 of 2\)$`).lacks("spoken|\x1b|> ")
	u.hotlit("run", "t", "-v").want(1, "> echo sp", "> true").lacks("spoken")
	u.hotlit("run", "t", "-a").want(1, "spoken")
	o := u.with("GITHUB_ACTIONS=true", "GITHUB_WORKSPACE="+u.dir, "AMD_COMGR_X=a b").hotlit("run", u.path("t"))
	o.want(1, `^::error file=t/b%2Cit's\\x1b\[2J.c,line=2,title=FAIL::.*%0A.*100%25`).lacks(`^\s*::error::forged`)

	rerun := regexp.MustCompile(`rerun: (AMD_COMGR_X='a b' .*)`).FindStringSubmatch(o.text)
	if rerun == nil {
		t.Fatalf("no command to repeat the failure:\n%s", o.text)
	}
	u.with("TMPDIR="+t.TempDir()).exec("bash", "-c", rerun[1]).want(1, "^1 failed", "kept: ")
}

func TestTerminal(t *testing.T) {
	u := parallelUser(t).with("TERM=xterm")
	u.write("t/a.c", runLines("true"))
	u.write("t/slow.c", runLines("until test -e "+u.path("seen")+"; do sleep 0.05; done"))
	// The slow test ends once it has been named.
	u.exec("sh", "-c", `script -qfec 'hotlit run t' screen & until grep -qs 'slow: slow.c' screen; do sleep 0.05; done; touch seen; wait`).
		want(0, `\[=+ +\] 1/2, ETA \d`, "\x1b\\[32mPASS")
	u.with("NO_COLOR=1").exec("script", "-qec", "hotlit run t", "/dev/null").want(0, `^PASS +\d`).lacks("\x1b\\[32m")
	u.exec("script", "-qec", "hotlit run t --ci --rewriter builtin", "/dev/null").want(0, "^PASS: ").lacks("\x1b")
}

func TestReports(t *testing.T) {
	u := parallelUser(t)
	u.write("t/ds.txtar", dsStanza)
	u.write("t/<bad>.c", runLines(`printf '\0\1\377]]>\033[31mred\n'; false`))
	u.write("t/skip.txtar", "skip\n")
	u.write("t/none.c", "")
	u.exec("sh", "-c", "git init -q && git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m x").want(0)
	u.hotlit("run", "t", "--json", "r.json", "--xunit-xml-output", "r.xml").want(1)

	r := u.report("r.json")
	if r.Commit+"\n" != u.exec("git", "rev-parse", "HEAD").text || r.Hotlit == "" || r.Start == 0 || r.Interrupted ||
		len(r.Rewriter.Identity) != 64 || len(r.LLVM.Identity) != 64 || !strings.Contains(r.Rewriter.Description, "not comgr") {
		t.Errorf("the report's head is incomplete: %+v", r)
	}
	if ds := r.Tests[1]; ds.Name != "t/ds.txtar" || ds.Rewrite <= 0 || ds.Duration < ds.Rewrite {
		t.Errorf("times: %+v", ds)
	}
	u.exec("xmllint", "--noout", "--schema", testkit.Repo("cmd", "hotlit", "testdata", "junit.xsd"), "r.xml").want(0, "validates")
	u.exec("cat", "r.xml").want(0, `tests="4" failures="1" errors="1" skipped="1"`, `]]&gt;red`, r.Rewriter.Identity)

	u.hotlit("run", "--json", "t/ds.txtar", "t/skip.txtar").want(2, "would be overwritten")
	u.hotlit("run", "t", "--json", "r.json", "--junit", "r.xml", "--rewriter", "failed-build").want(2)
	if u.exists("r.json") || u.exists("r.xml") || u.read("t/ds.txtar") != dsStanza {
		t.Error("an old report outlived a run that could not start, or a test was overwritten")
	}
}

func TestShardsAndMerge(t *testing.T) {
	u := parallelUser(t)
	u.manyTests(12)
	shard := func(i int, flags ...string) []string {
		o := u.hotlit(append([]string{"run", "t", "--shard", fmt.Sprint(i, "/3"), "--json", fmt.Sprint(i, ".json")}, flags...)...)
		return slices.Sorted(maps.Keys(o.results()))
	}
	first, second, third := shard(1), shard(2), shard(3)
	if all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(first, second, third)))); len(all) != 12 || len(first)+len(second)+len(third) != 12 || len(first) == 12 {
		t.Errorf("the shards do not divide the tests: %v %v %v", first, second, third)
	}
	listed := strings.Join(second, "\n") + "\n"
	if got := u.with("LIT_NUM_SHARDS=3", "LIT_RUN_SHARD=2").hotlit("run", "t", "--list").text; got != listed {
		t.Errorf("lit's variables select %q, want %q", got, listed)
	}
	bazel := u.with("TEST_TOTAL_SHARDS=3", "TEST_SHARD_INDEX=1", "TEST_SHARD_STATUS_FILE=status", "XML_OUTPUT_FILE=bazel.xml").hotlit("run", "t").want(0)
	if !slices.Equal(slices.Sorted(maps.Keys(bazel.results())), second) || !u.exists("status") || !u.exists("bazel.xml") {
		t.Errorf("Bazel's variables are not honoured:\n%s", bazel.text)
	}
	u.with("LIT_NUM_SHARDS=3").hotlit("run", "t").want(2, "LIT_RUN_SHARD")
	u.hotlit("run", "t/00.c", "--shard", "1/1000").want(0, "nothing in this shard")

	u.hotlit("merge", "3.json", "1.json", "2.json", "--json", "all.json", "--junit", "all.xml").want(0, "^12 passed")
	u.hotlit("merge", "all.json").want(0, "^12 passed")
	u.hotlit("merge", "1.json", "2.json").want(1, "shard 3/3 is missing")
	u.hotlit("merge", "1.json", "2.json", "3.json", "2.json").want(1, "twice")
	u.hotlit("merge", "all.xml").want(2, "all.xml: not a JSON report")
	u.hotlit("merge", u.write("v9.json", `{"version": 9}`)).want(2, "newer hotlit")
	shard(3, "--rewriter", "cmd:cp {in} {out}")
	u.hotlit("merge", "1.json", "2.json", "3.json").want(1, "rewriters differ")
	shard(3, "--filter-out", "00")
	u.hotlit("merge", "1.json", "2.json", "3.json").want(1, "selected different tests")
	u.write(third[0], runLines("false"))
	shard(3)
	u.hotlit("merge", "1.json", "2.json", "3.json").want(1, "11 passed, 1 failed", "rerun: ")

	u.write("t/00-new.c", runLines("true"))
	if diff := cmp.Diff(first, slices.DeleteFunc(shard(1), func(name string) bool { return name == "t/00-new.c" })); diff != "" {
		t.Errorf("a new test moved others:\n%s", diff)
	}
}

func TestRepeat(t *testing.T) {
	u := parallelUser(t)
	u.runRows(".txtar", map[string]row{
		"steady":  {dsStanza, pass, "^$"},
		"failing": {"exec false\n", fail, ""},
		"result":  {"exec mkdir " + u.path("once") + "\n", result.Flaky, "the first run gave PASS, and run 2 gave FAIL"},
	}, "--repeat", "3").want(1, `over 3 runs, in ns: min \d+, median \d+, max \d+, stddev \d+, cv `)
	if s := u.report("report.json").Tests[2].RewriteStats; s.Runs != 3 || s.Min <= 0 || s.Min > s.Median || s.Median > s.Max {
		t.Errorf("statistics: %+v", s)
	}
	u.write("bytes.txtar", rewrites("s_nop 0"))
	counts := testkit.Library(t, `static int calls; o->text[0] += calls++; return SUCCESS;`)
	u.hotlit("run", "bytes.txtar", "--repeat", "2", "--rewriter", counts).want(1, "^FLAKY", "other bytes in run 2")
}
