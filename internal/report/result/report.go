package result

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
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

	// Coverage sums up that of the tests, and has what none of them reached too.
	Coverage Coverage `json:"coverage,omitempty"`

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

// Noun is the word for one entry.
func (r *Report) Noun() string {
	if r.Objects != nil {
		return "object"
	}
	return "test"
}

// RewriterShare returns the part of the entries' time that was spent inside a rewriter, from 0 to 1.
func (r *Report) RewriterShare() float64 {
	var inside, all time.Duration
	for _, e := range r.Entries() {
		if !e.Resumed {
			inside, all = inside+e.RewriteTotal, all+e.Duration
		}
	}
	// The stages of a pipeline can rewrite at the same time.
	return min(1, float64(inside)/float64(max(all, 1)))
}

// Failed reports whether the run must not count as green.
func (r *Report) Failed() bool {
	return r.Interrupted || slices.ContainsFunc(r.Entries(), func(e Entry) bool { return e.Result.Failed() })
}

// Verdict returns "passed", "failed" or "interrupted".
func (r *Report) Verdict() string {
	switch {
	case r.Interrupted:
		return "interrupted"
	case r.Failed():
		return "failed"
	}
	return "passed"
}

// WriteJSON prints any of hotlit's JSON.
func WriteJSON(w io.Writer, value any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(value)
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
