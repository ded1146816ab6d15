package testscript_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
	"github.com/hotlit/hotlit/testscript"
)

// The tests of cmd/hotlit run the whole standard suite, so a part shows that it runs here too.
func TestStandardSuite(t *testing.T) {
	t.Setenv("HOTLIT_CACHE", t.TempDir())
	testscript.Run(t, testscript.Params{Dir: testkit.Repo("testdata", "hotswap", "inplace"), Rewriter: "builtin", Verify: true})
}

// The example is a module of its own, so it sees only what other projects see.
func TestAnotherModule(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(testkit.Repo("examples", "module"))); err != nil {
		t.Fatal(err)
	}
	// Our requirements keep it from asking for versions that this tree does not use.
	_, requirements, _ := strings.Cut(string(testkit.Read(t, testkit.Repo("go.mod"))), "\n")
	testkit.Write(t, dir, "go.mod", fmt.Sprintf("module example.com/patches\n%s\nrequire github.com/hotlit/hotlit v0.0.0\nreplace github.com/hotlit/hotlit => %q\n", requirements, testkit.Repo()))
	testkit.Write(t, dir, "go.sum", testkit.Read(t, testkit.Repo("go.sum")))
	goTest := func(rewriter string) (string, error) {
		cmd := exec.Command("go", "test", "-count=1", "-v", "-vet=off", ".")
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "HOTLIT_REWRITER="+rewriter, "HOTLIT_CACHE="+t.TempDir())
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := goTest(testkit.Library(t, testkit.PatchesInPlace)); err != nil || !strings.Contains(out, "--- PASS: TestScripts/clause.txtar") {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := goTest(testkit.Library(t, testkit.Crashes)); err == nil || !strings.Contains(out, "SIGSEGV") || !strings.Contains(out, "--- FAIL: TestScripts/clause.txtar") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestCommandsOfTheUser(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "t.txtar", "greet you\nstdout 'hello, you'\nexec sh -c 'echo $GREETED'\nstdout you\n! greet $GREETED\n")
	var calls []string
	t.Cleanup(func() {
		if got := strings.Join(calls, "; "); got != "false [you]; true [you]" {
			t.Errorf("greet was called with %s", got)
		}
	})
	greet := func(ts *testscript.TestScript, neg bool, args []string) {
		calls = append(calls, fmt.Sprint(neg, " ", args))
		fmt.Fprintln(ts.Stdout(), "hello,", args[0])
		ts.Setenv("GREETED", args[0])
	}
	testscript.Run(t, testscript.Params{Dir: dir, Cmds: map[string]func(*testscript.TestScript, bool, []string){"greet": greet}})
}

func TestASuiteThatAsksForVerifyGetsIt(t *testing.T) {
	const dirVariable = "SUITE_UNDER_TEST"
	if dir := os.Getenv(dirVariable); dir != "" {
		testscript.Run(t, testscript.Params{Dir: dir, Rewriter: "cmd:cp {in} {out}"})
		return
	}
	dir := t.TempDir()
	testkit.Write(t, dir, "t.txtar", "compile k.s in.co\nhotswap-rewrite in.co\n-- k.s --\nds_load_2addr_b32 v[0:1], v2 offset1:3\n")
	for _, verify := range []bool{false, true} {
		testkit.Write(t, dir, "hotlit.toml", fmt.Sprintf("[defaults]\nverify = %v\n", verify))
		self := exec.Command(os.Args[0], "-test.run", t.Name())
		self.Env = append(os.Environ(), dirVariable+"="+dir, "HOTLIT_CACHE="+t.TempDir())
		out, err := self.CombinedOutput()
		if (err != nil) != verify || strings.Contains(string(out), "wrong: residue") != verify {
			t.Errorf("with verify = %v: %v\n%s", verify, err, out)
		}
	}
}
