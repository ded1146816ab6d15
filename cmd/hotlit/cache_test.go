package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/testkit"
)

func TestTheCacheChangesNoResult(t *testing.T) {
	u := parallelUser(t)
	u = u.with("HOTLIT_CACHE=" + u.path("cache"))
	run := []string{"run", testkit.Repo("bench", "lit"), testkit.Repo("bench", "stanza"), testkit.Repo("testdata", "hotswap", "inplace")}
	uncached := u.hotlit(append(run, "--no-cache")...).want(0).results()
	if u.exists("cache") {
		t.Error("--no-cache wrote a cache")
	}
	for _, state := range []string{"empty", "full"} {
		if diff := cmp.Diff(uncached, u.hotlit(run...).results()); diff != "" {
			t.Errorf("with the cache %s:\n%s", state, diff)
		}
	}
	// The rewrite itself is never remembered. The one test left out allows a refusal.
	u.hotlit(append(run, "--filter-out", "barrier-live-scc", "--rewriter", testkit.Library(t, testkit.Refuses))...).want(1).lacks("^PASS")
	u.with("HOTLIT_CACHE=/dev/null/cache").hotlit("run", e2e).want(0)
}
