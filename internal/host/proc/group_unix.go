//go:build unix

package proc

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func startGroup(cmd *exec.Cmd) error {
	// The guard comes first, so that no child ever runs without one.
	pipe, err := guard()
	if err != nil {
		return err
	}
	cmd.SysProcAttr = groupAttr()
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(pipe, groupStarted, cmd.Process.Pid)
	return nil
}

func forgetGroup(p *os.Process) {
	pipe, _ := guard() // it has started, or p would not exist
	fmt.Fprintln(pipe, groupEnded, p.Pid)
}

func killGroup(p *os.Process) { _ = syscall.Kill(-p.Pid, syscall.SIGKILL) }

func groupAlive(p *os.Process) bool { return syscall.Kill(-p.Pid, 0) == nil }

func signalName(state *os.ProcessState) string {
	status := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return ""
	}
	if name := unix.SignalName(status.Signal()); name != "" {
		return name
	}
	return status.Signal().String()
}

// DieLike ends this process with the signal of a crash, or with SIGABRT.
// Go's runtime would catch the signal, so a shell takes our place to receive it.
func DieLike(crash *Crash) {
	name, _, _ := strings.Cut(crash.Cause, " ")
	signal := unix.SignalNum(name)
	if signal == 0 {
		signal = syscall.SIGABRT
	}
	_ = syscall.Exec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("ulimit -c 0; kill -%d $$", signal)}, nil)
}
