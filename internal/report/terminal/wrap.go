package terminal

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/ianlancetaylor/demangle"
	"golang.org/x/term"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

// DefaultWidth is the width of a log, and of the messages in a report.
const DefaultWidth = 100

// Width returns the number of columns that w has.
func Width(w io.Writer) int {
	if f, ok := w.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 0 {
			return width
		}
	}
	return DefaultWidth
}

func columns(text string) int { return utf8.RuneCountInString(text) }

// Wrap breaks one line of text at spaces, never inside a word or a number. The
// first line starts with first, and the others with rest. Each ends in a newline.
func Wrap(text, first, rest string, width int) string {
	var b strings.Builder
	line, empty := first, true
	for word := range strings.SplitSeq(Name(text), " ") {
		switch {
		case empty:
			line, empty = line+word, false
		case columns(line)+1+columns(word) <= width:
			line += " " + word
		case word != "":
			b.WriteString(strings.TrimRight(line, " ") + "\n")
			line = rest + word
		}
	}
	return b.String() + strings.TrimRight(line, " ") + "\n"
}

const ellipsis = "..."

// clip cuts a line of text after its last whole word that fits.
func clip(text string, width int) string {
	if columns(text) <= width {
		return text
	}
	line, _, _ := strings.Cut(Wrap(text, "", "", width-len(ellipsis)-1), "\n")
	return line + " " + ellipsis
}

// ShortName returns a kernel's name demangled, without its parameters and template
// arguments. Of a name that is still long it keeps the ends. An address tells such names apart.
func ShortName(name string) string {
	const (
		longest = 60
		// A name can expand exponentially, so the demangler stops at two to this power.
		maxLengthLog2 = 12
	)
	name = demangle.Filter(name, demangle.NoParams, demangle.NoTemplateParams, demangle.MaxLength(maxLengthLog2))
	runes := []rune(Name(name))
	if len(runes) <= longest {
		return string(runes)
	}
	half := (longest - len(ellipsis)) / 2
	return string(runes[:half]) + ellipsis + string(runes[len(runes)-half:])
}

var mangledName = lazy.Regexp(`\b_Z\w+`)

// ShortNames applies ShortName to each mangled name in a sentence.
func ShortNames(text string) string { return mangledName().ReplaceAllStringFunc(text, ShortName) }
