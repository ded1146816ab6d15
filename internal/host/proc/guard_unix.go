//go:build unix

package proc

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// The guard is a shell that reads from a pipe which process groups have started
// and ended. The pipe closes however we end, kill -9 included, and the guard
// then kills the groups that are left.
const guardScript = `
live=' '
while read -r change group; do
	case "$change$live" in
	started*) live="$live$group " ;;
	*" $group "*) live="${live%% $group *} ${live#* $group }" ;;
	esac
done
for group in $live; do kill -s KILL -- "-$group"; done
`

// What the guard is told of a group.
const (
	groupStarted = "started"
	groupEnded   = "ended"
)

var guard = sync.OnceValues(func() (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	cmd := exec.Command("/bin/sh", "-c", guardScript, "hotlit-guard")
	cmd.Stdin, cmd.Dir, cmd.Env = r, "/", []string{}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return w, cmd.Start()
})
