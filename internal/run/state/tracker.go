package state

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/hotlit/hotlit/internal/host/files"
)

// The key of an input is an absolute path, or starts with one of these.
const (
	variableMark = "$" // and a variable's name
	unknownMark  = "?" // and why not all inputs are known
)

// A Tracker collects the inputs of one test, with their hashes from when each was first named.
type Tracker struct {
	hasher *Hasher
	mu     sync.Mutex
	inputs map[string]string
}

// Track starts on a test.
func (h *Hasher) Track() *Tracker { return &Tracker{hasher: h, inputs: map[string]string{}} }

// Inputs returns what has been collected.
func (t *Tracker) Inputs() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.inputs)
}

// steadyDevices give every run the same, or what the test itself put there.
var steadyDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/stdin", "/dev/stdout", "/dev/stderr"}

// File adds a file, a directory's tree, or the absence of either.
func (t *Tracker) File(path string) {
	if t.hasher.ignores(path) {
		// A file of the test's own is no input, unless it is a link that leads out.
		target, err := filepath.EvalSymlinks(path)
		if err != nil || t.hasher.ignores(target) {
			return
		}
		path = target
	}
	switch {
	case slices.Contains(steadyDevices, path) || files.Within("/dev/fd", path):
	case files.Within("/proc", path) || files.Within("/sys", path) || !utf8.ValidString(path):
		t.Unknown(fmt.Sprintf("it names %q, which hotlit cannot compare", path))
	default:
		t.add(path)
	}
}

// Variable adds one of the variables that hotlit was started with.
func (t *Tracker) Variable(name string) { t.add(variableMark + name) }

// Unknown keeps the test's result from being reused.
func (t *Tracker) Unknown(why string) { t.add(unknownMark + why) }

func (t *Tracker) add(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, seen := t.inputs[key]; !seen {
		t.inputs[key] = t.hasher.input(key)
	}
}

func (h *Hasher) input(key string) string {
	if name, ok := strings.CutPrefix(key, variableMark); ok {
		return files.HashStrings(strconv.FormatBool(h.Env.Has(name)), h.Env.Get(name))
	}
	if strings.HasPrefix(key, unknownMark) {
		return unknowable
	}
	return h.Hash(key)
}

// Stale says why a result with these inputs no longer stands. It returns "" if they are as they were.
func (h *Hasher) Stale(inputs map[string]string) (why string) {
	keys := slices.Sorted(maps.Keys(inputs))
	for _, key := range keys {
		if why, ok := strings.CutPrefix(key, unknownMark); ok {
			return why
		}
	}
	for _, key := range keys {
		switch hash := inputs[key]; {
		case hash == unknowable:
			return fmt.Sprintf("it names %s, which hotlit cannot compare", key)
		case hash != h.input(key):
			return key + " has changed"
		}
	}
	return ""
}
