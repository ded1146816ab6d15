package proc

import (
	"fmt"
	"os"
	"os/exec"
)

// On Windows only the direct child is ended.

func startGroup(cmd *exec.Cmd) error { return cmd.Start() }
func forgetGroup(*os.Process)        {}
func killGroup(p *os.Process)        { _ = p.Kill() }
func groupAlive(*os.Process) bool    { return false }

func signalName(state *os.ProcessState) string {
	if code := uint32(state.ExitCode()); code >= 0xC0000000 {
		return fmt.Sprintf("exception %#x", code)
	}
	return ""
}

// DieLike ends this process as abort does.
func DieLike(*Crash) { os.Exit(3) }
