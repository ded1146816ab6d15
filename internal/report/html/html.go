// Package html writes a report as one web page that loads nothing else.
//
// Causes and summaries are in the markup. The list of all tests or objects is
// data, of which the page's script shows a part at a time and draws the plots.
package html

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/summary"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// Start is how every such file begins.
const Start = "<!DOCTYPE html>\n<html lang=\"en\" data-generator=\"hotlit\">"

var (
	//go:embed page.html
	markup embed.FS
	//go:embed page.css
	style string
	//go:embed page.js
	script string
)

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"name":  label,
		"text":  paragraph,
		"where": terminal.Where,
		"short": terminal.ShortNames,
		"count": terminal.Count,
		"tone":  tone,
		"hex":   func(n uint64) string { return fmt.Sprintf("%#x", n) },
	}).ParseFS(markup, "page.html"))
})

// A page is what the template is given.
type page struct {
	*result.Report
	Title, Started, Elapsed string
	Tallies                 []terminal.Tally
	Causes                  []causeSection
	Summary                 []summary.Section
	Matrix                  matrix
	Data                    data
	Style                   template.CSS
	Script                  template.JS
}

// Write renders a report.
func Write(w io.Writer, r *result.Report) error {
	causes := newCauses(r)
	if err := causes.addExamples(); err != nil {
		return err
	}
	command := "run"
	if r.Objects != nil {
		command = "audit"
	}
	return templates().ExecuteTemplate(w, "page.html", page{
		Report:  r,
		Title:   fmt.Sprintf("hotlit %s: %s", command, r.Verdict()),
		Started: time.Unix(0, r.Start).UTC().Format("2006-01-02 15:04 UTC"),
		Elapsed: terminal.Elapsed(r),
		Tallies: terminal.Tallies(r),
		Causes:  causes.sections,
		Summary: summary.Options{Detailed: true}.Sections(r),
		Matrix:  newMatrix(r.Coverage),
		Data:    newData(r, causes),
		Style:   template.CSS(style),
		Script:  template.JS(script),
	})
}

// tone returns the class that gives a result its colour.
func tone(r result.Result) string {
	switch {
	case r.Failed():
		return "bad"
	case r == result.Pass:
		return "good"
	}
	return "doubt"
}

// label makes a name visible, whatever it holds, and bounds it. Escaping is the template's job.
func label(name string) string { return keepEnds(terminal.Name(name), 400) }

// paragraph is label for text of several lines.
func paragraph(text string) string { return keepEnds(terminal.Text(text), 4000) }

func keepEnds(text string, size int) string {
	if len(text) <= size {
		return text
	}
	return strings.ToValidUTF8(text[:size/2]+"…"+text[len(text)-size/2:], "")
}
