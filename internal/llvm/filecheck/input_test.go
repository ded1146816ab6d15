package filecheck

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestInputIsReadWholeUpToTheLimit(t *testing.T) {
	const inMemory, limit = 4, 10
	for size := range limit + 1 {
		want := "0123456789"[:size]
		if got, err := readAtMost(strings.NewReader(want), inMemory, limit); string(got) != want || err != nil {
			t.Errorf("%q was read as %q, %v", want, got, err)
		}
	}
	endless := rand.NewChaCha8([32]byte{})
	if _, err := readAtMost(endless, inMemory, limit); !errors.Is(err, ErrInputTooLarge) {
		t.Errorf("endless input gave %v", err)
	}
}

func TestNeverMatching(t *testing.T) {
	const text = `CHECK-NOT: ds_read2_b32
CHECK: ds_load_b32 [[R:v[0-9]+]]
CHECK-NOT: ds_load_2addr_{{b32|b64}}  v[0:1]
CHECK-NOT: v_mov_b32 [[R]]
CHECK-NOT: {{s_clause [0-9]}}
`
	checks, err := Compile(Source{Name: "t", FirstLine: 10, Text: []byte(text)}, Options{ImplicitCheckNot: []string{"error"}})
	if err != nil {
		t.Fatal(err)
	}
	got, err := checks.NeverMatching(t.Context(), Input{Text: []byte("\tds_load_2addr_b32 v[0:1], v2\n")})
	want := []Negative{{"t", 10, "CHECK-NOT", "ds_read2_b32"}, {"t", 14, "CHECK-NOT", "{{s_clause [0-9]}}"}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}

func TestPassesAgreesWithMatch(t *testing.T) {
	checks, err := Compile(Source{Text: []byte("CHECK-NOT: b\nCHECK: a\nCHECK-NEXT: c\n")}, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{"a\nc\n": true, "b\na\nc\n": false, "a\n\nc\n": false, "x\n": false, "": false} {
		in := Input{Text: []byte(text)}
		if passes, err := checks.Passes(t.Context(), in), checks.Match(t.Context(), in); passes != want || (err == nil) != want {
			t.Errorf("%q: Passes is %v and Match %v, want %v", text, passes, err, want)
		}
	}
}
