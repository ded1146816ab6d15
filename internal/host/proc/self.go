package proc

import (
	"os"
	"os/exec"
	"strings"
)

const rolePrefix = "--hotlit-worker="

// Self returns a command that starts this program again in a role.
func Self(role string, args ...string) (*exec.Cmd, error) {
	exe, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return exec.Command(exe, append([]string{rolePrefix + role}, args...)...), nil
}

// Roles has a main function for each role in which Self may start this program.
type Roles map[string]func(args []string) int

// Serve is where a process becomes a worker: if Self started it in one of the
// roles, Serve runs that and exits. It is called from init, so that any program,
// a test binary too, is its own worker with no call to forget.
func Serve(roles Roles) {
	if len(os.Args) < 2 {
		return
	}
	role, isWorker := strings.CutPrefix(os.Args[1], rolePrefix)
	if main := roles[role]; isWorker && main != nil {
		os.Exit(main(os.Args[2:]))
	}
}
