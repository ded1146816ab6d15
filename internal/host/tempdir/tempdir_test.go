package tempdir

import (
	"os"
	"path/filepath"
	"testing"
)

func TestSweepRemovesOnlyWhatAKilledRunLeft(t *testing.T) {
	root := t.TempDir()
	t.Setenv("TMPDIR", root)
	made := func() *Dir {
		d, err := Make()
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	live, kept, killed := made(), made(), made()
	defer live.Remove()
	kept.Keep()
	_ = killed.claim.Close() // as the system does for a process that dies

	// The copy's name is as long as the original's, and so its claim has the right size.
	copied, foreign := killed.Path[:len(killed.Path)-1]+"x", filepath.Join(root, "hotlit-notes")
	if err := os.CopyFS(copied, os.DirFS(killed.Path)); err != nil {
		t.Fatal(err)
	}
	if err := os.Mkdir(foreign, 0o777); err != nil {
		t.Fatal(err)
	}
	Sweep()
	for name, dir := range map[string]string{"live": live.Path, "kept": kept.Path, "killed": killed.Path, "copied": copied, "foreign": foreign} {
		if _, err := os.Stat(dir); (err != nil) != (name == "killed") {
			t.Errorf("the %s directory: %v", name, err)
		}
	}
}

func TestDiscardedDirectoriesAreGoneWithoutTheirNeighbours(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	d, err := Make()
	if err != nil {
		t.Fatal(err)
	}
	defer d.Remove()
	for _, name := range []string{"a", "b", "c", "kept"} {
		if err := os.MkdirAll(filepath.Join(d.Path, name, "inner"), 0o777); err != nil {
			t.Fatal(err)
		}
		if name != "kept" {
			d.Discard(filepath.Join(d.Path, name))
		}
	}
	_ = d.discarding.Wait()
	if left, _ := filepath.Glob(filepath.Join(d.Path, "*", "inner")); len(left) != 1 {
		t.Errorf("what is left: %v", left)
	}
}
