// Package worker runs a rewriter in another process, so that a crash, a hang
// or a runaway allocation costs one call.
package worker

import "context"

// A Policy says how to run the processes behind one caller's rewrites. It
// travels in the context, through the public Rewriter interface.
type Policy struct {
	// Fresh gives each call a process of its own.
	Fresh bool
	// Pin, if set, sends every call to one process; changes of environment reach it by setenv.
	Pin *Pin
	// MemoryLimit is the resident size in bytes at which a process is killed; 0 means none.
	MemoryLimit int64
	// Retried hears of a crash in a reused process that a fresh one did not repeat.
	Retried func(crash error)
	// Debugger, if set, runs each call's process.
	Debugger Debugger
}

// A Pin holds a process between calls.
type Pin struct{ held *process }

// Close ends the process.
func (p *Pin) Close() {
	if p.held != nil {
		p.held.kill()
	}
}

type policyKey struct{}

// With returns a context whose policy is ctx's as changed by edit.
func With(ctx context.Context, edit func(*Policy)) context.Context {
	policy := policyOf(ctx)
	edit(&policy)
	return context.WithValue(ctx, policyKey{}, policy)
}

func policyOf(ctx context.Context) Policy {
	policy, _ := ctx.Value(policyKey{}).(Policy)
	return policy
}
