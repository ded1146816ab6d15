package config

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/testkit"
)

func find(t *testing.T, dir string, args ...string) (*Config, error) {
	t.Helper()
	var finder Finder
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	finder.Flags(fs)
	if err := fs.Parse(args); err != nil {
		t.Fatal(err)
	}
	return finder.For(dir)
}

func TestFlagsWinOverTheFile(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "mine.toml", "base = 'rocjitsu'\n")
	testkit.Write(t, dir, Name, "errata = 'mine.toml'\ntriggers = ['v_nop']\n[defaults]\nverify = true\nstrict = true\nllvm = 'bin'\n")
	below := filepath.Join(dir, "a", "b")
	c, err := find(t, below)
	if err != nil || c.Errata.Base() != "rocjitsu" || !c.Defaults.Verify || !c.Judging().Strict || c.Defaults.LLVM != filepath.Join(dir, "bin") {
		t.Fatalf("got %+v, %v", c, err)
	}
	c, err = find(t, below, "--errata=none", "--verify=false", "--strict=false", "--trigger=s_sleep")
	if want := "--errata none --trigger s_sleep,v_nop"; err != nil || c.Defaults.Verify || strings.Join(c.Judging().Args(), " ") != want {
		t.Errorf("got %+v, %v", c, err)
	}
}

func TestToolsComeFromTheFlagTheVariableAndTheFile(t *testing.T) {
	t.Setenv("HOTLIT_REWRITER", "variable")
	t.Setenv("HOTLIT_LLVM", "")
	defaults := Defaults{Rewriter: "file", LLVM: "file"}
	for flags, want := range map[Tools]Tools{{}: {"variable", "file"}, {"flag", "flag"}: {"flag", "flag"}} {
		if got := flags.Resolve(defaults); got != want {
			t.Errorf("%v: got %v, want %v", flags, got, want)
		}
	}
}

func TestPatternsOfAFileElsewhereMatchAnyTail(t *testing.T) {
	tree := t.TempDir()
	const text = "exclude = ['slow/*.s']\n"
	testkit.Write(t, tree, Name, text)
	own, _ := find(t, tree)
	detached, _ := find(t, tree, "--config", testkit.Write(t, t.TempDir(), "my.toml", text))
	for name, want := range map[string][2]bool{"slow/a.s": {true, true}, "deep/slow/a.s": {false, true}, "notslow/a.s": {false, false}} {
		file := filepath.Join(tree, name)
		if got := [2]bool{own.Excludes(file), detached.Excludes(file)}; got != want {
			t.Errorf("%s: got %v, want %v", name, got, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for text, want := range map[string]string{
		"version = 2":               "version 2",
		"[defaults]\nstrikt = true": "did you mean defaults.strict",
		"errata = 'comrg'":          "did you mean comgr",
		"errata = ''":               "want a profile",
		"allow = ['nothing']":       "unknown rule",
		"exclude = ['[']":           "pattern",
	} {
		dir := t.TempDir()
		path := testkit.Write(t, dir, Name, text)
		if _, err := For(dir); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), path) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
