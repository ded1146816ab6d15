package known

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
)

const sample = `# Our rewriter's faults.
version 1

# Two banks.
test suite/ds.txtar banks.s  # see the tracker
  2 wrong: effects ds_store_2addr_b32 other-data  # since May
  1 wrong: residue s_clause left
`

const (
	otherData  = "wrong: effects ds_store_2addr_b32 other-data"
	clauseLeft = "wrong: residue s_clause left"
)

// open reads text as known.txt in a new working directory.
func open(t testing.TB, text string) (*File, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile("known.txt", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return Read("known.txt")
}

func mustOpen(t testing.TB, text string) *File {
	t.Helper()
	f, err := open(t, text)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// fails builds a failure of a step from causes and their numbers of sites.
func fails(t testing.TB, step string, causes map[string]int) result.Failure {
	t.Helper()
	failure := result.Failure{Step: step, Line: 3, Message: "message of " + step}
	for text, sites := range causes {
		cause, err := result.ParseCause(text)
		if err != nil {
			t.Fatal(err)
		}
		failure.Causes = append(failure.Causes, result.CauseCount{Cause: cause, Sites: sites})
	}
	return failure
}

func failed(name string, failures ...result.Failure) result.Entry {
	return result.Entry{Name: name, Result: result.Fail, Message: "as it was", Failures: failures}
}

func TestJudge(t *testing.T) {
	const name = "suite/ds.txtar"
	known := fails(t, "banks.s", map[string]int{otherData: 2, clauseLeft: 1})
	flaky := failed(name, known)
	flaky.Result = result.Flaky
	for _, c := range []struct {
		name    string
		entry   result.Entry
		want    result.Result
		message string
	}{
		{"known", failed(name, known), result.XFail, otherData},
		{"known, by another path", failed("./suite/../"+name, known), result.XFail, otherData},
		{"in another test", failed("suite/other.txtar", known), result.Fail, "as it was"},
		{"in another step", failed(name, known, fails(t, "plain.s", map[string]int{clauseLeft: 1})), result.Fail, "message of plain.s"},
		{"a new cause in the step", failed(name, known, fails(t, "banks.s", map[string]int{"crash: SIGSEGV": 1})), result.Fail, "not in known.txt: crash: SIGSEGV"},
		{"more sites", failed(name, fails(t, "banks.s", map[string]int{otherData: 3, clauseLeft: 1})), result.Fail, "known.txt:6: known at 2 sites, and found at 3"},
		{"more sites, in two failures", failed(name, known, known), result.Fail, "found at 4"},
		{"fewer sites", failed(name, fails(t, "banks.s", map[string]int{otherData: 1, clauseLeft: 1})), result.XFail, ""},
		{"one cause gone", failed(name, fails(t, "banks.s", map[string]int{otherData: 2})), result.XPass, "known.txt:7: this known failure is gone; remove the line"},
		{"all gone", result.Entry{Name: name, Result: result.Pass}, result.XPass, "known.txt:5: this known failure is gone; remove the entry: test suite/ds.txtar banks.s"},
		{"a failure with no cause", failed(name, known, result.Failure{Step: "banks.s", Message: "odd"}), result.Fail, "odd"},
		{"no failure recorded", failed(name), result.Fail, "as it was"},
		{"skipped", result.Entry{Name: name, Result: result.Unsupported}, result.Unsupported, ""},
		{"flaky", flaky, result.Flaky, "as it was"},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := mustOpen(t, sample).Judge(c.entry)
			if got.Result != c.want || !strings.Contains(got.Message, c.message) {
				t.Errorf("got %s: %s\nwant %s: %s", got.Result, got.Message, c.want, c.message)
			}
		})
	}
	if known.Causes[0].Known {
		t.Error("Judge has marked its caller's entry")
	}
}

func TestAnObjectIsKnownWhereverItLies(t *testing.T) {
	f := mustOpen(t, "version 1\nobject lib/a.so#2 0123456789abcdef\n  1 "+clauseLeft)
	e := failed("elsewhere/b.co", fails(t, "", map[string]int{clauseLeft: 1}))
	e.Object = &result.Object{SHA256: strings.Repeat("0123456789abcdef", 4)}
	if got := f.Judge(e).Result; got != result.XFail {
		t.Errorf("the same bytes elsewhere are %s", got)
	}
	e.Name, e.SHA256 = "lib/a.so#2", strings.Repeat("f", 64)
	if got := f.Judge(e).Result; got != result.Fail {
		t.Errorf("other bytes in the same place are %s", got)
	}
}

func TestAcceptKeepsCommentsAndWhatDidNotRun(t *testing.T) {
	f := mustOpen(t, sample+"test suite/idle.s\n1 timeout\ntest suite/mended.s\n1 timeout\n")
	change := f.Accept([]result.Entry{
		failed("suite/ds.txtar", fails(t, "banks.s", map[string]int{otherData: 5})),
		failed("suite/a b.s", fails(t, "", map[string]int{`check: CHECK: "x" # [[y]]`: 1})),
		{Name: "suite/idle.s", Result: result.Unsupported},
		{Name: "suite/mended.s", Result: result.Pass},
	}, nil)
	const want = `# Our rewriter's faults.
version 1

test "suite/a b.s"
  1 check: CHECK: "\"x\"" "#" [[y]]

# Two banks.
test suite/ds.txtar banks.s  # see the tracker
  5 wrong: effects ds_store_2addr_b32 other-data  # since May

test suite/idle.s
  1 timeout
`
	if diff := cmp.Diff(want, string(f.Text())); diff != "" {
		t.Error(diff)
	}
	if want := (Change{Added: 1, Removed: 2, Recounted: 1}); change != want {
		t.Errorf("got %+v, want %+v", change, want)
	}
	if again := mustOpen(t, want); again.Identity() != f.Identity() {
		t.Errorf("the file reads back as:\n%s", again.Text())
	}
}

func TestOrphans(t *testing.T) {
	f := mustOpen(t, "version 1\ntest suite/here.s\n1 timeout\ntest suite/gone.s\n1 timeout\nobject suite/x.co\n1 timeout\n")
	if err := os.Mkdir("suite", 0o777); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile("suite/here.s", nil, 0o666); err != nil {
		t.Fatal(err)
	}
	absolute, _ := filepath.Abs("suite")
	for paths, want := range map[string][]string{
		"suite":               {"suite/gone.s", "suite/here.s"},
		absolute:              {absolute + "/gone.s", absolute + "/here.s"},
		"suite/a.s suite/b.s": {"suite/gone.s"},
		"suite/a.s":           nil,
		"other":               nil,
	} {
		var got []string
		for _, orphan := range f.Orphans(Test, strings.Fields(paths), nil) {
			got = append(got, orphan.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("a run of %s that finds nothing:\n%s", paths, diff)
		}
	}
	orphans := f.Orphans(Test, []string{"suite"}, []Found{{Name: "suite/here.s"}})
	if len(orphans) != 1 || !strings.Contains(orphans[0].Result.Message, "known.txt:4: there is no such test") {
		t.Fatalf("got %+v", orphans)
	}
	if f.Accept(nil, orphans); strings.Contains(string(f.Text()), "gone.s") {
		t.Error("Accept has kept the orphan")
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"test a.s\n":                                  "known.txt:1: not a file of known failures",
		"version 2\n":                                 "known.txt:1: known failures of version 2 need a newer hotlit",
		"version 1\n1 timeout\n":                      "known.txt:2: a cause must follow",
		"version 1\ntest a.s\n":                       "known.txt:2: the entry names no cause",
		"version 1\ntest a b c\n":                     "known.txt:2: want",
		"version 1\ntest \"a\n":                       "known.txt:2: bad quoting",
		"version 1\nobject a.co xyz\n":                "known.txt:2: \"xyz\" is not",
		"version 1\ntest a.s\ntimeout\n":              "known.txt:3: the line starts with \"timeout\"",
		"version 1\ntest a.s\n0 timeout\n":            "known.txt:3: 0 sites",
		"version 1\ntest a.s\n1 wrnog: a b\n":         "known.txt:3: \"wrnog: a b\" is not a cause",
		"version 1\ntest a.s\n1 timeout\n2 timeout\n": "known.txt:4: this cause is already at line 3",
		"version 1\ntest a.s\n1 timeout\ntest a.s\n":  "known.txt:4: test a.s is already at line 2",
		"version 1\n<<<<<<< HEAD\n":                   "known.txt:2: the line starts with",
	} {
		if _, err := open(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}

func TestAFileAsWindowsSavesIt(t *testing.T) {
	saved := "\ufeff" + strings.TrimSpace(strings.ReplaceAll(sample, "\n", " \r\n"))
	if diff := cmp.Diff(sample, string(mustOpen(t, saved).Text())); diff != "" {
		t.Error(diff)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Add("version 1\nobject \"a b\" 0123456789abcdef\n1 check: \"#\"\n# end")
	f.Fuzz(func(t *testing.T, text string) {
		first, _ := empty("known.txt")
		if first.parse(text) != nil {
			return
		}
		second, _ := empty("known.txt")
		if err := second.parse(string(first.Text())); err != nil || second.Identity() != first.Identity() {
			t.Errorf("the file does not read back (%v):\n%s", err, first.Text())
		}
	})
}

// BenchmarkTenThousand does all that a run does with that many entries.
func BenchmarkTenThousand(b *testing.B) {
	var results []result.Entry
	var found []Found
	for i := range 10000 {
		name := fmt.Sprintf("suite/%d.txtar", i)
		results = append(results, failed(name, fails(b, "a.s", map[string]int{otherData: 2, clauseLeft: 1})))
		found = append(found, Found{Name: name})
	}
	written := mustOpen(b, "")
	written.Accept(results, nil)
	if err := written.Write(); err != nil {
		b.Fatal(err)
	}
	for b.Loop() {
		f, err := Read("known.txt")
		if err != nil {
			b.Fatal(err)
		}
		f.Identity()
		f.Orphans(Test, []string{"suite"}, found)
		for _, e := range results {
			f.Judge(e)
		}
	}
}
