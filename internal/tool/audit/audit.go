// Package audit tries a rewriter on every code object of a corpus, and compares
// it with another rewriter or with a stored report.
package audit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/summary"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

const defaultMemoryMiB = 4096

// Options are the flags of hotlit audit.
type Options struct {
	runner.Options
	task                      rewriter.Task
	againstSpec, baselineFile string
	summary                   summary.Options
	memoryMiB                 int64
	// settingsFile is the hotlit.toml that was read, if any.
	settingsFile string
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	o.Options.Flags(fs)
	o.task.Flags(fs)
	o.summary.Flags(fs)
	fs.StringVar(&o.againstSpec, "against", "", "try the rewriter `SPEC` on the same objects, and compare")
	fs.StringVar(&o.baselineFile, "baseline", "", "compare with an earlier audit's JSON `REPORT`, and excuse the failures that it holds")
	fs.Int64Var(&o.memoryMiB, "memory-limit", defaultMemoryMiB, "end a rewrite whose resident memory passes `MIB`; 0 for no limit")
}

// An audit is one run of the command.
type audit struct {
	*Options
	session *session.Session
	// against and baseline are nil unless asked for.
	against   *session.Session
	againstID *result.Rewriter
	baseline  *baseline
}

// Run is hotlit audit. fs is what Flags was given. Its results are Runner.Run's.
func (o *Options) Run(ctx context.Context, fs *pflag.FlagSet, args []string, stdin io.Reader, out io.Writer) (*result.Report, error) {
	processor, err := o.check(fs)
	if err != nil {
		return nil, err
	}
	paths, err := runner.Paths(args, stdin)
	if err != nil {
		return nil, err
	}
	a := &audit{Options: o}
	defer a.close()
	if err := a.open(ctx); err != nil {
		return nil, err
	}
	c := &corpus{processor: processor, spool: a.session.Root, prefer: o.Selects, guard: o.overwrites}
	if err := c.find(ctx, paths, o.Jobs); err != nil {
		return nil, err
	}
	if !o.List {
		if err := o.summary.Supersede(); err != nil {
			return nil, err
		}
	}
	var jobs []runner.Job
	var largest int64
	for _, it := range c.items {
		jobs = append(jobs, a.job(it))
		largest = max(largest, it.Size)
	}
	defer debug.SetGCPercent(debug.SetGCPercent(rewriter.GCPercent(largest)))

	r := runner.Runner{Options: &o.Options, Session: a.session, Out: out, Audit: true, Tree: cmp.Or(a.session.Rewriter.Tree, "."),
		Paths: paths, Judging: o.task.Identity(), Notes: a.notes(),
		Finish: func(rep *result.Report) string {
			a.complete(rep, c)
			return o.summary.Text(rep, terminal.Width(out))
		}}
	rep, err := r.Run(ctx, jobs)
	if rep != nil {
		err = cmp.Or(err, o.summary.WriteMarkdown(rep))
	}
	return rep, err
}

// check returns the processor whose objects are wanted.
func (o *Options) check(fs *pflag.FlagSet) (processor string, err error) {
	for _, name := range []string{"against", "baseline"} {
		if fs.Changed(name) && fs.Lookup(name).Value.String() == "" {
			return "", fmt.Errorf("--%s is empty; is a variable unset?", name)
		}
	}
	if o.memoryMiB < 0 || o.memoryMiB > math.MaxInt64>>20 {
		return "", fmt.Errorf("--memory-limit %d: want a number of MiB, or 0 for no limit", o.memoryMiB)
	}
	for _, other := range append(o.Reports.Paths(), o.State) {
		if other != "" && proc.Abs("", other) == proc.Abs("", o.summary.Markdown) {
			return "", fmt.Errorf("%s is named for both the Markdown and another file of this run", other)
		}
	}
	cfg, err := config.For(".")
	if err != nil {
		return "", err
	}
	o.task, o.settingsFile = o.task.With(cfg.Judging()), cfg.Path
	from, _, err := hotswap.ParsePair(o.task.From, o.task.To)
	// A baseline that took in this run's failures would excuse them in the next.
	return from.Processor, cmp.Or(err, o.task.Options().Validate(), o.Check(fs, cfg.Defaults), o.summary.Check(), o.overwrites(o.baselineFile))
}

func (o *Options) overwrites(input string) error {
	if files.Same(o.summary.Markdown, input) {
		return fmt.Errorf("%s is an input of this run, and would be overwritten", o.summary.Markdown)
	}
	return o.Overwrites(input)
}

func (a *audit) open(ctx context.Context) (err error) {
	if a.baselineFile != "" {
		if a.baseline, err = readBaseline(a.baselineFile, a.task.DriverArgs()); err != nil {
			return err
		}
	}
	store := cache.Open()
	if a.session, err = a.openSession(a.Rewriter, store); err != nil {
		return err
	}
	if a.againstSpec == "" {
		return nil
	}
	if a.against, err = a.openSession(a.againstSpec, store); err != nil {
		return fmt.Errorf("--against: %w", err)
	}
	id, err := runner.RewriterOf(a.against)
	a.againstID = &id
	return cmp.Or(err, a.against.Rewriter.Probe(ctx))
}

// openSession gives each rewrite a process of its own, which can be limited and measured.
func (a *audit) openSession(spec string, store *cache.Cache) (*session.Session, error) {
	s, err := session.Open(config.Tools{Rewriter: spec, LLVM: a.LLVM}, store)
	if err != nil {
		return nil, err
	}
	s.Rewriter.Isolate()
	s.Policy = worker.Policy{Fresh: true, MemoryLimit: a.memoryMiB << 20}
	return s, nil
}

func (a *audit) close() {
	for _, s := range []*session.Session{a.session, a.against} {
		if s != nil {
			s.Close()
		}
	}
}

// judgingFlags are those, other than the runner's, that can change a result.
func (o *Options) judgingFlags() []string {
	flags := o.task.Args()
	if o.memoryMiB != defaultMemoryMiB {
		flags = append(flags, "--memory-limit", strconv.FormatInt(o.memoryMiB, 10))
	}
	return flags
}

func (a *audit) notes() (notes []string) {
	// It is found above the working directory, where the user may not think to look.
	if a.settingsFile != "" {
		notes = append(notes, "settings were read from "+a.settingsFile)
	}
	if a.baseline != nil && a.baseline.rulesOnly {
		notes = append(notes, a.baselineFile+" holds only the rules that failed, so in a changed output it excuses any fault under those rules; write it again with --json")
	}
	return notes
}

// complete adds what does not come from the jobs, and so is not taken from a state file.
func (a *audit) complete(rep *result.Report, c *corpus) {
	rep.Against = a.againstID
	rep.Audit = result.Audit{Request: a.task.DriverArgs(), Flags: a.judgingFlags(), PassedOver: c.passedOver}
	if a.baseline != nil {
		rep.Audit.Baseline = a.baseline.describe(c)
	}
	for _, e := range rep.Objects {
		if e.Object != nil && e.SHA256 != "" {
			e.Copies = c.byHash[e.SHA256].copies()
		}
	}
}
