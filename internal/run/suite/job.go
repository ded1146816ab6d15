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
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/lit"
	"github.com/hotlit/hotlit/internal/test/script"
)

// Job returns the job that runs one test.
func (o *Options) Job(s *command.Session, file File) runner.Job {
	return runner.Job{
		Name: filepath.ToSlash(file.Path),
		Size: file.Size,
		Key: func(h *state.Hasher) string {
			return files.HashStrings(append(o.judgingFlags(), fmt.Sprint(o.Update), proc.Abs("", file.Path), h.Hash(proc.Abs("", file.Path)), h.Hash(file.Config.Path))...)
		},
		Rerun: func() string { return o.Rerun(s, "run", o.rerunFlags(), file.Path) },
		Run: func(ctx context.Context, onCommand func(string, []string)) (result.Entry, error) {
			// Every repeat has the same directory, since its name can reach the objects.
			scratch, err := os.MkdirTemp(s.Root, "test-")
			if err != nil {
				return result.Entry{}, err
			}
			if !o.Keep {
				defer command.RemoveAll(scratch)
			}
			entry, err := o.repeat(ctx, func() *command.Test {
				t := s.NewTest(file.Path, file.Config, scratch)
				t.OnCommand = onCommand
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
	Test   *command.Test
	Result result.Result
	Err    error // why the result is not Pass
	record command.Record
}

// Attempt runs a test once, within the time limit. Its error is a fault of the machine, not of the test.
func (o *Options) Attempt(ctx context.Context, t *command.Test) (Attempt, error) {
	ctx = worker.With(ctx, func(p *worker.Policy) { p.Fresh = p.Fresh || o.Isolate })
	got, err := runner.Within(ctx, o.Timeout.Duration, func(ctx context.Context) (got result.Result, err error) {
		defer func() {
			if p := recover(); p != nil {
				got, err = result.Unresolved, command.Panicked(p)
			}
		}()
		if isScript(t.File) {
			return script.Run(ctx, t)
		}
		return lit.Run(ctx, t)
	})
	if missing, ok := errors.AsType[*toolchain.MissingError](err); ok {
		return Attempt{}, missing
	}
	if errors.Is(err, hotswap.ErrUnusable) {
		return Attempt{}, err
	}
	if got == "" {
		got, err = command.ResultOf(err), fmt.Errorf("%s: %w, and did not stop", t.File, err)
	}
	return Attempt{t, got, err, t.Record()}, nil
}

func (o *Options) repeat(ctx context.Context, newTest func() *command.Test) (result.Entry, error) {
	var shown Attempt // the first that failed, else the first
	var entry result.Entry
	var times []time.Duration
	var flaky string
	start := time.Now()
	for run := 1; run <= o.Repeat && ctx.Err() == nil; run++ {
		t := newTest()
		if run > 1 {
			command.RemoveAll(t.Scratch)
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
	entry = o.entry(shown)
	entry.Duration, entry.Rewrite = time.Since(start), times[0]
	if o.Repeat > 1 {
		entry.RewriteStats = result.Summarize(times)
		entry.Rewrite = entry.RewriteStats.Median
	}
	if flaky != "" {
		entry.Result, entry.Message = result.Flaky, strings.TrimSpace(flaky+"\n"+entry.Message)
	}
	if o.Bundles != "" && entry.Result.Failed() && ctx.Err() == nil {
		o.bundle(shown, &entry)
	}
	return entry, nil
}

func difference(first, again Attempt, run int) string {
	if first.Result != again.Result {
		return fmt.Sprintf("the first run gave %s, and run %d gave %s", first.Result, run, again.Result)
	}
	for request, answer := range again.record.Outputs {
		if earlier, ok := first.record.Outputs[request]; ok && earlier != answer {
			return fmt.Sprintf("the rewriter gave other bytes in run %d than in the first, for the same input", run)
		}
	}
	return ""
}

// entry also applies --ci, under which what would be a warning or a skip is a failure.
func (o *Options) entry(a Attempt) result.Entry {
	t := a.Test
	e := result.Entry{Result: a.Result, Line: command.LineOf(t.File, a.Err), Log: t.Log.String(), Notes: a.record.Notes}
	if a.Err != nil {
		e.Message = a.Err.Error()
	}
	var hollow []string
	if !e.Result.Failed() {
		hollow = a.record.Hollow
	}
	e.Warnings = slices.Concat(hollow, a.record.Retries)
	switch {
	case !o.CI || e.Result.Failed():
	case len(hollow) > 0:
		e.Result, e.Message, e.Warnings = result.Fail, strings.Join(hollow, "\n"), a.record.Retries
	case len(e.Warnings) > 0:
		e.Result, e.Message, e.Warnings = result.Flaky, strings.Join(e.Warnings, "\n"), nil
	case e.Result == result.Unsupported && !t.Config.ExpectsSkip(t.File):
		e.Result, e.Message = result.Fail, fmt.Sprintf("%s\nunder --ci a skip fails unless expected-skips in %s lists the test", e.Message, config.Name)
	}
	if rest, ok := strings.CutPrefix(e.Message, t.File+":"); ok && e.Line == 0 {
		_, _ = fmt.Sscanf(rest, "%d:", &e.Line)
	}
	return e
}
