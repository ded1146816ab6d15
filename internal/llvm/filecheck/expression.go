package filecheck

import (
	"errors"
	"fmt"
	"math/big"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

// maxNumberBits keeps repeated multiplication from exhausting memory.
const maxNumberBits = 1 << 16

var errNumberTooLarge = fmt.Errorf("a number is larger than the limit of %d bits", maxNumberBits)

// A numberBlock is what "[[#" and "]]" enclose.
type numberBlock struct {
	text    string
	format  format
	defines *numberVar  // may be nil
	value   *expression // nil for any number
}

// An expression is a constant, a variable, or a function of two expressions.
type expression struct {
	constant    *big.Int
	variable    *numberVar
	function    string
	left, right *expression
}

var functions = map[string]func(z, x, y *big.Int) *big.Int{
	"add": (*big.Int).Add,
	"sub": (*big.Int).Sub,
	"mul": (*big.Int).Mul,
	"div": (*big.Int).Quo,
	"min": func(_, x, y *big.Int) *big.Int { return pick(x.Cmp(y) < 0, x, y) },
	"max": func(_, x, y *big.Int) *big.Int { return pick(x.Cmp(y) > 0, x, y) },
}

func pick(first bool, x, y *big.Int) *big.Int {
	if first {
		return x
	}
	return y
}

func (e *expression) eval(values numbers) (*big.Int, error) {
	if e.constant != nil {
		return e.constant, nil
	}
	if e.variable != nil {
		if n := values[e.variable.name]; n != nil {
			return n, nil
		}
		return nil, fmt.Errorf("undefined variable: %s", e.variable.name)
	}
	x, err := e.left.eval(values)
	if err != nil {
		return nil, err
	}
	y, err := e.right.eval(values)
	if err != nil {
		return nil, err
	}
	if e.function == "div" && y.Sign() == 0 {
		return nil, errors.New("division by zero")
	}
	n := functions[e.function](new(big.Int), x, y)
	if n.BitLen() > maxNumberBits {
		return nil, errNumberTooLarge
	}
	return n, nil
}

// impliedFormat returns the format that the expression's variables share.
func (e *expression) impliedFormat() (format, error) {
	if e == nil || e.constant != nil {
		return format{}, nil
	}
	if e.variable != nil {
		return e.variable.format, nil
	}
	left, err := e.left.impliedFormat()
	if err != nil {
		return left, err
	}
	right, err := e.right.impliedFormat()
	if err != nil || left.verb == 0 {
		return right, err
	}
	if right.verb != 0 && right != left {
		return left, fmt.Errorf("the variables have the formats %v and %v, so the expression needs its own", left, right)
	}
	return left, nil
}

// parseNumberBlock parses "%format, NAME: == expression", in which every part is optional.
func (s *symbols) parseNumberBlock(text string, line int) (*numberBlock, error) {
	block := &numberBlock{text: text}
	var err error
	if spec, rest, ok := strings.Cut(text, ","); ok && !strings.Contains(spec, "(") {
		if block.format, err = parseFormat(spec); err != nil {
			return nil, err
		}
		text = rest
	}
	name, value, defines := strings.Cut(text, ":")
	if !defines {
		value = text
	}
	p := expressionParser{cursor{strings.Trim(value, blanks)}, s, line}
	if p.eat("==") || p.rest != "" {
		if block.value, err = p.sum(); err != nil {
			return nil, err
		}
		if p.rest != "" {
			return nil, fmt.Errorf("expected '+' or '-' at %q", clip(p.rest))
		}
	}
	if block.format.verb == 0 {
		implied, err := block.value.impliedFormat()
		if err != nil {
			return nil, err
		}
		block.format.verb = 'u'
		if implied.verb != 0 {
			block.format = implied
		}
	}
	if defines {
		block.defines, err = s.declareNumber(strings.Trim(name, blanks), block.format, line)
	}
	return block, err
}

type expressionParser struct {
	cursor
	symbols *symbols
	line    int
}

func (p *expressionParser) sum() (*expression, error) {
	e, err := p.operand()
	for err == nil {
		e = &expression{function: "add", left: e}
		if p.skip(blanks); p.eat("-") {
			e.function = "sub"
		} else if !p.eat("+") {
			return e.left, nil
		}
		e.right, err = p.operand()
	}
	return nil, err
}

func (p *expressionParser) sumThen(closer string) (*expression, error) {
	e, err := p.sum()
	if err == nil && !p.eat(closer) {
		return nil, fmt.Errorf("expected '%s' at %q", closer, clip(p.rest))
	}
	return e, err
}

var integer = lazy.Regexp(`^-?(0[xX][0-9a-fA-F]*|0[bB][01]*|0o[0-7]*|0[0-7]*|[0-9]+)`)

func (p *expressionParser) operand() (*expression, error) {
	if p.skip(blanks); p.eat("(") {
		return p.sumThen(")")
	}
	if p.eat(lineVariable) {
		return &expression{variable: &numberVar{name: lineVariable, format: unsigned}}, nil
	}
	if name := p.variableName(); name != "" {
		if p.skip(blanks); p.eat("(") {
			return p.call(name)
		}
		return p.use(name)
	}
	digits := integer().FindString(p.rest)
	n, ok := new(big.Int).SetString(digits, 0)
	if !ok {
		return nil, fmt.Errorf("expected a number or a variable at %q", clip(p.rest))
	}
	p.eat(digits)
	return &expression{constant: n}, nil
}

func (p *expressionParser) call(name string) (*expression, error) {
	if functions[name] == nil {
		return nil, fmt.Errorf("unknown function %q: there are add, sub, mul, div, min and max", name)
	}
	left, err := p.sumThen(",")
	if err != nil {
		return nil, err
	}
	right, err := p.sumThen(")")
	return &expression{function: name, left: left, right: right}, err
}

func (p *expressionParser) use(name string) (*expression, error) {
	v := p.symbols.numbers[name]
	if v == nil {
		// It may yet be defined by the time this pattern is matched.
		v = &numberVar{name: name, format: unsigned}
		p.symbols.numbers[name] = v
	}
	if p.line != 0 && v.defLine == p.line {
		return nil, fmt.Errorf("the numeric variable %s cannot be used in the pattern that defines it", name)
	}
	return &expression{variable: v}, nil
}
