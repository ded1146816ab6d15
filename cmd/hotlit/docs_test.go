package main

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// TestManual runs each page's examples in order, in a directory of its own.
//
// A fence "LANGUAGE NAME" is saved as that file, and a plain "txtar" one must
// pass. In a "console" one, lines that start with "$ " are run, and the others
// must occur in their output in order, where "..." stands for anything.
func TestManual(t *testing.T) {
	pages, _ := filepath.Glob(testkit.Repo("docs", "*.md"))
	for _, page := range append(pages, testkit.Repo("README.md")) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			u := parallelUser(t)
			u = u.with("TMPDIR=" + t.TempDir())
			if err := os.CopyFS(u.path("examples"), os.DirFS(testkit.Repo("examples"))); err != nil {
				t.Fatal(err)
			}
			text := string(testkit.Read(t, page))
			for _, m := range regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$").FindAllStringSubmatch(text, -1) {
				switch language, name, body := m[1], m[2], m[3]; {
				case name != "":
					u.write(name, body)
				case language == "txtar":
					u.hotlit("run", u.write("example.txtar", body)).want(0)
				case language == "console":
					u.replay(body)
				}
			}
			for _, m := range regexp.MustCompile(`\]\(([^:)#]+)[#)]`).FindAllStringSubmatch(text, -1) {
				if _, err := os.Stat(filepath.Join(filepath.Dir(page), m[1])); err != nil {
					t.Errorf("broken link: %v", err)
				}
			}
		})
	}
}

func (u *user) replay(session string) {
	steps := strings.Split("\n"+strings.ReplaceAll(session, "\\\n", ""), "\n$ ")[1:]
	for i, step := range steps {
		line, shown, _ := strings.Cut(step, "\n")
		if line == "echo $?" {
			continue
		}
		status := 0
		if i+1 < len(steps) && strings.HasPrefix(steps[i+1], "echo $?\n") {
			status, _ = strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(steps[i+1], "echo $?")))
		}
		pattern := "(?s)"
		for want := range strings.Lines(shown) {
			pattern += strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), `\.\.\.`, `[^\n]*`) + ".*"
		}
		u.exec("sh", "-c", line).want(status, pattern)
	}
}
