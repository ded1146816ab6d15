package filecheck

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Mismatch is the first directive that the input does not satisfy.
type Mismatch struct {
	File      string
	Line      int    // 0 for --implicit-check-not
	Directive string // such as "CHECK-NEXT"
	Pattern   string
	Reason    string
	InputLine int // the closest or the offending line; 0 if there is none
	// Later is for a caller that has asked for LaterMismatches.
	Later []*Mismatch

	details []string
}

func (m *Mismatch) Error() string {
	head := fmt.Sprintf("%s: %s: %s", place(m.File, m.Line), m.Directive, m.Reason)
	lines := append([]string{head}, m.details...)
	for _, later := range m.Later {
		lines = append(lines, fmt.Sprintf("also  %s: %s: %s", place(later.File, later.Line), later.Directive, clip(later.Pattern)))
	}
	return strings.Join(lines, "\n  ")
}

func (m *Mismatch) add(label, text string) {
	m.details = append(m.details, fmt.Sprintf("%-5s %s", label, text))
}

func (r *run) mismatch(d *directive, reason string) *Mismatch {
	m := &Mismatch{File: r.src.Name, Line: r.lineOf(d), Directive: d.name, Pattern: d.text, Reason: reason}
	switch d.kind {
	case kindEmpty:
		m.add("want", "an empty line")
	case kindNot:
		m.add("not", clip(d.text))
	default:
		m.add("want", clip(d.text))
	}
	return m
}

func (r *run) notFound(d *directive, within textRange) *Mismatch {
	m := r.mismatch(d, "expected string not found in input")
	r.showClosest(m, d, within)
	return m
}

func (r *run) tooFew(d *directive, within textRange, found int) *Mismatch {
	m := r.notFound(d, within)
	m.Reason += fmt.Sprintf(" (found %d of %d)", found, d.count)
	return m
}

func (r *run) misplaced(d *directive, within, found textRange, breaks int) *Mismatch {
	m := r.mismatch(d, "is not on the line after the previous match")
	if d.kind == kindSame {
		m.Reason = "is not on the same line as the previous match"
	} else if breaks == 0 {
		m.Reason = "is on the same line as the previous match"
		r.showMatch(m, d, found)
		return m
	}
	r.showClosest(m, d, within)
	return m
}

func (r *run) overlapping(d *directive, taken textRange) *Mismatch {
	m := r.mismatch(d, "expected string not found in input, except where an earlier directive of its group matched")
	r.showMatch(m, d, taken)
	return m
}

func (r *run) forbidden(d *directive, found textRange) *Mismatch {
	m := r.mismatch(d, "excluded string found in input")
	r.showMatch(m, d, found)
	return m
}

func (r *run) showMatch(m *Mismatch, d *directive, found textRange) {
	r.showLine(m, found)
	r.showValues(m, d)
	r.showContext(m, found.Start)
}

func (r *run) showClosest(m *Mismatch, d *directive, within textRange) {
	if r.quiet {
		return
	}
	focus := within.Start
	if at, ok := r.closest(d, within); ok {
		focus = at
		r.showLine(m, textRange{Start: at, End: at})
	} else {
		m.add("got", "no similar line")
	}
	r.showValues(m, d)
	if !d.anchored() {
		m.add("note", fmt.Sprintf("searched lines %d to %d of %s", r.lineAt(within.Start), r.lineAt(max(within.End-1, within.Start)), r.in.name()))
	}
	if note := r.matchElsewhere(d, within); note != "" {
		m.add("note", note)
	}
	r.showContext(m, focus)
}

// matchElsewhere describes a match that was passed over, if there is one.
func (r *run) matchElsewhere(d *directive, within textRange) string {
	if d.kind == kindEmpty || d.count > 1 {
		return ""
	}
	before, beyond := textRange{End: within.Start}, textRange{Start: within.End, End: len(r.text)}
	for _, try := range []struct {
		textRange
		wholeWords bool
		note       string
	}{
		{within, r.wholeWords, "it matches later, at "},
		{within, false, "a match may not end inside a word, as it would at "},
		{before, r.wholeWords, "it matches before the end of the previous match, at "},
		{beyond, r.wholeWords, "it matches beyond the next label, at "},
	} {
		probe := *r
		probe.wholeWords = try.wholeWords
		if found, ok, _ := probe.find(d, try.textRange); ok {
			return try.note + r.where(r.lineAt(found.Start))
		}
	}
	return ""
}

func (r *run) lineAt(pos int) int { return (&lineCounter{text: r.text}).at(r.onLine(pos)) }

// onLine moves an offset after the last line break back to the last line.
func (r *run) onLine(pos int) int {
	if pos == len(r.text) && bytes.HasSuffix(r.text, []byte("\n")) {
		return pos - 1
	}
	return pos
}

func (r *run) where(line int) string {
	var described string
	if r.in.Where != nil {
		described = r.in.Where(line)
	}
	return cmp.Or(described, place(r.in.name(), line))
}

// showLine adds the line in which mark starts, with mark underlined.
func (r *run) showLine(m *Mismatch, mark textRange) {
	mark.Start = r.onLine(mark.Start)
	line := lineAround(r.text, mark.Start)
	before := string(r.text[line.Start:mark.Start])
	if !r.opts.StrictWhitespace {
		before = strings.TrimLeft(before, blanks)
	}
	if len(before) > maxShown {
		before = "..." + before[len(before)-maxShown/2:]
	}
	before = clip(before)
	marked := clip(string(r.text[mark.Start:min(mark.End, line.End)]))
	m.InputLine = r.lineAt(mark.Start)
	m.add("got", fmt.Sprintf("%s%s      (%s)", before, clip(string(r.text[mark.Start:line.End])), r.where(m.InputLine)))
	m.add("", strings.Repeat(" ", utf8.RuneCountInString(before))+"^"+strings.Repeat("~", max(utf8.RuneCountInString(marked)-1, 0)))
}

func (r *run) showValues(m *Mismatch, d *directive) {
	var values []string
	for _, p := range d.pattern.pieces {
		if !p.substitutes() {
			continue
		}
		name := p.variable
		if p.number != nil {
			name = "#" + p.number.text
		}
		text, err := r.vars.valueOf(p)
		if value := fmt.Sprintf(`%s = "%s"`, clip(name), clip(text)); err == nil && !slices.Contains(values, value) {
			values = append(values, value)
		}
	}
	if len(values) > 0 {
		m.add("with", strings.Join(values, ", "))
	}
}

func (r *run) showContext(m *Mismatch, pos int) {
	if r.opts.Dump == DumpNothing {
		return
	}
	focus, reach := r.lineAt(pos), cmp.Or(r.opts.DumpContext, 3)
	n := 0
	for line := range bytes.Lines(r.text) {
		n++
		if r.opts.Dump != DumpAll && n > focus+reach {
			break
		}
		if r.opts.Dump != DumpAll && n < focus-reach {
			continue
		}
		mark := " "
		if n == m.InputLine {
			mark = ">"
		}
		text := clip(strings.TrimSuffix(string(line), "\n"))
		m.details = append(m.details, strings.TrimRight(fmt.Sprintf("%s %5d | %s", mark, n, text), " "))
	}
}

const maxShown = 200

// clip makes text short and safe to print.
func clip(text string) string {
	if len(text) > maxShown {
		text = text[:maxShown] + "..."
	}
	return strings.Map(func(c rune) rune {
		switch {
		case c == '\t':
			return '→'
		case unicode.IsControl(c):
			return utf8.RuneError
		}
		return c
	}, text)
}
