package command

import (
	"bytes"
	"crypto/sha256"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/filecheck"
	"github.com/hotlit/hotlit/internal/files"
	"github.com/hotlit/hotlit/internal/rewriter"
)

// A Step is the kind of check that follows a rewrite when a failure is replayed.
type Step string

const (
	stepTrial     Step = "trial"     // verify, and rewrite again
	stepDriver    Step = "driver"    // hotswap-rewrite with DriverArgs
	stepVerify    Step = "verify"    // verify as Judged says
	stepCheck     Step = "filecheck" // Checks on a View
	stepElfCheck  Step = "elfcheck"  // Expressions
	stepUnchanged Step = "unchanged" // the code is as it was
	stepSame      Step = "same"      // the output is the input
)

// A View is a tool's name, or one of these.
const (
	viewListing = "listing"
	viewStdout  = "stdout" // of the driver
	viewStderr  = "stderr"
	viewBoth    = "stderr+stdout"
)

// Evidence is one rewrite and the check that failed after it: enough to see the
// failure again without the test or a compiler. Bundles store it.
type Evidence struct {
	Step      Step     `json:"step"`
	Signature string   `json:"signature"`
	Asked     Asked    `json:"asked"`
	Judged    Asked    `json:"judged"`
	Variables []string `json:"variables"`

	DriverArgs     []string `json:"driver_args,omitempty"`
	View           string   `json:"view,omitempty"`
	ViewArgs       []string `json:"view_args,omitempty"`
	CheckArgs      []string `json:"check_args,omitempty"`
	CheckFile      string   `json:"check_file,omitempty"`
	CheckFirstLine int      `json:"check_first_line,omitempty"`
	Expressions    []string `json:"expressions,omitempty"`

	Input, Output, Checks []byte `json:"-"`
}

// A trace follows which files and texts came from which rewrite.
type trace struct {
	rewrites []*Evidence
	views    map[[sha256.Size]byte]*Evidence
	blamed   *Evidence
}

// evidence returns nil unless the session traces, and the methods below accept that.
func (c *Call) evidence(step Step, in, out []byte, asked Asked) *Evidence {
	if !c.Trace || in == nil {
		return nil
	}
	asked = c.withSuite(asked)
	e := &Evidence{Step: step, Asked: asked, Judged: asked, Variables: rewriter.Variables(c.rewriterEnv()), Input: in, Output: out}
	c.locked(func() { c.trace.rewrites = append(c.trace.rewrites, e) })
	return e
}

func (e Evidence) withChecks(src filecheck.Source, args []string) *Evidence {
	e.Step, e.Checks, e.CheckFile, e.CheckFirstLine, e.CheckArgs = stepCheck, src.Text, src.Name, src.FirstLine, args
	return &e
}

// blame keeps the first failure of the current line.
func (t *Test) blame(e *Evidence, err error) {
	if e == nil || err == nil {
		return
	}
	blamed := *e
	blamed.Signature = Signature(err)
	t.locked(func() {
		if t.trace.blamed == nil {
			t.trace.blamed = &blamed
		}
	})
}

// Evidence returns what a failed test leaves. Its Step is empty if the failure
// cannot be replayed alone; it then holds the last rewrite, if there was one.
func (t *Test) Evidence(failure error) (e Evidence) {
	t.locked(func() {
		if t.trace.blamed != nil {
			e = *t.trace.blamed
			return
		}
		if n := len(t.trace.rewrites); n > 0 {
			e = *t.trace.rewrites[n-1]
		}
		e.Step, e.Signature = "", Signature(failure)
	})
	return e
}

// madeBy returns a copy of the evidence of the first rewrite whose output was object.
func (t *Test) madeBy(object []byte) (found *Evidence) {
	t.locked(func() {
		if i := slices.IndexFunc(t.trace.rewrites, func(e *Evidence) bool { return e.Output != nil && bytes.Equal(e.Output, object) }); i >= 0 {
			e := *t.trace.rewrites[i]
			found = &e
		}
	})
	return found
}

// remember notes what a driver printed, in each way that a pipe can carry it.
func (t *Test) remember(e *Evidence, stderr, stdout []byte) {
	for view, text := range map[string][]byte{viewStdout: stdout, viewStderr: stderr, viewBoth: slices.Concat(stderr, stdout)} {
		if sum, seen := sha256.Sum256(text), *e; len(text) > 0 && (view != viewBoth || len(stderr) > 0 && len(stdout) > 0) {
			seen.View = view
			t.rememberView(sum[:], &seen)
		}
	}
}

func (t *Test) rememberView(sum []byte, e *Evidence) {
	t.locked(func() {
		if t.trace.views == nil {
			t.trace.views = map[[sha256.Size]byte]*Evidence{}
		}
		t.trace.views[[sha256.Size]byte(sum)] = e
	})
}

func (t *Test) viewedAs(text []byte) (e *Evidence) {
	if t.Trace {
		t.locked(func() { e = t.trace.views[sha256.Sum256(text)] })
	}
	return e
}

func isViewer(tool string) bool {
	return tool == "llvm-objdump" || tool == "llvm-readelf" || tool == "llvm-readobj"
}

// viewOf returns evidence if the call is a viewer reading a rewrite's output.
func (c *Call) viewOf(tool string) *Evidence {
	if !c.Trace || !isViewer(tool) {
		return nil
	}
	for i, arg := range c.Args {
		if strings.HasPrefix(arg, "-") {
			continue
		}
		data, _ := files.Read(c.Path(arg), elfcheck.MaxSize)
		if e := c.madeBy(data); e != nil {
			e.View, e.ViewArgs = tool, slices.Delete(slices.Clone(c.Args), i, i+1)
			return e
		}
	}
	return nil
}

// Compared hears that two files were expected to be equal and were not. If they
// are a rewrite's input and output, that can be replayed.
func (t *Test) Compared(a, b string) {
	if !t.Trace {
		return
	}
	first, _ := files.Read(a, elfcheck.MaxSize)
	second, _ := files.Read(b, elfcheck.MaxSize)
	for _, pair := range [][2][]byte{{first, second}, {second, first}} {
		if e := t.madeBy(pair[1]); e != nil && bytes.Equal(e.Input, pair[0]) {
			e.Step, e.DriverArgs = stepSame, nil
			t.blame(e, errNotSame)
		}
	}
}
