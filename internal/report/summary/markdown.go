package summary

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

const markdownTitle = "## hotlit audit: "

// Check finds a Markdown file that cannot be written before any work is done.
func (o Options) Check() error {
	if o.Markdown == "" {
		return nil
	}
	if err := files.Writable(o.Markdown); err != nil {
		return fmt.Errorf("--markdown %w", err)
	}
	return nil
}

// Supersede keeps an earlier run's Markdown from standing for this one, should it die.
func (o Options) Supersede() error {
	if info, err := os.Stat(o.Markdown); err == nil && info.Mode().IsRegular() {
		return files.Replace(o.Markdown, []byte(markdownTitle+"did not finish\n"))
	}
	return nil
}

// WriteMarkdown replaces the file, if one is wanted.
func (o Options) WriteMarkdown(r *result.Report) error {
	switch {
	case o.Markdown == "":
		return nil
	case r.Objects == nil:
		return errors.New("--markdown is for an audit, and these reports are of tests")
	}
	return files.Replace(o.Markdown, []byte(o.markdown(r)))
}

// causeTable is for Markdown alone. The other renderings show each cause with its example.
func causeTable(title string, groups []*result.Group) Section {
	s := Section{Title: title, Columns: []string{"objects", "smallest", "cause"}}
	for _, group := range groups {
		s.addRow(strconv.Itoa(group.Entries), group.Occurrences[0].Place(), group.Cause.String())
	}
	return s
}

func (o Options) markdown(r *result.Report) string {
	groups := r.Groups()
	causes := slices.DeleteFunc([]Section{
		causeTable("New causes", groups.New), causeTable("Mended causes", groups.Mended),
		causeTable("Known causes", groups.Known), causeTable("Unproven, by cause", groups.Unproven),
	}, func(s Section) bool { return len(s.Rows) == 0 })

	var b strings.Builder
	fmt.Fprintf(&b, markdownTitle+"%s\n\nRewriter %s, hotlit %s.\n", r.Verdict(), code(r.Rewriter.Description), code(r.Hotlit))
	for _, s := range slices.Concat(causes, o.Sections(r)) {
		fmt.Fprintf(&b, "\n### %s\n\n", s.Title)
		for _, f := range s.Facts {
			fmt.Fprintf(&b, "- %s: %s\n", f.Label, code(f.Value))
		}
		if len(s.Rows) > 0 {
			fmt.Fprintf(&b, "| %s |\n|%s\n", strings.Join(s.Columns, " | "), strings.Repeat("---|", len(s.Columns)))
		}
		for _, row := range s.Rows {
			for _, cell := range row {
				fmt.Fprintf(&b, "| %s ", code(cell))
			}
			b.WriteString("|\n")
		}
		if s.MoreRows > 0 {
			fmt.Fprintf(&b, "\n%s\n", s.moreText())
		}
		// Unlike a fence, an indented block cannot be ended by what is in it.
		b.WriteString(s.diffText("    ", terminal.DefaultWidth))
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
