package known

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/report/result"
)

// A Found is a test or object that a run has come upon, whether or not its filters and shard select it.
type Found struct {
	Name string
	// Hash is the SHA-256 of an object that could be read.
	Hash string
}

// An Orphan is a test or object that has entries, and no longer exists. A run
// gives it a failing result of its own, so that filters, shards and merge treat it as any other.
type Orphan struct {
	// Name is what the run would have called it.
	Name    string
	Result  result.Entry
	subject subject
}

// memberNumber is the end of the name of an object inside a container.
var memberNumber = lazy.Regexp(`#\d+$`)

// Orphans returns the entries that a run of these paths should have met, and did not.
func (f *File) Orphans(kind Kind, paths []string, found []Found) (orphans []Orphan) {
	met := map[subject]bool{}
	for _, one := range found {
		met[f.subjectOf(kind, one.Name, one.Hash)] = true
	}
	for _, e := range f.sorted() {
		if e.kind != kind || met[e.subject()] {
			continue
		}
		met[e.subject()] = true
		if name, missed := f.missed(e, paths); missed {
			orphans = append(orphans, f.orphan(e.subject(), name))
		}
	}
	return orphans
}

// missed reports whether a run of these paths is in a position to say that the entry's test or object is gone.
func (f *File) missed(e *entry, paths []string) (name string, missed bool) {
	place := filepath.FromSlash(e.path)
	if !filepath.IsAbs(place) {
		place = filepath.Join(f.dir, place)
	}
	file := place
	if e.kind == Object {
		file = memberNumber().ReplaceAllString(place, "")
	}
	for _, path := range paths {
		if root := f.absolute(path); root == place || files.Within(root, file) {
			return filepath.Join(path, strings.TrimPrefix(place, root)), true
		}
	}
	// A list of files, such as a shell's pattern gives, speaks for the directories that hold them.
	// One file alone is someone's look at that test, which another's entry should not disturb.
	sibling := slices.IndexFunc(paths, func(path string) bool { return filepath.Dir(f.absolute(path)) == filepath.Dir(file) })
	if len(paths) < 2 || sibling < 0 {
		return "", false
	}
	_, err := os.Lstat(file)
	return filepath.Join(filepath.Dir(paths[sibling]), filepath.Base(place)), errors.Is(err, fs.ErrNotExist)
}

func (f *File) orphan(who subject, name string) Orphan {
	name = filepath.ToSlash(name)
	var lines []string
	for _, e := range f.entries[who] {
		lines = append(lines, fmt.Sprintf("%s:%d: there is no such %s; remove the entry: %s", f.Path, e.line, e.kind, e.header()))
		// An object that was built again has the old one's path, so the hash tells the two results apart.
		if e.kind == Object && e.detail != "" {
			name += "@" + e.detail
		}
	}
	return Orphan{Name: name, Result: result.Entry{Result: result.Fail, Message: strings.Join(lines, "\n")}, subject: who}
}
