package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

// Where names a place in a code object.
func Where(kernel string, address uint64) string {
	if address == 0 {
		return ShortName(kernel)
	}
	return strings.TrimSpace(fmt.Sprintf("%s %#x", ShortName(kernel), address))
}

// Site returns a site under a heading, within width columns.
func Site(s result.Site, indent string, width int) string {
	where := Where(s.Kernel, s.Address)
	if s.Field != "" {
		text := fmt.Sprintf("%s %s: %s -> %s", where, s.Field, value(s.Before), value(s.After))
		return Wrap(strings.TrimSpace(text), indent, indent+"  ", width)
	}
	return Wrap(where+": "+s.Original, indent, indent+"    ", width) + sides(s, indent, width)
}

func value(side []result.Line) (text string) {
	for _, line := range side {
		text += line.Text
	}
	return text
}

// sides puts before beside after if both fit, and else above it, with the signs of a unified diff.
func sides(s result.Site, indent string, width int) string {
	if beside := sideBySide(s, indent); widest(strings.Split(beside, "\n")) <= width {
		return beside
	}
	return stacked(s.Before, "-", indent, width) + stacked(s.After, "+", indent, width)
}

func widest(lines []string) (width int) {
	for _, line := range lines {
		width = max(width, columns(line))
	}
	return width
}

func gutter(line result.Line) string {
	if line.Marked {
		return "> "
	}
	return "  "
}

func sideBySide(s result.Site, indent string) string {
	rows := max(len(s.Before), len(s.After))
	column := func(side []result.Line) []string {
		cells := make([]string, rows)
		for i, line := range side {
			cells[i] = gutter(line) + Name(line.String())
		}
		return cells
	}
	left, right := column(s.Before), column(s.After)
	leftWidth := widest(left)
	var b strings.Builder
	for i := range rows {
		fmt.Fprintf(&b, "%s%-*s |%s\n", indent, leftWidth, left[i], right[i])
	}
	return b.String()
}

func stacked(side []result.Line, sign, indent string, width int) string {
	var b strings.Builder
	for _, line := range side {
		start := indent + gutter(line) + sign + " " + strings.TrimSuffix(line.String(), line.Text)
		b.WriteString(Wrap(line.Text, start, strings.Repeat(" ", columns(start)+4), width))
	}
	return b.String()
}

// Changed returns the site that a failed check is nearest to, or nothing for nil.
func Changed(s *result.Site, indent string, width int) string {
	if s == nil {
		return ""
	}
	return indent + "what the rewrite changed there:\n" + Site(*s, indent+"  ", width)
}

// Difference returns how two rewriters' outputs differ.
func Difference(d result.Difference, indent string, width int) string {
	var b strings.Builder
	for _, site := range d.Sites {
		b.WriteString(Site(site, indent, width))
	}
	if d.More > 0 {
		fmt.Fprintf(&b, "%sand %s\n", indent, Count(d.More, "more site"))
	}
	for line := range strings.Lines(d.Remark) {
		b.WriteString(Wrap(strings.TrimSuffix(line, "\n"), indent, indent, width))
	}
	return b.String()
}

// Finding returns a cause that the verifier found, with its example, within width columns.
func Finding(count result.CauseCount, indent string, width int) string {
	return finding(count, indent, width, width)
}

// Findings is Finding for a message that is stored. It keeps each sentence on one line, for programs that search it.
func Findings(counts []result.CauseCount) string {
	const unlimited = 1 << 30
	var b strings.Builder
	siblings := result.Siblings{}
	for _, count := range counts {
		if siblings.Admit(count.Cause) {
			b.WriteString(finding(count, "", unlimited, DefaultWidth))
		} else {
			b.WriteString(headline(count) + "\n")
		}
	}
	return strings.TrimSuffix(b.String(), "\n")
}

func headline(count result.CauseCount) string {
	if count.Sites > 1 {
		return fmt.Sprintf("verify: %v, at %d sites", count.Cause, count.Sites)
	}
	return "verify: " + count.Cause.String()
}

func finding(count result.CauseCount, indent string, proseWidth, codeWidth int) string {
	inner, f := indent+"  ", count.Finding
	text := Wrap(headline(count), indent, inner+"  ", proseWidth)
	subject := slices.DeleteFunc([]string{Where(f.Kernel, f.Address), f.Instruction}, func(part string) bool { return part == "" })
	if len(subject) > 0 {
		text += Wrap(strings.Join(subject, ": "), inner, inner+"    ", proseWidth)
	}
	text += Wrap(ShortNames(f.Reason), inner, inner, proseWidth)
	if f.Site != nil {
		text += sides(*f.Site, inner, codeWidth)
	}
	for _, note := range f.Notes {
		text += Wrap("note: "+note, inner, inner+"  ", proseWidth)
	}
	return text
}
