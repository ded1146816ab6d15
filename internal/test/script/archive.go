package script

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/test/session"
)

// MaxSize bounds a script together with its files.
const MaxSize = 64 << 20

// An archive is a script's file, with LF line endings.
type archive struct {
	*txtar.Archive
	raw       []byte
	lines     []line
	firstLine []int // of each file's text
}

func parse(file string, raw []byte, commands []string) (*archive, error) {
	text, err := textfile.Decode(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	text = normalize(text)
	if before, _, found := bytes.Cut(append([]byte("\n"), text...), []byte("\n-- --\n")); found { // txtar panics on it
		return nil, &session.Located{File: file, Line: bytes.Count(before, []byte("\n")) + 1, Err: errors.New("this file marker has no name")}
	}
	a := &archive{Archive: txtar.Parse(text), raw: raw}
	names := session.StepNames{}
	for text := range strings.Lines(string(a.Comment)) {
		l, err := parseLine(strings.TrimSuffix(text, "\n"), commands)
		number := len(a.lines) + 1
		if err != nil {
			return nil, &session.Located{File: file, Line: number, Err: err}
		}
		l.step = l.stepAt(number, names)
		a.lines = append(a.lines, l)
	}
	marker, seen := len(a.lines)+1, map[string]bool{}
	for i := range a.Files {
		f := &a.Files[i]
		// testscript would expand the name and write the file before we could object.
		if !filepath.IsLocal(f.Name) || strings.Contains(f.Name, "$") {
			return nil, &session.Located{File: file, Line: marker, Err: fmt.Errorf("file name %q may lead out of the test's directory", f.Name)}
		}
		if f.Name = filepath.Clean(f.Name); seen[f.Name] {
			return nil, &session.Located{File: file, Line: marker, Err: fmt.Errorf("there is already a file %q", f.Name)}
		}
		seen[f.Name] = true
		a.firstLine = append(a.firstLine, marker+1)
		marker += 1 + bytes.Count(f.Data, []byte("\n"))
	}
	return a, nil
}

// normalize gives lines LF endings, and takes off a file marker the blanks that would hide it.
func normalize(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for line := range bytes.Lines(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))) {
		if marker := asMarker(line); marker != nil {
			line = append(marker[:len(marker):len(marker)], '\n')
		}
		out = append(out, line...)
	}
	return out
}

func asMarker(line []byte) []byte {
	if line = bytes.TrimRight(line, " \t\r\n"); bytes.HasPrefix(line, []byte("-- ")) && bytes.HasSuffix(line, []byte(" --")) {
		return line
	}
	return nil
}

// CanHold reports whether a script can carry text as a file and give it back unchanged.
func CanHold(text []byte) bool {
	for line := range bytes.Lines(text) {
		if asMarker(line) != nil || !bytes.HasSuffix(line, []byte("\n")) || bytes.ContainsAny(line, "\r\x00") {
			return false
		}
	}
	return true
}

// member returns the index of the file that is unpacked at path, or -1.
func (a *archive) member(work, path string) int {
	return slices.IndexFunc(a.Files, func(f txtar.File) bool { return filepath.Join(work, f.Name) == path })
}

// MaySkip reports whether text is a script with a line that says skip.
func MaySkip(text []byte) bool {
	a, err := parse("", text, Engine{}.commandNames())
	return err == nil && slices.ContainsFunc(a.lines, func(l line) bool { return l.name == "skip" })
}
