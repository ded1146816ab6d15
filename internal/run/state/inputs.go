package state

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

const (
	// maxTree bounds the files under a directory that a test names.
	maxTree = 20000
	// unknowable is the hash of what cannot be hashed; it never matches.
	unknowable = "unknowable"
)

// A Hasher hashes the inputs of tests, each once for as long as it is unchanged.
type Hasher struct {
	Cache *cache.Cache
	// Env holds the variables that tests are given. With them programs find their libraries, which count as part of them.
	Env proc.Env
	// Ignore holds absolute paths that the run itself writes.
	Ignore []string

	known sync.Map // name and stamp to hash
}

// Hash covers a file, a directory's tree, or the names that a pattern matches.
func (h *Hasher) Hash(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(path, "*?"):
		names, _ := filepath.Glob(path)
		return files.HashStrings(names...)
	case err != nil:
		return "absent"
	case info.IsDir():
		return h.tree(path)
	case !info.Mode().IsRegular():
		return unknowable
	}
	contents := h.contents(path, info)
	if contents == unknowable {
		return unknowable
	}
	return files.HashStrings(contents, info.Mode().Perm().String())
}

func (h *Hasher) contents(path string, info fs.FileInfo) string {
	key := path + files.Stamp(path)
	if hash, ok := h.known.Load(key); ok {
		return hash.(string)
	}
	hash, err := h.Cache.HashFile(path)
	if err != nil {
		return unknowable
	}
	if info.Mode()&0o111 != 0 && files.Interpreter(path) != "" {
		for _, library := range h.Cache.Libraries(path, h.Env) {
			own, _ := h.Cache.HashFile(library)
			hash = files.HashStrings(hash, own)
		}
	}
	h.known.Store(key, hash)
	return hash
}

func (h *Hasher) tree(root string) string {
	var parts []string
	err := filepath.WalkDir(root+string(os.PathSeparator), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case len(parts) > 2*maxTree:
			return fs.ErrInvalid
		case entry.IsDir() && (entry.Name() == ".git" || h.ignores(path)):
			return fs.SkipDir
		case h.ignores(path):
			return nil
		case entry.IsDir():
			parts = append(parts, path, "directory")
			return nil
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fs.ErrInvalid // a link to a directory could loop
		}
		hash := h.Hash(path)
		if hash == unknowable {
			return fs.ErrInvalid
		}
		parts = append(parts, path, hash)
		return nil
	})
	if err != nil {
		return unknowable
	}
	return files.HashStrings(parts...)
}

func (h *Hasher) ignores(path string) bool {
	for _, own := range h.Ignore {
		if files.Within(own, path) {
			return true
		}
	}
	return false
}
