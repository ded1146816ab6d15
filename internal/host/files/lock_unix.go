//go:build unix

package files

import (
	"os"
	"syscall"
)

// TryLock takes a lock on an open file, unless another holds it. The system drops it however its holder ends.
func TryLock(f *os.File) bool {
	return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) == nil
}
