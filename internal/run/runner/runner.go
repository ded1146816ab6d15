// Package runner runs jobs, which are tests or an audit's objects, in
// parallel, and sees to selection, state, progress and reports.
package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/known"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/session"
)

// ErrInterrupted is the cause with which a signal ends a run's context.
var ErrInterrupted = errors.New("interrupted")

// A Job is one thing to run.
type Job struct {
	Name string
	// ID, if set, stands in for Name in shards and state: it is the same wherever the input lies.
	ID string
	// Size stands in for the duration until one is known: long jobs start first.
	Size int64
	// Key hashes what the result depends on, other than the rewriter, LLVM and the files that Run reports.
	Key func(*state.Hasher) string
	// Rerun is the command that repeats this job alone.
	Rerun func() string
	// Run fills in all but the entry's name and Rerun. It tells inputs, if not nil,
	// which files it uses. An error, such as a missing LLVM, ends the whole run.
	Run func(ctx context.Context, inputs session.Inputs) (result.Entry, error)
}

func (j Job) id() string { return cmp.Or(j.ID, j.Name) }

// A Runner runs jobs once.
type Runner struct {
	*Options
	Session *session.Session
	Out     io.Writer
	// Audit is set if the jobs are objects, not tests.
	Audit bool
	// Tree is a directory in the git tree under test.
	Tree string
	// Paths are those in which the jobs were found.
	Paths []string
	// Judging holds the caller's flags and settings that can change a verdict.
	Judging []string
	// Notes are remarks on the run as a whole.
	Notes []string
	// Finish, if set, may change the report before it is written, and adds to the summary.
	Finish func(*result.Report) (summary string)

	display   *terminal.Display
	journal   *journal // nil without --state
	failures  atomic.Uint32
	unchanged func() error
	// orphans are the selected known failures whose tests are gone.
	orphans []known.Orphan
	// unjudged holds each result as it was before the known failures were applied. Only --accept needs it.
	unjudged sync.Map
}

// Run returns a report unless nothing was started. With --list it returns neither that nor an error.
func (r *Runner) Run(ctx context.Context, jobs []Job) (*result.Report, error) {
	jobs, selection, err := r.choose(r.withOrphans(jobs))
	if err != nil {
		return nil, err
	}
	if r.List {
		for _, job := range jobs {
			fmt.Fprintln(r.Out, terminal.Name(job.Name))
		}
		return nil, nil
	}
	r.display = terminal.New(r.Out, r.Display)
	r.unchanged = r.Session.Rewriter.Watch(r.Session.Cache, r.State != "")
	rep, err := r.newReport(jobs, selection)
	if err != nil {
		return nil, err
	}
	if r.State != "" {
		if r.journal, err = r.openJournal(rep); err != nil {
			return nil, err
		}
		defer r.journal.file.Close()
	}
	// If this run dies, an earlier run's green report must not stand for it.
	if err := r.Reports.Supersede(rep); err != nil {
		return nil, err
	}
	proc.BecomeBatch()
	workers := max(min(r.Jobs, len(jobs)), 1)
	r.Session.Rewriter.Prepare(workers, r.Session.Policy)
	if err := r.Session.Rewriter.Probe(ctx); err != nil {
		return nil, err
	}

	r.display.Printf("-- %s, %s, rewriter: %s --\n", terminal.Count(len(jobs), r.noun()), terminal.Count(workers, "worker"), terminal.Name(rep.Rewriter.Description))
	stop := r.display.Begin(len(jobs), workers)
	err = r.runAll(ctx, jobs, rep.Entries(), workers)
	stop()
	rep.Duration, rep.Interrupted = time.Since(time.Unix(0, rep.Start)), ctx.Err() != nil
	if err == nil && r.Known.Accept && !rep.Interrupted {
		err = r.accept(rep)
	}
	summary := ""
	if r.Finish != nil {
		summary = r.Finish(rep)
	}
	writeErr := r.Reports.Write(rep)
	if err == nil {
		r.display.End(rep, summary)
	}
	return rep, cmp.Or(err, writeErr)
}

func (r *Runner) noun() string {
	if r.Audit {
		return "object"
	}
	return "test"
}

// choose applies the filters, then the shard. A shard may be empty; the selection may not.
func (r *Runner) choose(all []Job) (jobs []Job, selection result.Selection, err error) {
	var names []string
	for _, job := range all {
		if r.Selects(job.Name) {
			if names = append(names, job.id()); r.inShard(job.id()) {
				jobs = append(jobs, job)
			}
		}
	}
	if len(names) == 0 {
		return nil, selection, fmt.Errorf("no %ss selected: the filters leave none of %d", r.noun(), len(all))
	}
	return jobs, result.SelectionOf(names), nil
}

// runAll replaces entries[i] as jobs[i] finishes.
func (r *Runner) runAll(ctx context.Context, jobs []Job, entries []result.Entry, workers int) error {
	var suspects, others []int
	for i, job := range jobs {
		switch entry, suspect := r.journal.resume(job, r.RetryFailed); {
		case entry != nil:
			r.finish(job, &entries[i], *entry)
		case suspect:
			suspects = append(suspects, i)
		default:
			others = append(others, i)
		}
	}
	if len(suspects) > 0 {
		r.display.Printf("the last run died with %s in flight; running those first, one at a time\n", terminal.Count(len(suspects), r.noun()))
	}
	if err := r.runSome(ctx, jobs, entries, suspects, 1); err != nil {
		return err
	}
	switch {
	case r.Order == Random:
		shuffle(others)
	case r.Order != Lexical && workers > 1 && len(others) > workers:
		history := loadDurations(r.Session.Cache)
		history.longestFirst(jobs, others)
		defer history.save(entries)
	}
	return r.runSome(ctx, jobs, entries, others, workers)
}

func (r *Runner) runSome(ctx context.Context, jobs []Job, entries []result.Entry, which []int, workers int) error {
	queue := make(chan int, len(which))
	for _, i := range which {
		queue <- i
	}
	close(queue)
	group, ctx := errgroup.WithContext(ctx)
	for range workers {
		group.Go(func() error {
			for i := range queue {
				if ctx.Err() != nil || r.hasFailedEnough() {
					break
				}
				if err := r.runOne(ctx, jobs[i], &entries[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *Runner) runOne(ctx context.Context, job Job, slot *result.Entry) error {
	attempt, err := r.journal.begin(job)
	if err != nil {
		return err
	}
	r.display.Started(job.Name)
	entry, err := job.Run(ctx, attempt.inputs())
	if err = cmp.Or(err, r.unchanged()); err != nil || ctx.Err() != nil && entry.Result.Failed() { // we cut it short, so it has no verdict
		if ctx.Err() != nil {
			err = nil
		}
		return cmp.Or(err, attempt.end(nil))
	}
	if err := attempt.end(&entry); err != nil {
		return err
	}
	r.finish(job, slot, entry)
	return nil
}

func (r *Runner) finish(job Job, slot *result.Entry, entry result.Entry) {
	entry.Name = job.Name
	if r.Known.Accept {
		r.unjudged.Store(slot, entry)
	}
	entry = r.Known.Judge(entry)
	r.display.Finished(entry)
	if entry.Result.Failed() {
		r.failures.Add(1)
		entry.Rerun = job.Rerun()
	} else {
		entry.Log = ""
	}
	*slot = entry
}
