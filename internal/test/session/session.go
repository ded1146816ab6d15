// Package session holds what hotlit's commands work in: a Session is a run's
// rewriter and LLVM, a Test is one run of one file and the record that it
// leaves, and a Call is one use of a command, which can compile, rewrite and verify.
package session

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// A Session is what the tests of one run share.
type Session struct {
	Rewriter *rewriter.Chosen
	// Policy says how to run the rewriter's processes.
	Policy worker.Policy
	LLVM   *toolchain.LLVM
	Cache  *cache.Cache
	// Root is the run's temporary directory.
	Root string
	dir  *tempdir.Dir

	// Verify puts every rewrite before the verifier.
	Verify bool
	// Update regenerates generated checks and golden files.
	Update bool
	// CI makes a failure of every warning and every unexpected skip.
	CI bool
	// KeepGoing makes a test go on after a failure wherever it can, so that a known one hides no other.
	KeepGoing bool
	// Coverage puts each input of the rewriter into its test's record.
	Coverage bool
	// Vary makes every stanza try its variants.
	Vary bool
	// InShim is set in a shim's process, which leaves its rewrites for its test to verify.
	InShim bool
	// KeepRewrites puts each request, with its answer, into its test's record.
	KeepRewrites bool
}

// Open starts a session with tools that have been resolved.
func Open(tools config.Tools, store *cache.Cache) (*Session, error) {
	chosen, err := rewriter.Choose(tools.Rewriter)
	if err != nil {
		return nil, err
	}
	dir, err := tempdir.Make()
	if err != nil {
		return nil, err
	}
	tempdir.Sweep()
	llvm := toolchain.New(cmp.Or(tools.LLVM, chosen.LLVM), store)
	return &Session{Rewriter: chosen, LLVM: llvm, Cache: store, Root: dir.Path, dir: dir}, nil
}

// Close removes the session's directory.
func (s *Session) Close() { s.dir.Remove() }

// Discard removes a test's directory, by the time that Close returns.
func (s *Session) Discard(scratch string) { s.dir.Discard(scratch) }

// Keep leaves the session's directory to the user, even if this run is killed. It stands in for Close.
func (s *Session) Keep() { s.dir.Keep() }

// passedOn are the caller's variables that lit hands to a test and that can matter here.
var passedOn = strings.Fields(`HOME TERM TMPDIR TMP TEMP TEMPDIR SYSTEMROOT LIBRARY_PATH LD_LIBRARY_PATH LD_PRELOAD
	CLANG LLVM_SYMBOLIZER_PATH LLVM_PROFILE_FILE FILECHECK_OPTS SOURCE_DATE_EPOCH GOCOVERDIR`)

// Settings returns the variables that reach a test and can change its result.
func (s *Session) Settings() proc.Env {
	return s.baseEnv().Only(func(key string) bool {
		return !slices.Contains(strings.Fields("HOME PATH TERM TMPDIR TMP TEMP TEMPDIR"), key) && !strings.HasPrefix(key, "HOTLIT_")
	})
}

// baseEnv is built as comgr's lit configuration builds it.
func (s *Session) baseEnv() proc.Env {
	env := s.Rewriter.Env.Only(func(key string) bool {
		return slices.Contains(passedOn, key) || key == "PATH" || strings.HasPrefix(key, "AMD_COMGR_") ||
			strings.HasPrefix(key, "HOTLIT_") || strings.HasSuffix(key, "SAN_OPTIONS") || strings.HasSuffix(key, "SAN_SYMBOLIZER_PATH")
	}).With("LLVM_DISABLE_CRASH_REPORT=1")
	if dir, err := s.LLVM.Dir(); err == nil {
		env = env.Prepend("PATH", dir).With("LLVM_PATH=" + filepath.Dir(dir))
	}
	if tree := s.Rewriter.Tree; tree != "" {
		env = env.Prepend("PATH", filepath.Join(tree, "test-lit"), tree)
	}
	return env.Without()
}

// Shim returns the path of the program that stands for an in-process command.
func (s *Session) Shim(name string) string { return filepath.Join(s.Root, "bin", name) }
