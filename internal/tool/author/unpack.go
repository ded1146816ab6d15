package author

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Unpack copies a suite into dir and returns the number of files. If any is
// there already it writes none, since that one may have been edited.
func Unpack(suite fs.FS, dir string) (n int, err error) {
	err = fs.WalkDir(suite, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		n++
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s exists; nothing was written", filepath.Join(dir, name))
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	return n, os.CopyFS(dir, suite)
}
