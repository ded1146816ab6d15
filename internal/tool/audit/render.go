package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// Summary returns an audit's summary for a terminal, and nothing for a run of tests.
func Summary(r *result.Report) string {
	if len(r.Objects) == 0 {
		return ""
	}
	var b strings.Builder
	for _, s := range summarize(r) {
		fmt.Fprintf(&b, "\n%s\n", s.title)
		t := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
		for _, f := range s.facts {
			fmt.Fprintf(t, "  %s\t%s\n", f.label, terminal.Name(f.value))
		}
		if len(s.rows) > 0 {
			fmt.Fprintf(t, "  %s\n", strings.Join(s.columns, "\t"))
		}
		rows, more := s.shownRows(terminal.Name)
		for _, row := range rows {
			fmt.Fprintf(t, "  %s\n", strings.Join(row, "\t"))
		}
		_ = t.Flush() // into memory
		b.WriteString(terminal.Indent(more, "  ") + terminal.Indent(s.listing, "  "))
	}
	return b.String()
}

// shownRows returns the first rows with their cells made safe, and a line about the rest.
func (s section) shownRows(safe func(string) string) (rows [][]string, more string) {
	for _, row := range s.rows[:min(len(s.rows), maxRows)] {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = safe(cell)
		}
		rows = append(rows, cells)
	}
	if len(s.rows) > maxRows {
		more = fmt.Sprintf("and %d more; --json has them all", len(s.rows)-maxRows)
	}
	return rows, more
}

const markdownTitle = "## hotlit audit: "

// A MarkdownFile is where an audit's summary goes as Markdown; empty means nowhere.
type MarkdownFile string

// Flag defines --markdown.
func (m *MarkdownFile) Flag(fs *pflag.FlagSet) {
	fs.StringVar((*string)(m), "markdown", "", "write the audit's summary as Markdown to `FILE`")
}

// Check finds a file that cannot be written before any work is done.
func (m MarkdownFile) Check() error {
	if m == "" {
		return nil
	}
	if err := files.Writable(string(m)); err != nil {
		return fmt.Errorf("--markdown %w", err)
	}
	return nil
}

// Write replaces the file.
func (m MarkdownFile) Write(r *result.Report) error {
	switch {
	case m == "":
		return nil
	case r.Objects == nil:
		return errors.New("--markdown is for an audit, and these reports are of tests")
	}
	return files.Replace(string(m), []byte(markdown(r)))
}

func markdown(r *result.Report) string {
	verdict := "passed"
	if r.Interrupted {
		verdict = "interrupted"
	} else if r.Failed() {
		verdict = "failed"
	}
	var b strings.Builder
	fmt.Fprintf(&b, markdownTitle+"%s\n\nRewriter %s, hotlit %s.\n", verdict, code(r.Rewriter.Description), code(r.Hotlit))
	for _, s := range summarize(r) {
		fmt.Fprintf(&b, "\n### %s\n\n", s.title)
		for _, f := range s.facts {
			fmt.Fprintf(&b, "- %s: %s\n", f.label, code(f.value))
		}
		if len(s.rows) > 0 {
			fmt.Fprintf(&b, "| %s |\n|%s\n", strings.Join(s.columns, " | "), strings.Repeat("---|", len(s.columns)))
		}
		rows, more := s.shownRows(code)
		for _, row := range rows {
			fmt.Fprintf(&b, "| %s |\n", strings.Join(row, " | "))
		}
		if more != "" {
			fmt.Fprintf(&b, "\n%s\n", more)
		}
		b.WriteString(terminal.Indent(s.listing, "    ")) // unlike a fence, nothing in it can end it
	}
	return b.String()
}

// code puts all but a number in a code span, where it is neither markup nor, on
// a forge, a mention or a link. What could end the span or its cell is spelt out.
func code(text string) string {
	if _, err := strconv.Atoi(text); err == nil || text == "" {
		return text
	}
	return "`" + strings.NewReplacer("`", `\x60`, "|", `\x7c`).Replace(terminal.Name(text)) + "`"
}
