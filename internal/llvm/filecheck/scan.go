package filecheck

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// A kind is a directive's suffix.
type kind string

const (
	kindPlain kind = ""
	kindNext  kind = "NEXT"
	kindSame  kind = "SAME"
	kindNot   kind = "NOT"
	kindDAG   kind = "DAG"
	kindLabel kind = "LABEL"
	kindEmpty kind = "EMPTY"
)

var suffixes = []kind{kindNext, kindSame, kindNot, kindDAG, kindLabel, kindEmpty}

var defaultCommentPrefixes = []string{"COM", "RUN"}

type directive struct {
	prefix  string
	name    string // as written, without the colon
	kind    kind
	count   int
	literal bool
	line    int // in Source.Text; 0 for --implicit-check-not
	text    string
	pattern *pattern
}

// anchored reports whether the previous match decides the line of this one.
func (d *directive) anchored() bool {
	return d.kind == kindNext || d.kind == kindSame || d.kind == kindEmpty
}

func isPrefixByte(b byte) bool { return ere.IsWord(b) || b == '-' }

// scan yields the directives of a check file, and the malformed ones with an
// error. A prefix counts anywhere in a line, provided that it starts a word.
func scan(text string, prefixes, comments []string) iter.Seq2[*directive, error] {
	all := slices.Concat(prefixes, comments)
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) })
	return func(yield func(*directive, error) bool) {
		c, line := cursor{text}, 1
		for c.rest != "" {
			line += strings.Count(c.take(func(b byte) bool { return !isPrefixByte(b) }), "\n")
			word := c
			c.take(isPrefixByte)
			i := slices.IndexFunc(all, word.sees)
			if i < 0 {
				continue
			}
			d := &directive{prefix: all[i], count: 1, line: line}
			after := cursor{word.rest[len(d.prefix):]}
			if slices.Contains(comments, d.prefix) {
				if after.sees(":") {
					c.take(func(b byte) bool { return !isBreak(b) })
				}
				continue
			}
			ok, err := d.parseSuffix(&after)
			if !ok {
				continue
			}
			d.name = strings.TrimSuffix(word.rest[:len(word.rest)-len(after.rest)], ":")
			d.text = after.take(func(b byte) bool { return !isBreak(b) })
			if !yield(d, err) {
				return
			}
			c = after
		}
	}
}

// parseSuffix reads from the end of the prefix through the colon, and reports
// whether this is a directive, good or bad.
func (d *directive) parseSuffix(c *cursor) (bool, error) {
	if c.eat("_") {
		ok, _ := d.parseKind(c)
		return ok, fmt.Errorf("misspelled directive: write '-', not '_', after %s", d.prefix)
	}
	if c.eat("-") {
		return d.parseKind(c)
	}
	return d.parseModifiers(c), nil
}

func (d *directive) parseKind(c *cursor) (bool, error) {
	if c.eat("COUNT-") {
		n, err := strconv.ParseInt(c.take(isDigit), 10, 32)
		endsName := c.sees(":") || c.sees("{")
		if err != nil || n == 0 || !endsName {
			return true, errors.New("invalid count: write a number from 1 to 2147483647, then a colon")
		}
		d.count = int(n)
		return d.parseModifiers(c), nil
	}
	for _, k := range []string{"DAG", "NEXT", "SAME", "EMPTY"} {
		if c.eat(k+"-NOT:") || c.eat("NOT-"+k+":") {
			return true, fmt.Errorf("-NOT cannot be combined with -%s", k)
		}
	}
	for _, k := range suffixes {
		if c.eat(string(k)) {
			d.kind = k
			return d.parseModifiers(c), nil
		}
	}
	return false, nil
}

func (d *directive) parseModifiers(c *cursor) bool {
	if !c.eat("{") {
		return c.eat(":")
	}
	const space = " \t\n\v\f\r"
	for more := true; more; more = c.eat(",") {
		if c.skip(space); !c.eat("LITERAL") {
			return false
		}
		c.skip(space)
	}
	d.literal = true
	return c.eat("}:")
}
