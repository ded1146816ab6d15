// Package testscript runs hotlit's tests under go test.
//
// Scripts are those of github.com/rogpeppe/go-internal/testscript, with the
// commands compile, hotswap-rewrite, elfcheck, objdump, readelf, filecheck,
// verify and stanza. LIT files run too. No TestMain is needed: when a rewriter
// must run in another process, the test binary serves as that process by itself.
package testscript

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/run/suite"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/script"
)

// TestScript is the running script that a command of yours is given.
type TestScript = testscript.TestScript

// Params says which tests to run, and how.
type Params struct {
	// Dir is searched for tests, as hotlit run would. Empty means testdata.
	Dir string
	// Rewriter is a SPEC, as for hotlit run. Empty means HOTLIT_REWRITER, else the built-in reference.
	Rewriter string
	// LLVM is its prefix or bin directory. Empty means HOTLIT_LLVM, else the usual places.
	LLVM string
	// Timeout bounds each test. Zero means one minute.
	Timeout time.Duration
	// Verify puts every rewrite before the verifier, not only those of stanzas.
	// So does verify = true in the hotlit.toml of any of the tests.
	Verify bool
	// Cmds holds your own commands for scripts, as in go-internal's Params.
	// None may have the name of a command that scripts already have.
	Cmds map[string]func(ts *TestScript, neg bool, args []string)
}

// Run runs each test as a parallel subtest named by its path.
// No tests, or no LLVM, is a failure and never a skip.
func Run(t *testing.T, p Params) {
	t.Helper()
	dir := cmp.Or(p.Dir, "testdata")
	tests, err := suite.Discover([]string{dir}, &config.Finder{})
	if err != nil {
		t.Fatal(err)
	}
	suiteVerifies := func(test suite.File) bool { return test.Config.Defaults.Verify }
	opts := suite.Options{Verify: p.Verify || slices.ContainsFunc(tests, suiteVerifies), Scripts: script.Engine{Commands: p.Cmds}}
	if err := opts.Scripts.Check(); err != nil {
		t.Fatal("Params.Cmds:", err)
	}
	opts.Tools, opts.Repeat = config.Tools{Rewriter: p.Rewriter, LLVM: p.LLVM}.Resolve(config.Defaults{}), 1
	opts.Timeout.Duration = cmp.Or(p.Timeout, runner.DefaultTimeout)
	session, err := opts.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(session.Close)
	if err := session.Rewriter.Probe(t.Context()); err != nil {
		t.Fatal(err)
	}
	t.Log("rewriter:", session.Rewriter)
	for _, test := range tests {
		name, _ := filepath.Rel(dir, test.Path)
		t.Run(filepath.ToSlash(name), func(t *testing.T) {
			t.Parallel()
			entry, err := opts.Job(session, test).Run(t.Context(), nil)
			if err != nil {
				t.Fatal(err)
			}
			t.Log("\n" + entry.Log + strings.Join(append(entry.Warnings, entry.Notes...), "\n"))
			for _, unproven := range entry.Unproven {
				t.Logf("%s:%d: %s", test.Path, unproven.Line, unproven.Message)
			}
			if entry.Result.Failed() {
				t.Fatalf("%s\n%s", entry.Result, entry.Message)
			} else if entry.Result == result.Unsupported {
				t.Skip(entry.Message)
			}
		})
	}
}
