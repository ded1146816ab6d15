package runner

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// run runs a job for each name. One whose name starts with "bad" fails. It returns the names of those that ran.
func run(t *testing.T, names string, args ...string) (ran []string, report *result.Report) {
	t.Helper()
	var opts Options
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	opts.Flags(fs)
	if err := cmp.Or(fs.Parse(append(args, "-j1")), opts.Check(fs, config.Defaults{})); err != nil {
		t.Fatal(err)
	}
	s, err := session.Open(config.Tools{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var jobs []Job
	for name := range strings.FieldsSeq(names) {
		jobs = append(jobs, Job{Name: name, Key: func(*state.Hasher) string { return "" }, Rerun: func() string { return "again " + name },
			Run: func(context.Context, session.Inputs) (result.Entry, error) {
				ran = append(ran, name)
				switch {
				case name == "bad-disk":
					return result.Entry{Result: result.Fail, Message: "a.co: No space left on device"}, nil
				case strings.HasPrefix(name, "bad"):
					return result.Entry{Result: result.Fail}, nil
				}
				return result.Entry{Result: result.Pass}, nil
			}})
	}
	if report, err = (&Runner{Options: &opts, Session: s, Out: io.Discard, Audit: true}).Run(t.Context(), jobs); err != nil {
		t.Fatal(err)
	}
	return ran, report
}

func TestShardsPartTheSelection(t *testing.T) {
	var all []string
	for _, shard := range []string{"1/3", "2/3", "3/3"} {
		ran, _ := run(t, "a b c d e f skip", "--shard", shard, "--filter-out", "SKIP")
		all = append(all, ran...)
	}
	if slices.Sort(all); strings.Join(all, " ") != "a b c d e f" {
		t.Errorf("the shards ran %q", all)
	}
}

func TestFailFastLeavesTheRestNotRun(t *testing.T) {
	ran, report := run(t, "a bad c", "--fail-fast")
	if e := report.Entries(); len(ran) != 2 || e[1].Rerun != "again bad" || !e[2].NotRun || !report.Failed() {
		t.Errorf("ran %q: %+v", ran, e)
	}
}

func TestAFaultOfTheMachineIsNotResumed(t *testing.T) {
	file := filepath.Join(t.TempDir(), "state")
	run(t, "a bad bad-disk", "--state", file)
	if ran, report := run(t, "a bad bad-disk", "--state", file); !slices.Equal(ran, []string{"bad-disk"}) || !report.Entries()[1].Resumed {
		t.Errorf("ran %q: %+v", ran, report.Entries())
	}
}

func TestWithinEndsTheContextWithATimeout(t *testing.T) {
	_, err := Within(t.Context(), time.Millisecond, func(ctx context.Context) (int, error) {
		<-ctx.Done()
		return 0, context.Cause(ctx)
	})
	if session.ResultOf(err) != result.Timeout {
		t.Errorf("got %v", err)
	}
}
