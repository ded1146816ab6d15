package author

import (
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/hotlit/hotlit/internal/test/config"
)

func TestUnpackExpectsTheSkipsOfItsSuite(t *testing.T) {
	dir := t.TempDir()
	suite := fstest.MapFS{
		"a/skips.txtar": {Data: []byte("[!builtin] skip why\nexec true\n")},
		"a/runs.txtar":  {Data: []byte("exec echo skip\n-- f --\nskip\n")},
	}
	if n, err := Unpack(suite, dir); n != 3 || err != nil {
		t.Fatalf("wrote %d files, %v", n, err)
	}
	cfg, err := config.For(dir)
	if err != nil || !cfg.ExpectsSkip(filepath.Join(dir, "a/skips.txtar")) || cfg.ExpectsSkip(filepath.Join(dir, "a/runs.txtar")) {
		t.Errorf("got %+v, %v", cfg, err)
	}
}
