package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
)

// LLVMUsage is the help for every --llvm flag.
const LLVMUsage = "LLVM's prefix or bin `DIR` (default $HOTLIT_LLVM, else found in PATH)"

// Options are the flags of hotlit run.
type Options struct {
	runner.Options
	LLVM                    string
	Keep, Update, Verify    bool
	NoCache, Isolate        bool
	Features, Substitutions []string
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	o.Options.Flags(fs)
	fs.StringVar(&o.LLVM, "llvm", "", LLVMUsage)
	fs.BoolVar(&o.Keep, "keep", false, "keep each test's directory")
	fs.BoolVar(&o.Update, "update", false, "renew the generated checks and golden files of failing scripts")
	fs.BoolVar(&o.Verify, "verify", false, "verify every rewrite, also in LIT files")
	fs.BoolVar(&o.NoCache, "no-cache", false, "run every LLVM step")
	fs.BoolVar(&o.Isolate, "isolate", false, "give each call of a library a process of its own")
	fs.StringSliceVar(&o.Features, "feature", nil, "add a `FEATURE` for REQUIRES and conditions")
	fs.StringArrayVar(&o.Substitutions, "subst", nil, "add a substitution for RUN lines, as `%NAME=TEXT`")
}

// Run is hotlit run. fs is what Flags was given. Its results are Runner.Run's.
func (o *Options) Run(ctx context.Context, fs *pflag.FlagSet, args []string, stdin io.Reader, out io.Writer) (rep *result.Report, err error) {
	defer func() {
		if rep == nil && !o.List {
			o.Reports.Withdraw()
		}
	}()
	if len(args) == 0 {
		if _, err := os.Stat("testdata"); err != nil {
			return nil, errors.New("no tests named, and there is no testdata here; hotlit init DIR writes out the standard suite")
		}
		args = []string{"testdata"}
	}
	paths, err := runner.Paths(args, stdin)
	if err != nil {
		return nil, err
	}
	tests, err := Discover(paths)
	if err != nil {
		return nil, err
	}
	if err := o.check(fs, tests); err != nil {
		return nil, err
	}
	session, err := o.Open()
	if err != nil {
		return nil, err
	}
	if !o.Keep || o.List {
		defer session.Close()
	}
	jobs := make([]runner.Job, len(tests))
	for i, test := range tests {
		jobs[i] = o.Job(session, test)
	}
	r := runner.Runner{Options: &o.Options, Session: session, Out: out, Tree: filepath.Dir(tests[0].Path)}
	return r.Run(ctx, jobs)
}

func (o *Options) check(fs *pflag.FlagSet, tests []File) error {
	defaults := tests[0].Config.Defaults
	if o.CI && o.Update {
		return errors.New("--ci never updates tests; drop --update")
	}
	if o.Update && o.Repeat > 1 {
		return errors.New("--update changes tests, so it cannot be repeated; drop --repeat")
	}
	substitutions := map[string]string{}
	for _, text := range o.Substitutions {
		name, value, found := strings.Cut(text, "=")
		if substitutions[name] = value; !found || config.CheckSubstitution(name) != nil {
			return fmt.Errorf("--subst %s: want %%NAME=TEXT", text)
		}
	}
	completed := map[*config.Config]bool{}
	for _, test := range tests {
		if err := o.Overwrites(test.Path); err != nil {
			return err
		}
		cfg := test.Config
		if completed[cfg] {
			continue
		}
		completed[cfg] = true
		if cfg.Defaults != defaults {
			return fmt.Errorf("%s and %s belong to suites whose %s give different defaults; run them apart", tests[0].Path, test.Path, config.Name)
		}
		if err := (verify.Options{Triggers: cfg.Triggers}).Validate(); err != nil {
			return fmt.Errorf("%s: %w", cfg.Path, err)
		}
		own := cfg.Substitutions
		cfg.Features, cfg.Substitutions = slices.Concat(cfg.Features, o.Features), map[string]string{}
		maps.Copy(cfg.Substitutions, own)
		maps.Copy(cfg.Substitutions, substitutions)
	}
	o.LLVM = cmp.Or(o.LLVM, os.Getenv("HOTLIT_LLVM"), defaults.LLVM)
	o.Verify = o.Verify || defaults.Verify && !fs.Changed("verify")
	return o.Check(fs, defaults)
}

// Open starts a session that is ready for tests.
func (o *Options) Open() (*command.Session, error) {
	var store *cache.Cache
	if !o.NoCache {
		store = cache.Open()
	}
	session, err := command.Open(o.Rewriter, o.LLVM, store)
	if err != nil {
		return nil, err
	}
	// A golden file must not be renewed from a wrong rewrite.
	session.Verify, session.Update, session.Trace = o.Verify || o.Update, o.Update, o.Bundles != ""
	if o.LLVM != "" {
		_, err = session.LLVM.Dir()
	}
	if err = cmp.Or(err, session.WriteShims()); err != nil {
		session.Close()
		return nil, err
	}
	return session, nil
}

// rerunFlags are those that can change a result.
func (o *Options) rerunFlags() []string {
	flags := []string{"-v", "--keep"}
	if o.LLVM != "" {
		flags = append(flags, "--llvm", o.LLVM)
	}
	return append(flags, o.judgingFlags()...)
}

func (o *Options) judgingFlags() (flags []string) {
	if o.Verify || o.Update {
		flags = append(flags, "--verify")
	}
	if o.Isolate {
		flags = append(flags, "--isolate")
	}
	for _, feature := range o.Features {
		flags = append(flags, "--feature", feature)
	}
	for _, substitution := range o.Substitutions {
		flags = append(flags, "--subst", substitution)
	}
	return flags
}
