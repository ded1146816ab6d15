package files

import (
	"os"

	"golang.org/x/sys/windows"
)

// TryLock takes a lock on an open file, unless another holds it. The system drops it however its holder ends.
func TryLock(f *os.File) bool {
	const flags = windows.LOCKFILE_EXCLUSIVE_LOCK | windows.LOCKFILE_FAIL_IMMEDIATELY
	return windows.LockFileEx(windows.Handle(f.Fd()), flags, 0, 1, 0, new(windows.Overlapped)) == nil
}
