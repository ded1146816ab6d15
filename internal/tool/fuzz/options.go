package fuzz

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/space"
)

const (
	defaultTime = time.Minute
	// A kernel takes milliseconds, and every one that hangs costs the whole limit.
	defaultTimeout   = 5 * time.Second
	defaultMemoryMiB = 4096
)

// Options are the flags of hotlit fuzz.
type Options struct {
	run         runner.Options
	task        rewriter.Task
	dir         string
	time        config.Timeout
	count, seed uint64
	only        []string
	againstSpec string
	memoryMiB   int64
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	fs.StringVarP(&o.dir, "output", "o", "", "write a test for each new cause into `DIR`")
	fs.Var(&o.time, "time", "start no kernel after this long, in seconds or as 10m (default 1m, unless --count is given)")
	fs.Lookup("time").DefValue = ""
	fs.Uint64Var(&o.count, "count", 0, "try the first `N` kernels")
	fs.Uint64Var(&o.seed, "seed", 1, "try series number `N` of kernels")
	fs.StringSliceVar(&o.only, "only", nil, "build every kernel around `MNEMONIC`")
	fs.StringVar(&o.againstSpec, "against", "", "count a refusal as a fault if the rewriter `SPEC` gets that kernel right")
	fs.Int64Var(&o.memoryMiB, "memory-limit", defaultMemoryMiB, "end a rewriter whose resident memory passes `MIB`; 0 for no limit")
	o.task.Flags(fs)

	// The runner's other flags are about a list of tests, which a fuzzer does not have.
	shared := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.run.Flags(shared)
	for _, name := range []string{"rewriter", "workers", "timeout", "ci", "shard", "json", "known", "accept"} {
		fs.AddFlag(shared.Lookup(name))
	}
	fs.SetNormalizeFunc(shared.GetNormalizeFunc())
	fs.Lookup("timeout").Usage = fmt.Sprintf("limit for each kernel, in seconds or as 2m; 0 for none (default %v)", defaultTimeout)
	fs.Lookup("ci").Usage = "be a gate: want a named rewriter, and print plainly"
	fs.Lookup("known").Usage = "pass over the causes in `FILE`"
	fs.Lookup("accept").Usage = "add the tests that this run writes to the file of known failures"
}

// check completes the options, and finds every fault in them before any work.
func (o *Options) check(fs *pflag.FlagSet) error {
	switch {
	case o.dir == "":
		return errors.New("-o DIR is needed: it says where to write the tests")
	case fs.Changed("count") && o.count == 0:
		return errors.New("--count 0: at least one kernel is needed")
	case o.time.Given && o.time.Duration == 0:
		return errors.New("--time 0: give a time, or --count alone")
	case fs.Changed("against") && o.againstSpec == "":
		return errors.New("--against is empty; is a variable unset?")
	case fs.Changed("only") && len(o.only) == 0:
		return errors.New("--only is empty; is a variable unset?")
	case o.memoryMiB < 0 || o.memoryMiB > math.MaxInt64>>20:
		return fmt.Errorf("--memory-limit %d: want a number of MiB, or 0 for no limit", o.memoryMiB)
	}
	if !o.time.Given && o.count == 0 {
		o.time.Duration = defaultTime
	}
	cfg, err := config.For(".")
	if err != nil {
		return err
	}
	o.task = o.task.With(cfg.Judging())
	if err := o.task.Options().Validate(); err != nil {
		return err
	}
	// The directory comes first, since the report or the known failures may be meant to lie in it.
	if err := os.MkdirAll(o.dir, 0o777); err != nil {
		return fmt.Errorf("-o %w", files.Plain(o.dir, err))
	}
	o.run.Timeout = cmp.Or(o.run.Timeout, config.Timeout{Duration: defaultTimeout})
	return cmp.Or(files.Writable(filepath.Join(o.dir, "test.txtar")), o.run.Check(fs, cfg.Defaults))
}

// space returns the part of the test space that the options ask for.
func (o *Options) space() (*space.Space, error) {
	whole, err := space.New(o.task.Errata.Errata, o.task.Triggers)
	if err != nil || len(o.only) == 0 {
		return whole, err
	}
	for _, mnemonic := range o.only {
		if isa.Lookup(mnemonic) == nil {
			return nil, fmt.Errorf("--only %q is not a gfx1250 mnemonic%s", mnemonic, suggest.Hint(mnemonic, isa.Mnemonics()))
		}
	}
	part, err := whole.Only(o.only)
	if err != nil {
		return nil, fmt.Errorf("--only: %w; declare a new patch with --trigger or --errata", err)
	}
	return part, nil
}
