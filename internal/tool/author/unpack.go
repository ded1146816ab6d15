package author

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/script"
)

// Unpack copies a suite into dir, with a hotlit.toml, and returns the number of
// files. If any is there already it writes none, since that one may have been edited.
func Unpack(suite fs.FS, dir string) (n int, err error) {
	names := []string{config.Name}
	var maySkip []string
	err = fs.WalkDir(suite, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		names = append(names, name)
		text, err := fs.ReadFile(suite, name)
		if script.MaySkip(text) {
			maySkip = append(maySkip, name)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return 0, fmt.Errorf("%s exists; nothing was written", filepath.Join(dir, name))
		}
	}
	if err := os.CopyFS(dir, suite); err != nil {
		return 0, err
	}
	return len(names), files.Create(filepath.Join(dir, config.Name), settings(maySkip))
}

func settings(maySkip []string) []byte {
	text := []byte(`# Settings for the tests in this directory.
version = 1

# What A0 cannot run: "comgr", "rocjitsu", or a file of your own.
errata = "comgr"

# Under --ci any other test that is skipped fails. These are skipped for some rewriters or errata.
expected-skips = [
`)
	for _, name := range maySkip {
		text = fmt.Appendf(text, "  %q,\n", name)
	}
	return append(text, "]\n"...)
}
