package proc

import (
	"os"
	"os/exec"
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

// Serve runs main and exits if this process was started by Self in that role.
// It is called from init, so that any program which links a worker's package,
// a test binary too, is its own worker with no call to forget.
func Serve(role string, main func(args []string) int) {
	if len(os.Args) > 1 && os.Args[1] == rolePrefix+role {
		os.Exit(main(os.Args[2:]))
	}
}
