//go:build !linux

package worker

// hasChildren is false, since only Linux loads libraries, and the built-in rewriter starts no process.
func hasChildren() bool { return false }
