package known

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/report/result"
)

// Version is that of the file's format.
const Version = 1

// A parser holds what has been read of a file so far.
type parser struct {
	file       *File
	hasVersion bool
	// comments wait for the line that follows them.
	comments []string
	current  *entry
}

func (f *File) parse(text string) error {
	p := parser{file: f}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if err := p.line(strings.TrimSpace(line), number); err != nil {
			return fmt.Errorf("%s:%d: %w", f.Path, number, err)
		}
	}
	f.ending = p.comments
	for _, e := range f.sorted() {
		if len(e.causes) == 0 {
			return fmt.Errorf("%s:%d: the entry names no cause; remove it too", f.Path, e.line)
		}
	}
	return nil
}

func (p *parser) line(text string, number int) error {
	if text == "" {
		return nil
	}
	if text[0] == '#' {
		p.comments = append(p.comments, text)
		return nil
	}
	words, comment, err := splitLine(text)
	if err != nil {
		return err
	}
	said := remarks{line: number, above: p.comments, after: comment}
	p.comments = nil
	switch kind := Kind(words[0]); {
	case !p.hasVersion:
		return p.version(words, said)
	case kind == Test || kind == Object:
		return p.entry(kind, words[1:], said)
	}
	return p.cause(words, said)
}

func (p *parser) version(words []string, said remarks) error {
	if len(words) != 2 || words[0] != "version" {
		return fmt.Errorf("not a file of known failures, which starts with \"version %d\"", Version)
	}
	number, err := strconv.Atoi(words[1])
	if err != nil || number < 1 {
		return fmt.Errorf("%q is not a version", words[1])
	}
	if number > Version {
		return fmt.Errorf("known failures of version %d need a newer hotlit", number)
	}
	p.hasVersion, p.file.heading = true, said.above
	if said.after != "" {
		p.file.heading = append(p.file.heading, said.after)
	}
	return nil
}

var shortHash = lazy.Regexp(fmt.Sprintf("^[0-9a-f]{%d}$", hashDigits))

func (p *parser) entry(kind Kind, words []string, said remarks) error {
	if len(words) < 1 || len(words) > 2 {
		return errors.New(`want "test PATH [STEP]" or "object PATH [HASH]"; put a name with spaces in double quotes, and a reason after a #`)
	}
	e := &entry{kind: kind, path: path.Clean(words[0]), remarks: said}
	if len(words) == 2 {
		e.detail = words[1]
	}
	if kind == Object && e.detail != "" && !shortHash().MatchString(e.detail) {
		return fmt.Errorf("%q is not the first %d digits of a SHA-256", e.detail, hashDigits)
	}
	siblings := p.file.entries[e.subject()]
	if twin := entryFor(siblings, e.step()); twin != nil {
		return fmt.Errorf("%s is already at line %d", e.header(), twin.line)
	}
	p.file.entries[e.subject()] = append(siblings, e)
	p.current = e
	return nil
}

func (p *parser) cause(words []string, said remarks) error {
	sites, err := strconv.Atoi(words[0])
	if err != nil || len(words) < 2 {
		return fmt.Errorf(`the line starts with %q; want "test", "object", or a number of sites and then a cause`, words[0])
	}
	if sites < 1 {
		return fmt.Errorf("%d sites: a known cause has at least one", sites)
	}
	if p.current == nil {
		return errors.New(`a cause must follow a line that starts with "test" or "object"`)
	}
	cause, err := result.ParseCause(strings.Join(words[1:], " "))
	if err != nil {
		return err
	}
	if twin := p.current.find(cause); twin != nil {
		return fmt.Errorf("this cause is already at line %d", twin.line)
	}
	p.current.causes = append(p.current.causes, knownCause{cause, sites, said})
	return nil
}

// splitLine returns a line's words, and the comment from the first word that starts with #.
func splitLine(text string) (words []string, comment string, err error) {
	for text != "" && text[0] != '#' {
		end := strings.IndexFunc(text, unicode.IsSpace)
		if end < 0 {
			end = len(text)
		}
		word := text[:end]
		if text[0] == '"' {
			quoted, err := strconv.QuotedPrefix(text)
			if err != nil {
				return nil, "", fmt.Errorf("bad quoting at %s", text)
			}
			word, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
			end = len(quoted)
		}
		words = append(words, word)
		text = strings.TrimSpace(text[end:])
	}
	return words, text, nil
}

// quote returns a word that splitLine reads back as it was.
func quote(word string) string {
	odd := func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar }
	if word == "" || word[0] == '#' || word[0] == '"' || strings.ContainsFunc(word, odd) {
		return strconv.Quote(word)
	}
	return word
}

func (e *entry) header() string {
	header := string(e.kind) + " " + quote(e.path)
	if e.detail != "" {
		header += " " + quote(e.detail)
	}
	return header
}

func (c knownCause) text() string {
	words := []string{strconv.Itoa(c.sites)}
	for word := range strings.FieldsSeq(c.cause.String()) {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ")
}

// Text returns the file as it is stored: sorted, with each comment where it belongs.
func (f *File) Text() []byte {
	var b strings.Builder
	write := func(indent, line string, said remarks) {
		for _, comment := range said.above {
			b.WriteString(indent + comment + "\n")
		}
		if said.after != "" {
			line += "  " + said.after
		}
		b.WriteString(indent + line + "\n")
	}
	write("", fmt.Sprint("version ", Version), remarks{above: f.heading})
	for _, e := range f.sorted() {
		b.WriteString("\n")
		write("", e.header(), e.remarks)
		byCause := func(a, b knownCause) int { return strings.Compare(a.cause.String(), b.cause.String()) }
		for _, c := range slices.SortedFunc(slices.Values(e.causes), byCause) {
			write("  ", c.text(), c.remarks)
		}
	}
	if len(f.ending) > 0 {
		b.WriteString("\n" + strings.Join(f.ending, "\n") + "\n")
	}
	return []byte(b.String())
}
