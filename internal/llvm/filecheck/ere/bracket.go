package ere

import (
	"errors"
	"fmt"
	"strings"
)

// classes gives each named class as pairs of first and last byte.
var classes = map[string]string{
	"alnum":  "09AZaz",
	"alpha":  "AZaz",
	"blank":  "  \t\t",
	"cntrl":  "\x01\x1f\x7f\x7f",
	"digit":  "09",
	"graph":  "!~",
	"lower":  "az",
	"print":  " ~",
	"punct":  "!/:@[`{~",
	"space":  "  \t\r",
	"upper":  "AZ",
	"xdigit": "09AFaf",
}

var errOpenBracket = errors.New("'[' is not closed")

// bracket parses what follows a '['. A backslash is an ordinary member here.
func (p *parser) bracket() (byteSet, error) {
	var set byteSet
	negated := p.eat("^")
	if p.sees("]") || p.sees("-") {
		set.add(p.next())
	}
	for !p.eat("]") {
		if p.eat("-]") {
			set.add('-')
			break
		}
		if err := p.bracketTerm(&set); err != nil {
			return set, err
		}
	}
	if p.fold {
		set = set.bothCases()
	}
	if negated {
		set = set.complementOnLine()
	}
	return set, nil
}

func (p *parser) bracketTerm(set *byteSet) error {
	switch {
	case p.sees("-"):
		return errors.New("a '-' in brackets must come first, come last or form a range")
	case p.eat("[:"):
		name, rest, closed := strings.Cut(p.rest, ":]")
		ranges, known := classes[name]
		if !closed || !known {
			return fmt.Errorf("unknown character class %q", name)
		}
		for i := 0; i < len(ranges); i += 2 {
			set.addRange(ranges[i], ranges[i+1])
		}
		p.rest = rest
		return nil
	case p.eat("[="):
		if p.sees("-") || p.sees("]") {
			return errors.New("invalid equivalence class")
		}
		b, err := p.collatingElement("=]")
		set.add(b)
		return err
	}
	lo, err := p.bracketByte()
	hi := lo
	if err == nil && !p.sees("-]") && p.eat("-") {
		hi, err = p.bracketByte()
	}
	if err != nil {
		return err
	}
	if lo > hi {
		return fmt.Errorf("the range %q-%q runs backwards", lo, hi)
	}
	set.addRange(lo, hi)
	return nil
}

func (p *parser) bracketByte() (byte, error) {
	switch {
	case p.rest == "":
		return 0, errOpenBracket
	case p.eat("[."):
		return p.collatingElement(".]")
	}
	return p.next(), nil
}

func (p *parser) collatingElement(closer string) (byte, error) {
	name, rest, closed := strings.Cut(p.rest, closer)
	if !closed {
		return 0, errOpenBracket
	}
	if len(name) != 1 {
		return 0, fmt.Errorf("the collating element %q is not supported: write the character itself", name)
	}
	p.rest = rest
	return name[0], nil
}
