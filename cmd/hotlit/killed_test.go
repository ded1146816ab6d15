package main

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// signalsItself returns a test that sends a signal to the hotlit that runs it.
func signalsItself(signal string) string {
	return fmt.Sprintf("exec sh -c 'kill -%s $PPID; sleep 60'\n", signal)
}

func TestHangupIsAnInterrupt(t *testing.T) {
	u := parallelUser(t)
	u.write("t.txtar", signalsItself("HUP"))
	// Whoever started the tests may have had SIGHUP ignored.
	u.exec("env", "--default-signal=HUP", "hotlit", "run", "t.txtar", "--json", "r.json").want(exitInterrupted)
	if !u.report("r.json").Interrupted {
		t.Error("the report does not say that the run was interrupted")
	}
	u.write("nohup.txtar", "exec sh -c 'kill -HUP $PPID; echo lived'\nstdout lived\n")
	u.exec("nohup", "hotlit", "run", "nohup.txtar").want(0)
}

func TestTheNextRunRemovesWhatAKilledOneLeft(t *testing.T) {
	u := parallelUser(t)
	temp := t.TempDir()
	u = u.with("TMPDIR=" + temp)
	u.write("killed.txtar", signalsItself("KILL"))
	left := func(args ...string) []string {
		cmd := u.command("hotlit", args...)
		if _ = cmd.Run(); cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			t.Fatalf("%v ended with %v", args, cmd.ProcessState)
		}
		dirs, _ := filepath.Glob(filepath.Join(temp, "hotlit-*"))
		return dirs
	}
	kept := left("run", "killed.txtar", "--keep")
	if dirs := left("run", "killed.txtar"); len(kept) != 1 || len(dirs) != 2 {
		t.Fatalf("two killed runs left %q", dirs)
	}
	u.write("next.txtar", "exec echo a\nstdout a\n")
	u.hotlit("run", "next.txtar").want(0)
	if entries, _ := os.ReadDir(temp); len(entries) != 1 || entries[0].Name() != filepath.Base(kept[0]) {
		t.Errorf("%v is left, want only %s", entries, kept[0])
	}
}
