package command

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/llvm/toolchain"
	"github.com/hotlit/hotlit/internal/test/rewriter"
)

// A Session is what the tests of one run share.
type Session struct {
	Rewriter *rewriter.Chosen
	LLVM     *toolchain.LLVM
	Cache    *cache.Cache
	// Root is the run's temporary directory.
	Root string

	// Verify puts every rewrite before the verifier.
	Verify bool
	// Update regenerates generated checks and golden files.
	Update bool
	// Trace keeps what is needed to replay a failure.
	Trace bool
}

// Open starts a session. An empty spec or llvm is taken from the environment.
func Open(spec, llvm string, store *cache.Cache) (*Session, error) {
	if spec == "" {
		spec = os.Getenv("HOTLIT_REWRITER")
	}
	chosen, err := rewriter.Choose(spec)
	if err != nil {
		return nil, err
	}
	for _, dir := range []string{os.Getenv("HOTLIT_LLVM"), chosen.LLVM} {
		if llvm == "" {
			llvm = dir
		}
	}
	root, err := os.MkdirTemp("", "hotlit-")
	if err != nil {
		return nil, err
	}
	if root, err = filepath.EvalSymlinks(proc.Abs("", root)); err != nil {
		return nil, err
	}
	return &Session{Rewriter: chosen, LLVM: toolchain.New(llvm, store), Cache: store, Root: root}, nil
}

// Close removes the session's directory.
func (s *Session) Close() { RemoveAll(s.Root) }

// RemoveAll removes a test's directory, also if the test made part of it read-only.
func RemoveAll(dir string) {
	if os.RemoveAll(dir) == nil {
		return
	}
	_ = filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	_ = os.RemoveAll(dir)
}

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
	return env.Prepend("PATH", s.Shim("")).Without()
}
