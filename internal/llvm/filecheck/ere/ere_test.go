package ere

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func find(t *testing.T, expr, text string) []Range {
	t.Helper()
	re, err := Compile(expr, false)
	if err != nil {
		t.Fatalf("%q: %v", expr, err)
	}
	found, err := re.Find(t.Context(), []byte(text), nil)
	if err != nil {
		t.Fatalf("%q on %q: %v", expr, text, err)
	}
	return found
}

func TestGroups(t *testing.T) {
	for _, c := range []struct {
		expr, text string
		want       []Range
	}{
		{"(v1|v12)([0-9]*)", " v123", []Range{{1, 5}, {1, 4}, {4, 5}}},
		{"(a*)ab()", "aaab", []Range{{0, 4}, {0, 2}, {4, 4}}},
		{`(v[0-9]+), \1`, "v12, v1 v3, v34", []Range{{8, 14}, {8, 10}}},
		{`(a|b)\1`, "ab", nil},
	} {
		if got := find(t, c.expr, c.text); !slices.Equal(got, c.want) {
			t.Errorf("%q on %q: got %v, want %v", c.expr, c.text, got, c.want)
		}
	}
}

func TestQuoteMatchesEveryByte(t *testing.T) {
	var all []byte
	for b := range 256 {
		all = append(all, byte(b))
	}
	if got := find(t, Quote(string(all)), "x"+string(all)); !slices.Equal(got, []Range{{1, 257}}) {
		t.Errorf("got %v", got)
	}
}

// On ASCII, and leaving groups and quirks aside, Go's POSIX mode must agree.
func TestExtentAgreesWithGo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	pick := func(from string) string { list := strings.Split(from, " "); return list[r.IntN(len(list))] }
	var expression func(depth int) string
	expression = func(depth int) (expr string) {
		for range 1 + r.IntN(4) {
			atom := pick("a a b b c . [ab] [^a] [[:space:]]")
			if depth > 0 && r.IntN(4) == 0 {
				atom = "(" + expression(depth-1) + pick("| ") + "(" + expression(depth-1) + "))"
			}
			expr += atom + pick("     * + ? {2} {0,2} {2,3} {2,}")
		}
		return expr
	}
	for range 5000 {
		expr, text := pick("  ^")+expression(2)+pick("  $"), ""
		for range r.IntN(20) {
			text += pick("a a a b b c \n")
		}
		var got []int
		if found := find(t, expr, text); found != nil {
			got = []int{found[0].Start, found[0].End}
		}
		if want := regexp.MustCompilePOSIX(expr).FindStringIndex(text); !slices.Equal(got, want) {
			t.Errorf("%q on %q: got %v, want %v", expr, text, got, want)
		}
	}
}
