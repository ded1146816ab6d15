package filecheck

import (
	"slices"
	"strings"
	"testing"
)

func TestLaterMismatchesAreThoseThatTheFirstHides(t *testing.T) {
	for name, c := range map[string]struct {
		checks, input string
		lines         []int
	}{
		"a pass":               {"CHECK: a|CHECK: b", "a|b", nil},
		"only one":             {"CHECK: a|CHECK: b|CHECK: c", "a|x|c", nil},
		"two":                  {"CHECK: a|CHECK: b|CHECK: c", "x|b|y", []int{3}},
		"a chain is taken up":  {"CHECK: a|CHECK-NEXT: b|CHECK-NEXT: c|CHECK-NEXT: d", "a|x|c|d", nil},
		"and is a chain again": {"CHECK: a|CHECK-NEXT: b|CHECK-NEXT: c|CHECK-NEXT: d", "a|x|c|y|d", []int{4}},
		"NOT before the first": {"CHECK-NOT: x|CHECK: a|CHECK: b", "x|b", []int{1}},
		"NOT before the last":  {"CHECK-NOT: x|CHECK: a", "x", []int{1}},
		"two NOTs":             {"CHECK-NOT: x|CHECK-NOT: y|CHECK-NOT: z", "x|z", []int{3}},
		"DAGs":                 {"CHECK-DAG: a|CHECK-DAG: b|CHECK-DAG: c|CHECK: d", "b|d", []int{3}},
		"no DAG":               {"CHECK-DAG: a|CHECK-DAG: b|CHECK: d", "d", []int{2}},
		"another section":      {"CHECK-LABEL: f|CHECK: a|CHECK-LABEL: g|CHECK: b", "f|b|g|a", []int{4}},
		"a lost variable":      {"CHECK: a[[N:[0-9]]]|CHECK: b[[N]]|CHECK: c", "b1|c", []int{2}},
	} {
		text := func(lines string) []byte { return []byte(strings.ReplaceAll(lines, "|", "\n") + "\n") }
		checks, err := Compile(Source{Text: text(c.checks)}, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var lines []int
		for _, later := range checks.LaterMismatches(t.Context(), Input{Text: text(c.input)}) {
			lines = append(lines, later.Line)
		}
		if !slices.Equal(lines, c.lines) {
			t.Errorf("%s: later mismatches at lines %v, want %v", name, lines, c.lines)
		}
	}
}
