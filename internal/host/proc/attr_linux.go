package proc

import "syscall"

// The death signal covers the instant before the guard hears of a child.
func groupAttr() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
