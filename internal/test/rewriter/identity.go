package rewriter

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// Variables returns the entries of env that steer a rewriter.
func Variables(env proc.Env) proc.Env {
	return env.Only(func(key string) bool { return strings.HasPrefix(key, "AMD_COMGR_") })
}

// Hash identifies the rewriter by its file, the libraries that it loads, the
// files that its template names and the variables that steer it. It does not
// depend on where those files lie, so equal builds on two machines agree.
func (c *Chosen) Hash(store *cache.Cache) (string, error) {
	parts := append([]string{string(c.Kind)}, Variables(c.Env)...)
	paths := append([]string{c.Path}, c.named...)
	switch c.Kind {
	case Builtin:
		self, err := os.Executable()
		if err != nil {
			return "", err
		}
		paths = []string{self}
	case Command:
		parts = append(parts, c.Spec)
	case Driver:
		// Our own driver serves whatever this names.
		if inner, err := Choose(c.Env.Get("HOTLIT_REWRITER")); err == nil && inner.Kind != Builtin && inner.Kind != Driver {
			paths = slices.Concat(paths, []string{inner.Path}, inner.named)
		}
		if library := findLibrary(c.Tree); c.Tree != "" && library != "" {
			paths = append(paths, library)
		}
	}
	if c.Kind != Builtin {
		for _, path := range paths {
			paths = append(paths, store.Libraries(proc.Abs("", path), c.Env)...)
		}
	}
	for _, path := range paths {
		hash, err := store.HashFile(proc.Abs("", path))
		if err != nil {
			return "", err
		}
		parts = append(parts, hash)
	}
	return files.HashStrings(parts...), nil
}

// Watch returns a function that fails once the rewriter's file, or a library
// that it loads, has changed: later results would be another rewriter's.
func (c *Chosen) Watch(store *cache.Cache, withLibraries bool) func() error {
	paths := []string{c.Path}
	if withLibraries {
		paths = append(paths, store.Libraries(c.Path, c.Env)...)
	}
	stamp := files.Stamps(paths...)
	return func() error {
		if files.Stamps(paths...) != stamp {
			return fmt.Errorf("rewriter %s changed during the run", c.Spec)
		}
		return nil
	}
}
