package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// Overrides are the flags of hotlit run that replace or add to a suite's settings.
type Overrides struct {
	// File, if set, serves in place of each test's own hotlit.toml.
	File                    string
	Verify                  bool
	Judging                 rewriter.Task
	Features, Substitutions []string

	flags *pflag.FlagSet // nil if the fields were set by a program
}

// Flags defines the flags.
func (o *Overrides) Flags(fs *pflag.FlagSet) {
	o.flags = fs
	o.Judging.JudgingFlags(fs)
	fs.Lookup("strict").Usage = "fail also on an unproven rewrite, and on a check that cannot fail"
	fs.StringVar(&o.File, "config", "", "take the settings from `FILE`, and not from a "+Name+" above the tests")
	fs.BoolVar(&o.Verify, "verify", false, "verify every rewrite, also in LIT files")
	fs.StringSliceVar(&o.Features, "feature", nil, "add a `FEATURE` for REQUIRES and conditions; !FEATURE takes one away")
	fs.StringArrayVar(&o.Substitutions, "subst", nil, "add a substitution for RUN lines, as `%NAME=TEXT`")
}

func (o *Overrides) given(flag string) bool { return o.flags != nil && o.flags.Changed(flag) }

// Args is the inverse of Flags. Each of them can change a result.
func (o *Overrides) Args() (args []string) {
	if o.File != "" {
		args = append(args, "--config", o.File)
	}
	if o.Verify {
		args = append(args, "--verify")
	} else if o.given("verify") {
		args = append(args, "--verify=false")
	}
	if !o.Judging.Strict && o.given("strict") {
		args = append(args, "--strict=false")
	}
	args = append(args, o.Judging.Args()...)
	for _, feature := range o.Features {
		args = append(args, "--feature", feature)
	}
	for _, substitution := range o.Substitutions {
		args = append(args, "--subst", substitution)
	}
	return args
}

func (o *Overrides) apply(c *Config) error {
	if o.given("config") && o.File == "" {
		return errors.New("--config is empty; is a variable unset?")
	}
	c.detached = o.File != ""
	if o.Verify || o.given("verify") {
		c.Defaults.Verify = o.Verify
	}
	if o.Judging.Strict || o.given("strict") {
		c.Defaults.Strict = o.Judging.Strict
	}
	judging := o.Judging.With(c.Judging())
	c.Errata, c.Triggers, c.Allow = judging.Errata, judging.Triggers, judging.Allow
	c.Features = slices.Concat(c.Features, o.Features)
	for _, text := range o.Substitutions {
		name, value, found := strings.Cut(text, "=")
		if !found || checkSubstitution(name) != nil {
			return fmt.Errorf("--subst %s: want %%NAME=TEXT", text)
		}
		if c.Substitutions == nil {
			c.Substitutions = map[string]string{}
		}
		c.Substitutions[name] = value
	}
	return judging.Options().Validate()
}
