package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
	"github.com/hotlit/hotlit/internal/tool/fuzz"
)

func (u *user) fuzzReport(name string) (report fuzz.Report) {
	u.Helper()
	if err := json.Unmarshal([]byte(u.read(name)), &report); err != nil {
		u.Fatal(err)
	}
	return report
}

func (u *user) fuzz(flags string, more ...string) outcome {
	u.Helper()
	return u.hotlit(append(strings.Fields("fuzz -o finds "+flags), more...)...)
}

func TestFuzzWritesEachCauseOnceAndPassesOverKnownOnes(t *testing.T) {
	u := parallelUser(t)
	const flags = "--only ds_load_2addr_b32,s_clause --count 12 --timeout 60 --rewriter"
	const test = "finds/wrong-residue-ds_load_2addr_b32-ds-two-address.txtar"
	library := testkit.Library(t, testkit.PatchesInPlace)

	u.fuzz(flags, library, "--json", "r.json").want(1, `^NEW  wrong: residue ds_load_2addr_b32`, "wrote "+test, `^12 kernels .*: 1 new cause$`).lacks("warning")
	if r := u.fuzzReport("r.json"); r.Version != 1 || r.Kernels != 12 || r.Interrupted || len(r.Finds) != 1 || r.Finds[0].Test != test {
		t.Errorf("the report is %s", u.read("r.json"))
	}
	u.hotlit("merge", "r.json").want(2, "r.json")
	u.hotlit("run", "finds", "--rewriter", library).want(1, "residue ds_load_2addr_b32")
	u.hotlit("run", "finds").want(0, "1 passed")

	u.fuzz(flags, library, "--known", "known.txt", "--accept").want(0, test+" already shows it", "wrote known.txt: 1 cause added")
	if written, _ := filepath.Glob(u.path("finds/*")); len(written) != 1 {
		t.Errorf("the tests are %q", written)
	}
	u.fuzz(flags, library, "--known", "known.txt").want(0, "^Known causes", "0 new causes")
	u.hotlit("run", "finds", "--rewriter", library, "--known", "known.txt").want(0, "1 failed as expected")
}

func TestFuzzFindsCrashesHangsAndChangingOutputs(t *testing.T) {
	onClause := func(action string) string {
		return "for (size_t i = 0; i < o->words; i++) if (o->text[i] >> 16 == 0xbf85) { " + action + " } return SUCCESS;"
	}
	for cause, c := range map[string]struct{ body, timeout string }{
		"crash: SIGSEGV": {onClause(testkit.Crashes), "60"},
		"timeout":        {onClause(testkit.Hangs), "1"},
		// The last byte belongs to a section header's entry size, which nothing reads.
		"unstable": {"o->bytes[o->size - 1]++; " + testkit.PatchesInPlace, "60"},
	} {
		t.Run(cause, func(t *testing.T) {
			u := parallelUser(t)
			u.fuzz("--only s_clause --count 1 --timeout", c.timeout, "--rewriter", testkit.Library(t, c.body)).want(1, "^NEW  "+cause, "wrote finds/").lacks("warning")
		})
	}
}

func TestFuzzCountsRefusalsUnlessTheOtherRewriterDoesBetter(t *testing.T) {
	u := parallelUser(t)
	const flags = "--only ds_load_2addr_b32 --count 3 --timeout 60 --rewriter"
	refuses := testkit.Library(t, testkit.Refuses)
	u.fuzz(flags, refuses).want(1, `^ +3  refused: ERROR: no room at _$`, "refused every kernel").lacks("NEW")
	// A rewriter that leaves the erratum in place does no better.
	u.fuzz(flags, refuses, "--against", testkit.Library(t, testkit.Copies)).want(1, "0 new causes")
	u.fuzz(flags, refuses, "--against", "builtin").want(1, "^NEW  refused: ERROR: no room at _").lacks("warning")
	u.hotlit("run", "finds", "--rewriter", refuses).want(1, "no room")
	u.hotlit("run", "finds").want(0)
}

func TestFuzzTakesAUsersErrataIntoItsTests(t *testing.T) {
	u := parallelUser(t)
	u.write("mine.toml", "base = 'none'\n[[erratum]]\nname = 'b96'\nmatch = 'global_store_b96'\n[[erratum]]\nname = 'jump'\nmatch = 's_branch'\n")
	u.fuzz("--errata mine.toml --count 3 --timeout 60").want(1, "^NEW  wrong: residue global_store_b96 b96", "^note: jump was not tried")
	u.write("mine.toml", "gone")
	u.hotlit("run", "finds").want(1, "residue global_store_b96 b96")
	u.fuzz("--trigger v_add_f32 --only v_add_f32 --count 5 --timeout 60").want(0, "^5 kernels")
}

func TestFuzzRefusesBadUsage(t *testing.T) {
	u := parallelUser(t)
	u.hotlit("fuzz").want(2, "-o DIR is needed")
	u.hotlit("fuzz", "-o", u.write("file", "")).want(2, "-o .*file")
	for flags, want := range map[string]string{
		"--count 0":               "at least one kernel",
		"--time 0":                "give a time",
		"--only ds_load_2adr_b32": "did you mean ds_load_2addr_b32",
		"--only v_add_f32":        "declare a new patch",
		"--errata none":           "no erratum or trigger in force",
		"--against=":              "is a variable unset",
		"--shard 3/2":             "want I/N",
		"--known absent.txt":      "--accept writes a first file",
	} {
		u.fuzz(flags).want(2, want)
	}
}

// BenchmarkFuzz takes a kernel for an operation. The memory is flat if it is alike for -benchtime 2000x and 20000x.
// The library has two of the patches, so most of its outputs are wrong in known ways, which costs more to verify.
func BenchmarkFuzz(b *testing.B) {
	for name, rewriter := range map[string]string{"builtin": "builtin", "library": testkit.Library(b, testkit.PatchesInPlace)} {
		b.Run(name, func(b *testing.B) {
			u := newUser(b)
			args := []string{"fuzz", "-o", "finds", "--count", fmt.Sprint(b.N + 1), "--rewriter", rewriter, "--known", "known.txt", "--json", "r.json"}
			u.hotlit(append(args, "--accept")...).want(0)
			b.ResetTimer()
			cmd := u.command("hotlit", args...)
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v\n%s", err, out)
			}
			report := u.fuzzReport("r.json")
			b.ReportMetric(float64(report.Kernels)/report.Duration.Seconds(), "kernels/s")
			b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, "peak-MiB")
		})
	}
}
