// Package litflags gives hotlit run the flags and variables of llvm-lit, and Bazel's test filter.
//
// Each of lit's flags is a name for one of hotlit's, or has a field in Options,
// or is refused with what to use. None is passed over.
package litflags

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
)

// Options hold the flags for which hotlit has none of its own.
type Options struct {
	// XFail and XFailNot name the tests that are expected to fail, and those that are not whatever they say.
	XFail, XFailNot Names
	// Output is the file for a report in lit's JSON.
	Output    string
	TimeTests bool
	// Shown holds the results whose tests are listed after the run.
	Shown []result.Result

	// Notes are for the summary. They name, among others, the variables that changed this run's flags.
	Notes []string
	// LitsNames is set if the filters were written for lit, and so must see its names for the tests.
	LitsNames bool

	shards, shard uint
	params        []string
	refused       error // for the first flag that hotlit cannot obey
}

// Flags defines lit's flags beside hotlit's. The help shows only those that add something.
func (o *Options) Flags(fs *pflag.FlagSet, run *runner.Options) {
	fs.Var(&run.Order, "order", "start tests in this `ORDER`: smart (the default: the longest first), lexical or random")
	fs.UintVar(&run.MaxFailures, "max-failures", 0, "start nothing more after `N` failures")
	fs.BoolVar(&o.TimeTests, "time-tests", false, "list the slowest tests")

	lits := pflag.NewFlagSet("lit", pflag.ContinueOnError)
	lits.Var(&o.XFail, "xfail", "")
	lits.Var(&o.XFailNot, "xfail-not", "")
	lits.StringVarP(&o.Output, "output", "o", "", "")
	lits.StringArrayVarP(&o.params, "param", "D", nil, "")
	lits.UintVar(&o.shards, "num-shards", 0, "")
	lits.UintVar(&o.shard, "run-shard", 0, "")
	lits.BoolVar(&run.Display.Plain, "no-progress-bar", false, "")
	lits.BoolFunc("progress-bar", "", func(string) error { return fs.Set("no-progress-bar", "false") })
	lits.BoolFunc("shuffle", "", func(string) error { return run.Order.Set(string(runner.Random)) })
	for name, shown := range shownBy {
		lits.BoolFunc(name, "", func(string) error {
			o.Shown = append(o.Shown, shown)
			return nil
		})
	}
	for _, alias := range aliases {
		lits.BoolFuncP(alias.name, alias.short, "", func(string) error { return fs.Set(alias.own, "true") })
	}
	for _, name := range alreadySo {
		lits.Bool(name, false, "")
	}
	for _, r := range refusals {
		refuse := func(string) error {
			o.refused = cmp.Or(o.refused, r.error())
			return nil
		}
		if r.takesValue {
			lits.FuncP(r.name, r.short, "", refuse)
		} else {
			lits.BoolFuncP(r.name, r.short, "", refuse)
		}
	}
	lits.VisitAll(func(f *pflag.Flag) { f.Hidden = true })
	fs.AddFlagSet(lits)
}

// Args returns the flags that can change a result.
func (o *Options) Args() (args []string) {
	if len(o.XFail) > 0 {
		args = append(args, "--xfail", o.XFail.String())
	}
	if len(o.XFailNot) > 0 {
		args = append(args, "--xfail-not", o.XFailNot.String())
	}
	return args
}

var shownBy = map[string]result.Result{"show-pass": result.Pass, "show-xfail": result.XFail, "show-unsupported": result.Unsupported}

var aliases = []struct{ name, short, own string }{
	{"quiet", "q", "succinct"},
	{"echo-all-commands", "", "verbose"},
	{"show-tests", "", "list"},
}

// alreadySo holds the flags that ask for what hotlit does anyway.
var alreadySo = []string{
	"skip-test-time-recording", "gtest-sharding", "no-gtest-sharding",
	"show-skipped",   // a test that did not start is reported as not run
	"show-xpass",     // it is a failure, and so is always shown
	"show-flakypass", // a test that needed a retry has a note
}
