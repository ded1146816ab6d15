//go:build unix

package state

import (
	"os"
	"syscall"
)

// The kernel drops the lock however its holder ends.
func lock(f *os.File) bool { return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil }
