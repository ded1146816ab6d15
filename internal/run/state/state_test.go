package state

import (
	"bytes"
	"fmt"
	"os"
	"testing"

	"github.com/hotlit/hotlit/internal/report/result"
)

func sample() []byte {
	text := fmt.Appendf(nil, headerFmt, version)
	text = append(text, encode(Record{Name: "a", Status: Running, Key: "k"})...)
	return append(text, encode(Record{Name: "a", Status: Failed, Key: "k", Entry: &result.Entry{Result: result.Fail}})...)
}

// A machine may be lost after any byte.
func TestEveryPrefixOfAFileOpens(t *testing.T) {
	text := sample()
	for n := range len(text) + 1 {
		records, _, err := read(bytes.NewReader(text[:n]))
		if finished := records["a"].Entry != nil; err != nil || finished != (n == len(text)) {
			t.Fatalf("%d of %d bytes: %v, %+v", n, len(text), err, records)
		}
	}
}

func TestEveryFlippedBitIsNoticed(t *testing.T) {
	for i := range 8 * (len(sample()) - 1) {
		text := sample()
		text[i/8] ^= 1 << (i % 8)
		if records, _, err := read(bytes.NewReader(text)); err == nil {
			t.Fatalf("bit %d: %+v", i, records)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add(sample())
	f.Add([]byte("\x00\x00\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		records, sound, err := read(bytes.NewReader(text))
		if err != nil {
			return
		}
		if again, _, err := read(bytes.NewReader(text[:sound])); err != nil || len(again) != len(records) {
			t.Errorf("the sound part reads as %d records and %v, the whole as %d", len(again), err, len(records))
		}
	})
}

// What a released hotlit stored must open in every later one.
func TestVersion1Opens(t *testing.T) {
	text, err := os.ReadFile("testdata/version1.state")
	if err != nil {
		t.Fatal(err)
	}
	records, sound, err := read(bytes.NewReader(text))
	a, b := records["t/a.c"], records["t/b.c"]
	if err != nil || int(sound) != len(text) || a.Status != Passed || b.Status != Failed || b.Entry.Line != 1 || len(b.Inputs) != 1 {
		t.Errorf("%v: %+v", err, records)
	}
}
