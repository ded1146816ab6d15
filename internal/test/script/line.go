package script

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/suggest"
	"github.com/hotlit/hotlit/internal/test/command"
)

// A line is a script's line, read ahead of testscript for the faults that it lets through.
type line struct {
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

func parseLine(text string) (line, error) {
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
	if known := slices.Concat(slices.Sorted(maps.Keys(command.Table())), matchers, others); l.name != "" && !slices.Contains(known, l.name) {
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
