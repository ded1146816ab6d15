package command

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
	"github.com/hotlit/hotlit/internal/test/rewriter"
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
	stepStable    Step = "stable"    // a second rewrite changes nothing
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

	// earlier is the rewrite that made Input, if one did.
	earlier *Evidence
}

// A trace follows which files and texts came from which rewrite.
type trace struct {
	last    Evidence
	outputs map[string]Evidence // by path
	views   map[[sha256.Size]byte]Evidence
	// blamed holds the errors of the current line, some of which the test may expect.
	blamed []blamed
}

type blamed struct {
	Evidence
	cause error
}

// evidence returns nil unless the session traces, and the methods below accept that.
func (c *Call) evidence(step Step, in, out []byte, asked Asked) *Evidence {
	if !c.Trace || len(in) == 0 {
		return nil
	}
	asked = c.withSuite(asked)
	e := &Evidence{Step: step, Asked: asked, Judged: asked, Variables: rewriter.Variables(c.rewriterEnv()), Input: in, Output: out}
	for _, entry := range c.Env.Without("PWD", "OLDPWD") {
		if key, _, _ := strings.Cut(entry, "="); !slices.Contains(c.StartEnv, entry) && !slices.Contains(e.Variables, entry) {
			e.OtherVariables = append(e.OtherVariables, key)
		}
	}
	c.locked(func() { c.trace.last = *e })
	return e
}

func (s *stanza) evidenceOf(step Step) *Evidence {
	e := s.evidence(step, s.in, s.out, s.asked)
	if e != nil {
		e.Stanza = true
	}
	return e
}

// driven records a run of the driver, what it wrote, and what it printed in each way that a pipe can carry it.
func (c *Call) driven(run *driverRun, stderr []byte) *Evidence {
	e := c.evidence(stepDriver, run.input, run.output, run.asked)
	if e == nil {
		return nil
	}
	e.DriverArgs, e.DriverFailed, e.earlier = c.Args[3:], run.exit != 0, c.madeBy(c.Path(run.in), run.input)
	if file := run.written(); file != "" {
		c.wrote(c.Path(file), e)
	}
	// Both streams come last: with an empty log, a check on the log is the likelier to have failed.
	for _, view := range []string{viewStdout, viewStderr, viewBoth} {
		if text, seen := driverText(view, stderr, run.stdout.Bytes()), *e; len(text) > 0 {
			sum := sha256.Sum256(text)
			seen.View = view
			c.rememberView(sum[:], &seen)
		}
	}
	return e
}

func driverText(view string, stderr, stdout []byte) []byte {
	return map[string][]byte{viewStdout: stdout, viewStderr: stderr, viewBoth: slices.Concat(stderr, stdout)}[view]
}

func (e Evidence) withChecks(src filecheck.Source, args []string) *Evidence {
	e.Step, e.Checks, e.CheckFile, e.CheckFirstLine, e.CheckArgs = stepCheck, src.Text, src.Name, src.FirstLine, args
	return &e
}

// blame records the evidence for an error, in case that ends the test.
func (t *Test) blame(e *Evidence, err error) {
	if e != nil && err != nil {
		t.locked(func() { t.trace.blamed = append(t.trace.blamed, blamed{*e, NotFailure(err)}) })
	}
}

// Evidence returns what a failed test leaves. Its Step is empty if the failure
// cannot be replayed alone; it then holds the last rewrite, if there was one.
func (t *Test) Evidence(failure error) (e Evidence) {
	timedOut := func(err error) bool { return errors.As(err, new(Timeout)) }
	t.locked(func() {
		e = t.trace.last
		e.Step, e.Signature = "", Signature(failure)
		if i := slices.IndexFunc(t.trace.blamed, func(b blamed) bool {
			return errors.Is(failure, b.cause) || timedOut(failure) && timedOut(b.cause)
		}); i >= 0 {
			e = t.trace.blamed[i].Evidence
			e.Signature = Signature(t.trace.blamed[i].cause)
		}
	})
	return e
}

// wrote records that a rewrite's output went to path.
func (t *Test) wrote(path string, e *Evidence) {
	if e != nil && e.Output != nil {
		t.locked(func() { t.trace.outputs[path] = *e })
	}
}

// madeBy returns the evidence of the rewrite that wrote a file, unless that has changed since.
func (t *Test) madeBy(path string, contents []byte) (found *Evidence) {
	t.locked(func() {
		if e, ok := t.trace.outputs[path]; ok && bytes.Equal(e.Output, contents) {
			found = &e
		}
	})
	return found
}

func (t *Test) rememberView(sum []byte, e *Evidence) {
	t.locked(func() { t.trace.views[[sha256.Size]byte(sum)] = *e })
}

func (t *Test) viewedAs(text []byte) (found *Evidence) {
	if t.Trace {
		t.locked(func() {
			if e, ok := t.trace.views[sha256.Sum256(text)]; ok {
				found = &e
			}
		})
	}
	return found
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
		if e := c.madeBy(c.Path(arg), data); e != nil {
			e.View, e.ViewArgs = tool, slices.Delete(slices.Clone(c.Args), i, i+1)
			return e
		}
	}
	return nil
}

// Differ returns the cause of a failed comparison of two files. If they are a
// rewrite's input and output, it says so, and can be replayed. Else it is nil.
func (t *Test) Differ(a, b string) error {
	if !t.Trace {
		return nil
	}
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		in, _ := files.Read(pair[0], elfcheck.MaxSize)
		out, _ := files.Read(pair[1], elfcheck.MaxSize)
		e := t.madeBy(pair[1], out)
		if e == nil || !bytes.Equal(e.Input, in) {
			continue
		}
		cause := errNotSame
		e.Step = stepSame
		// The first output may be the faulty one, so a replay must make its own.
		if first := e.earlier; first != nil && slices.Equal(first.Asked.Args(), e.Asked.Args()) && slices.Equal(first.Variables, e.Variables) {
			e, cause = new(*first), ErrUnstable
			e.Step = stepStable
		}
		t.blame(e, cause)
		return cause
	}
	return nil
}
