package rewriter

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/files"
)

// A Task is what a rewriter is asked to do, and how strictly it is judged.
type Task struct {
	From             string   `json:"from"`
	To               string   `json:"to"`
	EntryTrampolines bool     `json:"entry_trampolines,omitempty"`
	StrictMode       bool     `json:"strict_mode,omitempty"`
	Errata           Errata   `json:"errata,omitzero"`
	Triggers         []string `json:"triggers,omitempty"`
	Allow            []string `json:"allow,omitempty"`
	// Strict makes an unproven rule fail.
	Strict bool `json:"strict,omitempty"`
}

// RewriteFlags defines the flags that reach the rewriter.
func (t *Task) RewriteFlags(fs *pflag.FlagSet) {
	fs.StringVar(&t.From, "from", hotswap.GFX1250, "source `ISA`; unmarked means B0")
	fs.StringVar(&t.To, "to", hotswap.GFX1250, "target `ISA`; unmarked means A0")
	fs.BoolVar(&t.EntryTrampolines, "entry-trampolines", false, "the rewriter is asked for the kernel entry workaround")
	fs.BoolVar(&t.StrictMode, "strict-mode", false, "the rewriter is asked to mask tensor loads for a B0 target")
}

// ErrataFlags defines the flags that say which instructions a rewrite changes.
func (t *Task) ErrataFlags(fs *pflag.FlagSet) {
	fs.Var(&t.Errata, "errata", "judge by the errata `NAME|FILE`: comgr (the default), rocjitsu, none, or a file of your own")
	fs.StringSliceVar(&t.Triggers, "trigger", nil, "declare a patch of `MNEMONIC` that hotlit does not know")
}

// JudgingFlags defines the flags that reach the verifier alone.
func (t *Task) JudgingFlags(fs *pflag.FlagSet) {
	t.ErrataFlags(fs)
	fs.StringSliceVar(&t.Allow, "allow", nil, "waive a `RULE` of the verifier")
	fs.BoolVar(&t.Strict, "strict", false, "fail also on what is unproven")
}

// Flags defines all of the flags.
func (t *Task) Flags(fs *pflag.FlagSet) {
	t.RewriteFlags(fs)
	t.JudgingFlags(fs)
}

// Args is the inverse of Flags.
func (t Task) Args() (args []string) {
	add := func(on bool, words ...string) {
		if on {
			args = append(args, words...)
		}
	}
	add(t.From != "" && t.From != hotswap.GFX1250, "--from", t.From)
	add(t.To != "" && t.To != hotswap.GFX1250, "--to", t.To)
	add(t.EntryTrampolines, "--entry-trampolines")
	add(t.StrictMode, "--strict-mode")
	add(!t.Errata.IsZero(), "--errata", t.Errata.Name())
	add(len(t.Triggers) > 0, "--trigger", strings.Join(t.Triggers, ","))
	add(len(t.Allow) > 0, "--allow", strings.Join(t.Allow, ","))
	add(t.Strict, "--strict")
	return args
}

// Identity is Args with a hash of the errata in place of their file's name, so
// that it changes when they do and is the same wherever they lie.
func (t Task) Identity() []string {
	if t.Errata.File() == "" {
		return t.Args()
	}
	hash := files.Hash([]byte(t.Errata.Text()))
	t.Errata = Errata{}
	return append(t.Args(), "--errata", fmt.Sprintf("sha256:%.16s", hash))
}

// ScriptArgs is Args for a line of a script that is to stand alone. It also returns the files that the script must hold.
func (t Task) ScriptArgs() ([]string, []txtar.File) {
	if t.Errata.File() == "" {
		return t.Args(), nil
	}
	file := txtar.File{Name: "errata.toml", Data: []byte(t.Errata.Text())}
	t.Errata = Errata{}
	return append(t.Args(), "--errata", file.Name), []txtar.File{file}
}

// DriverArgs returns what follows the input on hotswap-rewrite's command line.
func (t Task) DriverArgs() []string {
	flags := Task{EntryTrampolines: t.EntryTrampolines, StrictMode: t.StrictMode}
	return append([]string{t.From, t.To}, flags.Args()...)
}

func (t Task) flags() (flags hotswap.Flags) {
	if t.EntryTrampolines {
		flags |= hotswap.EntryTrampolines
	}
	if t.StrictMode {
		flags |= hotswap.StrictMode
	}
	return flags
}

// Options returns what the verifier needs to know.
func (t Task) Options() verify.Options {
	return verify.Options{Source: t.From, Target: t.To, Flags: t.flags(), Errata: t.Errata.Errata, Triggers: t.Triggers, Allow: t.Allow}
}

// With returns the task with another's triggers, waivers and strictness added,
// and with its errata if it has chosen none itself.
func (t Task) With(other Task) Task {
	union := func(a, b []string) []string { return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b)))) }
	t.Triggers, t.Allow = union(t.Triggers, other.Triggers), union(t.Allow, other.Allow)
	if t.Errata.IsZero() {
		t.Errata = other.Errata
	}
	t.Strict = t.Strict || other.Strict
	return t
}

// Request returns the call of a rewriter that does the task on an object.
func (t Task) Request(object []byte) hotswap.Request {
	req := hotswap.Request{Object: object, Source: t.From, Target: t.To}
	if flags := t.flags(); flags != 0 {
		req.Options = &hotswap.Options{Size: hotswap.OptionsSize, Flags: flags}
	}
	return req
}
