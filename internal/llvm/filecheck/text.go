package filecheck

import (
	"bytes"
	"strings"
)

const blanks = " \t"

func trimBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\xef\xbb\xbf")) }

// canonical turns CRLF into LF and, unless strict, each run of blanks into one space.
func canonical(text []byte, strict bool) []byte {
	out := make([]byte, len(text))
	n := 0
	for i, b := range text {
		if b <= ' ' {
			if b == '\r' && i+1 < len(text) && text[i+1] == '\n' {
				continue
			}
			if !strict && (b == ' ' || b == '\t') {
				b = ' '
				if n > 0 && out[n-1] == ' ' {
					continue
				}
			}
		}
		out[n] = b
		n++
	}
	return out[:n]
}

// lowerASCII keeps every offset, which bytes.ToLower does not.
func lowerASCII(text []byte) []byte {
	out := bytes.Clone(text)
	for i, b := range out {
		if 'A' <= b && b <= 'Z' {
			out[i] = b | 0x20
		}
	}
	return out
}

// lineBreaks counts LF and CR, taking a pair of the two as one break.
func lineBreaks(text []byte) int {
	n := 0
	for i := 0; i < len(text); i++ {
		if isBreak(text[i]) {
			n++
			if i+1 < len(text) && isBreak(text[i+1]) && text[i+1] != text[i] {
				i++
			}
		}
	}
	return n
}

func isBreak(b byte) bool        { return b == '\n' || b == '\r' }
func isBlankOrBreak(b byte) bool { return b == ' ' || b == '\t' || isBreak(b) }
func isDigit(b byte) bool        { return '0' <= b && b <= '9' }

// A lineCounter numbers offsets that come in rising order.
type lineCounter struct {
	text        []byte
	pos, breaks int
}

func (c *lineCounter) at(pos int) int {
	c.breaks += bytes.Count(c.text[c.pos:pos], []byte("\n"))
	c.pos = pos
	return c.breaks + 1
}

// lineAround returns the line that holds pos, without its line break.
func lineAround(text []byte, pos int) textRange {
	line := textRange{Start: bytes.LastIndexByte(text[:pos], '\n') + 1, End: len(text)}
	if n := bytes.IndexByte(text[pos:], '\n'); n >= 0 {
		line.End = pos + n
	}
	return line
}

// A cursor is the part of a string that is still to be parsed.
type cursor struct{ rest string }

func (c *cursor) sees(s string) bool { return strings.HasPrefix(c.rest, s) }
func (c *cursor) skip(chars string)  { c.rest = strings.TrimLeft(c.rest, chars) }

func (c *cursor) eat(s string) (ok bool) {
	c.rest, ok = strings.CutPrefix(c.rest, s)
	return ok
}

func (c *cursor) take(accept func(byte) bool) string {
	n := 0
	for n < len(c.rest) && accept(c.rest[n]) {
		n++
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}
