package shell

import (
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

// hidden is the start of a block of private-use characters, each of which stands for an ASCII one.
const hidden = 0xF700

// Literal returns text in a form that stays as it is wherever it is put into a
// line, inside quotes or not. So a path with spaces is one word.
func Literal(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, c := range []byte(text) {
		if isPlain(c) && c != '%' {
			b.WriteByte(c)
		} else {
			b.WriteRune(hidden + rune(c))
		}
	}
	return b.String()
}

// Reveal undoes Literal, for messages.
func Reveal(text string) string {
	return revealAs(text, func(c string) string { return c })
}

func isHidden(r rune) bool { return hidden <= r && r < hidden+utf8.RuneSelf }

func revealAs(text string, spell func(c string) string) string {
	var b strings.Builder
	for {
		i := strings.IndexFunc(text, isHidden)
		if i < 0 {
			return b.String() + text
		}
		r, size := utf8.DecodeRuneInString(text[i:])
		b.WriteString(text[:i])
		b.WriteString(spell(string(r - hidden)))
		text = text[i+size:]
	}
}

// forBash undoes Literal, quoting each character as its place in the line requires.
func forBash(text string) string {
	if !strings.ContainsFunc(text, isHidden) {
		return text
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return revealAs(text, outsideQuotes) // bash will say what is wrong
	}
	spellings := make([]func(string) string, len(text)) // by offset; nil outside quotes
	mark := func(node syntax.Node, spell func(string) string) {
		for i := node.Pos().Offset(); i < node.End().Offset(); i++ {
			spellings[i] = spell
		}
	}
	for node := range syntax.Preorder(file) { // an inner node overrules the one around it
		switch node.(type) {
		case *syntax.SglQuoted:
			mark(node, inSingleQuotes)
		case *syntax.DblQuoted:
			mark(node, inDoubleQuotes)
		case *syntax.CmdSubst:
			mark(node, nil)
		}
	}
	var b strings.Builder
	for i := 0; i < len(text); {
		_, size := utf8.DecodeRuneInString(text[i:])
		spell := spellings[i]
		if spell == nil {
			spell = outsideQuotes
		}
		b.WriteString(revealAs(text[i:i+size], spell))
		i += size
	}
	return b.String()
}

func inSingleQuotes(c string) string { return strings.ReplaceAll(c, `'`, `'\''`) }
func outsideQuotes(c string) string  { return `'` + inSingleQuotes(c) + `'` }
func inDoubleQuotes(c string) string { return `"` + outsideQuotes(c) + `"` }
