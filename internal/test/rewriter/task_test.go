package rewriter

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/testkit"
)

func parseTask(t *testing.T, args ...string) (task Task) {
	t.Helper()
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	task.Flags(fs)
	if err := fs.Parse(args); err != nil {
		t.Fatal(err)
	}
	return task
}

func TestArgsAreTheInverseOfFlags(t *testing.T) {
	args := strings.Fields("--from a --to b --entry-trampolines --strict-mode --errata rocjitsu --trigger c,d --allow e --strict")
	if got := parseTask(t, args...).Args(); !slices.Equal(got, args) {
		t.Errorf("got %q", got)
	}
}

func TestErrataAreKnownByTheirContents(t *testing.T) {
	withErrata := func(text string) Task {
		return parseTask(t, "--errata", testkit.Write(t, t.TempDir(), "errata.toml", text))
	}
	const text = "base = 'comgr'\nwithout = ['s-clause']\n"
	task := withErrata(text)
	if !slices.Equal(task.Identity(), withErrata("# moved\n"+text).Identity()) || slices.Equal(task.Identity(), withErrata("base = 'none'\n").Identity()) {
		t.Error("the identity follows the file's place, or not its contents")
	}
	stored, err := json.Marshal(task)
	var read Task
	if err := errors.Join(err, os.Remove(task.Errata.File()), json.Unmarshal(stored, &read)); err != nil || read.Errata.Text() != task.Errata.Text() {
		t.Errorf("%s was read as %q, %v", stored, read.Errata.Text(), err)
	}
}

func TestChooseTellsTheKindsApart(t *testing.T) {
	dir := t.TempDir()
	driver := testkit.Program(t, dir, "tree/test-lit/hotswap-rewrite", "true")
	library := testkit.Write(t, dir, "prefix/lib/libamd_comgr.so.3", "")
	for spec, want := range map[string]Kind{"": Builtin, "cmd:cat {in}": Command, driver: Driver, library: Library,
		filepath.Join(dir, "tree"): Driver, filepath.Join(dir, "prefix"): Library} {
		if c, err := Choose(spec); err != nil || c.Kind != want {
			t.Errorf("%q: got %+v, %v, want %s", spec, c, err, want)
		}
	}
	for _, spec := range []string{"cmd:cat", "no-such-rewriter", t.TempDir(), testkit.Write(t, dir, "text", "")} {
		if _, err := Choose(spec); err == nil || !strings.Contains(err.Error(), spec) {
			t.Errorf("%q: got %v", spec, err)
		}
	}
}
