package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/known"
	"github.com/hotlit/hotlit/internal/run/state"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// KnownFailures are the flags --known and --accept. The zero value knows no failure.
type KnownFailures struct {
	Path   string
	Accept bool
	// File is set by Open, unless no file is named.
	File *known.File

	byFlag bool
}

// Flags defines the flags.
func (k *KnownFailures) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&k.Path, "known", "", "expect the failures in `FILE`, and fail on any other")
	fs.BoolVar(&k.Accept, "accept", false, "write this run's failures to the file of known ones")
}

// Open reads the file that the flag names, or else the suite's settings.
func (k *KnownFailures) Open(flags *pflag.FlagSet, defaults config.Defaults) (err error) {
	k.byFlag = k.Path != ""
	if flags.Changed("known") && !k.byFlag {
		return errors.New("--known is empty; is a variable unset?")
	}
	k.Path = cmp.Or(k.Path, defaults.Known)
	switch {
	case k.Path == "" && k.Accept:
		return fmt.Errorf("--accept needs a file to write: give --known FILE, or set known in %s", config.Name)
	case k.Path == "":
		return nil
	case k.Accept:
		k.File, err = known.ReadOrStart(k.Path)
		return cmp.Or(err, files.Writable(k.Path))
	}
	k.File, err = known.Read(k.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w; --accept writes a first file of known failures", err)
	}
	return err
}

// Judge applies the known failures to a result.
func (k *KnownFailures) Judge(e result.Entry) result.Entry {
	if k.File == nil {
		return e
	}
	return k.File.Judge(e)
}

// FirstNew returns the first part of err that is not a known failure. err is what lies behind the entry.
func (k *KnownFailures) FirstNew(name string, e result.Entry, err error) (found bool, failure error) {
	e.Name = name
	judged := k.Judge(e)
	index := judged.FirstNew()
	if !judged.Result.Failed() || index < 0 || k.Accept {
		return false, nil
	}
	if parts := session.Parts(err); len(parts) == len(e.Failures) {
		return true, parts[index]
	}
	return true, err // It is flaky, which is no part of the error.
}

func (k *KnownFailures) args() []string {
	if k.byFlag {
		return []string{"--known", k.Path}
	}
	return nil
}

func (k *KnownFailures) identity() result.KnownFile {
	if k.File == nil {
		return result.KnownFile{}
	}
	return k.File.Identity()
}

// withOrphans adds a failing job for each known failure whose test or object
// is gone. Under --accept it only notes them, to drop their entries.
func (r *Runner) withOrphans(jobs []Job) []Job {
	if r.Known.File == nil || r.List {
		return jobs
	}
	kind := known.Test
	if r.Audit {
		kind = known.Object
	}
	found := make([]known.Found, len(jobs))
	for i, job := range jobs {
		found[i] = known.Found{Name: job.Name, Hash: job.ID}
	}
	for _, orphan := range r.Known.File.Orphans(kind, r.Paths, found) {
		if !r.Known.Accept {
			jobs = append(jobs, orphanJob(orphan))
		} else if r.Selects(orphan.Name) && r.inShard(orphan.Name) {
			r.orphans = append(r.orphans, orphan)
		}
	}
	return jobs
}

func orphanJob(orphan known.Orphan) Job {
	return Job{
		Name:  orphan.Name,
		Key:   func(*state.Hasher) string { return files.HashStrings(orphan.Result.Message) },
		Rerun: func() string { return proc.Quote(os.Args...) },
		Run:   func(context.Context, session.Inputs) (result.Entry, error) { return orphan.Result, nil },
	}
}

// accept writes the run's failures to the file, and judges the results again by that.
func (r *Runner) accept(rep *result.Report) error {
	entries := rep.Entries()
	unjudged := make([]result.Entry, len(entries))
	for i := range entries {
		stored, _ := r.unjudged.Load(&entries[i])
		unjudged[i] = stored.(result.Entry) // Every job has finished.
	}
	change := r.Known.File.Accept(unjudged, r.orphans)
	if err := r.Known.File.Write(); err != nil {
		return fmt.Errorf("cannot write the known failures: %w", err)
	}
	for i, e := range unjudged {
		// What still fails is flaky, and cannot be expected.
		if e = r.Known.Judge(e); !e.Result.Failed() {
			e.Log = ""
			entries[i] = e
		}
	}
	rep.Known = r.Known.identity()
	rep.Notes = append(rep.Notes, fmt.Sprintf("wrote %s: %s", r.Known.Path, change))
	return nil
}
