package litflags

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/shell"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// variables stand in for flags that are not given. The first that is set counts.
var variables = []struct{ name, flag string }{
	{"LIT_FILTER", "filter"},
	{"TESTBRIDGE_TEST_ONLY", "filter"}, // Bazel's --test_filter
	{"LIT_FILTER_OUT", "filter-out"},
	{"LIT_XFAIL", "xfail"},
	{"LIT_XFAIL_NOT", "xfail-not"},
	{"LIT_MAX_WORKERS", "workers"},
}

// Complete applies the environment to flags that have been parsed, and returns
// the paths that LIT_OPTS adds. fs is what Flags was given.
func (o *Options) Complete(fs *pflag.FlagSet) (paths []string, err error) {
	if o.refused != nil {
		return nil, o.refused
	}
	if paths, err = o.applyOpts(fs); err != nil {
		return nil, fmt.Errorf("LIT_OPTS: %w", err)
	}
	for _, v := range variables {
		value := os.Getenv(v.name)
		if value == "" || fs.Changed(v.flag) {
			continue
		}
		if err := fs.Set(v.flag, value); err != nil {
			return nil, fmt.Errorf("%s: %w", v.name, err)
		}
		o.obeyed(v.name)
		o.LitsNames = o.LitsNames || strings.HasPrefix(v.name, "LIT_FILTER")
	}
	return paths, o.applyShard(fs)
}

// obeyed makes sure that a variable which somebody forgot does not narrow a run unseen.
func (o *Options) obeyed(name string) {
	o.Notes = append(o.Notes, fmt.Sprintf("this run obeyed %s=%s", name, proc.Quote(os.Getenv(name))))
}

// applyOpts parses LIT_OPTS after the command line, so that it overrules it, as it does for lit.
func (o *Options) applyOpts(fs *pflag.FlagSet) (paths []string, err error) {
	words, err := split(os.Getenv("LIT_OPTS"))
	if err != nil || len(words) == 0 {
		return nil, err
	}
	filters := func() [2]string {
		return [2]string{fs.Lookup("filter").Value.String(), fs.Lookup("filter-out").Value.String()}
	}
	before := filters()
	if err := fs.Parse(words); err != nil {
		return nil, err
	}
	o.obeyed("LIT_OPTS")
	o.LitsNames = o.LitsNames || filters() != before
	return fs.Args(), o.refused
}

// split cuts text into words as lit does: quotes and backslashes count, and nothing
// else that a shell would act on, so that --filter=a|b$ and --xfail=a.s;b.s are words.
func split(text string) ([]string, error) {
	// shell.Fields would act on these, so each hides behind a private-use character meanwhile.
	const active, hidden = "$`|&;<>(){}#~*?[", 0xF700
	var hide, reveal []string
	for _, c := range active {
		hide, reveal = append(hide, string(c), string(hidden+c)), append(reveal, string(hidden+c), string(c))
	}
	words, err := shell.Fields(strings.NewReplacer(hide...).Replace(text), nil)
	for i, word := range words {
		words[i] = strings.NewReplacer(reveal...).Replace(word)
	}
	return words, err
}

// applyShard turns lit's two flags into --shard. Either may come from its variable.
func (o *Options) applyShard(fs *pflag.FlagSet) error {
	if !fs.Changed("num-shards") && !fs.Changed("run-shard") {
		return nil
	}
	if fs.Changed("shard") {
		return errors.New("--shard and --num-shards with --run-shard say the same; give one")
	}
	for flag, variable := range map[string]string{"num-shards": "LIT_NUM_SHARDS", "run-shard": "LIT_RUN_SHARD"} {
		if !fs.Changed(flag) && fs.Set(flag, os.Getenv(variable)) != nil {
			return errors.New("--num-shards and --run-shard must be given together")
		}
	}
	if o.shard < 1 || o.shard > o.shards {
		return fmt.Errorf("--run-shard %d is not between 1 and --num-shards %d", o.shard, o.shards)
	}
	return fs.Set("shard", fmt.Sprintf("%d/%d", o.shard, o.shards))
}

// Names is a list of tests, written with semicolons between them.
type Names []string

// Set implements pflag.Value.
func (n *Names) Set(text string) error {
	*n = strings.FieldsFunc(text, func(r rune) bool { return r == ';' })
	return nil
}

func (n *Names) String() string { return strings.Join(*n, ";") }

// Type implements pflag.Value.
func (*Names) Type() string { return "list" }
