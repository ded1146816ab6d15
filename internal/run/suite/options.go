package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/summary"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/litflags"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/script"
	"github.com/hotlit/hotlit/internal/test/session"
)

// Options are the flags of hotlit run. A feature keeps its flags in a type and
// a file of its own, and has a field here and a line in Flags.
type Options struct {
	runner.Options
	// Settings are the flags that have a counterpart in hotlit.toml.
	Settings config.Overrides
	// Scripts may hold commands of the user's.
	Scripts          script.Engine
	Keep, Update     bool
	NoCache, Isolate bool
	// Verify is what the flag and the suite's defaults come to.
	Verify bool
	// KeepGoing runs tests as a file of known failures makes them run, for a caller that has none.
	KeepGoing bool
	// Lit holds the flags of llvm-lit.
	Lit litflags.Options
	// Against is the rewriter to compare with.
	Against Against
	Space   SpaceOptions

	expectations map[string]expectation // by a test's path
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	o.Options.Flags(fs)
	o.Settings.Flags(fs)
	o.Lit.Flags(fs, &o.Options)
	o.Against.Flags(fs)
	o.Space.Flags(fs)
	fs.StringVar(&o.LLVM, "llvm", "", config.LLVMUsage)
	fs.BoolVar(&o.Keep, "keep", false, "keep each test's directory")
	fs.BoolVar(&o.Update, "update", false, "renew the generated checks and golden files of failing scripts")
	fs.BoolVar(&o.NoCache, "no-cache", false, "run every LLVM step")
	fs.BoolVar(&o.Isolate, "isolate", false, "give each call of a library a process of its own")
}

// Run is hotlit run. fs is what Flags was given. Its results are Runner.Run's.
func (o *Options) Run(ctx context.Context, fs *pflag.FlagSet, args []string, stdin io.Reader, out io.Writer) (rep *result.Report, err error) {
	defer func() {
		if rep == nil && !o.List {
			o.Reports.Withdraw()
		}
	}()
	paths, err := o.findPaths(fs, args, stdin)
	if err != nil {
		return nil, err
	}
	tests, err := Discover(paths, &config.Finder{Overrides: o.Settings})
	if err != nil {
		return nil, err
	}
	if err := o.check(fs, tests); err != nil {
		return nil, err
	}
	s, err := o.Open()
	if err != nil {
		return nil, err
	}
	if o.Keep && !o.List {
		s.Keep()
	} else {
		defer s.Close()
	}
	if err := o.Against.open(ctx, fs, s); err != nil {
		return nil, err
	}
	notes := slices.Concat(o.Lit.Notes, o.findExpectations(tests), stalePatterns(tests))
	jobs := make([]runner.Job, len(tests))
	for i, test := range tests {
		jobs[i] = o.Job(s, test)
	}
	r := runner.Runner{Options: &o.Options, Session: s, Out: out, Tree: filepath.Dir(tests[0].Path),
		Paths: paths, Judging: o.judging(tests), Notes: notes, Finish: func(rep *result.Report) string {
			rep.Against = o.Against.identity
			if o.Space.Coverage {
				rep.Coverage = totalCoverage(tests, rep.Tests)
			}
			return summary.Options{Detailed: o.Display.Verbose}.Text(rep, terminal.Width(out)) + o.Lit.Lists(rep)
		}}
	if rep, err = r.Run(ctx, jobs); rep == nil {
		return nil, err
	}
	return rep, cmp.Or(err, o.Lit.WriteOutput(rep, litNamer()))
}

// findPaths returns where to look for tests. It completes the flags on the way:
// from lit's variables, and from the build tree that a path leads into.
func (o *Options) findPaths(fs *pflag.FlagSet, args []string, stdin io.Reader) ([]string, error) {
	more, err := o.Lit.Complete(fs)
	if err = cmp.Or(err, o.Lit.StartOutput()); err != nil {
		return nil, err
	}
	if args = slices.Concat(args, more); len(args) == 0 {
		if _, err := os.Stat("testdata"); err != nil {
			return nil, errors.New("no tests named, and there is no testdata here; hotlit init DIR writes out the standard suite")
		}
		args = []string{"testdata"}
	}
	paths, err := runner.Paths(args, stdin)
	if err != nil {
		return nil, err
	}
	site, paths, err := findSite(paths)
	if site != nil {
		err = o.useSite(site)
		o.Lit.Notes = append(o.Lit.Notes, localConfigs(paths)...)
	}
	if site != nil || o.Lit.LitsNames {
		o.Label = litNamer()
	}
	return paths, cmp.Or(err, o.Lit.CheckParams(func() bool { return site != nil && !site.MayReadParams() }))
}

func (o *Options) check(fs *pflag.FlagSet, tests []File) error {
	defaults := tests[0].Config.Defaults
	if o.CI && o.Update {
		return errors.New("--ci never updates tests; drop --update")
	}
	if o.Update && o.Repeat > 1 {
		return errors.New("--update changes tests, so it cannot be repeated; drop --repeat")
	}
	for _, test := range tests {
		if err := cmp.Or(o.Overwrites(test.Path), o.Overwrites(test.Config.Path), o.Overwrites(test.Config.Errata.File())); err != nil {
			return err
		}
		if test.Config.Defaults != defaults {
			return fmt.Errorf("%s and %s belong to suites whose %s give different defaults; run them apart", tests[0].Path, test.Path, config.Name)
		}
	}
	o.Verify = defaults.Verify
	return o.Check(fs, defaults)
}

// Open starts a session that is ready for tests.
func (o *Options) Open() (*session.Session, error) {
	var store *cache.Cache
	if !o.NoCache {
		store = cache.Open()
	}
	s, err := session.Open(o.Tools, store)
	if err != nil {
		return nil, err
	}
	if o.LLVM != "" {
		_, err = s.LLVM.Dir()
	}
	if err = cmp.Or(err, o.Prepare(s)); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Prepare gives a session the options, and makes it ready for tests.
func (o *Options) Prepare(s *session.Session) error {
	s.Verify = o.Verify || o.Update // a golden file must not be renewed from a wrong rewrite
	s.Update, s.CI = o.Update, o.CI
	s.Coverage, s.Vary = o.Space.Coverage, o.Space.Vary
	s.Policy.Fresh = o.Isolate
	s.KeepRewrites = o.Against.spec != ""
	s.KeepGoing = o.KeepGoing || o.Known.File != nil
	return command.WriteShims(s)
}

// rerunFlags are those that can change a result.
func (o *Options) rerunFlags() []string {
	flags := []string{"-v", "--keep"}
	if o.LLVM != "" {
		flags = append(flags, "--llvm", o.LLVM)
	}
	return append(flags, o.judgingFlags()...)
}

func (o *Options) judgingFlags() []string {
	flags := slices.Concat(o.Settings.Args(), o.Lit.Args(), o.Space.Args())
	if o.Update && !o.Settings.Verify {
		flags = append(flags, "--verify")
	}
	if o.Isolate {
		flags = append(flags, "--isolate")
	}
	return flags
}
