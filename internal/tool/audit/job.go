package audit

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/session"
)

func (a *audit) job(it *item) runner.Job {
	return runner.Job{
		Name: it.name, ID: it.hash, Size: it.Size,
		Key: func(*state.Hasher) string {
			held, _ := json.Marshal(a.held(it))
			own := []string{a.task.Errata.Text(), a.Timeout.String(), fmt.Sprint(it.problem), fmt.Sprint(a.againstID), string(held)}
			return files.HashStrings(append(a.judgingFlags(), own...)...)
		},
		Rerun: func() string { return a.Rerun(a.session, "audit", a.judgingFlags(), it.name) },
		Run: func(ctx context.Context, _ session.Inputs) (result.Entry, error) {
			start := time.Now()
			entry, err := a.examine(ctx, it)
			entry.Duration = time.Since(start)
			// A trial that was cut short may look like one that a baseline excuses, or like the other rewriter's failure.
			return entry, cmp.Or(context.Cause(ctx), err)
		},
	}
}

// held returns the baseline's record of an item, or nil.
func (a *audit) held(it *item) *result.Object {
	if a.baseline == nil {
		return nil
	}
	return a.baseline.objects[it.hash]
}

// examine returns an error only if no object could fare better.
func (a *audit) examine(ctx context.Context, it *item) (result.Entry, error) {
	entry := result.Entry{Object: &result.Object{SHA256: it.hash, Size: it.Size}}
	object, err := a.load(ctx, it, entry.Object)
	if err != nil {
		entry.Result, entry.Outcome, entry.Message = result.Unresolved, result.Unreadable, err.Error()
		entry.Failures = session.FailuresOf(it.name, err)
		return entry, nil
	}
	trials := []*trial{a.try(ctx, a.session, it.name, object)}
	if a.against != nil {
		trials = append(trials, a.try(ctx, a.against, it.name, object))
	}
	for range a.Repeat - 1 {
		for _, t := range trials { // by turns, so that a busy moment costs both
			a.again(ctx, t, object)
		}
	}
	for _, t := range trials {
		if errors.Is(t.err, hotswap.ErrUnusable) {
			return entry, t.err
		}
		entry.RewriteTotal += t.call.Record().RewriteTime
	}
	own := trials[0]
	a.compare(ctx, entry.Object, object, trials, a.held(it))
	a.warn(&entry, own)
	own.fill(&entry)
	switch {
	case own.err == nil:
	case entry.Baseline != nil && entry.Baseline.Holds(own.Trial):
		entry.Result, entry.Message = result.XFail, fmt.Sprintf("as in the baseline: %s", own.Describe())
		markKnown(entry.Failures, func(result.CauseCount) bool { return true })
	default:
		if was := entry.Baseline; was != nil && len(was.Found) > 0 {
			markKnown(entry.Failures, was.Covers)
			entry.Message += beyond(was.Trial, own.Found)
		}
		if it.within != "" {
			entry.Notes = append(entry.Notes, "found in: "+it.within)
		}
		if isNew, failure := a.Known.FirstNew(it.name, entry, own.err); isNew && a.Bundles != "" && ctx.Err() == nil {
			b := bundle.Of(own.call.Test, failure, &entry)
			b.MemoryLimit = a.memoryMiB << 20
			b.Save(a.Bundles, &entry)
		}
	}
	return entry, nil
}

// load reads an object and counts its sites. One that hotlit cannot parse cannot be judged.
func (a *audit) load(ctx context.Context, it *item, record *result.Object) ([]byte, error) {
	if it.problem != nil {
		return nil, it.problem
	}
	object, err := it.read()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", it.name, err)
	}
	sites, err := limited(ctx, a, func(context.Context) ([]verify.Site, error) { return verify.Sites(object, a.task.Options()) })
	if err != nil && session.ResultOf(err) != result.Timeout { // the trial does this work too, and reports that
		return nil, fmt.Errorf("%s: %w", it.name, err)
	}
	record.Sites = map[string]int{}
	for _, site := range sites {
		record.Sites[site.Patch]++
	}
	return object, nil
}

// warn tells of code that the verifier could not follow. Under --ci that fails the trial.
func (a *audit) warn(entry *result.Entry, t *trial) {
	for _, warning := range t.call.Unfollowed(t.call.Unproven()) {
		if a.CI {
			t.err = session.Join(t.err, warning.Err)
		} else {
			entry.Warnings = append(entry.Warnings, warning.Err.Error())
		}
	}
}

func (t *trial) fill(entry *result.Entry) {
	entry.Trial, entry.Result, entry.Rewrite = t.Trial, session.ResultOf(t.err), t.wall[0]
	if len(t.wall) > 1 {
		entry.RewriteStats = result.Summarize(t.wall)
		entry.Rewrite = entry.RewriteStats.Median
	}
	if t.Outcome == result.Varied {
		entry.Result = result.Flaky
	}
	if t.err != nil {
		entry.Message, entry.Log = t.err.Error(), session.Excerpt(t.call.Log.String())
		entry.Failures = session.FailuresOf(t.call.File, t.err)
	}
	if t.Outcome == result.Crashed || t.Outcome == result.TimedOut {
		entry.Notes = append(entry.Notes, fmt.Sprint(t.Outcome, " ", t.Causes[0]))
	}
	entry.Unproven = t.call.Unproven()
}
