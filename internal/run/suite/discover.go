// Package suite finds test files and makes each a job for the runner.
package suite

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/lit"
)

// A File is one test.
type File struct {
	Path   string // as the user would write it
	Size   int64
	Config *config.Config
}

func suffix(path string) string { return strings.ToLower(filepath.Ext(path)) }

func isScript(path string) bool { return suffix(path) == ".txtar" }

type finder struct {
	configs *config.Finder
	seen    map[string]bool
	tests   []File
}

// Discover returns the tests at and under paths, each once and sorted. A path that holds none is an error.
func Discover(paths []string, configs *config.Finder) ([]File, error) {
	f := finder{configs: configs, seen: map[string]bool{}}
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, files.Plain(path, err)
		}
		found := 1
		if path = filepath.Clean(path); info.IsDir() {
			found, err = f.walk(path, []os.FileInfo{info})
		} else {
			err = f.add(path, info.Size())
		}
		if err != nil {
			return nil, err
		}
		if found == 0 {
			return nil, fmt.Errorf("no tests found in %s: tests are .txtar scripts, and LIT files ending in .s, .hip, .cl, .c or .cpp", path)
		}
	}
	slices.SortFunc(f.tests, func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	return f.tests, nil
}

func (f *finder) add(path string, size int64) error {
	cfg, err := f.configs.For(filepath.Dir(path))
	if abs := proc.Abs("", path); err == nil && !f.seen[abs] {
		f.seen[abs] = true
		f.tests = append(f.tests, File{path, size, cfg})
	}
	return err
}

// walk follows links, except to a directory that it is already inside.
func (f *finder) walk(dir string, inside []os.FileInfo) (found int, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, files.Plain(dir, err)
	}
	cfg, err := f.configs.For(dir)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if name[0] == '.' || cfg.Excludes(path) {
			continue
		}
		n := 0
		switch info, statErr := os.Stat(path); {
		case statErr == nil && info.IsDir():
			loops := slices.ContainsFunc(inside, func(outer os.FileInfo) bool { return os.SameFile(outer, info) })
			if !loops && !slices.Contains([]string{"Inputs", "Output", "comgr-sources"}, name) {
				n, err = f.walk(path, append(inside, info))
			}
		case !isTest(path):
		case statErr != nil: // a broken link is a test that cannot run, not one that is absent
			n, err = 1, f.add(path, 0)
		default:
			n, err = 1, f.add(path, info.Size())
		}
		if found += n; err != nil {
			return 0, err
		}
	}
	return found, nil
}

func isTest(path string) bool {
	switch suffix(path) {
	case ".txtar", ".s", ".hip", ".cl", ".c", ".cpp":
		return true
	case ".yaml", ".ll", ".test": // usually another test's input
		text, _ := textfile.Read(path, lit.MaxSize)
		return bytes.Contains(text, []byte("RUN:"))
	}
	return false
}
