package cache_test

import (
	"os"
	"testing"
	"time"

	"github.com/hotlit/hotlit/internal/host/cache"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/testkit"
)

func TestIdentifyFollowsTheBuildNotThePlace(t *testing.T) {
	c := cache.At(t.TempDir())
	// identify builds a huge library in a new place. It looks old, so that the answer is remembered.
	identify := func(source, buildID string) string {
		path := testkit.SharedObject(t, source, "-g0", "-Wl,--build-id="+buildID)
		if err := os.Truncate(path, 16<<20); err != nil {
			t.Fatal(err)
		}
		if err := os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)); err != nil {
			t.Fatal(err)
		}
		first, err := c.Identify(files.Stamps(path), []string{path})
		if again, _ := c.Identify(files.Stamps(path), []string{path}); err != nil || again != first {
			t.Fatalf("got %q, %v, and then %q", first, err, again)
		}
		return first
	}
	for _, buildID := range []string{"sha1", "none"} {
		original := identify("int x = 1;", buildID)
		if identify("int x = 1;", buildID) != original {
			t.Errorf("with the build id %s, the same library in another place has another identity", buildID)
		}
		if identify("int x = 2;", buildID) == original {
			t.Errorf("with the build id %s, a changed library has the same identity", buildID)
		}
	}
}
