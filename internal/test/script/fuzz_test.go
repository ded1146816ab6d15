package script

import (
	"path/filepath"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add([]byte("# phase\r\n[!a] ! exec 'it''s' $X ${Y@R} # why\r\n-- a/../b --\r\nx"))
	f.Add([]byte("\xff\xfee\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		a, err := parse("t.txtar", text, Engine{}.commandNames())
		if err != nil {
			return
		}
		for i, file := range a.Files {
			if !filepath.IsLocal(file.Name) || a.firstLine[i] <= len(a.lines) {
				t.Errorf("file %q at line %d", file.Name, a.firstLine[i])
			}
		}
		if r := (run{archive: a}); len(r.instrumented(nil)) == 0 {
			t.Error("no script")
		}
	})
}
