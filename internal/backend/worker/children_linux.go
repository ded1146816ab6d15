package worker

import "golang.org/x/sys/unix"

// hasChildren reports whether this process has a child that nobody has waited for.
func hasChildren() bool {
	var info unix.Siginfo
	return unix.Waitid(unix.P_ALL, 0, &info, unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil
}
