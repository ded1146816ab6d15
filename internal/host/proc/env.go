package proc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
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

// With returns a copy with more entries.
func (e Env) With(entries ...string) Env { return slices.Concat(e, entries) }

// Only returns, sorted and with each key once, the entries whose key keep accepts.
func (e Env) Only(keep func(key string) bool) Env {
	out, seen := Env{}, map[string]bool{}
	for _, entry := range slices.Backward(e) {
		if key, _, _ := strings.Cut(entry, "="); !seen[key] && keep(key) {
			seen[key] = true
			out = append(out, entry)
		}
	}
	slices.Sort(out)
	return out
}

// Without returns a copy that lacks the keys.
func (e Env) Without(keys ...string) Env {
	return e.Only(func(key string) bool { return !slices.Contains(keys, key) })
}

// Prepend returns a copy in which the search path named key starts with dirs.
func (e Env) Prepend(key string, dirs ...string) Env {
	all := slices.Concat(dirs, filepath.SplitList(e.Get(key)))
	return e.With(key + "=" + strings.Join(all, string(os.PathListSeparator)))
}

// LookPath finds a program as a shell working in dir with this environment would.
func (e Env) LookPath(dir, name string) (string, error) {
	if filepath.Base(name) != name {
		path, err := exec.LookPath(Abs(dir, name))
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

// Quote joins words into a line that a POSIX shell splits into the same words.
func Quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		switch {
		case word != "" && strings.Trim(word, shellSafe) == "":
			quoted[i] = word
		case strings.ContainsFunc(word, isControl):
			quoted[i] = "$'" + escapeControls(strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(word)) + "'"
		default:
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

const shellSafe = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

func isControl(r rune) bool { return r < ' ' || r >= 0x7f && r < 0xa0 || r == '\uFFFD' }

func escapeControls(word string) string {
	var b strings.Builder
	for _, c := range []byte(word) {
		if c < ' ' || c >= 0x7f {
			fmt.Fprintf(&b, `\x%02x`, c)
		} else {
			b.WriteByte(c)
		}
	}
	return b.String()
}
