package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/testkit"
)

// counted is a test that leaves a line in the file ran, and then runs line.
// It spells the path so that the file is not taken for one of its inputs.
func (u *user) counted(name, line string) {
	u.write("t/"+name, runLines(fmt.Sprintf(`sh -c 'echo %s >> $HOTLIT_DIR/ran'`, name), line))
}

func statefulUser(t *testing.T) *user {
	u := parallelUser(t)
	return u.with("HOTLIT_DIR=" + u.dir)
}

// resume runs the tests with a state file, and checks which of them really ran.
func (u *user) resume(wantRan string, flags ...string) outcome {
	u.Helper()
	u.write("ran", "")
	o := u.hotlit(append([]string{"run", "t", "-j1", "--state", "state"}, flags...)...)
	if ran := strings.Join(strings.Fields(u.read("ran")), " "); ran != wantRan {
		u.Errorf("%s: ran %q, want %q\n%s", o.line, ran, wantRan, o.text)
	}
	return o
}

func TestStateIsUsedOnlyWhileNothingChanged(t *testing.T) {
	u := statefulUser(t)
	u.counted("a.c", "true")
	u.counted("b.c", "false")
	u.counted("c.c", "grep -q . %S/Inputs/k.h")
	u.counted("d.c", "cat %S/Inputs/*.txt | grep .")
	u.write("t/Inputs/k.h", "#include \"deep.h\"\n")
	u.write("t/Inputs/deep.h", "1")
	u.write("t/Inputs/1.txt", "1")
	const all = "a.c b.c c.c d.c"
	u.resume(all).want(1)
	u.resume("").want(1, "3 passed, 1 failed, 4 from the state file", "--retry-failed")
	u.resume("b.c", "--retry-failed").want(1)
	u.counted("b.c", "true")
	u.resume("b.c").want(0)
	u.write("t/Inputs/deep.h", "2")
	u.resume("c.c").want(0)
	u.write("t/Inputs/2.txt", "2")
	u.resume("d.c").want(0)
	u.write("t/hotlit.toml", "features = ['x']")
	u.resume(all).want(0)
	u.resume(all, "--verify").want(0)
	u.with("AMD_COMGR_MODE=1").resume(all, "--verify").want(0)

	// A rewriter is its file, what that loads and what its template names.
	dependency := testkit.SharedObject(t, "int value = 1;")
	library := testkit.Library(t, "extern int value; return !value;", dependency)
	u.resume(all, "--rewriter", library).want(0)
	u.resume("", "--rewriter", library).want(0)
	testkit.Write(t, "", dependency, testkit.Read(t, testkit.SharedObject(t, "int value = 2;")))
	u.resume(all, "--rewriter", library).want(0)
	u.write("rewrite.sh", "cat $1")
	u.resume(all, "--rewriter", "cmd:sh rewrite.sh {in}").want(0)
	u.write("rewrite.sh", "cat -- $1")
	u.resume(all, "--rewriter", "cmd:sh rewrite.sh {in}").want(0)

	testkit.Program(t, u.dir, "llvm/clang", "echo clang version 22.0")
	u.resume(all, "--llvm", "llvm").want(0)
	testkit.Program(t, u.dir, "llvm/clang", "echo clang version 22.0 # rebuilt")
	u.resume(all, "--llvm", "llvm").want(0)
}

func TestStateFollowsLinksLimitsAndVariables(t *testing.T) {
	u := statefulUser(t)
	if err := os.Symlink(filepath.Dir(u.write("real/tests/.keep", "")), u.path("t")); err != nil {
		t.Fatal(err)
	}
	u.counted("a.c", "grep -q good %S/../input")
	u.counted("b.c", "sleep 0.2")
	u.write("real/input", "good")
	u.resume("a.c b.c", "--bundles", ".").want(0)
	u.resume("", "--timeout", "1h").want(0)
	u.write("real/input", "bad")
	u.resume("a.c", "--bundles", ".").want(1)
	u.hotlit("run", "t/b.c", "--state", "state", "--timeout", "100ms").want(1, "^TIMEOUT")
	u.resume("b.c").want(1, "1 passed")
	u.with("FILECHECK_OPTS=--ignore-case").resume("a.c b.c").want(1)
}

func TestRewriterThatChangesMidRunStopsTheRun(t *testing.T) {
	u := statefulUser(t)
	u.counted("a.c", "sh -c 'echo >> $HOTLIT_DIR/driver'")
	u.counted("b.c", "true")
	u.resume("a.c", "--rewriter", testkit.Program(t, u.dir, "driver", "echo RESULT: SUCCESS")).want(2, "changed during the run").lacks("PASS")
}

func TestDamagedState(t *testing.T) {
	u := statefulUser(t)
	u.counted("a.c", "true")
	u.counted("b.c", "false")
	u.resume("a.c b.c").want(1)
	good := u.read("state")

	u.write("state", good[:len(good)-20]) // a write that was cut off
	u.resume("b.c").want(1, "in flight").lacks("damaged")
	u.resume("").want(1)

	forged := strings.ReplaceAll(good, `"FAIL"`, `"PASS"`)
	u.write("state", forged)
	u.resume("a.c b.c").want(1, "damaged .line 5: the checksum.*kept as state.damaged-1")
	u.write("state", "my notes")
	u.resume("a.c b.c").want(1, "state.damaged-2")
	if u.read("state.damaged-1") != forged || u.read("state.damaged-2") != "my notes" {
		t.Error("a damaged file was not kept as it was")
	}
	u.write("state", `{"format":"hotlit-state","version":2}`+"\n")
	u.resume("").want(2, "newer hotlit")
}

func (u *user) start(args ...string) (*exec.Cmd, *bytes.Buffer) {
	u.Helper()
	out := new(bytes.Buffer)
	cmd := u.with("TMPDIR="+u.TempDir()).command("hotlit", args...)
	cmd.Stdout, cmd.Stderr = out, out
	if err := cmd.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _ = cmd.Process.Kill() })
	return cmd, out
}

// await polls; its limit is only for a condition that never comes true.
func (u *user) await(what string, holds func() bool) {
	u.Helper()
	for start := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			u.Fatalf("gave up waiting until %s", what)
		}
	}
}

// lingers leaves a grandchild running, whose number it writes to the file pid.
const lingers = `sh -c 'sleep 1000 & echo $! > $HOTLIT_DIR/pid.new; mv $HOTLIT_DIR/pid.new $HOTLIT_DIR/pid; wait'`

func (u *user) awaitGrandchild() {
	u.Helper()
	u.await("the test has started its child", func() bool { return u.exists("pid") })
}

func (u *user) awaitNoGrandchild() {
	u.Helper()
	pid, _ := strconv.Atoi(strings.TrimSpace(u.read("pid")))
	u.await("the test's grandchild has ended", func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || bytes.Contains(stat, []byte(") Z "))
	})
	_ = os.Remove(u.path("pid"))
}

func TestTimeoutKillsTheWholeGroup(t *testing.T) {
	u := statefulUser(t)
	for name, text := range map[string]string{"t.txtar": "! exec " + lingers + "\n", "t.c": "XFAIL: *\n" + runLines("not "+lingers+" || true")} {
		u.hotlit("run", u.write(name, text), "--timeout", "3").want(1, "^TIMEOUT")
		u.awaitNoGrandchild()
	}
	u.hotlit("run", u.write("loop.c", runLines("while true; do :; done")), "--timeout", "100ms").want(1, "^TIMEOUT")
}

func TestSignalsSaveEverything(t *testing.T) {
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			u := statefulUser(t)
			u.counted("a.c", "true")
			u.counted("b.c", `test -n "$HOTLIT_GO_ON" || `+lingers)
			u.counted("c.c", "true")
			cmd, out := u.start("run", "t", "-j1", "--state", "state", "--json", "r.json", "--junit", "r.xml")
			u.awaitGrandchild()
			u.hotlit("run", "t", "--state", "state").want(2, "another hotlit run")
			_ = cmd.Process.Signal(signal)
			_ = cmd.Wait()
			outcome{t, "interrupted run", out.String(), cmd.ProcessState.ExitCode()}.want(130, "^interrupted: 1 passed, 2 not run")
			u.awaitNoGrandchild()
			if r := u.report("r.json"); !r.Interrupted || r.Tests[0].Result != pass || !r.Tests[1].NotRun || !strings.Contains(u.read("r.xml"), `errors="2"`) {
				t.Errorf("report: %+v", r)
			}
			u.hotlit("merge", "r.json").want(1)
			u.with("HOTLIT_GO_ON=1").resume("b.c c.c").want(0).lacks("in flight")
		})
	}
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	u := parallelUser(t)
	cmd := u.command("hotlit", "run", "-")
	cmd.Stdin = nil
	input, err := cmd.StdinPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	_, _ = input.Write(make([]byte, 1<<20)) // more than a pipe holds, so hotlit is now reading
	_ = cmd.Process.Signal(os.Interrupt)
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		t.Errorf("it ended with %v", cmd.ProcessState)
	}
}

func TestTestThatKillsTheRunnerTwiceIsSkipped(t *testing.T) {
	u := statefulUser(t)
	u.counted("a.c", "true")
	u.counted("killer.c", `test -n "$HOTLIT_GO_ON" || `+lingers)
	u.counted("z.c", "true")
	u.with("HOTLIT_GO_ON=1").hotlit("run", "t", "--json", "r.json").want(0)
	for range 2 {
		cmd, _ := u.start("run", "t", "-j1", "--state", "state", "--json", "r.json")
		u.awaitGrandchild()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		u.awaitNoGrandchild()
		if !u.report("r.json").Failed() {
			t.Error("the green report of an earlier run outlived a run that died")
		}
	}
	u.resume("z.c").want(1, "^CRASH: .*killer.c", "died twice")
	u.resume("").want(1, "died twice")
	u.with("HOTLIT_GO_ON=1").resume("killer.c", "--retry-failed").want(0)
}

func TestKillsAtRandomMomentsLoseNothing(t *testing.T) {
	u := statefulUser(t)
	const tests = 150
	for i := range tests {
		u.counted(fmt.Sprintf("%03d.c", i), strconv.FormatBool(i%3 != 0))
	}
	u.write("ran", "")
	random := rand.New(rand.NewPCG(6, 1))
	finished := map[string]int{} // how often each test had run when its result was first printed
	for range 10 {
		ran := len(u.read("ran"))
		cmd, out := u.start("run", "t", "-j4", "--state", "state")
		u.await("some tests have run", func() bool { return len(u.read("ran")) > ran || ran >= 6*tests })
		time.Sleep(time.Duration(random.IntN(20000)) * time.Microsecond)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for name := range (outcome{text: out.String()}).results() {
			if name = strings.TrimPrefix(name, "t/"); finished[name] == 0 {
				finished[name] = strings.Count(u.read("ran"), name)
			}
		}
	}
	u.hotlit("run", "t", "--state", "state", "--json", "r.json").want(1).lacks("damaged")
	for i, e := range u.report("r.json").Tests {
		name := strings.TrimPrefix(e.Name, "t/")
		if given := strings.Contains(e.Message, "died twice"); !given && (e.Result == pass) != (i%3 != 0) {
			t.Errorf("%s: %s", name, e.Result)
		}
		if runs := strings.Count(u.read("ran"), name); finished[name] > 0 && runs > finished[name] {
			t.Errorf("%s ran again after its result was printed", name)
		}
	}
}
