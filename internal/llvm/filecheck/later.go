package filecheck

import (
	"context"
	"errors"
)

// FileCheck stops at its first mismatch, so a mismatch that is expected would
// hide every other. A run that goes on passes over each directive that fails:
// the next one starts where that one did, and may match on any line.

// LaterMismatches returns the directives that fail after the first one that does.
// A label that is not found is the last of them, since it leaves the sections unknown.
func (c *Checks) LaterMismatches(ctx context.Context, in Input) []*Mismatch {
	r := c.newRun(ctx, in)
	r.quiet, r.goesOn = true, true
	// Any other error is a limit of ours, and what was found before it still stands.
	_ = r.passOver(r.sections())
	if len(r.passedOver) == 0 {
		return nil
	}
	return r.passedOver[1:]
}

// passOver records a mismatch and returns nil if the run goes on. Otherwise it returns err.
func (r *run) passOver(err error) error {
	mismatch, ok := errors.AsType[*Mismatch](err)
	if !ok || !r.goesOn {
		return err
	}
	r.passedOver = append(r.passedOver, mismatch)
	return nil
}
