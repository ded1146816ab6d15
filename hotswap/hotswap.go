// Package hotswap is comgr's hotswap rewrite as a Go interface, with back ends
// that reach a shared library, a test driver or any other program.
package hotswap

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// A Rewriter patches a code object for another stepping.
//
// A refusal is a Result whose Status is not Success. An error means that there
// is no answer: the rewriter crashed, could not be started, or ctx ended.
// Rewrite may be called from several goroutines at once.
type Rewriter interface {
	Rewrite(ctx context.Context, req Request) (Result, error)
}

// A Request holds the arguments of one call of amd_comgr_hotswap_rewrite.
type Request struct {
	// Object is the input. Empty stands for a handle with no bytes set.
	Object []byte
	// Source and Target are ISA names; see ParseISA.
	Source, Target string
	// Options selects amd_comgr_hotswap_rewrite_with_options when not nil.
	Options *Options
	// NullArgs passes a null handle, null names and, if Options is set, null options.
	NullArgs bool
	// Env is the rewriter's environment as KEY=VALUE, the last of a key winning.
	// Nil means this process's.
	Env []string
	// Dir is the rewriter's working directory. Empty means this process's.
	Dir string
}

// Flags returns the request's flags, which are zero without Options.
func (r Request) Flags() Flags {
	if r.Options == nil {
		return 0
	}
	return r.Options.Flags
}

// Options has the layout of amd_comgr_hotswap_rewrite_options_t.
type Options struct {
	Size  uint64
	Flags Flags
}

// OptionsSize is the Size of valid Options.
const OptionsSize = 16

// A Result is a rewriter's answer.
type Result struct {
	Status Status
	// Object is the output, on Success.
	Object []byte
	// Log is what the rewriter wrote to standard error.
	Log string
	// Reason is the cause of a refusal in one line, if the rewriter gave one.
	Reason string
	// Usage is what the call cost, as far as the back end can measure it.
	Usage Usage
}

// Usage is the cost of a rewrite. A zero field was not measured.
type Usage struct {
	Wall, CPU  time.Duration
	PeakMemory int64 // resident bytes
}

// Status is amd_comgr_status_t.
type Status int32

// The statuses that comgr returns.
const (
	Success Status = iota
	Error
	InvalidArgument
	OutOfResources
)

var statusNames = [...]string{"SUCCESS", "ERROR", "INVALID_ARGUMENT", "OUT_OF_RESOURCES"}

// String returns the name that comgr's driver prints.
func (s Status) String() string {
	if s < 0 || int(s) >= len(statusNames) {
		return fmt.Sprintf("STATUS_%d", int32(s))
	}
	return statusNames[s]
}

// ParseStatus is the inverse of Status.String for the statuses that comgr has.
func ParseStatus(name string) (Status, error) {
	for s, known := range statusNames {
		if name == known {
			return Status(s), nil
		}
	}
	return 0, fmt.Errorf("unknown status %q; the statuses are %s", name, strings.Join(statusNames[:], ", "))
}
