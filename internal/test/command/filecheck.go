package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/textfile"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
)

const (
	maxCheckFile = 256 << 20
	maxInput     = 1 << 30
)

// FileCheck is LLVM's FileCheck. It prints its own errors, and returns nil, a
// proc.Exit as the program would, or the cause of the context's end.
func FileCheck(ctx context.Context, c *Call) error {
	c.Args = append(strings.Fields(c.Env.Get("FILECHECK_OPTS")), c.Args...)
	err := fileCheck(ctx, c)
	if err == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	fmt.Fprintln(c.Stderr, err)
	return &Exited{proc.Exit(filecheck.ExitCode(err)), err}
}

func scriptFileCheck(ctx context.Context, c *Call) error {
	if len(c.Args) == 0 {
		return ErrUsage
	}
	return asFailure(fileCheck(ctx, c))
}

// asFailure lets "!" accept a mismatch, and no other error of FileCheck's.
func asFailure(err error) error {
	if errors.As(err, new(*filecheck.Mismatch)) {
		return &Failure{err}
	}
	return err
}

func fileCheck(ctx context.Context, c *Call) error {
	opts, err := filecheck.ParseArgs(c.Args)
	// The input is read first and whole: a writer whose reader has left would fail too.
	input, readErr := c.readInput(opts.InputFile)
	if err != nil {
		return err
	}
	src, err := c.checkSource(opts.CheckFile, opts.Prefixes)
	if err != nil {
		return err
	}
	checks, err := filecheck.Compile(src, opts)
	if err != nil {
		return err
	}
	if readErr != nil {
		return readErr
	}
	err = c.match(ctx, checks, input)
	if err != nil {
		if e := c.viewedAs(input.Text); e != nil {
			c.blame(e.withChecks(src, c.Args), err)
		}
	}
	return err
}

func (c *Call) readInput(file string) (filecheck.Input, error) {
	name, r := "<stdin>", c.Stdin
	if file != "" && file != "-" {
		f, err := os.Open(c.Path(file))
		if err != nil {
			return filecheck.Input{}, files.Plain(file, err)
		}
		defer func() { _ = f.Close() }()
		name, r = file, f
	} else if r == nil {
		return filecheck.Input{Name: name}, nil
	}
	var text bytes.Buffer
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			text.Grow(int(min(info.Size(), maxInput)) + bytes.MinRead)
		}
	}
	n, err := text.ReadFrom(io.LimitReader(r, maxInput+1))
	if n > maxInput {
		err = fmt.Errorf("%s is over the limit of %d MiB", name, maxInput>>20)
	}
	return filecheck.Input{Name: name, Text: text.Bytes()}, files.Plain(name, err)
}

// checkSource reads a check file, and remembers which of its prefixes were selected.
func (c *Call) checkSource(file string, prefixes []string, also ...string) (filecheck.Source, error) {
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

// match also notices a CHECK-NOT that searched code which objdump could not decode.
func (t *Test) match(ctx context.Context, checks *filecheck.Checks, in filecheck.Input) error {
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
		// Forbidding undecoded words is a check that does work there.
		if i, _ := slices.BinarySearch(lines, span.Start); i < len(lines) && lines[i] <= span.End && !strings.Contains(span.Pattern, "long") && !strings.Contains(span.Pattern, "0x") {
			t.Hollowf("%s:%d: %s: %s searches code that objdump could not decode (line %d of %s), so it would not see the instruction there",
				span.File, max(span.Line, 1), span.Directive, span.Pattern, lines[i], in.Name)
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
			selected = append(selected, "CHECK", beforePrefix)
		}
		for _, m := range regexp.MustCompile(`check-prefix(?:es)?[=\s]+['"]?([\w,-]+)`).FindAllStringSubmatch(line, -1) {
			selected = append(selected, strings.Split(m[1], ",")...)
		}
	}
	for _, problem := range filecheck.Lint(src, selected) {
		t.Hollowf("%s:%d: %s", problem.File, problem.Line, problem.Message)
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
				t.Hollowf("%s:%d: %s", problem.File, problem.Line, problem.Message)
			}
		}
	}
}
