package filecheck

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

func mustCompile(t testing.TB, checks string, opts Options) *Checks {
	t.Helper()
	c, err := Compile(Source{Name: "a.txtar", FirstLine: 5, Text: []byte(checks)}, opts)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestParseArgs(t *testing.T) {
	got, err := ParseArgs(strings.Fields("-check-prefix A f.s --check-prefixes=B,C --input-file in -DX=1 --dump-input=never -dump-input-context=9"))
	want := Options{CheckFile: "f.s", InputFile: "in", Prefixes: []string{"A", "B", "C"}, Defines: []string{"X=1"}, Dump: DumpNothing, DumpContext: 9}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	for args, want := range map[string]Dump{
		"f --dump-input=always --dump-input=never":     DumpAll,
		"f --dump-input=fail --dump-input=never":       DumpNearby,
		"f --dump-input-filter=all":                    DumpAll,
		"f --dump-input-filter=all --dump-input=never": DumpNothing,
	} {
		if got, err := ParseArgs(strings.Fields(args)); got.Dump != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", args, got.Dump, err, want)
		}
	}
	if _, err := ParseArgs(nil); ExitCode(err) != 2 {
		t.Errorf("without a check file: %v", err)
	}
}

func TestWholeWords(t *testing.T) {
	for _, c := range []struct {
		checks, input string
		pass          bool
	}{
		{"CHECK: offset:256", "offset:2560", false},
		{"CHECK: offset:256", "offset:2560\noffset:256", true},
		{"CHECK: v0, 1", "v0, 1.0", false},
		{"CHECK: v0, 1.", "v0, 1.0", false},
		{"CHECK: v0, 1", "v0, 1.", true},
		{"CHECK: v_mov", "v_mov_b32", false},
		{"CHECK: v[", "v[0:1]", true},
		{"CHECK: {{v[0-9]}}", "v12", false},
		{"CHECK: [[R:v[0-9] ?]]\nCHECK: =[[R]]", "v12 v3,=v3", true},
		{"CHECK: [[R:v[0-9]+]], [[R]]", "v1, v12", false},
		{"CHECK: [[R:v[0-9]+]], [[R]]", "v1, v12 v2, v2", true},
		{"CHECK-DAG: v1\nCHECK-DAG: v12", "v12 v1", true},
		{"CHECK-LABEL: f\nCHECK: x", "f2 x f", false},
		{"CHECK-COUNT-2: v1", "v1 v12", false},
		{"CHECK: a\nCHECK-NEXT: v1", "a\nv12\nv1", false},
		{"CHECK: a\nCHECK-EMPTY:", "a\n\nb", true},
		{"CHECK-NOT: v_mov", "v_mov_b32", false},
	} {
		err := mustCompile(t, c.checks, Options{WholeWords: true}).Match(t.Context(), Input{Text: []byte(c.input)})
		if ExitCode(err) != count(!c.pass) {
			t.Errorf("%q on %q: want pass = %v, got %v", c.checks, c.input, c.pass, err)
		}
	}
}

func TestMatchSpans(t *testing.T) {
	c := mustCompile(t, "CHECK: a\nCHECK-NOT: x\nCHECK-DAG: d\nCHECK-NOT: y\nCHECK: e\n", Options{ImplicitCheckNot: []string{"z"}})
	got, err := c.MatchSpans(t.Context(), Input{Text: []byte("\ta\n\tb\n\tc\n\td\n\te\n\tf\n")})
	want := []Span{
		{"a.txtar", 0, "--implicit-check-not", "z", 2, 3},
		{"a.txtar", 6, "CHECK-NOT", "x", 2, 3},
		{"a.txtar", 0, "--implicit-check-not", "z", 6, 6},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(err, diff)
	}
	if _, err := c.MatchSpans(t.Context(), Input{Text: []byte("a x d e")}); ExitCode(err) != 1 {
		t.Errorf("got %v, want a mismatch", err)
	}
}

func TestLineVariableIgnoresFirstLine(t *testing.T) {
	if err := mustCompile(t, "\nCHECK: <[[@LINE]]>", Options{}).Match(t.Context(), Input{Text: []byte("<2>")}); err != nil {
		t.Error(err)
	}
}

func TestHowAFileWasSavedChangesNoVerdict(t *testing.T) {
	lines := strings.Split("\n<k>:\n\ts_clause 0x1\n\tds_load_b32 v0, v2 offset:256\n\ts_wait_dscnt 0x0\n\ts_endpgm", "\n")
	resave := func(text string) string {
		return "\ufeff" + strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", "\r\n")
	}
	for seed := range uint64(500) {
		plain := generate(rand.New(rand.NewPCG(seed, 0)), lines)
		if strings.Contains(plain.input, "\r\r") {
			continue
		}
		saved := trial{plain.args, strings.TrimSuffix(resave(plain.checks), "\r\n"), resave(plain.input)}
		if want, got := plain.ours(t), saved.ours(t); ExitCode(got) != ExitCode(want) {
			t.Errorf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestRunsShareNoVariables(t *testing.T) {
	c := mustCompile(t, "CHECK: [[A]]\nCHECK: [[A:[a-z]+]] [[#N:N+1]]", Options{Defines: []string{"A=start", "#N=1"}})
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			if err := c.Match(t.Context(), Input{Text: []byte("start other 2")}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
}

func TestLimits(t *testing.T) {
	power := "CHECK: [[#N:0xffffffff]];CHECK-NOT: [[#" + strings.Repeat("mul(N,", 3000) + "N" + strings.Repeat(")", 3000) + "]]"
	for _, v := range []verdict{
		{"", "CHECK: " + strings.Repeat("a", maxPattern), strings.Repeat("a", maxPattern), 0, ""},
		{"", "CHECK: " + strings.Repeat("a", maxPattern+1), "a", 2, "checks:1: CHECK: the pattern has 65537 bytes, and the limit is 65536"},
		{"", "CHECK-NOT: {{(((a{255}){255}){255})}}", "a", 2, "too large"},
		{"", "CHECK-NOT: {{" + strings.Repeat("(", 201) + strings.Repeat(")", 201) + "}}", "a", 2, "nested groups"},
		{"", "CHECK: [[A:a+]];CHECK-NOT: [[A]]", strings.Repeat("a", ere.MaxSize+1), 2, "checks:2: CHECK-NOT: the expression is too large"},
		{"", power, "4294967295", 2, "larger than the limit"},
		{"", "CHECK: [[#N:]]", strings.Repeat("1", maxNumberBits+1), 2, "larger than the limit"},
		{"", "CHECK: [[#%.256u,]]", "1", 2, "at most 255"},
		{"", "CHECK-COUNT-2147483647: {{x*}}", "a", 0, ""},
		{"", "CHECK: {{(a*)*(a|aa)+b}}", strings.Repeat("a", 10_000) + " b", 1, "not found"},
		{"", "CHECK: [[A:b|c]]{{(a*)*}}[[A]]", "b" + strings.Repeat("a", 1000) + "c", 1, "not found"},
		{"", "CHECK-NOT: [[A:a*]][[B:a*]][[C:a*]][[D:a*]][[E:b|c]][[A]][[B]][[C]][[D]][[E]]", strings.Repeat("a", 300) + "bc", 2, "too many ways"},
	} {
		v.check(t)
	}
}

func TestCancellationIsNoVerdict(t *testing.T) {
	slow := "CHECK-NOT: {{" + strings.Repeat("([ab]?){255}", 20) + "[cd]}}"
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	for _, checks := range []string{slow, "CHECK-NOT: c"} {
		err := mustCompile(t, checks, Options{}).Match(ctx, Input{Text: []byte(strings.Repeat("a", 1<<22))})
		if !errors.Is(err, context.DeadlineExceeded) || ExitCode(err) != 2 {
			t.Errorf("%.20s: got %v, want the context's error", checks, err)
		}
	}
}

func FuzzCheck(f *testing.F) {
	for _, v := range verdicts {
		c := v.trial()
		f.Add(strings.Join(c.args, " "), c.checks, c.input)
	}
	f.Fuzz(func(t *testing.T, flags, text, input string) {
		src := Source{Name: "checks", Text: []byte(text)}
		lastLine := strings.Count(text, "\n") + 1
		opts, err := ParseArgs(append(strings.Fields(flags), "checks"))
		if err != nil {
			return
		}
		for _, p := range Lint(src, append(opts.Prefixes, "CHECK")) {
			if p.Line < 1 || p.Line > lastLine {
				t.Errorf("a problem outside the file: %v", p)
			}
		}
		opts.WholeWords = len(input)%2 == 0
		checks, err := Compile(src, opts)
		if err == nil {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err = checks.MatchSpans(ctx, Input{Text: []byte(input)})
		}
		if err != nil && !strings.HasPrefix(err.Error(), "checks:") {
			t.Errorf("the error does not name the file: %v", err)
		}
		if m, ok := errors.AsType[*Mismatch](err); ok && (m.Line > lastLine || m.InputLine > strings.Count(input, "\n")+1) {
			t.Errorf("a mismatch outside the files: %v", m)
		}
	})
}
