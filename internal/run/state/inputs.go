package state

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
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
	// Env is where programs find their libraries, which count as part of them.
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
		case entry.IsDir() || h.ignores(path):
			return nil
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return fs.ErrInvalid // a link to a directory could loop
		}
		parts = append(parts, path, h.Hash(path))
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

// Unchanged reports whether recorded inputs are as they were.
func (h *Hasher) Unchanged(inputs map[string]string) bool {
	for path, hash := range inputs {
		if hash == unknowable || h.Hash(path) != hash {
			return false
		}
	}
	return true
}

// A Tracker collects the files that one test's commands name, and those that they include.
type Tracker struct {
	hasher *Hasher
	mu     sync.Mutex
	inputs map[string]string
}

// Track starts on a test.
func (h *Hasher) Track() *Tracker { return &Tracker{hasher: h, inputs: map[string]string{}} }

// Inputs returns the hashes, as they were when each file was first named.
func (t *Tracker) Inputs() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.inputs)
}

var (
	embeddedPath = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:^-[A-Za-z]|[\s=@,'"<])(/[^\s'",;|<>]+)`) })
	included     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?:include|incbin|embed|import)\s*["<]([^">\n]+)`) })
)

// Program is given a program that is about to run.
func (t *Tracker) Program(dir string, env proc.Env, args []string) {
	if path, err := env.LookPath(dir, args[0]); err == nil {
		t.Words(dir, []string{path})
	}
}

// Unknown keeps the test's result from being reused.
func (t *Tracker) Unknown(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inputs[why] = unknowable
}

// Words takes any word, and any absolute path inside one, for a file.
func (t *Tracker) Words(dir string, words []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := map[string]bool{}
	for _, word := range words {
		if word != "/" && word != "" && !strings.ContainsAny(word, "\x00\n") {
			t.add(proc.Abs(dir, strings.TrimPrefix(word, "@")), seen)
		}
		for _, m := range embeddedPath().FindAllStringSubmatch(word, -1) {
			t.add(m[1], seen)
		}
	}
}

func (t *Tracker) add(path string, seen map[string]bool) {
	if path = proc.Abs("", path); seen[path] || t.inputs[path] != "" || files.Within("/dev", path) || files.Within("/proc", path) {
		return
	}
	seen[path] = true
	// A file of the test's own is no input, but what it includes may be.
	if !t.hasher.ignores(path) {
		t.inputs[path] = t.hasher.Hash(path)
	}
	if files.HasPrefix(path, "\x7fELF") {
		return
	}
	text, _ := files.Read(path, 16<<20)
	for _, m := range included().FindAllSubmatch(text, -1) {
		t.add(proc.Abs(filepath.Dir(path), string(m[1])), seen)
	}
}
