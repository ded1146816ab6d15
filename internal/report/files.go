// Package report writes the files of a run. The model is in package result,
// and each rendering has a package of its own.
package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/html"
	"github.com/hotlit/hotlit/internal/report/junit"
	"github.com/hotlit/hotlit/internal/report/result"
)

// Files names where reports go; an empty name means none.
type Files struct{ JSON, JUnit, HTML string }

// Flags defines the flags for the renderings. The JSON's flag is the caller's to word.
func (f *Files) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&f.JUnit, "junit", "", "write a JUnit report to `FILE`")
	fs.StringVar(&f.HTML, "html", "", "write a self-contained web page to `FILE`")
}

// An output is a file that is wanted, with its format.
type output struct {
	path, format string
	// start is how every file of the format begins.
	start string
	write func(io.Writer, *result.Report) error
}

func (f Files) outputs() []output {
	writeJSON := func(w io.Writer, r *result.Report) error { return result.WriteJSON(w, r) }
	return slices.DeleteFunc([]output{
		{f.JSON, "JSON", "{\n  \"version\": ", writeJSON},
		{f.JUnit, "JUnit", junit.Start, junit.Write},
		{f.HTML, "HTML", html.Start, html.Write},
	}, func(o output) bool { return o.path == "" })
}

// Paths returns the names that are given.
func (f Files) Paths() (paths []string) {
	for _, o := range f.outputs() {
		paths = append(paths, o.path)
	}
	return paths
}

// Check finds a file that cannot be written before any work is done.
func (f Files) Check() error {
	formatOf := map[string]string{}
	for _, o := range f.outputs() {
		path := proc.Abs("", o.path)
		if other := formatOf[path]; other != "" {
			return fmt.Errorf("%s is named for both the %s and the %s report", o.path, other, o.format)
		}
		formatOf[path] = o.format
		if isInput(o.path) {
			return fmt.Errorf("%s is no report, and would be overwritten", o.path)
		}
		if err := files.Writable(o.path); err != nil {
			return fmt.Errorf("cannot write the report: %w", err)
		}
	}
	return nil
}

// isInput recognises a test, an object or a script, as after "--json *.txtar", where the report's name was forgotten.
func isInput(path string) bool {
	isTest := slices.Contains(strings.Fields(".txtar .s .hip .cl .c .cpp .toml"), strings.ToLower(filepath.Ext(path)))
	// Every regular file that can be read has the empty prefix.
	if isTest && files.HasPrefix(path, "") {
		return true
	}
	return files.HasPrefix(path, "\x7fELF") || files.HasPrefix(path, "#!")
}

func isRegular(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.Mode().IsRegular()
}

// Withdraw removes the reports of an earlier run, so that they do not stand for one that could not start.
func (f Files) Withdraw() {
	for _, o := range f.outputs() {
		if isRegular(o.path) && files.HasPrefix(o.path, o.start) {
			_ = os.Remove(o.path)
		}
	}
}

// Write replaces each file atomically.
func (f Files) Write(r *result.Report) error { return write(f.outputs(), r) }

// Supersede is Write for the files that an earlier run has left.
func (f Files) Supersede(r *result.Report) error {
	return write(slices.DeleteFunc(f.outputs(), func(o output) bool { return !isRegular(o.path) }), r)
}

func write(outputs []output, r *result.Report) (first error) {
	for _, o := range outputs {
		var b bytes.Buffer
		err := o.write(&b, r)
		if err == nil {
			err = files.Replace(o.path, b.Bytes())
		}
		if err != nil {
			first = cmp.Or(first, fmt.Errorf("cannot write the report: %w", err))
		}
	}
	return first
}
