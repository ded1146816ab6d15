package suite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/session"
)

// Job returns the job that runs one test.
func (o *Options) Job(s *session.Session, file File) runner.Job {
	return runner.Job{
		Name: filepath.ToSlash(file.Path),
		Size: file.Size,
		Key: func(h *state.Hasher) string {
			path := proc.Abs("", file.Path)
			own := []string{fmt.Sprint(o.Update), path, h.Hash(path), h.Hash(file.Config.Path), fmt.Sprint(o.Against.identity)}
			return files.HashStrings(slices.Concat(o.judgingFlags(), file.Config.Judging().Identity(), own)...)
		},
		Rerun: func() string { return o.Rerun(s, "run", o.rerunFlags(), file.Path) },
		Run: func(ctx context.Context, inputs session.Inputs) (result.Entry, error) {
			// Every repeat has the same directory, since its name can reach the objects.
			scratch, err := os.MkdirTemp(s.Root, "test-")
			if err != nil {
				return result.Entry{}, err
			}
			if !o.Keep {
				defer s.Discard(scratch)
			}
			entry, err := o.repeat(ctx, func() *session.Test {
				t := s.NewTest(file.Path, file.Config, scratch)
				t.Inputs = inputs
				return t
			})
			if o.Keep {
				entry.Notes = append(entry.Notes, "kept: "+scratch)
			}
			return entry, err
		},
	}
}

// An Attempt is one run of a test.
type Attempt struct {
	Test   *session.Test
	Result result.Result
	Err    error // why the result is not Pass
	record session.Record
}

// Attempt runs a test once, within the time limit. Its error is a fault of the machine, not of the test.
func (o *Options) Attempt(ctx context.Context, t *session.Test) (Attempt, error) {
	got, err := runner.Within(ctx, o.Timeout.Duration, func(ctx context.Context) (got result.Result, err error) {
		got = result.Unresolved //nolint:wastedassign // This stands if runFile panics.
		defer runner.Recover(&err)
		return o.runFile(ctx, t)
	})
	if missing, ok := errors.AsType[*toolchain.MissingError](err); ok {
		return Attempt{}, missing
	}
	if errors.Is(err, hotswap.ErrUnusable) {
		return Attempt{}, err
	}
	if got == "" {
		got, err = session.ResultOf(err), fmt.Errorf("%s: %w, and did not stop", t.File, err)
	}
	return Attempt{t, got, err, t.Record()}, nil
}

func (o *Options) repeat(ctx context.Context, newTest func() *session.Test) (result.Entry, error) {
	var shown Attempt // the first that failed, else the first
	var entry result.Entry
	var times []time.Duration
	var flaky string
	start := time.Now()
	for run := 1; run <= o.Repeat && ctx.Err() == nil; run++ {
		t := newTest()
		if run > 1 {
			tempdir.RemoveAll(t.Scratch)
			if err := os.Mkdir(t.Scratch, 0o777); err != nil {
				return entry, err
			}
		}
		a, err := o.Attempt(ctx, t)
		if err != nil {
			return entry, err
		}
		if times = append(times, a.record.RewriteTime); run > 1 && flaky == "" {
			flaky = difference(shown, a, run)
		}
		if run == 1 || a.Result.Failed() && !shown.Result.Failed() || len(a.record.Retries) > len(shown.record.Retries) && a.Result == shown.Result {
			shown = a
		}
	}
	if len(times) < o.Repeat {
		return entry, context.Cause(ctx)
	}
	entry, shown.Err = shown.Test.Entry(shown.Result, shown.Err)
	entry.Duration, entry.Rewrite = time.Since(start), times[0]
	for _, each := range times {
		entry.RewriteTotal += each
	}
	if o.Space.Coverage {
		entry.Coverage = coverageOf(shown.Test)
	}
	entry.Compared = o.Against.compare(ctx, shown.Test, o.Timeout.Duration)
	if cutShort := entry.Compared != nil && ctx.Err() != nil; cutShort {
		return entry, context.Cause(ctx)
	}
	if o.Repeat > 1 {
		entry.RewriteStats = result.Summarize(times)
		entry.Rewrite = entry.RewriteStats.Median
	}
	if flaky != "" {
		entry.Result, entry.Message = result.Flaky, strings.TrimSpace(flaky+"\n"+entry.Message)
		entry.Failures = append(session.FailuresOf(shown.Test.File, errors.New(flaky)), entry.Failures...)
	}
	if cfg := shown.Test.Config; shown.Result != result.Unsupported && cfg.NamesSkip(shown.Test.File) {
		entry.Notes = append(entry.Notes, fmt.Sprintf("note: expected-skips in %s lists this test, and it ran", cfg.Path))
	}
	if o.Bundles != "" && ctx.Err() == nil {
		o.bundle(shown, &entry)
	}
	return entry, nil
}

func difference(first, again Attempt, run int) string {
	if first.Result != again.Result {
		return fmt.Sprintf("the first run gave %s, and run %d gave %s", first.Result, run, again.Result)
	}
	if was, is := causesOf(first), causesOf(again); !slices.Equal(was, is) { // a known failure of the first must not excuse this
		return fmt.Sprintf("run %d failed for another cause than the first: %s", run, strings.Join(is, "; "))
	}
	for request, answer := range again.record.Outputs {
		if earlier, ok := first.record.Outputs[request]; ok && earlier != answer {
			return fmt.Sprintf("the rewriter gave other bytes in run %d than in the first, for the same input", run)
		}
	}
	return ""
}

func causesOf(a Attempt) (causes []string) {
	for _, count := range session.CausesOf(a.Err) {
		causes = append(causes, count.Cause.String())
	}
	return causes
}
