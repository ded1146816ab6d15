package summary

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// Options are the flags of an audit's summary.
type Options struct {
	// Markdown is the file that it also goes to, if any.
	Markdown string
	// Stats adds the measurements that call for no action.
	Stats bool
	// Detailed shows the differences of many tests or objects, alike or not.
	Detailed bool
}

// Flags defines the flags.
func (o *Options) Flags(fs *pflag.FlagSet) {
	fs.StringVar(&o.Markdown, "markdown", "", "write the audit's summary as Markdown to `FILE`")
	fs.BoolVar(&o.Stats, "stats", false, "show an audit's slowest and largest objects, and ratios that may be noise")
}

// Text returns the summary for a terminal of some width.
func (o Options) Text(r *result.Report, width int) string {
	var b strings.Builder
	for _, s := range o.Sections(r) {
		fmt.Fprintf(&b, "\n%s\n", s.Title)
		var facts [][]string
		for _, f := range s.Facts {
			facts = append(facts, []string{f.Label, f.Value})
		}
		b.WriteString(table(facts) + s.rowText(width) + s.diffText("  ", width))
	}
	return b.String()
}

func table(rows [][]string) string {
	var b strings.Builder
	t := tabwriter.NewWriter(&b, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = terminal.Name(cell)
		}
		fmt.Fprintf(t, "  %s\n", strings.Join(cells, "\t"))
	}
	_ = t.Flush() // into memory
	return b.String()
}

// rowText returns a table, or if that is too wide a paragraph for each row.
func (s Section) rowText(width int) string {
	if len(s.Rows) == 0 {
		return ""
	}
	text := table(append([][]string{s.Columns}, s.Rows...))
	for line := range strings.Lines(text) {
		if utf8.RuneCountInString(line) > width+len("\n") {
			text = s.paragraphs(width)
			break
		}
	}
	if s.MoreRows > 0 {
		text += "  " + s.moreText() + "\n"
	}
	return text
}

func (s Section) paragraphs(width int) string {
	var b strings.Builder
	for _, row := range s.Rows {
		fmt.Fprintf(&b, "  %s\n", terminal.Name(row[0]))
		for i := 1; i < len(row); i++ {
			b.WriteString(terminal.Wrap(s.Columns[i]+": "+row[i], "    ", "      ", width))
		}
	}
	return b.String()
}

func (s Section) moreText() string {
	return fmt.Sprintf("and %d more; --json has them all", s.MoreRows)
}

func (s Section) diffText(indent string, width int) string {
	var b strings.Builder
	for _, d := range s.Diffs {
		b.WriteString(indent + terminal.Name(d.Name) + "\n" + terminal.Difference(d.Difference, indent+"  ", width))
	}
	return b.String()
}
