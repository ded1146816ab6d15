package config

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// NamesSkip reports whether expected-skips has an entry for this very test.
// A wildcard or a directory may well cover tests that run.
func (c *Config) NamesSkip(file string) bool {
	if len(c.ExpectedSkips) == 0 {
		return false
	}
	names := c.namesOf(proc.Abs("", file))
	return slices.ContainsFunc(c.ExpectedSkips, func(pattern string) bool { return slices.Contains(names, path.Clean(pattern)) })
}

// StalePatterns returns a note for each pattern of exclude or expected-skips
// that matches no file. tests are those that these settings govern.
func (c *Config) StalePatterns(tests []string) (notes []string) {
	roots := map[string]bool{filepath.Dir(c.Path): true}
	if c.detached {
		// As in namesOf, any directory above a test may be the root.
		for _, test := range tests {
			for dir := filepath.Dir(proc.Abs("", test)); !roots[dir]; dir = filepath.Dir(dir) {
				roots[dir] = true
			}
		}
	}
	matchesNothing := func(pattern string) bool {
		for root := range roots {
			if found, _ := fs.Glob(os.DirFS(root), path.Clean(pattern)); len(found) > 0 { // load has checked the pattern.
				return false
			}
		}
		return true
	}
	note := func(key string, patterns []string) {
		if stale := slices.DeleteFunc(slices.Clone(patterns), func(p string) bool { return !matchesNothing(p) }); len(stale) > 0 {
			notes = append(notes, fmt.Sprintf("%s: in %s, no file matches %s", c.Path, key, strings.Join(stale, ", ")))
		}
	}
	note("exclude", c.Exclude)
	note("expected-skips", c.ExpectedSkips)
	return notes
}
