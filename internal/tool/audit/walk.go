package audit

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/container"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// A walker follows links, since an installed library is mostly reached by one,
// and visits each file once however many lead to it.
type walker struct {
	// file is given a name that may pick a member, as FILE#N.
	file    func(name string)
	problem func(name string, err error)
	// special hears of a pipe, socket or device in a directory.
	special func()
	seen    map[string]bool
}

func (w *walker) walk(ctx context.Context, paths []string) {
	w.seen = map[string]bool{}
	for _, path := range paths {
		if _, number := container.Split(path); number == 0 {
			w.visit(ctx, path, nil)
		} else if w.first(proc.Abs("", path)) {
			w.file(path)
		}
	}
}

func (w *walker) first(key string) bool {
	seen := w.seen[key]
	w.seen[key] = true
	return !seen
}

// visit is given the real paths of the directories that led to path.
func (w *walker) visit(ctx context.Context, path string, above []string) {
	info, err := os.Stat(path)
	real := proc.Abs("", path)
	if err == nil {
		real, err = filepath.EvalSymlinks(path)
		real = proc.Abs("", real)
	} else if target, notLink := os.Readlink(path); notLink == nil && errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%s: it is a link to %s, which does not exist", path, target)
	}
	switch {
	case ctx.Err() != nil:
	case err == nil && slices.Contains(above, real):
		w.problem(path, fmt.Errorf("%s: a link loop: it leads back to %s", path, real))
	case !w.first(real):
	case err != nil:
		w.problem(path, files.Plain(path, err))
	case info.IsDir():
		w.directory(ctx, path, append(above, real))
	case info.Mode().IsRegular() || above == nil:
		w.file(path)
	default:
		w.special()
	}
}

func (w *walker) directory(ctx context.Context, path string, above []string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		w.problem(path, files.Plain(path, err))
	}
	// Links go last, so that a file is known by its own name.
	for _, links := range []bool{false, true} {
		for _, entry := range entries {
			if (entry.Type()&fs.ModeSymlink != 0) == links {
				w.visit(ctx, join(path, entry.Name()), above)
			}
		}
	}
}

// join cleans only where that cannot change the meaning, as it would if .. follows a link.
func join(dir, name string) string {
	if clean := filepath.Clean(dir); clean == dir || files.Same(clean, dir) {
		return filepath.Join(clean, name)
	}
	return dir + string(os.PathSeparator) + name
}
