package result

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// mergeChanged merges two sound shards, after change has had its way with the second.
func mergeChanged(t *testing.T, change func(*Report)) (*Report, error) {
	t.Helper()
	tests := []string{"a.s", "b.s"}
	var paths []string
	for i, name := range tests {
		shard := &Report{
			Version: Version, Hotlit: "1.0", Judging: []string{"--verify"},
			Shard: Shard{Index: i + 1, Count: len(tests)}, Selection: SelectionOf(tests),
			Tests: []Entry{{Name: name, Result: Pass}},
		}
		if i == 1 {
			change(shard)
		}
		path := filepath.Join(t.TempDir(), name+".json")
		var text bytes.Buffer
		if err := errors.Join(WriteJSON(&text, shard), os.WriteFile(path, text.Bytes(), 0o666)); err != nil {
			t.Fatal(err)
		}
		paths = append(paths, path)
	}
	return MergeFiles(paths)
}

func TestSoundShardsMerge(t *testing.T) {
	merged, err := mergeChanged(t, func(*Report) {})
	if err != nil {
		t.Fatal(err)
	}
	if len(merged.Tests) != 2 || merged.Failed() {
		t.Errorf("got %+v, want two passes", merged.Tests)
	}
}

func TestMergeRefusesWhatIsNotOneWholeRun(t *testing.T) {
	for want, change := range map[string]func(*Report){
		"the flags differ":                 func(r *Report) { r.Judging = nil },
		"the versions of hotlit differ":    func(r *Report) { r.Hotlit = "1.1" },
		"the known failures differ":        func(r *Report) { r.Known = KnownFile{File: "known.txt", Hash: "00"} },
		"a.s has two results":              func(r *Report) { r.Tests[0].Name = "a.s" },
		"not of the 2 that the run select": func(r *Report) { r.Tests[0].Name = "c.s" },
		"hold 1 results":                   func(r *Report) { r.Tests = []Entry{} },
		"PASS, although it did not run":    func(r *Report) { r.Tests[0].NotRun = true },
		"claims to be shard 3/2":           func(r *Report) { r.Shard.Index = 3 },
		"shard 1/2 is there twice":         func(r *Report) { r.Shard.Index = 1 },
	} {
		if _, err := mergeChanged(t, change); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want %q", err, want)
		}
	}
}
