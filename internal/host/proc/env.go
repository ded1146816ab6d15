package proc

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/shell"
)

// Env is a list of KEY=VALUE in which the last of a key wins.
type Env []string

// Get returns the value of key, or "".
func (e Env) Get(key string) string {
	for _, entry := range slices.Backward(e) {
		if k, v, _ := strings.Cut(entry, "="); k == key {
			return v
		}
	}
	return ""
}

// Has reports whether key is set, if only to nothing.
func (e Env) Has(key string) bool {
	return slices.ContainsFunc(e, func(entry string) bool {
		rest, found := strings.CutPrefix(entry, key)
		return found && strings.HasPrefix(rest, "=")
	})
}

// With returns a copy with more entries.
func (e Env) With(entries ...string) Env { return slices.Concat(e, entries) }

// Only returns, sorted and with each key once, the entries whose key keep accepts.
func (e Env) Only(keep func(key string) bool) Env {
	out := make(Env, 0, len(e))
	for _, entry := range e.sorted() {
		if keep(keyOf(entry)) {
			out = append(out, entry)
		}
	}
	return out
}

func keyOf(entry string) string {
	key, _, _ := strings.Cut(entry, "=")
	return key
}

// sorted returns the last entry of each key, in order. Each rewrite comes here
// several times, nearly always with a list that is so already.
func (e Env) sorted() Env {
	inOrder := true
	for i := 1; i < len(e) && inOrder; i++ {
		inOrder = e[i-1] < e[i] && keyOf(e[i-1]) != keyOf(e[i])
	}
	if inOrder {
		return e
	}
	last := make(map[string]string, len(e))
	for _, entry := range e {
		last[keyOf(entry)] = entry
	}
	return slices.Sorted(maps.Values(last))
}

// Without returns a copy that lacks the keys.
func (e Env) Without(keys ...string) Env {
	return e.Only(func(key string) bool { return !slices.Contains(keys, key) })
}

// WithoutDirs returns a copy without the variables that a shell sets as it changes its directory.
func (e Env) WithoutDirs() Env { return e.Without("PWD", "OLDPWD") }

// Prepend returns a copy in which the search path named key starts with dirs.
func (e Env) Prepend(key string, dirs ...string) Env {
	all := slices.Concat(dirs, filepath.SplitList(e.Get(key)))
	return e.With(key + "=" + strings.Join(all, string(os.PathListSeparator)))
}

// LookPath finds a program as a shell working in dir with this environment would.
func (e Env) LookPath(dir, name string) (string, error) {
	if filepath.Base(name) != name {
		path, err := exec.LookPath(Resolve(dir, name))
		if err != nil {
			return "", fmt.Errorf("%s: not an executable file", name)
		}
		return path, nil
	}
	for _, entry := range filepath.SplitList(e.Get("PATH")) {
		if path, err := exec.LookPath(filepath.Join(Abs(dir, entry), name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: no such program in PATH", name)
}

// Abs resolves path against dir; an empty dir is the working directory.
// Behind a link, ".." leads where the system goes and not where the text suggests.
func Abs(dir, path string) string {
	if !filepath.IsAbs(path) {
		if !filepath.IsAbs(dir) {
			cwd, _ := os.Getwd()
			dir = cwd + string(os.PathSeparator) + dir
		}
		path = dir + string(os.PathSeparator) + path
	}
	slashed := filepath.ToSlash(path) + "/"
	if i := strings.LastIndex(slashed, "/../"); i >= 0 {
		if resolved, err := filepath.EvalSymlinks(path[:i+3]); err == nil {
			return filepath.Join(resolved, path[i+3:])
		}
	}
	return filepath.Clean(path)
}

// Quote joins words into a line that bash splits into the same words.
func Quote(words ...string) string {
	line, err := shell.Join(words...)
	if err != nil { // a word holds a NUL byte, so no program could be given it
		return fmt.Sprintf("%q", words)
	}
	return line
}
