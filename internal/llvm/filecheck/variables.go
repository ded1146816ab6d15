package filecheck

import (
	"errors"
	"fmt"
	"maps"
	"math/big"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/llvm/filecheck/ere"
)

// lineExpression is what [[...]] accepts of numbers without a '#'.
var lineExpression = lazy.Regexp(`^@LINE(?:([-+]-?)0*([0-9]+))?$`)

const lineVariable = "@LINE"

type numberVar struct {
	name    string
	format  format
	defLine int // of its first definition; 0 if that is not in the file
}

// symbols is what the parser knows of variables.
type symbols struct {
	strings map[string]bool
	numbers map[string]*numberVar
}

func newSymbols() *symbols { return &symbols{map[string]bool{}, map[string]*numberVar{}} }

type numbers map[string]*big.Int

// variables holds the values at one point of a run.
type variables struct {
	strings map[string]string
	numbers numbers
}

func (v variables) clone() variables { return variables{maps.Clone(v.strings), maps.Clone(v.numbers)} }

func (v variables) forgetLocals() {
	maps.DeleteFunc(v.strings, func(name, _ string) bool { return name[0] != '$' })
	maps.DeleteFunc(v.numbers, func(name string, _ *big.Int) bool { return name[0] != '$' })
}

// variableName reads a name, or nothing.
func (c *cursor) variableName() string {
	after := *c
	after.eat("$")
	if word := after.take(ere.IsWord); word == "" || isDigit(word[0]) {
		return ""
	}
	name := c.rest[:len(c.rest)-len(after.rest)]
	*c = after
	return name
}

func isVariableName(s string) bool {
	c := cursor{s}
	return c.variableName() != "" && c.rest == ""
}

func (s *symbols) declareString(name string) error {
	if s.numbers[name] != nil {
		return fmt.Errorf("%s is already a numeric variable", name)
	}
	s.strings[name] = true
	return nil
}

func (s *symbols) declareNumber(name string, f format, line int) (*numberVar, error) {
	v := s.numbers[name]
	switch {
	case !isVariableName(name):
		return nil, fmt.Errorf("invalid variable name %q", name)
	case s.strings[name]:
		return nil, fmt.Errorf("%s is already a string variable", name)
	case v == nil:
		v = &numberVar{name, f, line}
		s.numbers[name] = v
	case v.format != f:
		return nil, fmt.Errorf("%s had the format %v before, and has %v here", name, v.format, f)
	}
	return v, nil
}

// define applies one -D.
func (s *symbols) define(def string, vars variables) error {
	name, value, ok := strings.Cut(def, "=")
	if !ok {
		return errors.New("a definition needs an '='")
	}
	if name, ok := strings.CutPrefix(name, "#"); ok {
		block, err := s.parseNumberBlock(name+":"+value, 0)
		if err != nil {
			return err
		}
		if block.value == nil || block.defines == nil {
			return errors.New("a numeric definition needs a name and a value")
		}
		vars.numbers[block.defines.name], err = block.value.eval(vars.numbers)
		return err
	}
	if !isVariableName(name) {
		return fmt.Errorf("invalid variable name %q", name)
	}
	if _, defined := vars.strings[name]; !defined { // FileCheck keeps the first
		vars.strings[name] = value
	}
	return s.declareString(name)
}

// substitute returns pieces with each variable and expression replaced by its value.
func (v variables) substitute(pieces []piece) ([]piece, error) {
	out, size := make([]piece, len(pieces)), 0
	for i, p := range pieces {
		out[i] = p
		if !p.substitutes() {
			continue
		}
		text, err := v.valueOf(p)
		if err != nil {
			return nil, err
		}
		size += len(text)
		if size > ere.MaxSize {
			return nil, ere.ErrTooLarge
		}
		out[i] = piece{literal: text}
		if p.number != nil && p.number.defines != nil {
			out[i] = piece{regex: "(" + text + ")"}
		}
	}
	return out, nil
}

func (v variables) valueOf(p piece) (string, error) {
	if p.number == nil {
		text, ok := v.strings[p.variable]
		if !ok {
			return "", fmt.Errorf("undefined variable: %s", p.variable)
		}
		return text, nil
	}
	n, err := p.number.value.eval(v.numbers)
	if err != nil {
		return "", err
	}
	return p.number.format.print(n)
}
