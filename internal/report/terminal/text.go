// Package terminal shows a run to people: on a terminal, in a log, and to GitHub Actions.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text makes what came from a test or an object safe to print: control
// characters other than newline and tab, and bytes that are not UTF-8, are spelt out.
func Text(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Name is Text for what must stay on one line.
func Name(s string) string { return escape(s, "") }

func escape(s, allowed string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, n := utf8.DecodeRuneInString(s)
		isInvalid := r == utf8.RuneError && n == 1
		isASCIIControl := r < utf8.RuneSelf && unicode.IsControl(r)
		switch {
		case strings.ContainsRune(allowed, r):
			b.WriteRune(r)
		case isInvalid || isASCIIControl:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		s = s[n:]
	}
	return b.String()
}

// Indent returns Text with each line indented and ended.
func Indent(s, by string) string {
	var b strings.Builder
	for line := range strings.Lines(Text(strings.TrimRight(s, "\n"))) {
		b.WriteString(by + strings.TrimSuffix(line, "\n") + "\n")
	}
	return b.String()
}

// Count returns "1 test" or "2 tests".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
