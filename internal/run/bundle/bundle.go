// Package bundle stores a failure in one file, with what another machine needs to see it again.
package bundle

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/version"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A Bundle is one failure. Its JSON is the archive's manifest, to which fields
// may be added but in which none may change its meaning.
type Bundle struct {
	Version int           `json:"version"`
	Name    string        `json:"name"`
	Result  result.Result `json:"result"`
	Message string        `json:"message"`
	Machine
	// Timeout is the time limit, if that is what ended the test.
	Timeout time.Duration `json:"timeout_ns,omitempty"`
	// MemoryLimit is the rewriter's, if it had one.
	MemoryLimit int64             `json:"memory_limit_bytes,omitempty"`
	Evidence    evidence.Evidence `json:"evidence"`
	// Script is nil for an audit's object.
	Script *Script `json:"script,omitempty"`

	Log []byte `json:"-"`
}

// A Machine is what can make a replay differ from the original.
type Machine struct {
	Hotlit   string          `json:"hotlit"`
	System   string          `json:"system"`
	Rewriter result.Rewriter `json:"rewriter"`
	LLVM     result.LLVM     `json:"llvm"`
}

// MachineOf describes a session. An identity that cannot be found is left empty.
func MachineOf(s *session.Session) Machine {
	identity, _ := runner.RewriterOf(s)
	return Machine{version.String(), runtime.GOOS + "/" + runtime.GOARCH, identity, runner.LLVMOf(s)}
}

// A Script is a test file and the settings under which it ran.
type Script struct {
	CI            bool              `json:"ci,omitempty"`
	Verify        bool              `json:"verify,omitempty"`
	Isolate       bool              `json:"isolate,omitempty"`
	KeepGoing     bool              `json:"keep_going,omitempty"`
	Repeat        int               `json:"repeat"`
	Features      []string          `json:"features,omitempty"`
	Errata        rewriter.Errata   `json:"errata,omitzero"`
	Allow         []string          `json:"allow,omitempty"`
	Strict        bool              `json:"strict,omitempty"`
	Triggers      []string          `json:"triggers,omitempty"`
	Substitutions map[string]string `json:"substitutions,omitempty"`
	// Variables are those of the rewriter's that were set before the test began.
	Variables []string `json:"variables,omitempty"`

	Text []byte `json:"-"`
}

// Config returns the settings under which the test ran.
func (s *Script) Config() *config.Config {
	return &config.Config{Features: s.Features, Substitutions: s.Substitutions,
		Errata: s.Errata, Triggers: s.Triggers, Allow: s.Allow, Defaults: config.Defaults{Strict: s.Strict}}
}

// Of returns the bundle of a test whose File
// names it. failure is the test's error; it is nil if only the entry's Result
// and Message say what went wrong. The usual call is Of(t, err, &entry).Save(dir, &entry).
func Of(t *session.Test, failure error, entry *result.Entry) *Bundle {
	if failure == nil {
		failure = errors.New(entry.Message)
	}
	timeout, _ := errors.AsType[session.Timeout](failure)
	return &Bundle{Version: Version, Name: filepath.ToSlash(t.File), Result: entry.Result, Message: session.Excerpt(entry.Message),
		Machine: MachineOf(t.Session), Timeout: time.Duration(timeout), Evidence: t.EvidenceOf(failure), Log: t.Log.Bytes()}
}

// Save writes the bundle into dir and names the file in the entry. A bundle
// that cannot be written becomes a note there: the test has failed either way.
func (b *Bundle) Save(dir string, entry *result.Entry) {
	// The hash keeps apart what the readable part does not, also where case is ignored.
	hash := files.HashStrings(proc.Abs("", b.Name), b.Rewriter.Spec)
	path := filepath.Join(dir, fmt.Sprintf("%s-%.16s.zip", b.FileName(), hash))
	data, err := b.encode()
	if err == nil {
		err = files.Replace(path, data)
	}
	if err != nil {
		entry.Notes = append(entry.Notes, fmt.Sprintf("no bundle written: %v", err))
		return
	}
	entry.Bundle = path
}

// Limit returns the time limit for a replay: the flag if it was given, else the
// limit that ended the test if one did, else the flag's default.
func (b *Bundle) Limit(flag config.Timeout) time.Duration {
	if flag.Given || b.Timeout <= 0 {
		return flag.Duration
	}
	return b.Timeout
}

// FileName returns the last part of Name, made safe as the name of a file and as a word in a shell.
func (b *Bundle) FileName() string {
	const longest = 80
	name := regexp.MustCompile(`[^\w.-]+`).ReplaceAllString(b.Name[strings.LastIndexAny(b.Name, `/\`)+1:], "_")
	name = strings.TrimLeft(name[max(0, len(name)-longest):], ".-")
	if !filepath.IsLocal(name) { // empty, or a device on Windows
		return "test" + name
	}
	return name
}
