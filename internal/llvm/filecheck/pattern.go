package filecheck

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// maxPattern limits the text of one directive.
const maxPattern = 64 << 10

// A pattern is plain text, or pieces that join into a regular expression.
type pattern struct {
	plain      []byte // in lower case under --ignore-case
	pieces     []piece
	re         *ere.Regexp // nil if it depends on variables
	groups     int
	stringDefs map[string]int // the group that defines each variable
	numberDefs map[*numberVar]int
}

// A piece is a regex and then a literal, either of which may be empty, or else
// a variable or a number.
type piece struct {
	literal  string
	regex    string
	variable string
	number   *numberBlock
}

func (p piece) substitutes() bool { return p.variable != "" || p.number != nil }

func (p *pattern) substitutes() bool { return slices.ContainsFunc(p.pieces, piece.substitutes) }

func (c *compiler) parsePattern(d *directive) error {
	if !c.keepsEdgeBlanks() {
		d.text = strings.TrimRight(d.text, blanks)
	}
	p := &pattern{}
	d.pattern = p
	fullLine := c.opts.MatchFullLines && d.kind != kindNot
	switch {
	case len(d.text) > maxPattern:
		return fmt.Errorf("the pattern has %d bytes, and the limit is %d", len(d.text), maxPattern)
	case d.kind == kindEmpty && d.text != "":
		return errors.New("found non-empty check string for empty check")
	case d.kind == kindEmpty:
		p.pieces = []piece{{regex: "\n$"}}
	case d.text == "":
		return errors.New("found empty check string")
	case d.literal || !fullLine && !hasBlock(d.text):
		p.pieces = []piece{{literal: d.text}}
		p.plain = []byte(d.text)
		if c.opts.IgnoreCase {
			p.plain = lowerASCII(p.plain)
		}
		return nil
	default:
		p.stringDefs, p.numberDefs = map[string]int{}, map[*numberVar]int{}
		parser := patternParser{cursor{d.text}, p, c.symbols, d.line}
		if err := parser.parse(); err != nil {
			return err
		}
		if fullLine {
			margin := " *"
			if c.opts.StrictWhitespace {
				margin = ""
			}
			p.pieces = slices.Concat([]piece{{regex: "^" + margin}}, p.pieces, []piece{{regex: margin + "$"}})
		}
	}
	if p.substitutes() {
		return nil
	}
	var err error
	p.re, err = compileJoined(joinPieces(p.pieces), c.opts.IgnoreCase)
	return err
}

// compileJoined refuses blocks that are valid alone but not together.
// FileCheck takes them to match nothing, which would let a CHECK-NOT pass.
func compileJoined(expr string, fold bool) (*ere.Regexp, error) {
	re, err := ere.Compile(expr, fold)
	if err != nil && !errors.Is(err, ere.ErrTooLarge) {
		return nil, exitOneError{fmt.Errorf("the pattern as a whole is an invalid regex: %w", err)}
	}
	return re, err
}

// joinPieces returns the expression for pieces that hold no variable.
func joinPieces(pieces []piece) string {
	var b strings.Builder
	for _, p := range pieces {
		b.WriteString(p.regex)
		b.WriteString(ere.Quote(p.literal))
	}
	return b.String()
}

type patternParser struct {
	cursor
	*pattern
	symbols *symbols
	line    int
}

func (p *patternParser) parse() error {
	for p.rest != "" {
		var err error
		switch {
		case p.eat("{{"):
			err = p.regexBlock()
		case !p.sees("[[[") && p.eat("[["):
			err = p.variableBlock()
		default:
			n := 1
			for n < len(p.rest) && !strings.HasPrefix(p.rest[n:], "{{") && !strings.HasPrefix(p.rest[n:], "[[") {
				n++
			}
			p.pieces = append(p.pieces, piece{literal: p.rest[:n]})
			p.rest = p.rest[n:]
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *patternParser) regexBlock() error {
	// FileCheck spends a group on a block whenever a '|' comes anywhere after
	// its start, and the count decides which variables can be reused.
	grouped := strings.Contains(p.rest, "|")
	expr, rest, closed := strings.Cut(p.rest, "}}")
	if !closed {
		return errors.New("'{{' has no closing '}}'")
	}
	p.rest = rest
	if expr == "" {
		return errors.New("invalid regex: '{{}}' is empty")
	}
	return p.addRegex(expr, grouped)
}

func (p *patternParser) addRegex(expr string, grouped bool) error {
	if expr != "" {
		groups, err := ere.CountGroups(expr)
		if err != nil {
			return fmt.Errorf("invalid regex '%s': %w", clip(expr), err)
		}
		p.groups += groups
	}
	if grouped {
		p.groups++
		expr = "(" + expr + ")"
	}
	p.pieces = append(p.pieces, piece{regex: expr})
	return nil
}

// blockBody reads through the "]]" that lies outside all brackets.
func (p *patternParser) blockBody() (string, error) {
	depth := 0
	for i := 0; i < len(p.rest); i++ {
		switch b := p.rest[i]; {
		case depth == 0 && strings.HasPrefix(p.rest[i:], "]]"):
			body := p.rest[:i]
			p.rest = p.rest[i+2:]
			return body, nil
		case b == '\\':
			i++
		case b == '[':
			depth++
		case b == ']' && depth == 0:
			return "", exitOneError{errors.New("a ']' inside '[[...]]' closes no '['")}
		case b == ']':
			depth--
		}
	}
	return "", errors.New("'[[' has no closing ']]'")
}

func (p *patternParser) variableBlock() error {
	body, err := p.blockBody()
	if err != nil {
		return err
	}
	name, expr, defines := strings.Cut(body, ":")
	switch {
	case strings.HasPrefix(body, "#"):
		err = p.numberBlock(body[1:])
	case !defines && lineExpression().MatchString(body):
		// The offset of this older form is decimal even with leading zeros.
		err = p.numberBlock(lineExpression().ReplaceAllString(body, "@LINE$1$2"))
	case !isVariableName(name):
		err = errors.New("invalid variable name")
	case defines:
		if err = p.symbols.declareString(name); err == nil {
			p.stringDefs[name] = p.groups + 1
			err = p.addRegex(expr, true)
		}
	case p.stringDefs[name] > 9:
		err = errors.New("only a variable among the first 9 groups can be reused in its own pattern")
	case p.stringDefs[name] > 0:
		p.pieces = append(p.pieces, piece{regex: fmt.Sprintf(`\%d`, p.stringDefs[name])})
	default:
		p.pieces = append(p.pieces, piece{variable: name})
	}
	if err != nil {
		return fmt.Errorf("[[%s]]: %w", clip(body), err)
	}
	return nil
}

func (p *patternParser) numberBlock(text string) error {
	block, err := p.symbols.parseNumberBlock(text, p.line)
	if err != nil {
		return err
	}
	if block.defines != nil {
		p.numberDefs[block.defines] = p.groups + 1
	}
	if block.value == nil {
		return p.addRegex(block.format.wildcard(), block.defines != nil)
	}
	if block.defines != nil {
		p.groups++
	}
	p.pieces = append(p.pieces, piece{number: block})
	return nil
}
