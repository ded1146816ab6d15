package session

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// Evidence records a rewrite in the call's setting. It returns nil if there was no input.
func (c *Call) Evidence(step evidence.Step, in, out []byte, task rewriter.Task) *evidence.Evidence {
	if len(in) == 0 {
		return nil
	}
	task = c.WithSuite(task)
	e := &evidence.Evidence{Step: step, Task: task, Judged: task, Variables: rewriter.Variables(c.RewriterEnv()), Input: in, Output: out}
	for _, entry := range c.setByTest() {
		if !slices.Contains(e.Variables, entry) {
			key, _, _ := strings.Cut(entry, "=")
			e.OtherVariables = append(e.OtherVariables, key)
		}
	}
	c.Trace.Rewrote(e)
	return e
}

// EvidenceOf returns what a bundle stores of a test's failure: the first part
// of it that can be replayed. If none can, Step is empty and the rest is the last rewrite.
func (t *Test) EvidenceOf(failure error) (e evidence.Evidence) {
	found, failure := evidence.Of(failure)
	if found == nil {
		found = t.Trace.Last().At("")
	}
	if found != nil {
		e = *found
	}
	causes := CausesOf(failure)
	for _, count := range causes {
		e.Causes = append(e.Causes, count.Cause)
	}
	e.Signature = result.Headline(causes)
	return e
}

// Differ returns the cause of a failed comparison of two files, if they are a
// rewrite's input and output and so can be replayed. Otherwise it returns nil.
func (t *Test) Differ(a, b string) error {
	for _, pair := range [][2]string{{a, b}, {b, a}} {
		e := t.Trace.MadeBy(pair[1])
		switch {
		case e == nil || !evidence.Holds(pair[0], e.Input):
		case e.SameSetting(e.Earlier):
			// The first output may be the faulty one, so a replay must make its own.
			return e.Earlier.At(evidence.Stable).Attach(ErrUnstable)
		default:
			return e.At(evidence.Same).Attach(&Failure{ErrNotSame})
		}
	}
	return nil
}

// viewOf returns evidence if the call is a viewer reading a rewrite's output.
func (c *Call) viewOf(tool string) *evidence.Evidence {
	if !evidence.IsViewer(tool) {
		return nil
	}
	for i, arg := range c.Args {
		if e := c.Trace.MadeBy(c.Path(arg)); e != nil {
			return e.Viewed(tool, slices.Delete(slices.Clone(c.Args), i, i+1)...)
		}
	}
	return nil
}
