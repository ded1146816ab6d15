package files

import (
	"fmt"
	"io/fs"
	"syscall"
)

// The change time catches an edit that puts the modification time back.
func inodeStamp(info fs.FileInfo) string {
	st := info.Sys().(*syscall.Stat_t)
	return fmt.Sprint("@", st.Dev, st.Ino, st.Ctim.Nano())
}
