package runner

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/config"
)

// DefaultTimeout bounds a test unless --timeout says otherwise.
const DefaultTimeout = 60 * time.Second

// Options are the flags that run and audit share.
type Options struct {
	config.Tools
	Jobs    int
	Timeout config.Timeout
	Repeat  int
	CI      bool

	Filter, FilterOut string
	// Label, if set, turns a name into the text that the filters see.
	Label func(name string) string
	Order Order
	// MaxFailures is the number of failures after which nothing more starts, or 0.
	MaxFailures uint

	List, FailFast bool
	State          string
	RetryFailed    bool
	Reports        report.Files
	Bundles        string
	Known          KnownFailures
	Display        terminal.Options

	shardText         string
	shard             result.Shard
	filter, filterOut *regexp.Regexp
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&o.Rewriter, "rewriter", "", config.RewriterUsage)
	fs.IntVarP(&o.Jobs, "workers", "j", 0, "run `N` at a time (default: one for each processor)")
	fs.Var(&o.Timeout, "timeout", "time limit for each test or object, in seconds or as 2m; 0 for none (default 60s)")
	fs.Lookup("timeout").DefValue = ""
	fs.IntVar(&o.Repeat, "repeat", 1, "run everything `N` times, and give statistics of the rewrite time")
	fs.BoolVar(&o.CI, "ci", false, "act as a gate: require a named rewriter, fail on warnings and unexpected skips, print plainly")
	fs.StringVar(&o.Filter, "filter", "", "select only the names that match `REGEXP`")
	fs.StringVar(&o.FilterOut, "filter-out", "", "leave out the names that match `REGEXP`")
	fs.StringVar(&o.shardText, "shard", "", "run only part `I/N`, counted from 1")
	fs.BoolVar(&o.List, "list", false, "print the selected names and stop")
	fs.BoolVar(&o.FailFast, "fail-fast", false, "start nothing more after a failure")
	fs.StringVar(&o.State, "state", "", "record progress in `FILE`, and resume from it")
	fs.BoolVar(&o.RetryFailed, "retry-failed", false, "run the failures in the state file again")
	fs.StringVar(&o.Reports.JSON, "json", "", "write a JSON report to `FILE`")
	o.Reports.Flags(fs)
	fs.StringVar(&o.Bundles, "bundles", "", "write a bundle for hotlit repro into `DIR` for each failure")
	o.Known.Flags(fs)
	fs.BoolVarP(&o.Display.Verbose, "verbose", "v", false, "show every command, and the output of failing tests")
	fs.BoolVarP(&o.Display.All, "show-all", "a", false, "show every command and its output")
	fs.BoolVarP(&o.Display.Succinct, "succinct", "s", false, "show only failures and the summary")
	fs.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(cmp.Or(map[string]string{"xunit-xml-output": "junit", "threads": "workers", "jobs": "workers"}[name], name))
	})
}

// Check completes the options from the environment and a suite's defaults, and
// finds every fault in them, before any work. fs is what Flags was given.
func (o *Options) Check(fs *pflag.FlagSet, defaults config.Defaults) (err error) {
	namedByUser := o.Resolve(config.Defaults{}).Rewriter != ""
	switch {
	case fs.Changed("rewriter") && fs.Lookup("rewriter").Value.String() == "":
		return errors.New("--rewriter is empty; is a variable unset?")
	case o.CI && !namedByUser:
		return errors.New("--ci needs the rewriter named with --rewriter or HOTLIT_REWRITER, so that a green run says what was tested")
	case fs.Changed("workers") && o.Jobs < 1:
		return fmt.Errorf("-j %d: at least one worker is needed", o.Jobs)
	case o.Repeat < 1:
		return fmt.Errorf("--repeat %d: at least one run is needed", o.Repeat)
	case o.RetryFailed && o.State == "":
		return errors.New("--retry-failed needs --state, which records the failures")
	}
	o.Tools = o.Resolve(defaults)
	o.Jobs = cmp.Or(o.Jobs, int(defaults.Jobs), runtime.GOMAXPROCS(0))
	o.Timeout = cmp.Or(o.Timeout, defaults.Timeout, config.Timeout{Duration: DefaultTimeout})
	o.Display.Plain = o.Display.Plain || o.CI
	if o.filter, err = compileFilter("--filter", o.Filter); err != nil {
		return err
	}
	if o.filterOut, err = compileFilter("--filter-out", o.FilterOut); err != nil {
		return err
	}
	if err := o.findShard(); err != nil {
		return err
	}
	o.Reports.JUnit = cmp.Or(o.Reports.JUnit, os.Getenv("XML_OUTPUT_FILE"))
	for _, path := range o.Reports.Paths() {
		if o.State != "" && proc.Abs("", path) == proc.Abs("", o.State) {
			return fmt.Errorf("%s is named for both the state and a report", path)
		}
	}
	if o.Bundles != "" && !o.List {
		if err := os.MkdirAll(o.Bundles, 0o777); err != nil {
			return fmt.Errorf("--bundles %w", files.Plain(o.Bundles, err))
		}
	}
	if o.Known.Accept && (o.FailFast || o.MaxFailures > 0) {
		return errors.New("--accept needs every failure; drop --fail-fast or --max-failures")
	}
	return cmp.Or(o.Known.Open(fs, defaults), o.Overwrites(o.Known.Path), o.Reports.Check())
}

// Overwrites returns an error if the run would write over one of its inputs.
func (o *Options) Overwrites(input string) error {
	for _, path := range append(o.Reports.Paths(), o.State) {
		if path != "" && files.Same(path, input) {
			return fmt.Errorf("%s is an input of this run, and would be overwritten", path)
		}
	}
	return nil
}

func compileFilter(flag, pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	if _, err := regexp.Compile(pattern); err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return regexp.Compile("(?i)" + pattern) // as in lit
}

// findShard takes the flag, else lit's variables, else Bazel's.
func (o *Options) findShard() error {
	source, text, base := "--shard", o.shardText, 1
	for _, vars := range []struct {
		index, count string
		base         int
	}{{"LIT_RUN_SHARD", "LIT_NUM_SHARDS", 1}, {"TEST_SHARD_INDEX", "TEST_TOTAL_SHARDS", 0}} {
		if pair := os.Getenv(vars.index) + "/" + os.Getenv(vars.count); text == "" && pair != "/" {
			source, text, base = vars.index+"/"+vars.count, pair, vars.base
		}
	}
	indexText, countText, _ := strings.Cut(cmp.Or(text, "1/1"), "/")
	index, badIndex := strconv.Atoi(indexText)
	count, badCount := strconv.Atoi(countText)
	if o.shard = (result.Shard{Index: index + 1 - base, Count: count}); badIndex != nil || badCount != nil || o.shard.Index < 1 || o.shard.Index > count {
		return fmt.Errorf("%s is %q; want I/N, where I counts N shards from %d", source, text, base)
	}
	// Bazel takes this file as the promise that shards are honoured.
	if status := os.Getenv("TEST_SHARD_STATUS_FILE"); status != "" {
		return files.Write(status, nil)
	}
	return nil
}

// Selects applies the filters.
func (o *Options) Selects(name string) bool {
	if o.Label != nil {
		name = o.Label(name)
	}
	return (o.filter == nil || o.filter.MatchString(name)) && (o.filterOut == nil || !o.filterOut.MatchString(name))
}

// inShard depends on the name alone, so that adding a test moves no other.
func (o *Options) inShard(name string) bool {
	sum := sha256.Sum256([]byte(name))
	return int(binary.BigEndian.Uint64(sum[:])%uint64(o.shard.Count))+1 == o.shard.Index
}
