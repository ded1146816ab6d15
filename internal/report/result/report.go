package result

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/textfile"
)

// Version is that of the JSON format.
const Version = 1

// A Report is one run, or several shards merged.
type Report struct {
	Version int    `json:"version"`
	Hotlit  string `json:"hotlit"`
	// Commit is that of the git tree which holds the tests, if there is one.
	Commit   string    `json:"commit"`
	Rewriter Rewriter  `json:"rewriter"`
	Against  *Rewriter `json:"against,omitempty"`
	LLVM     LLVM      `json:"llvm"`
	// Judging holds the flags and settings that can change a verdict.
	Judging []string  `json:"judging,omitempty"`
	Known   KnownFile `json:"known,omitzero"`
	// Start counts from the Unix epoch.
	Start    int64         `json:"start_ns"`
	Duration time.Duration `json:"duration_ns"`
	// Shard is the part of Selection that ran.
	Shard       Shard     `json:"shard"`
	Selection   Selection `json:"selection"`
	Interrupted bool      `json:"interrupted"`

	// Notes are remarks on the run as a whole. They never fail it.
	Notes []string `json:"notes,omitempty"`

	// A run has Tests and an audit Objects; the other is nil.
	Tests   []Entry `json:"tests,omitzero"`
	Objects []Entry `json:"objects,omitzero"`
	Audit   Audit   `json:"audit,omitzero"`
}

// Rewriter says which rewriter ran.
type Rewriter struct {
	Spec        string `json:"spec"`
	Description string `json:"description"`
	Kind        string `json:"kind"`
	Identity    string `json:"identity"`
}

// LLVM says which tools ran. It is empty if none were found.
type LLVM struct {
	Dir      string `json:"dir"`
	Version  string `json:"version"`
	Identity string `json:"identity"`
}

// A KnownFile identifies the known failures that a run was given.
type KnownFile struct {
	File string `json:"file"`
	// Hash covers the entries, and not their comments or the file's line endings.
	Hash string `json:"sha256"`
}

func (k KnownFile) String() string {
	if k.File == "" {
		return "none"
	}
	return fmt.Sprintf("%s (%.12s)", k.File, k.Hash)
}

// A Shard is part Index, from 1, of Count.
type Shard struct {
	Index int `json:"index"`
	Count int `json:"count"`
}

// A Selection identifies the names that all shards together must run.
type Selection struct {
	Count int    `json:"count"`
	Hash  string `json:"hash"`
}

// SelectionOf does not depend on the order of the names.
func SelectionOf(names []string) Selection {
	return Selection{len(names), files.HashStrings(slices.Sorted(slices.Values(names))...)}
}

// Entries returns the tests or the objects.
func (r *Report) Entries() []Entry {
	if r.Objects != nil {
		return r.Objects
	}
	return r.Tests
}

// Failed reports whether the run must not count as green.
func (r *Report) Failed() bool {
	return r.Interrupted || slices.ContainsFunc(r.Entries(), func(e Entry) bool { return e.Result.Failed() })
}

// WriteJSON prints any of hotlit's JSON.
func WriteJSON(w io.Writer, value any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
}

// Files names where reports go; an empty name means none.
type Files struct{ JSON, JUnit string }

// Check finds a file that cannot be written before any work is done.
func (f Files) Check() error {
	if f.JSON != "" && f.JSON == f.JUnit {
		return fmt.Errorf("%s is named for both the JSON and the JUnit report", f.JSON)
	}
	for _, path := range []string{f.JSON, f.JUnit} {
		if path == "" {
			continue
		}
		// As after "--json *.txtar", where the report's name was forgotten.
		isTest := slices.Contains(strings.Fields(".txtar .s .hip .cl .c .cpp .toml"), strings.ToLower(filepath.Ext(path)))
		if isTest && files.HasPrefix(path, "") || files.HasPrefix(path, "\x7fELF") || files.HasPrefix(path, "#!") {
			return fmt.Errorf("%s is no report, and would be overwritten", path)
		}
		if err := files.Writable(path); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return nil
}

// Withdraw removes the reports of an earlier run, so that they do not stand for one that could not start.
func (f Files) Withdraw() {
	for path, start := range map[string]string{f.JSON: "{\n  \"version\": ", f.JUnit: xml.Header + "<testsuites "} {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && files.HasPrefix(path, start) {
			_ = os.Remove(path)
		}
	}
}

// Write replaces each file atomically.
func (f Files) Write(r *Report) error {
	var first error
	for path, write := range map[string]func(io.Writer) error{f.JSON: func(w io.Writer) error { return WriteJSON(w, r) }, f.JUnit: r.writeJUnit} {
		if path == "" {
			continue
		}
		var b bytes.Buffer
		err := write(&b)
		if err == nil {
			err = files.Replace(path, b.Bytes())
		}
		if err != nil {
			first = fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return first
}

// Read opens a JSON report.
func Read(path string) (*Report, error) {
	data, err := textfile.Read(path, 1<<30)
	if err != nil {
		return nil, err
	}
	r := &Report{}
	err = json.Unmarshal(data, r)
	switch {
	case r.Version > Version:
		return nil, fmt.Errorf("%s: a report of version %d needs a newer hotlit", path, r.Version)
	case err != nil:
		return nil, fmt.Errorf("%s: not a JSON report: %w", path, err)
	case r.Version < 1 || (r.Tests == nil) == (r.Objects == nil):
		return nil, fmt.Errorf("%s: not a report of hotlit run or hotlit audit", path)
	}
	for _, e := range r.Entries() {
		if !slices.Contains(Results, e.Result) {
			return nil, fmt.Errorf("%s: %q has the unknown result %q", path, e.Name, e.Result)
		}
		if e.NotRun && !e.Result.Failed() {
			return nil, fmt.Errorf("%s: %q is %s, although it did not run", path, e.Name, e.Result)
		}
	}
	return r, nil
}
