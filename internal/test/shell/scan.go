package shell

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

type operator string

const (
	then       operator = ";"
	and        operator = "&&"
	or         operator = "||"
	pipe       operator = "|"
	bang       operator = "!"
	openParen  operator = "("
	closeParen operator = ")"
	readIn     operator = "<"
	writeOut   operator = ">"
	appendOut  operator = ">>"
	writeErr   operator = "2>"
	errToOut   operator = "2>&1"
	outToErr   operator = ">&2"
)

// operators lists each before those that it begins with. bash's longer
// operators, such as |& or <<, scan as sequences that the grammar rejects.
var operators = []operator{errToOut, outToErr, writeErr, appendOut, writeOut, readIn, and, or, pipe, then, bang, openParen, closeParen}

// A token is an operator or, if that is empty, a word without its quotes.
type token struct {
	operator operator
	word     string
}

const (
	blanks = " \t"
	// wordEnds leaves out < and >, before which bash may take a word for the number of a stream.
	wordEnds = blanks + ";&|)"
)

// isPlain reports whether bash gives the byte no meaning inside a word.
func isPlain(c byte) bool {
	letter := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
	digit := '0' <= c && c <= '9'
	return letter || digit || c >= utf8.RuneSelf || strings.IndexByte("_@%+=:,./-", c) >= 0
}

func isControl(r rune) bool { return r < ' ' && r != '\t' || r == 0x7f }

func scan(text string) (tokens []token, err error) {
	if strings.ContainsFunc(text, isControl) {
		return nil, errors.New("a control character")
	}
	for {
		if text = strings.TrimLeft(text, blanks); text == "" {
			return tokens, nil
		}
		var next token
		if next, text, err = scanToken(text); err != nil {
			return nil, err
		}
		tokens = append(tokens, next)
	}
}

func scanToken(text string) (next token, rest string, err error) {
	for _, op := range operators {
		rest, found := strings.CutPrefix(text, string(op))
		if !found {
			continue
		}
		// To bash, !x is a word and 2>&1x names a file.
		standsAlone := op == bang || op == errToOut || op == outToErr
		if standsAlone && !endsWord(rest) {
			return token{}, "", fmt.Errorf("%s joined to a word", op)
		}
		return token{operator: op}, rest, nil
	}
	if next.word, rest, err = scanWord(text); err == nil && namesProcessFile(next.word) {
		err = fmt.Errorf("the special file %s", next.word)
	}
	return next, rest, err
}

func endsWord(rest string) bool { return rest == "" || strings.IndexByte(wordEnds, rest[0]) >= 0 }

func scanWord(text string) (word, rest string, err error) {
	var b strings.Builder
	for {
		switch c := text[0]; {
		case isPlain(c):
			n := 1
			for n < len(text) && isPlain(text[n]) {
				n++
			}
			b.WriteString(text[:n])
			text = text[n:]
		case c == '\'' || c == '"':
			quoted, after, closed := strings.Cut(text[1:], string(c))
			if !closed {
				return "", "", errors.New("a quote that is not closed")
			}
			if c == '"' && strings.ContainsAny(quoted, "$`\\") {
				return "", "", errors.New("an expansion or escape in double quotes")
			}
			b.WriteString(quoted)
			text = after
		default:
			return "", "", unquoted(c)
		}
		if endsWord(text) {
			return Reveal(b.String()), text, nil
		}
	}
}

func unquoted(c byte) error {
	switch c {
	case '*', '?':
		return fmt.Errorf("a glob (%c)", c)
	case '$', '`':
		return fmt.Errorf("an expansion (%c)", c)
	}
	return fmt.Errorf("an unquoted %c", c)
}

// namesProcessFile finds files such as /dev/stdin, which for a command that runs in process would be hotlit's own.
func namesProcessFile(word string) bool {
	for _, path := range strings.FieldsFunc(word, func(r rune) bool { return r == '=' || r == '@' }) {
		special := strings.HasPrefix(path, "/dev/") || strings.HasPrefix(path, "/proc/")
		ordinary := path == "/dev/null" || strings.HasPrefix(path, "/dev/shm/")
		if special && !ordinary {
			return true
		}
	}
	return false
}
