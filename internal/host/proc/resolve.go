package proc

import (
	"os"
	"path/filepath"
	"strings"
)

// Resolve is Abs for a file that is about to be opened on a program's behalf.
// It does not clean "absent/../f" or "f/", which the system refuses, into "f".
func Resolve(dir, path string) string {
	cleaned := Abs(dir, path)
	slashed := "/" + filepath.ToSlash(path)
	losesAStep := strings.Contains(slashed+"/", "/../") || strings.HasSuffix(slashed, "/") || strings.HasSuffix(slashed, "/.")
	if !losesAStep {
		return cleaned
	}
	if !filepath.IsAbs(path) {
		path = Abs("", dir) + string(os.PathSeparator) + path
	}
	parent, _ := filepath.Split(path)
	if _, err := os.Stat(parent); err != nil {
		return path
	}
	return cleaned
}
