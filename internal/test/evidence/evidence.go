// Package evidence keeps what a bundle needs to replay a failure: one rewrite,
// and the check that failed after it. Each step notes in a Trace where its
// output went, and a check that fails attaches what it finds there to its error.
package evidence

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// A Step is the kind of check that follows a rewrite when a failure is replayed.
type Step string

// The steps. Bundles store them.
const (
	Trial     Step = "trial"     // verify, and rewrite again
	Driver    Step = "driver"    // hotswap-rewrite with DriverArgs
	Verify    Step = "verify"    // verify as Judged says
	FileCheck Step = "filecheck" // Checks on a View
	ElfCheck  Step = "elfcheck"  // Expressions
	Unchanged Step = "unchanged" // the code is as it was
	Same      Step = "same"      // the output is the input
	Stable    Step = "stable"    // a second rewrite changes nothing
)

// Known reports whether this release can replay the step.
func (s Step) Known() bool {
	return slices.Contains([]Step{Trial, Driver, Verify, FileCheck, ElfCheck, Unchanged, Same, Stable}, s)
}

// A view is the text that FileCheck saw: an LLVM tool's name, or one of these.
const (
	ViewListing = "listing" // a stanza's
	ViewStdout  = "stdout"  // the driver's
	ViewStderr  = "stderr"
	ViewBoth    = "stderr+stdout"
)

// IsViewer reports whether an LLVM tool's output can be a view.
func IsViewer(tool string) bool {
	return tool == "llvm-objdump" || tool == "llvm-readelf" || tool == "llvm-readobj"
}

// Evidence is one rewrite and the check that failed after it: enough to see the
// failure again without the test or a compiler. A nil one stands for none, and
// the methods accept that.
type Evidence struct {
	Step Step `json:"step"`
	// Causes are the failure's, and Signature has them on one line. The first release stored only that.
	Causes    []result.Cause `json:"causes,omitempty"`
	Signature string         `json:"signature"`
	// Task is the rewrite's, and Judged that of a Verify step.
	Task      rewriter.Task `json:"asked"`
	Judged    rewriter.Task `json:"judged"`
	Variables []string      `json:"variables"`
	// OtherVariables names, without their values, the rest that the test set.
	OtherVariables []string `json:"other_variables,omitempty"`
	// Stanza is set if the rewrite had passed a trial before the step.
	Stanza bool `json:"stanza,omitempty"`

	DriverArgs     []string `json:"driver_args,omitempty"`
	DriverFailed   bool     `json:"driver_failed,omitempty"`
	View           string   `json:"view,omitempty"`
	ViewArgs       []string `json:"view_args,omitempty"`
	CheckArgs      []string `json:"check_args,omitempty"`
	CheckFile      string   `json:"check_file,omitempty"`
	CheckFirstLine int      `json:"check_first_line,omitempty"`
	Expressions    []string `json:"expressions,omitempty"`

	Input, Output, Checks []byte `json:"-"`

	// Earlier is the rewrite that made Input, if one did.
	Earlier *Evidence `json:"-"`
}

// With returns a copy that edit has changed.
func (e *Evidence) With(edit func(*Evidence)) *Evidence {
	if e == nil {
		return nil
	}
	changed := *e
	edit(&changed)
	return &changed
}

// At returns the same rewrite followed by another step.
func (e *Evidence) At(step Step) *Evidence { return e.With(func(e *Evidence) { e.Step = step }) }

// Viewed returns the same rewrite as a tool shows it.
func (e *Evidence) Viewed(view string, args ...string) *Evidence {
	return e.With(func(e *Evidence) { e.View, e.ViewArgs = view, args })
}

// Checked returns the same view followed by FileCheck.
func (e *Evidence) Checked(src filecheck.Source, args []string) *Evidence {
	return e.With(func(e *Evidence) {
		e.Step, e.CheckArgs = FileCheck, args
		e.Checks, e.CheckFile, e.CheckFirstLine = src.Text, src.Name, src.FirstLine
	})
}

// SameSetting reports whether two rewrites were asked for the same thing.
func (e *Evidence) SameSetting(other *Evidence) bool {
	return other != nil && slices.Equal(e.Task.Args(), other.Task.Args()) && slices.Equal(e.Variables, other.Variables)
}

type attached struct {
	error
	evidence *Evidence
}

func (a *attached) Unwrap() error { return a.error }

// Attach returns an error that reads as err does, and carries the evidence.
func (e *Evidence) Attach(err error) error {
	if e == nil || err == nil {
		return err
	}
	return &attached{err, e}
}

// Of returns the first evidence that err carries, and the error to which that was attached.
func Of(err error) (*Evidence, error) {
	if a, ok := errors.AsType[*attached](err); ok {
		return a.evidence, a.error
	}
	return nil, err
}

// Switches splits a rewriter's variables into the entries that a stranger may
// set, which can name no file, and the names of others that may steer a rewrite.
func Switches(variables []string) (safe, withheld []string) {
	plainValue := regexp.MustCompile(`^(\d*|[mun]s|(?i:true|false|on|off|yes|no))$`)
	plainKey, namesFile := regexp.MustCompile(`^\w+$`), regexp.MustCompile(`DIR|PATH|FILE`)
	for _, entry := range rewriter.Variables(variables) {
		key, value, hasValue := strings.Cut(entry, "=")
		changesNoOutput := key == "AMD_COMGR_REDIRECT_LOGS" || strings.HasPrefix(key, "AMD_COMGR_CACHE")
		isSwitch := hasValue && plainKey.MatchString(key) && plainValue.MatchString(value)
		switch {
		case changesNoOutput:
		case isSwitch && !namesFile.MatchString(key):
			safe = append(safe, entry)
		default:
			withheld = append(withheld, key)
		}
	}
	return safe, withheld
}
