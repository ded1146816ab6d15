package session

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
)

// ShimLink is a link in each test's directory to the session's shims, and the
// first place in its PATH. The name by which a shim was started thus tells it
// which test it serves, whatever has become of the environment.
const ShimLink = ".shims"

// A Test is one run of one test file: its setting, and the record that its
// commands leave. Commands in a pipeline use it at the same time.
type Test struct {
	*Session
	// File is the test as the user named it.
	File   string
	Config *config.Config
	// Scratch is the test's own directory.
	Scratch string
	// StartEnv is the environment before the test changed it.
	StartEnv proc.Env
	// Locate, if set, gives the place at which messages show a file that is the test, or part of it.
	Locate func(path string) (name string, firstLine int, ok bool)
	// Inputs, if set, hears of what the test reads.
	Inputs Inputs
	Trace  evidence.Trace
	// Log holds the commands that ran, each after "> ", and what they printed.
	Log proc.Capture

	mu       sync.Mutex
	step     Step
	failures Failures
	record   Record
	selected map[string][]string // prefixes, by check file
	edits    map[string][]byte
	asserted bool
	// weakChecks passed on the input of a rewrite too. They are doubts unless another has told the two apart.
	weakChecks []*Located
	toldApart  bool
}

// A Record is what a test leaves besides its result.
type Record struct {
	RewriteTime time.Duration
	// Outputs maps a hash of each request to one of its answer.
	Outputs map[string]string
	// Rewrites has each distinct request in order, if the session keeps them.
	Rewrites []Rewritten
	// Verified has every rewrite that was put before the verifier, in order.
	Verified []Verified
	// Offered is filled only under --coverage.
	Offered []Offered
	// Warnings are about checks that were never run.
	Warnings []*Located
	// Doubts are about checks that ran, but could not have failed.
	Doubts []*Located
	// Retries lists crashes that a second attempt did not repeat.
	Retries []string
	Notes   []string
}

// NewTest returns a test that works in scratch.
func (s *Session) NewTest(file string, cfg *config.Config, scratch string) *Test {
	return &Test{Session: s, File: file, Config: cfg, Scratch: scratch,
		record: Record{Outputs: map[string]string{}}, selected: map[string][]string{}, edits: map[string][]byte{}}
}

// LinkShims must be called before a test's lines run.
func (t *Test) LinkShims() error {
	if runtime.GOOS == "windows" { // it cannot run them
		return nil
	}
	return os.Symlink(t.Shim(""), filepath.Join(t.Scratch, ShimLink))
}

// Environ returns the environment in which the test starts.
func (t *Test) Environ() proc.Env {
	return t.baseEnv().Prepend("PATH", filepath.Join(t.Scratch, ShimLink)).Without()
}

func (t *Test) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

// Record returns what the test has left so far.
func (t *Test) Record() (r Record) {
	t.locked(func() {
		r = t.record
		r.Outputs = maps.Clone(r.Outputs)
		if !t.toldApart {
			r.Doubts = slices.Concat(r.Doubts, t.weakChecks)
		}
	})
	return r
}

// Notef adds something that the user should see even if the test passes.
func (t *Test) Notef(format string, args ...any) {
	t.locked(func() { t.record.Notes = append(t.record.Notes, fmt.Sprintf(format, args...)) })
}

// Warnf records a check that was never run. That fails a script, and a LIT file under --ci.
func (t *Test) Warnf(file string, line int, format string, args ...any) {
	t.locked(func() { t.record.Warnings = addOnce(t.record.Warnings, file, line, fmt.Errorf(format, args...)) })
}

// Doubtf records a check that could not have failed. That is a note, and a failure under --strict.
func (t *Test) Doubtf(file string, line int, format string, args ...any) {
	t.locked(func() { t.record.Doubts = addOnce(t.record.Doubts, file, line, fmt.Errorf(format, args...)) })
}

func addOnce(list []*Located, file string, line int, err error) []*Located {
	for _, old := range list {
		if old.Line == line && old.File == file && old.Err.Error() == err.Error() {
			return list
		}
	}
	return append(list, &Located{File: file, Line: line, Err: err})
}

// Assert records that the test checked something.
func (t *Test) Assert() { t.locked(func() { t.asserted = true }) }

// Asserted reports whether Assert was called.
func (t *Test) Asserted() (yes bool) {
	t.locked(func() { yes = t.asserted })
	return yes
}

// Edit records new contents for a file that was unpacked from the test.
func (t *Test) Edit(path string, text []byte) { t.locked(func() { t.edits[path] = text }) }

// Edits returns what Edit recorded.
func (t *Test) Edits() map[string][]byte { return t.edits }
