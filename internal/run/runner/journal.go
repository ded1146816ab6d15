package runner

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/session"
)

// maxDeaths is how often a job may be in flight when the runner dies before it is given up.
const maxDeaths = 2

// A journal decides what a state file's records are worth. A nil one records nothing.
type journal struct {
	file   *state.File
	hasher *state.Hasher
	shared string        // the part of the key that every job has
	limit  time.Duration // for all repeats of a job together; 0 for none
	// explain hears why a job that has a record runs again.
	explain func(job Job, why string)
}

func (r *Runner) openJournal(rep *result.Report) (*journal, error) {
	file, err := state.Open(r.State)
	if err != nil {
		return nil, err
	}
	if file.Notice != "" {
		r.display.Printf("warning: %s\n", terminal.Name(file.Notice))
	}
	hasher := &state.Hasher{Cache: r.Session.Cache, Env: r.Session.Rewriter.Env}
	for _, own := range append(r.Reports.Paths(), r.Session.Root, r.State, r.Session.Cache.Dir()) {
		if own != "" {
			hasher.Ignore = append(hasher.Ignore, proc.Abs("", own))
		}
	}
	j := &journal{file: file, hasher: hasher, limit: r.Timeout.Duration * time.Duration(r.Repeat)}
	j.explain = func(job Job, why string) {
		if r.Display.Verbose || r.Display.All {
			r.display.Printf("%s\n", terminal.Name(job.Name+" runs again: "+why))
		}
	}
	j.shared = r.sharedKey(hasher, rep)
	return j, nil
}

// sharedKey hashes what every job's result depends on.
func (r *Runner) sharedKey(hasher *state.Hasher, rep *result.Report) string {
	self, _ := os.Executable() // another hotlit may judge differently
	parts := []string{hasher.Hash(self), rep.Rewriter.Identity, rep.LLVM.Identity, fmt.Sprint(r.CI, r.Repeat, r.Session.KeepGoing, r.Session.Settings())}
	scripts, programs := r.Session.Rewriter.Wrapped(r.Session.Cache)
	if len(scripts) > 0 {
		const note = "note: the rewriter runs through the script %s; the state file notices a change only in the programs that its text names\n"
		r.display.Printf(note, terminal.Name(scripts[0]))
	}
	for _, program := range programs {
		parts = append(parts, hasher.Hash(program))
	}
	return files.HashStrings(parts...)
}

// previous returns the job's key, and its record if that is about the same thing.
func (j *journal) previous(job Job) state.Record {
	// JSON would change a name that is not UTF-8, so the key holds the exact one.
	fresh := state.Record{Name: strings.ToValidUTF8(job.id(), "?"), Key: files.HashStrings(j.shared, job.id(), job.Key(j.hasher))}
	record := j.file.Previous[fresh.Name]
	if record.Key != fresh.Key {
		return fresh
	}
	if record.Status == state.Running {
		record.Deaths++
	}
	return record
}

// resume returns a result that still stands, or says whether the job may have killed an earlier run.
func (j *journal) resume(job Job, retryFailed bool) (entry *result.Entry, suspect bool) {
	if j == nil {
		return nil, false
	}
	record := j.previous(job)
	if record.Deaths >= maxDeaths && !retryFailed {
		crash := &proc.Crash{Program: "hotlit", Cause: "it died twice"}
		message := fmt.Sprintf("skipped: the runner died twice while %s was running, the second time alone", job.Name)
		return &result.Entry{Result: result.Crash, Resumed: true, Message: message,
			Failures: []result.Failure{{Message: message, Causes: session.CausesOf(crash)}}}, false
	}
	if why := j.stale(record, retryFailed); why != "" {
		if _, recorded := j.file.Previous[record.Name]; recorded {
			j.explain(job, why)
		}
		return nil, record.Deaths > 0
	}
	record.Entry.Resumed = true
	return record.Entry, false
}

// stale says why a record has no result that still stands, or returns "".
func (j *journal) stale(record state.Record, retryFailed bool) (why string) {
	switch {
	case record.Status == "":
		return "it, its settings, the rewriter, LLVM or hotlit has changed"
	case record.Entry == nil:
		return cmp.Or(j.hasher.Stale(record.Inputs), "it did not finish")
	case retryFailed && record.Entry.Result.Failed():
		return "it failed, and --retry-failed is given"
	case j.otherLimitMatters(record):
		return "the time limit has changed"
	}
	return j.hasher.Stale(record.Inputs)
}

// otherLimitMatters reports whether a change of --timeout could change a result.
func (j *journal) otherLimitMatters(record state.Record) bool {
	timedOut := record.Entry.Result == result.Timeout
	wouldTimeOut := j.limit > 0 && record.Entry.Duration > j.limit
	return record.Limit != j.limit && (timedOut || wouldTimeOut)
}

// An attempt is a job that has been recorded as running.
type attempt struct {
	journal *journal
	record  state.Record
	tracker *state.Tracker
}

func (j *journal) begin(job Job) (*attempt, error) {
	if j == nil {
		return nil, nil
	}
	was := j.previous(job)
	a := &attempt{j, state.Record{Name: was.Name, Key: was.Key, Deaths: was.Deaths, Limit: j.limit, Status: state.Running}, j.hasher.Track()}
	return a, j.file.Append(a.record)
}

func (a *attempt) inputs() session.Inputs {
	if a == nil {
		return nil
	}
	return a.tracker
}

// end records the result, or with nil that the job was interrupted.
func (a *attempt) end(entry *result.Entry) error {
	if a == nil {
		return nil
	}
	a.record.Status = state.Interrupted
	if entry == nil {
		return a.journal.file.Append(a.record)
	}
	a.record.Deaths = 0
	if fault := state.MachineFault(entry); fault != "" {
		a.tracker.Unknown("its last run may have met a fault of the machine: " + fault)
	} else {
		kept := *entry
		if !kept.Result.Failed() {
			kept.Log = ""
		}
		a.record.Status, a.record.Entry = state.StatusOf(kept.Result), &kept
	}
	a.record.Inputs = a.tracker.Inputs()
	return a.journal.file.Append(a.record)
}
