//go:build unix

package proc

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
)

// The guard is a process that reads the numbers of live process groups from a
// pipe. The pipe closes however we end, kill -9 included, and it kills them.

func init() {
	Serve("guard", func([]string) int {
		groups := map[int]bool{}
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if n, _ := strconv.Atoi(lines.Text()); n > 0 {
				groups[n] = true
			} else {
				delete(groups, -n)
			}
		}
		for group := range groups {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
		return 0
	})
}

var guard = sync.OnceValues(func() (*os.File, error) {
	cmd, err := Self("guard")
	if err != nil {
		return nil, err
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Close() }()
	cmd.Stdin, cmd.Dir = r, "/"
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return w, cmd.Start()
})

// tellGuard adds a group, or drops it if the number is negative.
func tellGuard(pipe *os.File, group int) { fmt.Fprintln(pipe, group) }
