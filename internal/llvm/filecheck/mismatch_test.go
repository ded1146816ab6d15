package filecheck

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const listing = `<k>:
	s_clause 0x1
	ds_load_b32 v0, v2 offset:256
	ds_load_b32 v1, v2 offset:3
	s_wait_dscnt 0x0
<other>:
	s_endpgm
`

func TestMessages(t *testing.T) {
	quiet := Options{Dump: DumpNothing, WholeWords: true}
	for _, c := range []struct {
		checks string
		opts   Options
		line   int
		want   string
	}{
		{"CHECK: v0, [[A:v[0-9]+]]\nCHECK-NEXT: ds_load_b32 v1, [[A]] offset:768", Options{DumpContext: 1}, 4, `
a.txtar:6: CHECK-NEXT: expected string not found in input
  want  ds_load_b32 v1, [[A]] offset:768
  got   ds_load_b32 v1, v2 offset:3      (object, 0x10)
                                  ^
  with  A = "v2"
        3 |  ds_load_b32 v0, v2 offset:256
  >     4 |  ds_load_b32 v1, v2 offset:3
        5 |  s_wait_dscnt 0x0`},
		{"CHECK: s_wait_loadcnt 0x0", quiet, 5, `
a.txtar:5: CHECK: expected string not found in input
  want  s_wait_loadcnt 0x0
  got   s_wait_dscnt 0x0      (object, 0x14)
               ^
  note  searched lines 1 to 7 of out.s`},
		{"CHECK: offset:25", quiet, 3, `
a.txtar:5: CHECK: expected string not found in input
  want  offset:25
  got   ds_load_b32 v0, v2 offset:256      (object, 0xc)
                                    ^
  note  searched lines 1 to 7 of out.s
  note  a match may not end inside a word, as it would at object, 0xc`},
		{"CHECK: s_clause\nCHECK-NEXT: s_wait_dscnt", quiet, 3, `
a.txtar:6: CHECK-NEXT: is not on the line after the previous match
  want  s_wait_dscnt
  got   ds_load_b32 v0, v2 offset:256      (object, 0xc)
        ^
  note  it matches later, at object, 0x14`},
		{"CHECK: <other>\nCHECK: s_clause", quiet, 0, `
a.txtar:6: CHECK: expected string not found in input
  want  s_clause
  got   no similar line
  note  searched lines 6 to 7 of out.s
  note  it matches before the end of the previous match, at object, 0x8`},
		{"CHECK: s_endpgm\nCHECK-LABEL: <other>", quiet, 0, `
a.txtar:5: CHECK: expected string not found in input
  want  s_endpgm
  got   no similar line
  note  searched lines 1 to 6 of out.s
  note  it matches beyond the next label, at object, 0x1c`},
		{"CHECK-NOT: 0x{{[1-9]}}", Options{Dump: DumpAll}, 2, `
a.txtar:5: CHECK-NOT: excluded string found in input
  not   0x{{[1-9]}}
  got   s_clause 0x1      (object, 0x8)
                 ^~~
        1 | <k>:
  >     2 |  s_clause 0x1
        3 |  ds_load_b32 v0, v2 offset:256
        4 |  ds_load_b32 v1, v2 offset:3
        5 |  s_wait_dscnt 0x0
        6 | <other>:
        7 |  s_endpgm`},
	} {
		in := Input{Name: "out.s", Text: []byte(listing), Where: func(line int) string { return fmt.Sprintf("object, %#x", 4*line) }}
		m, ok := errors.AsType[*Mismatch](mustCompile(t, c.checks, c.opts).Match(t.Context(), in))
		if !ok {
			t.Errorf("%q gave no mismatch", c.checks)
		} else if diff := cmp.Diff(c.want[1:], m.Error()); diff != "" || m.InputLine != c.line {
			t.Errorf("%q: input line %d, want %d\n%s", c.checks, m.InputLine, c.line, diff)
		}
	}
}

func TestMessagesAreShortAndPrintable(t *testing.T) {
	filler := strings.Repeat("\x1b\x00\xff", 1<<16)
	message := trial{checks: "CHECK-NOT: needle", input: filler + "needle" + filler}.ours(t).Error()
	if len(message) > 4096 || strings.ContainsAny(message, "\x1b\x00") || strings.Count(message, "needle") != 2 {
		t.Errorf("%d bytes: %.2000q", len(message), message)
	}
}
