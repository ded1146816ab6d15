package script

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A line is a script's line, read ahead of testscript for the faults that it lets through.
type line struct {
	step       session.Step
	text       string
	conditions []string
	negated    bool
	name       string // the command; empty on a blank line or a comment
	words      []string
	rest       string   // the text after the name
	variables  []string // those that it expands
}

var (
	// matchers are testscript's commands that assert something.
	matchers = strings.Fields("cmp cmpenv exists grep stderr stdout ttyout")
	others   = strings.Fields("cd chmod cp env exec kill mkdir mv rm skip stdin stop symlink ttyin unix2dos unquote wait")
)

// independent reports whether the line is a test of its own, such as a stanza.
func (l line) independent() bool {
	cmd := command.Lookup(l.name)
	return cmd != nil && cmd.Independent
}

// stepAt names the line by its words, so that neither a comment nor a condition renames it.
func (l line) stepAt(number int, names session.StepNames) session.Step {
	step := session.Step{Line: number, Text: l.text, Negated: l.negated}
	switch words := strings.Join(l.words, " "); {
	case l.name == "":
	case l.independent() && len(l.words) > 0:
		step.Name = names.Name(l.words[0], words)
	default:
		step.Name = names.Name(l.name, l.name+" "+words)
	}
	return step
}

// commandNames lists every command that a script may use.
func (e Engine) commandNames() []string {
	var names []string
	for _, cmd := range command.All {
		names = append(names, cmd.Name)
	}
	return slices.Concat(names, matchers, others, slices.Sorted(maps.Keys(e.Commands)))
}

// Check refuses a command of the user's that has the name of another.
func (e Engine) Check() error {
	for _, name := range (Engine{}).commandNames() {
		if e.Commands[name] != nil {
			return fmt.Errorf("there is already a command %q", name)
		}
	}
	return nil
}

func parseLine(text string, known []string) (line, error) {
	l := line{text: strings.TrimSpace(text)}
	if strings.ContainsAny(l.text, "\r\x00") {
		return l, errors.New("the line holds a carriage return or a NUL byte; save the script as text with LF or CRLF line endings")
	}
	for rest := l.text; rest != "" && rest[0] != '#'; rest = strings.TrimLeft(rest, " \t") {
		word, after, err := l.cutWord(rest)
		rest = after
		switch {
		case err != nil:
			return l, err
		case l.name != "":
			l.words = append(l.words, word)
		case !l.negated && strings.HasPrefix(word, "[") && strings.HasSuffix(word, "]"):
			l.conditions = append(l.conditions, word)
		case !l.negated && word == "!":
			l.negated = true
		default:
			l.name, l.rest = word, rest
		}
	}
	if l.name == "" && (l.negated || len(l.conditions) > 0) {
		return l, errors.New("a command is missing")
	}
	if l.name != "" && !slices.Contains(known, l.name) {
		return l, fmt.Errorf("unknown command %q%s", l.name, suggest.Hint(l.name, known))
	}
	return l, nil
}

// cutWord returns the first word without its quotes, and notes its variables.
func (l *line) cutWord(text string) (word, rest string, err error) {
	for {
		end := strings.IndexAny(text, " \t#'")
		if end < 0 {
			end = len(text)
		}
		os.Expand(text[:end], func(name string) string {
			l.variables = append(l.variables, strings.TrimSuffix(name, "@R"))
			return ""
		})
		word, text = word+text[:end], text[end:]
		if strings.HasPrefix(text, "#") {
			return "", "", fmt.Errorf("# after %q starts a comment even inside a word; quote the word, or put a space before the comment", word)
		}
		if !strings.HasPrefix(text, "'") {
			return word, text, nil
		}
		quoted, after, closed := strings.Cut(text[1:], "'")
		if !closed {
			return "", "", errors.New("a quote is not closed")
		}
		word, text = word+quoted, after
	}
}

// Quote joins words into a line of a script, whose quoting is not a shell's.
func Quote(words ...string) string {
	special := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_@%+=:,./-", r)
	}
	quoted := slices.Clone(words)
	for i, word := range words {
		if word == "" || strings.ContainsFunc(word, special) {
			quoted[i] = "'" + strings.ReplaceAll(terminal.Name(word), "'", "''") + "'"
		}
	}
	return strings.Join(quoted, " ")
}
