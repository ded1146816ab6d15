package lit

import (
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
}

// tempName is %t.
func tempName(t *session.Test) string {
	return filepath.Join(t.Scratch, "Output", filepath.Base(t.File)+".tmp")
}

// runLines returns the file's RUN lines, but for those that come to nothing.
func (f *file) runLines(ctx context.Context, t *session.Test) (lines []runLine, err error) {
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
		switch {
		case ctx.Err() != nil:
			err = context.Cause(ctx)
		case d.keyword == "RUN:":
			command, err = substitute(ctx, d.text, list, temps, featureTest(t, d))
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
			lines = append(lines, runLine{session.Step{Name: names.Name(label(d.text), d.text), Line: d.line, Text: shown}, command})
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
