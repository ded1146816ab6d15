// Package known keeps the failures that a suite or a corpus is expected to
// have, so that a rewriter with known faults still has a gate against new ones.
//
// A failure is known by its cause (see result.Cause), the step of the test in
// which it arises, and the number of sites. docs/known-failures.md gives the
// file's format.
package known

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/report/result"
)

const maxFileSize = 256 << 20

// A Kind says whether an entry is about a test of a run or an object of an audit.
type Kind string

// The kinds, as the file spells them.
const (
	Test   Kind = "test"
	Object Kind = "object"
)

// hashDigits is how much of an object's SHA-256 an entry holds.
const hashDigits = 16

// A subject is a test or an object. A test goes by its path. An object goes by
// its hash, so that it is found wherever it lies; one that cannot be read has only a path.
type subject struct {
	kind Kind
	id   string
}

// An entry holds the known causes of one step of a test, or of one object.
type entry struct {
	kind Kind
	// path is relative to the file's directory, with forward slashes.
	path string
	// detail is the step of a test, or the start of an object's hash. It may be empty.
	detail string
	causes []knownCause
	remarks
}

type knownCause struct {
	cause result.Cause
	sites int
	remarks
}

// remarks are the place of a line, and the comments that stay with it when the file is written again.
type remarks struct {
	line  int
	above []string
	after string
}

func (e *entry) subject() subject {
	if e.kind == Object && e.detail != "" {
		return subject{Object, e.detail}
	}
	return subject{e.kind, e.path}
}

func (e *entry) step() string {
	if e.kind == Test {
		return e.detail
	}
	return ""
}

// find returns nil if the entry lacks the cause. A nil entry lacks every cause.
func (e *entry) find(cause result.Cause) *knownCause {
	if e == nil {
		return nil
	}
	for i := range e.causes {
		if e.causes[i].cause == cause {
			return &e.causes[i]
		}
	}
	return nil
}

// A File is a set of known failures. Only Accept changes it, so jobs may judge by it at the same time.
type File struct {
	// Path is as the user wrote it.
	Path string
	// dir is the file's directory and workDir the process's. Both are absolute.
	dir, workDir string
	entries      map[subject][]*entry
	// heading and ending are the comments before the version and after the last entry.
	heading, ending []string
}

// Read opens a file of known failures.
func Read(path string) (*File, error) {
	f, err := empty(path)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Read(path, maxFileSize)
	if err != nil {
		return nil, err
	}
	return f, f.parse(string(text))
}

// ReadOrStart is Read, except that a missing file counts as one with no entries.
func ReadOrStart(path string) (*File, error) {
	f, err := Read(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if f, err = empty(path); err != nil {
		return nil, err
	}
	f.heading = []string{
		"# Failures that hotlit expects. hotlit --accept writes this file, and keeps",
		"# the comments: give an entry a reason or a link after a #.",
	}
	return f, nil
}

func empty(path string) (*File, error) {
	workDir, err := filepath.Abs(".")
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, workDir: workDir, entries: map[subject][]*entry{}}
	f.dir = filepath.Dir(f.absolute(path))
	return f, nil
}

func (f *File) absolute(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(f.workDir, name)
}

// pathOf turns the name of a job into the path that an entry holds, which does
// not depend on the directory from which hotlit runs.
func (f *File) pathOf(name string) string {
	path, err := filepath.Rel(f.dir, f.absolute(name))
	if err != nil {
		return filepath.ToSlash(f.absolute(name)) // It is on another drive.
	}
	return filepath.ToSlash(path)
}

// subjectOf takes the hash of an object, and an empty one for a test.
func (f *File) subjectOf(kind Kind, name, hash string) subject {
	if len(hash) >= hashDigits {
		return subject{kind, hash[:hashDigits]}
	}
	return subject{kind, f.pathOf(name)}
}

func (f *File) subjectOfResult(e *result.Entry) subject {
	if e.Object == nil {
		return f.subjectOf(Test, e.Name, "")
	}
	return f.subjectOf(Object, e.Name, e.SHA256)
}

func (f *File) sorted() []*entry {
	all := slices.Concat(slices.Collect(maps.Values(f.entries))...)
	slices.SortFunc(all, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.path, b.path), cmp.Compare(a.detail, b.detail))
	})
	return all
}

// Identity is the same for two files that excuse the same failures.
func (f *File) Identity() result.KnownFile {
	var lines []string
	for _, e := range f.sorted() {
		for _, c := range e.causes {
			lines = append(lines, fmt.Sprint(e.header(), "\n", c.text()))
		}
	}
	slices.Sort(lines)
	return result.KnownFile{File: f.Path, Hash: files.HashStrings(lines...)}
}

// Causes returns every cause in the file, whatever test or object has it.
func (f *File) Causes() map[result.Cause]bool {
	causes := map[result.Cause]bool{}
	for _, entries := range f.entries {
		for _, e := range entries {
			for _, c := range e.causes {
				causes[c.cause] = true
			}
		}
	}
	return causes
}
