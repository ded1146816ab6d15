package session

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
)

const maxCheckFile = 256 << 20

// BeforePrefix marks a stanza's checks on its input.
const BeforePrefix = "BEFORE"

// CheckSource reads a check file, and remembers which of its prefixes were selected.
func (c *Call) CheckSource(file string, prefixes []string, also ...string) (filecheck.Source, error) {
	path := c.Path(file)
	text, err := textfile.Read(path, maxCheckFile)
	if err != nil {
		return filecheck.Source{}, err
	}
	src := c.Source(path, file, text)
	if len(prefixes) == 0 {
		prefixes = []string{"CHECK"}
	}
	c.locked(func() { c.selected[path] = slices.Concat(c.selected[path], prefixes, also) })
	return src, nil
}

// Source places a file's text for messages: inside the test if it came from there, else under name.
func (t *Test) Source(path, name string, text []byte) filecheck.Source {
	if t.Locate != nil {
		if inside, line, ok := t.Locate(path); ok {
			return filecheck.Source{Name: inside, FirstLine: line, Text: text}
		}
	}
	return filecheck.Source{Name: name, Text: text}
}

// Match runs checks for the test. Under KeepGoing, a mismatch holds the later ones too.
func (t *Test) Match(ctx context.Context, checks *filecheck.Checks, in filecheck.Input) error {
	err := t.matchAndWarn(ctx, checks, in)
	if first, ok := errors.AsType[*filecheck.Mismatch](err); ok && t.KeepGoing {
		first.Later = checks.LaterMismatches(ctx, in)
	}
	return err
}

// matchAndWarn notices a CHECK-NOT that searched code which objdump could not decode.
func (t *Test) matchAndWarn(ctx context.Context, checks *filecheck.Checks, in filecheck.Input) error {
	const undecoded = "\t.long 0x"
	if !bytes.Contains(in.Text, []byte(undecoded)) || !bytes.Contains(in.Text, []byte("Disassembly of section")) {
		return checks.Match(ctx, in)
	}
	spans, err := checks.MatchSpans(ctx, in)
	var lines []int
	for i, line := range bytes.Split(in.Text, []byte("\n")) {
		if bytes.HasPrefix(line, []byte(undecoded)) {
			lines = append(lines, i+1)
		}
	}
	for _, span := range spans {
		i, _ := slices.BinarySearch(lines, span.Start)
		holdsUndecoded := i < len(lines) && lines[i] <= span.End
		forbidsUndecoded := strings.Contains(span.Pattern, "long") || strings.Contains(span.Pattern, "0x")
		if holdsUndecoded && !forbidsUndecoded {
			t.Warnf(span.File, max(span.Line, 1), "%s: %s searches code that objdump could not decode (line %d of %s), so it would not see the instruction there",
				span.Directive, span.Pattern, lines[i], in.Name)
		}
	}
	return err
}

// Lint records the near misses and unselected prefixes in a file. The lines of
// the test that a condition kept from running may select prefixes too.
func (t *Test) Lint(path string, src filecheck.Source, skippedLines []string) {
	selected := slices.Clone(t.selected[path])
	for _, line := range skippedLines {
		if lower := strings.ToLower(line); strings.Contains(lower, "filecheck") || strings.Contains(lower, "stanza") {
			selected = append(selected, "CHECK", BeforePrefix)
		}
		for _, m := range regexp.MustCompile(`check-prefix(?:es)?[=\s]+['"]?([\w,-]+)`).FindAllStringSubmatch(line, -1) {
			selected = append(selected, strings.Split(m[1], ",")...)
		}
	}
	for _, problem := range filecheck.Lint(src, selected) {
		t.notice(problem)
	}
}

func (t *Test) notice(problem filecheck.Problem) {
	if problem.MayBeRemark {
		t.Doubtf(problem.File, problem.Line, "%s", problem.Message)
	} else {
		t.Warnf(problem.File, problem.Line, "%s", problem.Message)
	}
}

// Checked reports whether a file served as a check file.
func (t *Test) Checked(path string) bool { return t.selected[path] != nil }

// LintShared records the near misses in check files outside the test. Other
// tests may select their other prefixes, so those are not reported.
func (t *Test) LintShared() {
	for _, path := range slices.Sorted(maps.Keys(t.selected)) {
		if _, _, own := t.Locate(path); own || files.Within(t.Scratch, path) {
			continue
		}
		text, _ := textfile.Read(path, maxCheckFile)
		for _, problem := range filecheck.Lint(filecheck.Source{Name: path, Text: text}, t.selected[path]) {
			if !problem.OtherPrefix {
				t.notice(problem)
			}
		}
	}
}
