package lit

import (
	"cmp"
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/test/shell"
)

// A runLine is a RUN line whose substitutions have been made.
type runLine struct {
	session.Step
	command string
	// unknown is the first name in the line that looks like a substitution and is none, or "".
	unknown unknownSubstitution
}

// tempName is %t.
func tempName(t *session.Test) string {
	return filepath.Join(t.Scratch, "Output", filepath.Base(t.File)+".tmp")
}

// runLines returns the file's RUN lines, but for those that come to nothing.
func (f *file) runLines(ctx context.Context, t *session.Test, expectsFailure bool) (lines []runLine, err error) {
	if err := os.Mkdir(filepath.Dir(tempName(t)), 0o777); err != nil {
		return nil, err
	}
	// An LLVM that is missing is an error only for a line that uses it. This stands for its directory.
	const noLLVM = "\uF8FE"
	llvm, missing := t.LLVM.Dir()
	if missing != nil {
		llvm = noLLVM
	}
	list, temps := substitutions(t, llvm), tempNamesOf(f.script)
	names, short := session.StepNames{}, shortener(t, llvm)
	for _, d := range f.script {
		var command string
		var unknown []unknownSubstitution
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case d.keyword == "RUN:":
			command, unknown, err = substitute(ctx, d.text, list, temps, featureTest(t, d))
			err = cmp.Or(err, misleading(unknown, d.text, expectsFailure))
		default:
			list, err = define(list, d)
		}
		if missing != nil && strings.Contains(command, noLLVM) {
			err = missing
		}
		if err != nil {
			return nil, &session.Located{File: t.File, Line: d.line, Err: err}
		}
		if command != "" {
			shown := strings.Join(strings.Fields(short.Replace(shell.Reveal(command))), " ")
			step := session.Step{Name: names.Name(label(d.text), d.text), Line: d.line, Text: shown}
			lines = append(lines, runLine{step, command, cmp.Or(unknown...)})
		}
	}
	return lines, nil
}

// shortener takes out of a command the paths that differ from run to run.
func shortener(t *session.Test, llvm string) *strings.Replacer {
	return strings.NewReplacer(t.Shim("FileCheck"), "%FileCheck", tempName(t), "%t", proc.Abs("", t.File), "%s", llvm+string(os.PathSeparator), "%")
}

// label returns the program that a RUN line starts with, to name its step.
func label(line string) string {
	for word := range strings.FieldsSeq(line) {
		isPrefix := word == "env" || word == "not" || word[0] == '-' || strings.Contains(word, "=")
		if !isPrefix {
			return path.Base(word)
		}
	}
	return ""
}
