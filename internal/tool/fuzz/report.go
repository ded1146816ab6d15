package fuzz

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/session"
)

const reportVersion = 1

// A Report is the result of a run, and what --json writes. docs/fuzz.md describes its fields.
type Report struct {
	Version     int              `json:"version"`
	Hotlit      string           `json:"hotlit"`
	Rewriter    result.Rewriter  `json:"rewriter"`
	Against     *result.Rewriter `json:"against,omitempty"`
	Judging     []string         `json:"judging,omitempty"`
	Seed        uint64           `json:"seed"`
	Only        []string         `json:"only,omitempty"`
	Shard       result.Shard     `json:"shard"`
	Duration    time.Duration    `json:"duration_ns"`
	Interrupted bool             `json:"interrupted"`
	Accepted    bool             `json:"accepted,omitempty"`

	Kernels    int      `json:"kernels"`
	Refused    int      `json:"refused"`
	Forms      int      `json:"forms"`
	FormsTried int      `json:"forms_tried"`
	Finds      []*Find  `json:"finds"`
	Known      []Count  `json:"known_causes"`
	Refusals   []Count  `json:"refusals"`
	Unproven   []Count  `json:"unproven"`
	Notes      []string `json:"notes,omitempty"`
}

// A Count is a cause, and how many kernels had it.
type Count struct {
	Cause   result.Cause `json:"cause"`
	Kernels int          `json:"kernels"`
}

// A Find is a cause that is not among the known failures.
type Find struct {
	Count
	// First is the number of the first kernel that had it.
	First uint64 `json:"first_kernel"`
	// Test is the file that was written for it.
	Test string `json:"test"`
	// Doubt is empty if the test was run, and failed with this cause. Otherwise it says why not.
	Doubt string `json:"doubt,omitempty"`

	// failures are those that hotlit run finds in the test.
	failures []result.Failure
}

// example returns the verifier's finding in the test, if there is one.
func (f *Find) example() string {
	for _, failure := range f.failures {
		for _, count := range failure.Causes {
			if count.Cause == f.Cause {
				return count.Example
			}
		}
	}
	return ""
}

func newReport(o *Options) *Report {
	return &Report{
		Version: reportVersion, Hotlit: version.String(), Judging: o.task.Identity(), Seed: o.seed, Only: o.only, Shard: o.run.Shard(),
		Interrupted: true, Finds: []*Find{},
	}
}

// Failed reports whether a new cause was found, and not accepted.
func (r *Report) Failed() bool { return len(r.Finds) > 0 && !r.Accepted }

// vacuous returns an error if the run has shown nothing about the rewriter, and so must not pass.
func (r *Report) vacuous() error {
	switch {
	case r.Kernels == 0 && r.Shard.Count == 1:
		return errors.New("no kernel was tried")
	case r.Kernels > 0 && r.Refused == r.Kernels && len(r.Finds) == 0:
		return session.Failuref("the rewriter refused every kernel, so nothing was tested")
	}
	return nil
}

// write does nothing if there is no path. With onlyOver it replaces a file, but makes none.
func (r *Report) write(path string, onlyOver bool) error {
	info, err := os.Lstat(path)
	exists := err == nil && info.Mode().IsRegular()
	if path == "" || onlyOver && !exists {
		return nil
	}
	text, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = files.Replace(path, append(text, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot write the report: %w", err)
	}
	return nil
}

func (r *Report) summary() string {
	var b strings.Builder
	var found []Count
	for _, find := range r.Finds {
		found = append(found, find.Count)
	}
	writeCounts(&b, "Refusals", r.Refusals)
	writeCounts(&b, "Unproven", r.Unproven)
	writeCounts(&b, "Known causes", r.Known)
	writeCounts(&b, "New causes", found)
	b.WriteString("\n")
	for _, note := range r.Notes {
		fmt.Fprintf(&b, "note: %s\n", note)
	}
	if r.Interrupted {
		b.WriteString("interrupted: ")
	}
	fmt.Fprintf(&b, "%s in %.1fs, %d of %d forms, %d refused: %s\n",
		terminal.Count(r.Kernels, "kernel"), r.Duration.Seconds(), r.FormsTried, r.Forms, r.Refused, terminal.Count(len(r.Finds), "new cause"))
	return b.String()
}

func writeCounts(b *strings.Builder, title string, list []Count) {
	const shown = 20
	if len(list) > 0 {
		fmt.Fprintf(b, "\n%s, by number of kernels:\n", title)
	}
	for _, count := range list[:min(len(list), shown)] {
		fmt.Fprintf(b, "%8d  %v\n", count.Kernels, count.Cause)
	}
	if len(list) > shown {
		fmt.Fprintf(b, "%8s  and %d more, which --json lists\n", "", len(list)-shown)
	}
}
