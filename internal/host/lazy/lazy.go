// Package lazy puts off work that most runs never need. Every worker and shim
// is this program started again, so whatever it does at its start is done many times.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a pattern on its first call. It panics as regexp.MustCompile does.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
