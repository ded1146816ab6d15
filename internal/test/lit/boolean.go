package lit

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

const maxNesting = 100

var booleanToken = lazy.Regexp(`^\s*([()]|&&|\|\||!|(?:[-+=._a-zA-Z0-9]+|\{\{.+?\}\})+)\s*`)

// A boolean evaluates one of lit's expressions over features.
type boolean struct {
	tokens   []string
	features []string
	names    []string // the plain features that it asks about
	err      error
}

func evaluate(text string, features []string) (holds bool, names []string, err error) {
	b := &boolean{features: append(slices.Clone(features), "true")}
	for rest := text; rest != ""; {
		m := booleanToken().FindStringSubmatch(rest)
		if m == nil {
			return false, nil, fmt.Errorf("cannot read %q in the expression %q", rest, text)
		}
		b.tokens, rest = append(b.tokens, m[1]), rest[len(m[0]):]
	}
	if holds = b.or(0); len(b.tokens) > 0 {
		b.fail("unexpected " + b.tokens[0])
	}
	if b.err != nil {
		return false, nil, fmt.Errorf("%w in the expression %q", b.err, text)
	}
	return holds, b.names, nil
}

func (b *boolean) fail(message string) {
	if b.tokens = nil; b.err == nil {
		b.err = errors.New(message)
	}
}

func (b *boolean) accept(token string) bool {
	if len(b.tokens) == 0 || b.tokens[0] != token {
		return false
	}
	b.tokens = b.tokens[1:]
	return true
}

func (b *boolean) or(depth int) bool {
	value := b.and(depth)
	for b.accept("||") {
		value = b.and(depth) || value
	}
	return value
}

func (b *boolean) and(depth int) bool {
	value := b.operand(depth)
	for b.accept("&&") {
		value = b.operand(depth) && value
	}
	return value
}

func (b *boolean) operand(depth int) bool {
	switch {
	case depth > maxNesting:
		b.fail("too deep a nesting")
	case b.accept("!"):
		return !b.operand(depth + 1)
	case b.accept("("):
		value := b.or(depth + 1)
		if !b.accept(")") {
			b.fail("a missing )")
		}
		return value
	case len(b.tokens) == 0 || slices.Contains([]string{")", "&&", "||"}, b.tokens[0]):
		b.fail("a missing feature")
	default:
		token := b.tokens[0]
		b.tokens = b.tokens[1:]
		return b.feature(token)
	}
	return false
}

func (b *boolean) feature(token string) bool {
	if !strings.Contains(token, "{{") {
		b.names = append(b.names, token)
		return slices.Contains(b.features, token)
	}
	pattern := ""
	for token != "" {
		literal, rest, isRegexp := strings.Cut(token, "{{")
		pattern += regexp.QuoteMeta(literal)
		if literal, token, _ = strings.Cut(rest, "}}"); isRegexp {
			pattern += "(?:" + literal + ")"
		}
	}
	re, err := regexp.Compile("^(?:" + pattern + ")$")
	if err != nil {
		b.fail(err.Error())
		return false
	}
	return slices.ContainsFunc(b.features, re.MatchString)
}
