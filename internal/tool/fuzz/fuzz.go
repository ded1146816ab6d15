// Package fuzz tries a rewriter on kernels from the test space, and writes a small test for each new cause of failure.
package fuzz

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"runtime/debug"
	"time"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/space"
)

// A fuzzer is one run of the command.
type fuzzer struct {
	*Options
	// against is nil unless asked for.
	session, against *session.Session
	kernels          *space.Sequence
	display          *terminal.Display
	tally            *tally
}

// Run is hotlit fuzz. fs is what Flags was given. There is a report unless nothing was started.
func (o *Options) Run(ctx context.Context, fs *pflag.FlagSet, out io.Writer) (*Report, error) {
	if err := o.check(fs); err != nil {
		return nil, err
	}
	f := &fuzzer{Options: o, display: terminal.New(out, o.run.Display)}
	var err error
	if f.session, err = o.open(ctx, o.run.Rewriter); err != nil {
		return nil, err
	}
	defer f.session.Close()
	if o.againstSpec != "" {
		if f.against, err = o.open(ctx, o.againstSpec); err != nil {
			return nil, fmt.Errorf("--against: %w", err)
		}
		defer f.against.Close()
	}
	return f.fuzz(ctx)
}

// open puts a rewriter in processes of its own. Each serves many kernels, since
// loading a library takes far longer than a rewrite. A crash is tried again in a fresh one.
func (o *Options) open(ctx context.Context, spec string) (*session.Session, error) {
	s, err := session.Open(config.Tools{Rewriter: spec, LLVM: o.run.LLVM}, nil)
	if err != nil {
		return nil, err
	}
	s.Rewriter.Isolate()
	s.Policy = worker.Policy{MemoryLimit: o.memoryMiB << 20}
	if err := s.Rewriter.Probe(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (f *fuzzer) fuzz(ctx context.Context) (*Report, error) {
	report, err := f.begin()
	if err != nil {
		return nil, err
	}
	// If this run dies, an earlier run's report must not stand for it.
	if err := report.write(f.run.Reports.JSON, true); err != nil {
		return nil, err
	}
	f.display.Printf("-- seed %d, %s, %s, rewriter: %s --\n", f.seed,
		terminal.Count(report.Forms, "form"), terminal.Count(f.run.Jobs, "worker"), terminal.Name(report.Rewriter.Description))
	defer debug.SetGCPercent(debug.SetGCPercent(rewriter.GCPercent(0)))

	start := time.Now()
	stop := f.display.Status(func() string { return f.tally.progress(time.Since(start)) })
	err = f.search(ctx)
	stop()
	report.Duration, report.Interrupted = time.Since(start), ctx.Err() != nil
	f.tally.complete(report)
	if err == nil && f.run.Known.Accept && !report.Interrupted {
		err = f.accept(report)
	}
	f.display.Printf("%s", terminal.Text(report.summary()))
	if err == nil && !report.Interrupted {
		err = report.vacuous()
	}
	return report, cmp.Or(err, report.write(f.run.Reports.JSON, false))
}

// begin prepares the kernels and the tally, and returns the report of a run that has not finished.
func (f *fuzzer) begin() (*Report, error) {
	tested, err := f.space()
	if err != nil {
		return nil, err
	}
	if f.kernels, err = tested.Sequence(f.seed); err != nil {
		return nil, err
	}
	f.tally = newTally(f.run.Known.File)
	report := newReport(f.Options)
	for _, name := range tested.Errata() {
		report.Forms += len(tested.Forms(name))
		// A rewriter has only to avoid s_add_pc_i64, which any kernel tests.
		if len(tested.Forms(name)) == 0 && name != "add-pc" {
			report.Notes = append(report.Notes, name+" was not tried: no instruction that hotlit can generate matches it")
		}
	}
	if f.against != nil {
		against, err := runner.RewriterOf(f.against)
		if err != nil {
			return nil, err
		}
		report.Against = &against
	}
	report.Rewriter, err = runner.RewriterOf(f.session)
	return report, err
}

// accept records each new test as hotlit run would, so that the suite can take it in at once.
func (f *fuzzer) accept(report *Report) error {
	var entries []result.Entry
	for _, find := range report.Finds {
		entries = append(entries, result.Entry{Name: find.Test, Result: result.Fail, Failures: find.failures})
	}
	known := f.run.Known
	change := known.File.Accept(entries, nil)
	if err := known.File.Write(); err != nil {
		return fmt.Errorf("cannot write the known failures: %w", err)
	}
	report.Accepted = true
	report.Notes = append(report.Notes, fmt.Sprintf("wrote %s: %s", known.Path, change))
	return nil
}
