// Package worker runs a rewriter in another process, so that a crash, a hang
// or a runaway allocation costs one call.
package worker

// A Policy says how to run the processes behind one caller's rewrites.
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

// lastCall reports whether a process exits once it has answered.
func (p Policy) lastCall() bool { return p.Fresh && p.Pin == nil }
