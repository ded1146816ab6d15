package html

import (
	"encoding/json"
	"path"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// data is what the page's script is given. page.js reads it.
type data struct {
	Audit bool `json:"audit"`
	// Rewriters names the one under test, and the one that it is compared with.
	Rewriters []string `json:"rewriters"`
	// Strings holds once what many rows share.
	Strings []string `json:"strings"`
	Rows    []row    `json:"rows"`

	indexOf map[string]int
}

// A row is a test or an object.
type row struct {
	// directory, result and remark are indices into Strings.
	directory, result, remark int
	file                      string
	causes                    []int
	// measures are a test's microseconds. For an object they are its size,
	// and then each rewriter's CPU microseconds and peak KiB.
	measures []int64
}

// MarshalJSON writes an array, as the names of the fields would double the page.
func (r row) MarshalJSON() ([]byte, error) {
	return json.Marshal([]any{r.directory, r.file, r.result, r.remark, r.causes, r.measures})
}

// textBytes is the room for the names and remarks of all rows.
const textBytes = 4 << 20

func newData(r *result.Report, causes *causes) data {
	d := data{Audit: r.Objects != nil, Rewriters: []string{label(r.Rewriter.Description)}, Rows: []row{}, indexOf: map[string]int{}}
	switch {
	case r.Against != nil:
		d.Rewriters = append(d.Rewriters, label(r.Against.Description))
	case r.Audit.Baseline.File != "":
		d.Rewriters = append(d.Rewriters, "baseline: "+label(r.Audit.Baseline.Rewriter))
	}
	entries := r.Entries()
	roomInRow := textBytes / max(len(entries), 1)
	for i := range entries {
		e := &entries[i]
		directory, file := path.Split(label(e.Name))
		remark := label(remarkOf(e, len(causes.of[e]) > 0))
		// What other rows have brought costs nothing.
		room := roomInRow
		for _, text := range []*string{&file, &directory, &remark} {
			if _, shared := d.indexOf[*text]; !shared || text == &file {
				*text = keepEnds(*text, max(room, minText))
				room -= len(*text)
			}
		}
		d.Rows = append(d.Rows, row{directory: d.intern(directory), file: file, result: d.intern(string(e.Result)),
			remark: d.intern(remark), causes: causes.of[e], measures: measuresOf(e)})
	}
	return d
}

// minText is the length to which no text is cut.
const minText = 24

func (d *data) intern(text string) int {
	if _, found := d.indexOf[text]; !found {
		d.indexOf[text] = len(d.Strings)
		d.Strings = append(d.Strings, text)
	}
	return d.indexOf[text]
}

// remarkOf returns what a row says besides its causes.
func remarkOf(e *result.Entry, hasCauses bool) string {
	var remarks []string
	if headline, _, _ := strings.Cut(e.Message, "\n"); !hasCauses && headline != "" {
		remarks = append(remarks, headline)
	} else if !hasCauses && e.Object != nil {
		remarks = append(remarks, string(e.Outcome))
	}
	if len(e.Warnings) > 0 {
		remarks = append(remarks, terminal.Count(len(e.Warnings), "warning")+": "+e.Warnings[0])
	}
	testDiffers := e.Compared != nil && e.Compared.Differing > 0
	if other := otherTrial(e); testDiffers || other != nil && other.OutputSHA256 != e.OutputSHA256 {
		remarks = append(remarks, "the other rewriter differs")
	}
	return strings.Join(remarks, "; ")
}

// otherTrial returns what an object is compared with, or nil.
func otherTrial(e *result.Entry) *result.Comparison {
	switch {
	case e.Object == nil:
		return nil
	case e.Against != nil:
		return e.Against
	}
	return e.Baseline
}

func measuresOf(e *result.Entry) []int64 {
	if e.Object == nil {
		return []int64{e.Duration.Microseconds()}
	}
	measures := []int64{e.Size, e.CPU.Microseconds(), e.PeakMemory >> 10}
	if other := otherTrial(e); other != nil {
		measures = append(measures, other.CPU.Microseconds(), other.PeakMemory>>10)
	}
	return measures
}
