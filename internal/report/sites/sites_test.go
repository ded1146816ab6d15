package sites

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
)

// sketch puts a site on one line, with ">" before each marked instruction.
func sketch(site *result.Site) string {
	if site == nil {
		return "none"
	}
	side := func(lines []result.Line) string {
		var texts []string
		for _, line := range lines {
			if line.Marked {
				line.Text = ">" + line.Text
			}
			texts = append(texts, line.Text)
		}
		return strings.Join(texts, "; ")
	}
	return side(site.Before) + " | " + side(site.After)
}

func TestAFindingShowsOnlyItsOwnSite(t *testing.T) {
	changes := []verify.Change{
		{Address: 0x10, Before: []string{"0x10  clause"}, After: []string{"0x10  nop"}},
		// The output has moved, so this site's addresses are also others' in the input.
		{Address: 0x20, Before: []string{"0x20  load2 a"}, After: []string{"0x28  load a", "0x30  load b"}},
		{Address: 0x30, Before: []string{"0x30  store2"}, After: []string{"0x38  store"}},
	}
	for _, c := range []struct {
		finding verify.Finding
		want    string
	}{
		{verify.Finding{Address: 0x20, Instruction: "load2 a", Reason: "load b at 0x30 reads elsewhere"}, "load2 a | load a; >load b"},
		{verify.Finding{Address: 0x20, Instruction: "load2 a", Reason: "the data at 0x28 is lost"}, ">load2 a | load a; load b"},
		{verify.Finding{Address: 0x30, Instruction: "store2"}, ">store2 | store"},
		{verify.Finding{Address: 0x30, Instruction: "load b"}, "load2 a | load a; >load b"},
		{verify.Finding{Address: 0x44, Instruction: "add", Reason: "comes too soon after store at 0x38"}, "store2 | >store"},
		{verify.Finding{Address: 0x24, Instruction: "tensor", Reason: "it was left"}, "none"},
		{verify.Finding{Reason: "e_flags differs"}, "none"},
	} {
		if got := sketch(About(changes, c.finding)); got != c.want {
			t.Errorf("%v: got %q, want %q", c.finding, got, c.want)
		}
	}
}

func TestALongReplacementKeepsItsEndsAndTheFault(t *testing.T) {
	long := verify.Change{Address: 1, Before: []string{"0x1  old"}}
	for i := 1; i <= 40; i++ {
		long.After = append(long.After, fmt.Sprintf("%#x  i%d", 0x100+i, i))
	}
	for faulty, want := range map[uint64]string{
		20: "old | i1; i2; i3; ... 14 more instructions; i18; i19; >i20; i21; i22; ... 15 more instructions; i38; i39; i40",
		7:  "old | i1; i2; i3; i4; i5; i6; >i7; i8; i9; ... 28 more instructions; i38; i39; i40",
	} {
		finding := verify.Finding{Address: 0x100 + faulty, Instruction: fmt.Sprint("i", faulty)}
		if got := sketch(About([]verify.Change{long}, finding)); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestDifferencesIgnoreWhereATrampolineLies(t *testing.T) {
	change := func(after ...string) []verify.Change {
		return []verify.Change{{Kernel: "k", Address: 0x10, Before: []string{"0x10  s_clause 0x1"}, After: after}}
	}
	there := change("0x10  s_branch 3 <0x20>", "0x20  s_nop 0")
	if d := Difference(there, change("0x10  s_branch 7 <0x30>", "0x30  s_nop 0")); len(d.Sites) > 0 || d.Remark == "" {
		t.Errorf("a moved trampoline differs: %+v", d)
	}
	for want, here := range map[string][]verify.Change{
		"s_branch 3 <0x20>; >s_nop 0 | s_branch 3 <0x20>; >s_nop 1": change("0x10  s_branch 3 <0x20>", "0x20  s_nop 1"),
		">s_branch 3 <0x20>; s_nop 0 | >s_clause 0x1":               nil,
	} {
		if d := Difference(there, here); len(d.Sites) != 1 || sketch(&d.Sites[0]) != want || d.Sites[0].Original != "s_clause 0x1" {
			t.Errorf("want %q, got %+v", want, d)
		}
	}
}
