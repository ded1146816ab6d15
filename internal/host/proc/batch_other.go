//go:build !linux

package proc

// BecomeBatch does nothing, since only Linux has such a policy.
func BecomeBatch() {}
