//go:build unix

package worker

import (
	"errors"
	"os"
	"syscall"
	"time"
)

// keepFromChildren stops a program that the library starts from holding our pipes open.
func keepFromChildren(files ...*os.File) {
	for _, f := range files {
		syscall.CloseOnExec(int(f.Fd()))
	}
}

// ownUsage returns this process's CPU time, and its peak size if the unit is Linux's.
func ownUsage() (cpu time.Duration, peak int64) {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), int64(usage.Maxrss) << 10 //nolint:unconvert // 32 bits on some systems
}

// reportedPeak is the kernel's figure for a finished process, in Linux's unit.
func reportedPeak(state *os.ProcessState) int64 {
	return int64(state.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some systems
}

// readWithoutWaiting reads from a descriptor that does not block, and reports whether nothing more can come.
func readWithoutWaiting(fd uintptr, buf []byte) (n int, ended bool) {
	n, err := syscall.Read(int(fd), buf)
	return max(n, 0), n <= 0 && !errors.Is(err, syscall.EAGAIN)
}
