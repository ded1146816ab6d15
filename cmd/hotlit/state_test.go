package main

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/testkit"
)

// oneLiner writes a LIT file with one RUN line.
func (u *user) oneLiner(name, line string) { u.write("t/"+name, runLines(line)) }

// started lists the tests that the state file saw start, in order.
func (u *user) started() (names []string) {
	text, _ := os.ReadFile(u.path("state"))
	for _, m := range regexp.MustCompile(`"name":"t/([^"]+)","status":"running"`).FindAllSubmatch(text, -1) {
		names = append(names, string(m[1]))
	}
	return names
}

func statefulUser(t *testing.T) *user {
	u := parallelUser(t)
	return u.with("HOTLIT_DIR=" + u.dir)
}

// resume runs the tests with a state file, and checks which of them were not answered from it.
func (u *user) resume(wantRan string, flags ...string) outcome {
	u.Helper()
	o := u.hotlit(append([]string{"run", "t", "-j1", "--state", "state", "--json", "resumed.json"}, flags...)...)
	var ran []string
	if u.exists("resumed.json") {
		for _, e := range u.report("resumed.json").Tests {
			if !e.Resumed && !e.NotRun {
				ran = append(ran, strings.TrimPrefix(e.Name, "t/"))
			}
		}
	}
	if got := strings.Join(ran, " "); got != wantRan {
		u.Errorf("%s: ran %q, want %q\n%s", o.line, got, wantRan, o.text)
	}
	return o
}

func TestStateIsUsedOnlyWhileNothingChanged(t *testing.T) {
	u := statefulUser(t)
	u.oneLiner("a.c", "true")
	u.oneLiner("b.c", "false")
	u.oneLiner("c.c", "grep -q . %S/Inputs/k.h")
	u.oneLiner("d.c", "grep -r . %S/Inputs/more")
	u.write("t/Inputs/k.h", "1")
	u.write("t/Inputs/more/1.txt", "1")
	const all = "a.c b.c c.c d.c"
	u.resume(all).want(1)
	u.resume("").want(1, "3 passed, 1 failed, 4 from the state file", "--retry-failed")
	u.resume("b.c", "--retry-failed").want(1)
	u.oneLiner("b.c", "true")
	u.resume("b.c").want(0)
	u.write("t/Inputs/k.h", "2")
	u.resume("c.c").want(0)
	u.write("t/Inputs/more/2.txt", "2")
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
	wrapper := "cmd:" + testkit.Program(t, u.dir, "bin/wrapper", `exec "$(dirname "$0")/real" "$@"`) + " {in}"
	for _, real := range []string{"cat $1", "cat -- $1"} {
		testkit.Program(t, u.dir, "bin/real", real)
		u.resume(all, "--rewriter", wrapper).want(0, "runs through the script")
	}

	// It may be reached through a variable, and be a library or a file that the script reads in.
	wrapper = "cmd:" + testkit.Program(t, u.dir, "bin/wrapper", `. $BUILD/setup.sh; : $BUILD/libx.so.3; cat "$1"`) + " {in}"
	built := u.with("BUILD=" + u.path("build"))
	u.write("build/setup.sh", "")
	for _, file := range []string{"build/libx.so.3", "build/setup.sh", "build/libx.so.3"} {
		u.write(file, u.read("build/setup.sh")+"# rebuilt\n")
		built.resume(all, "--rewriter", wrapper).want(0)
	}
	built.resume("", "--rewriter", wrapper).want(0)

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
	u.oneLiner("a.c", "grep -q good %S/../input")
	u.oneLiner("b.c", "sleep 0.2")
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
	u.oneLiner("a.c", "sh -c 'echo >> $HOTLIT_DIR/driver'")
	u.oneLiner("b.c", "true")
	u.resume("", "--rewriter", testkit.Program(t, u.dir, "driver", "echo RESULT: SUCCESS")).want(2, "changed during the run").lacks("PASS")
}

func TestDamagedState(t *testing.T) {
	u := statefulUser(t)
	u.oneLiner("a.c", "true")
	u.oneLiner("b.c", "false")
	u.resume("a.c b.c").want(1)
	good := u.read("state")

	u.write("state", good[:len(good)-20]) // a write that was cut off
	u.resume("b.c").want(1, "in flight").lacks("damaged")
	u.resume("").want(1)

	forged := strings.ReplaceAll(good, `"FAIL"`, `"PASS"`)
	u.write("state", forged)
	u.resume("a.c b.c").want(1, "damaged .line 5: the checksum.*kept as state.damaged-1")
	u.write("state", "my notes")
	u.resume("").want(2, "not a state file")
	if u.read("state.damaged-1") != forged || u.read("state") != "my notes" {
		t.Error("a damaged or foreign file was not kept as it was")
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
			u.oneLiner("a.c", "true")
			u.oneLiner("b.c", `test -n "$HOTLIT_GO_ON" || `+lingers)
			u.oneLiner("c.c", "true")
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
	u.oneLiner("a.c", "true")
	u.oneLiner("killer.c", `test -n "$HOTLIT_GO_ON" || `+lingers)
	u.oneLiner("z.c", "true")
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
		u.oneLiner(fmt.Sprintf("%03d.c", i), strconv.FormatBool(i%3 != 0))
	}
	random := rand.New(rand.NewPCG(6, 1))
	finished := map[string]int{} // how often each test had run when its result was first printed
	for range 10 {
		ran := len(u.started())
		cmd, out := u.start("run", "t", "-j4", "--state", "state")
		u.await("some tests have run", func() bool { return len(u.started()) > ran || ran >= tests })
		time.Sleep(time.Duration(random.IntN(20000)) * time.Microsecond)
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		for name := range (outcome{text: out.String()}).results() {
			if name = strings.TrimPrefix(name, "t/"); finished[name] == 0 {
				finished[name] = strings.Count(strings.Join(u.started(), " "), name)
			}
		}
	}
	u.hotlit("run", "t", "--state", "state", "--json", "r.json").want(1).lacks("damaged")
	for i, e := range u.report("r.json").Tests {
		name := strings.TrimPrefix(e.Name, "t/")
		if given := strings.Contains(e.Message, "died twice"); !given && (e.Result == pass) != (i%3 != 0) {
			t.Errorf("%s: %s", name, e.Result)
		}
		if runs := strings.Count(strings.Join(u.started(), " "), name); finished[name] > 0 && runs > finished[name] {
			t.Errorf("%s ran again after its result was printed", name)
		}
	}
}

func TestStateAccountsForAllThatATestReads(t *testing.T) {
	u := statefulUser(t)
	u = u.with("PATH=" + u.path("first") + ":" + u.env.Get("PATH"))
	u.write("t/Inputs/a b.txt", "ok\n")
	u.write("t/Inputs/k.s", ".include \"deep.s\"\n")
	u.write("t/Inputs/deep.s", "s_nop 0\n")
	u.oneLiner("flag.c", `%FileCheck %s "--input-file=%S/Inputs/a b.txt"`+"\n// CHECK: ok")
	u.write("t/include.txtar", "compile "+u.path("t/Inputs/k.s")+" k.co\nexists k.co\n")
	u.oneLiner("path.c", "echo a | grep a")
	u.write("t/variable.txtar", "exec test $HOTLIT_X = 1\n")
	u = u.with("HOTLIT_X=1")
	u.resume("flag.c include.txtar path.c variable.txtar").want(0)
	u.resume("", "-v").want(0).lacks("runs again")

	u.write("t/Inputs/a b.txt", "no\n")
	u.resume("flag.c", "-v").want(1, "^t/flag.c runs again: .*a b.txt has changed")
	u.write("t/Inputs/deep.s", "nonsense\n")
	u.resume("include.txtar").want(1, "2 failed")
	u = u.with("HOTLIT_X=2")
	u.resume("variable.txtar", "-v").want(1, `\$HOTLIT_X has changed`)
	testkit.Program(t, u.dir, "first/grep", "exit 1")
	u.resume("path.c").want(1, "^4 failed")
}

func TestWhatStateCannotAccountForRunsAgain(t *testing.T) {
	u := statefulUser(t)
	u.oneLiner("bash.c", "for i in 1; do true; done")
	u.write("t/disk.txtar", "! exec dd if=/dev/zero of=/dev/full count=1\n")
	u.oneLiner("plain.c", "sed -e s/read/x/g -e '/^.r/d' %s | grep .")
	u.oneLiner("sed.c", "sed '1r ../other' %s | grep .")
	u.oneLiner("wrapper.c", "timeout 9 true")
	u.resume("bash.c disk.txtar plain.c sed.c wrapper.c").want(0)
	u.resume("bash.c disk.txtar sed.c wrapper.c", "-v").want(0, "bash.c runs again: .*bash", "wrapper.c runs again: it runs timeout",
		"disk.txtar runs again: .*fault of the machine: no space left")
}
