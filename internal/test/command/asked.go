package command

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
)

// Asked is what a rewriter is asked to do, and how strictly it is judged.
type Asked struct {
	From             string   `json:"from"`
	To               string   `json:"to"`
	EntryTrampolines bool     `json:"entry_trampolines,omitempty"`
	StrictMode       bool     `json:"strict_mode,omitempty"`
	Triggers         []string `json:"triggers,omitempty"`
	Allow            []string `json:"allow,omitempty"`
	// Strict makes an unproven rule fail.
	Strict bool `json:"strict,omitempty"`
}

// RewriteFlags defines the flags that reach the rewriter.
func (a *Asked) RewriteFlags(fs *pflag.FlagSet) {
	fs.StringVar(&a.From, "from", hotswap.GFX1250, "source `ISA`; unmarked means B0")
	fs.StringVar(&a.To, "to", hotswap.GFX1250, "target `ISA`; unmarked means A0")
	fs.BoolVar(&a.EntryTrampolines, "entry-trampolines", false, "with the kernel entry workaround")
	fs.BoolVar(&a.StrictMode, "strict-mode", false, "with the tensor mask for a B0 target")
}

// TriggerFlag defines --trigger.
func (a *Asked) TriggerFlag(fs *pflag.FlagSet) {
	fs.StringSliceVar(&a.Triggers, "trigger", nil, "declare a patch of `MNEMONIC` that hotlit does not know")
}

// Flags defines all of the flags.
func (a *Asked) Flags(fs *pflag.FlagSet) {
	a.RewriteFlags(fs)
	a.TriggerFlag(fs)
	fs.StringSliceVar(&a.Allow, "allow", nil, "waive a `RULE` of the verifier")
	fs.BoolVar(&a.Strict, "strict", false, "fail also on a rule that is unproven")
}

// Args is the inverse of Flags.
func (a Asked) Args() (args []string) {
	add := func(on bool, words ...string) {
		if on {
			args = append(args, words...)
		}
	}
	add(a.From != hotswap.GFX1250, "--from", a.From)
	add(a.To != hotswap.GFX1250, "--to", a.To)
	add(a.EntryTrampolines, "--entry-trampolines")
	add(a.StrictMode, "--strict-mode")
	add(len(a.Triggers) > 0, "--trigger", strings.Join(a.Triggers, ","))
	add(len(a.Allow) > 0, "--allow", strings.Join(a.Allow, ","))
	add(a.Strict, "--strict")
	return args
}

// DriverArgs returns what follows the input on hotswap-rewrite's command line.
func (a Asked) DriverArgs() []string {
	flags := Asked{From: hotswap.GFX1250, To: hotswap.GFX1250, EntryTrampolines: a.EntryTrampolines, StrictMode: a.StrictMode}
	return append([]string{a.From, a.To}, flags.Args()...)
}

func (a Asked) flags() (flags hotswap.Flags) {
	if a.EntryTrampolines {
		flags |= hotswap.EntryTrampolines
	}
	if a.StrictMode {
		flags |= hotswap.StrictMode
	}
	return flags
}

// Options returns what the verifier needs to know.
func (a Asked) Options() verify.Options {
	return verify.Options{Source: a.From, Target: a.To, Flags: a.flags(), Triggers: a.Triggers, Allow: a.Allow}
}

// withSuite adds the triggers that the suite declares.
func (t *Test) withSuite(a Asked) Asked {
	a.Triggers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Triggers, t.Config.Triggers))))
	return a
}
