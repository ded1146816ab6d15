package fuzz

import (
	"context"
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/testkit"
)

var seed = flag.String("seed", "1", "the series of kernels in which to look for the planted faults")

// newFuzzer returns one for a rewriter in this process. Nil stands for the built-in one.
func newFuzzer(t *testing.T, backend rewriter.Backend, args ...string) *fuzzer {
	t.Helper()
	f := &fuzzer{Options: &Options{}, display: terminal.New(io.Discard, terminal.Options{})}
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	f.Flags(fs)
	if err := fs.Parse(append([]string{"-o", t.TempDir(), "--timeout", "0", "--shard", "1/1"}, args...)); err != nil {
		t.Fatal(err)
	}
	err := f.check(fs)
	if err == nil {
		f.session, err = session.Open(config.Tools{LLVM: f.run.LLVM}, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(f.session.Close)
	if backend != nil {
		f.session.Rewriter.Backend = backend
	}
	return f
}

func (f *fuzzer) mustRun(ctx context.Context, t *testing.T) *Report {
	t.Helper()
	report, err := f.fuzz(ctx)
	if err != nil {
		t.Fatal(err)
	}
	return report
}

// Only the kernels that provoke a fault are rewritten, since the others would go to the plain built-in rewriter.
func TestEveryPlantedFaultIsFound(t *testing.T) {
	// This is a minute's worth at 200 kernels a second.
	const mostKernels = 12000
	plain := newFuzzer(t, nil, "--seed", *seed)
	if _, err := plain.begin(); err != nil {
		t.Fatal(err)
	}
	hidden, seen := slices.Clone(faults), map[string][]result.CauseCount{}
	fuzzers := map[string]*fuzzer{}
	for _, planted := range faults {
		fuzzers[planted.name] = newFuzzer(t, planted, strings.Fields(planted.flags)...)
	}
	for number := uint64(0); number < mostKernels && len(hidden) > 0; number++ {
		scene, _ := plain.kernels.Scene(number)
		object := scene.Program().Object()
		input := tamperWith(object)
		hidden = slices.DeleteFunc(hidden, func(planted fault) bool {
			if !input.apply(planted, object) {
				return false
			}
			found := fuzzers[planted.name].examine(t.Context(), object, 0).faults
			seen[planted.name] = result.AddCauses(seen[planted.name], found...)
			for _, one := range found {
				if regexp.MustCompile(planted.cause).MatchString(one.Cause.String()) {
					t.Logf("kernel %4d shows %s as %v", number, planted.name, one.Cause)
					return true
				}
			}
			return false
		})
	}
	for _, planted := range hidden {
		t.Errorf("%s was not found; other causes: %s", planted.name, result.Headline(seen[planted.name]))
	}
}

func TestAFindIsReducedToATestThatPassesWhenMended(t *testing.T) {
	for name, c := range map[string]struct{ only, source string }{
		"ds-offset-cut-to-15-bits": {"ds_store_2addr_stride64_b32", `^ds_store_2addr_stride64_b32 v\d+, v\d+, v\d+ offset1:(128|1[3-9]\d|2\d\d)\ns_endpgm\n$`},
		"skip-in-function":         {"ds_store_addtid_b32", `(?s)^[^\n]*\n?s_call_i64 s\[30:31\], function\ns_endpgm\n\n.function function\nds_store_addtid_b32 v\d+\ns_set_pc_i64 s\[30:31\]\n$`},
	} {
		faulty := newFuzzer(t, faultNamed(name), "--only", c.only, "--count", "40")
		report := faulty.mustRun(t.Context(), t)
		if !report.Failed() || len(report.Finds) != 1 || report.Finds[0].Doubt != "" {
			t.Fatalf("%s: %s", name, report.summary())
		}
		find := report.Finds[0]
		test := testkit.Read(t, find.Test)
		if _, source, _ := strings.Cut(string(test), "-- kernel.s --\n"); !regexp.MustCompile(c.source).MatchString(source) {
			t.Errorf("%s was reduced to:\n%s", name, test)
		}
		if doubt := newFuzzer(t, nil).rehearse(t.Context(), find, test); doubt == nil || !strings.Contains(doubt.Error(), "this test passes") {
			t.Errorf("%s, with the rewriter mended: %v", name, doubt)
		}
	}
}

func TestWorkersDoNotChangeTheFindsAndShardsShareTheKernels(t *testing.T) {
	run := func(args ...string) (*Report, map[string]string) {
		f := newFuzzer(t, faultNamed("cluster-vcc-base"), append(args, "--only", "cluster_load_b32", "--count", "40")...)
		report, tests := f.mustRun(t.Context(), t), map[string]string{}
		for _, find := range report.Finds {
			tests[filepath.Base(find.Test)] = string(testkit.Read(t, find.Test))
		}
		return report, tests
	}
	_, alone := run("-j", "1")
	_, together := run("-j", "8")
	if diff := cmp.Diff(alone, together); diff != "" || len(alone) == 0 {
		t.Errorf("%d finds; with more workers:\n%s", len(alone), diff)
	}
	first, _ := run("--shard", "1/2")
	second, _ := run("--shard", "2/2")
	if first.Kernels+second.Kernels != 40 || min(first.Kernels, second.Kernels) == 0 {
		t.Errorf("the shards tried %d and %d kernels", first.Kernels, second.Kernels)
	}
}

// A rewriterFunc is a rewriter that a test spells out.
type rewriterFunc func(context.Context, hotswap.Request) (hotswap.Result, error)

func (f rewriterFunc) RewriteUnder(ctx context.Context, _ worker.Policy, req hotswap.Request) (hotswap.Result, error) {
	return f(ctx, req)
}

func TestAnInterruptionKeepsTheFindThatIsBeingReduced(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	calls := 0
	copies := rewriterFunc(func(_ context.Context, req hotswap.Request) (hotswap.Result, error) {
		if calls++; calls == 3 { // The first kernel has taken two.
			interrupt()
		}
		return hotswap.Result{Object: req.Object}, nil
	})
	report := newFuzzer(t, copies, "--only", "ds_load_2addr_b32", "-j", "1").mustRun(ctx, t)
	if !report.Interrupted || report.Kernels != 1 || len(report.Finds) == 0 {
		t.Fatal(report.summary())
	}
	find := report.Finds[0]
	if !strings.Contains(find.Doubt, "interrupted") {
		t.Errorf("the doubt is %q", find.Doubt)
	}
	if doubt := newFuzzer(t, copies).rehearse(t.Context(), find, testkit.Read(t, find.Test)); doubt != nil {
		t.Error(doubt)
	}
}

func TestAFaultThatDoesNotRepeatIsReportedWithADoubt(t *testing.T) {
	calls := 0
	once := rewriterFunc(func(ctx context.Context, req hotswap.Request) (hotswap.Result, error) {
		if calls++; calls == 1 {
			return hotswap.Result{}, os.ErrDeadlineExceeded
		}
		return fault{plant: func(*site) {}}.RewriteUnder(ctx, worker.Policy{}, req)
	})
	report := newFuzzer(t, once, "--only", "s_clause", "--count", "1").mustRun(t.Context(), t)
	if !report.Failed() || !strings.Contains(report.Finds[0].Doubt, "this test passes") {
		t.Errorf("%s%+v", report.summary(), report.Finds)
	}
}

func TestTheBuiltInRewriterIsSound(t *testing.T) {
	if report := newFuzzer(t, nil, "--count", "300").mustRun(t.Context(), t); report.Failed() || report.Refused > report.Kernels/4 {
		t.Error(report.summary())
	}
}
