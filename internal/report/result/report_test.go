package result

import (
	"bytes"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// What a released hotlit stored must open, whole, in every later one.
func TestVersion1Opens(t *testing.T) {
	const file = "testdata/version1.json"
	r, err := Read(file)
	if err != nil {
		t.Fatal(err)
	}
	var again bytes.Buffer
	if err := WriteJSON(&again, r); err != nil {
		t.Fatal(err)
	}
	stored, _ := os.ReadFile(file)
	if diff := cmp.Diff(string(stored), again.String()); diff != "" || !r.Failed() {
		t.Errorf("the report changed on the way:\n%s", diff)
	}
}
