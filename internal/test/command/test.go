package command

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/config"
)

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
	// Script is set for a script, whose commands are stricter than RUN lines.
	Script bool
	// Locate, if set, gives the place at which messages show a file that is the test, or part of it.
	Locate func(path string) (name string, firstLine int, ok bool)
	// OnCommand, if set, hears of each command before it runs.
	OnCommand func(dir string, words []string)
	// Log holds the commands that ran, each after "> ", and what they printed.
	Log proc.Capture

	mu       sync.Mutex
	record   Record
	selected map[string][]string // prefixes, by check file
	edits    map[string][]byte
	trace    trace
	asserted bool
}

// A Record is what a test leaves besides its result.
type Record struct {
	RewriteTime time.Duration
	// Outputs maps a hash of each request to one of its answer.
	Outputs map[string]string
	// Hollow lists the checks that cannot have checked anything.
	Hollow []string
	// Retries lists crashes that a second attempt did not repeat.
	Retries []string
	Notes   []string
}

// NewTest returns a test that works in scratch.
func (s *Session) NewTest(file string, cfg *config.Config, scratch string) *Test {
	return &Test{Session: s, File: file, Config: cfg, Scratch: scratch,
		record: Record{Outputs: map[string]string{}}, selected: map[string][]string{}, edits: map[string][]byte{},
		trace: trace{outputs: map[string]Evidence{}, views: map[[sha256.Size]byte]Evidence{}}}
}

// NewCall returns a call in the test's directory, with its streams going to the log.
func (t *Test) NewCall(args ...string) *Call {
	if t.StartEnv == nil {
		t.StartEnv = t.Environ()
	}
	return &Call{Test: t, Args: args, Dir: t.Scratch, Env: t.StartEnv, Stdout: &t.Log, Stderr: &t.Log}
}

func (t *Test) locked(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
}

// Record returns what the test has left so far.
func (t *Test) Record() (r Record) {
	t.locked(func() { r = t.record; r.Outputs = maps.Clone(r.Outputs) })
	return r
}

// Begin logs the start of a line of the test.
func (t *Test) Begin(line string) {
	fmt.Fprintf(&t.Log, "> %s\n", line)
	t.locked(func() { t.trace.blamed = nil })
}

// Uses reports a command's words to OnCommand.
func (t *Test) Uses(dir string, words ...string) {
	if t.OnCommand != nil {
		t.OnCommand(dir, words)
	}
}

// Notef adds something that the user should see even if the test passes.
func (t *Test) Notef(format string, args ...any) {
	t.locked(func() { t.record.Notes = append(t.record.Notes, fmt.Sprintf(format, args...)) })
}

// Hollowf records a check that cannot have checked anything.
func (t *Test) Hollowf(format string, args ...any) {
	t.locked(func() {
		if text := fmt.Sprintf(format, args...); !slices.Contains(t.record.Hollow, text) {
			t.record.Hollow = append(t.record.Hollow, text)
		}
	})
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

// rewriterEnv is the rewriter's own environment with the test's changes. Leaving
// out what is merely the test's own lets one worker serve many tests.
func (c *Call) rewriterEnv() proc.Env {
	now := c.Env.Without("PWD", "OLDPWD")
	env := c.Rewriter.Env.Only(func(key string) bool {
		return !slices.ContainsFunc(c.StartEnv, keyIs(key)) || slices.ContainsFunc(now, keyIs(key))
	})
	for _, entry := range now {
		if !slices.Contains(c.StartEnv, entry) {
			env = append(env, entry)
		}
	}
	return env
}

func keyIs(key string) func(string) bool {
	return func(entry string) bool {
		return strings.HasPrefix(entry, key) && strings.HasPrefix(entry[len(key):], "=")
	}
}
