package ere

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

type nodeKind uint8

const (
	nodeSet nodeKind = iota
	nodeAnchor
	nodeSequence
	nodeChoice
	nodeRepeat
	nodeGroup
	nodeBackref // subs holds the body of its group
)

type anchor uint8

const (
	lineStart anchor = iota
	lineEnd
	wordStart
	wordEnd
)

const (
	unbounded = -1
	maxCount  = 255
)

type node struct {
	kind     nodeKind
	set      byteSet
	anchor   anchor
	group    int
	min, max int
	subs     []*node
}

type parser struct {
	rest       string
	fold       bool
	depth      int
	groups     []*node // nil while a group is open
	referenced []int
	anchors    anchorRule
}

func (p *parser) eat(s string) (ok bool) {
	p.rest, ok = strings.CutPrefix(p.rest, s)
	return ok
}

func (p *parser) sees(s string) bool { return strings.HasPrefix(p.rest, s) }

func (p *parser) next() byte {
	b := p.rest[0]
	p.rest = p.rest[1:]
	return b
}

func (p *parser) parse() (*node, error) {
	if len(p.rest) > 2*MaxSize {
		return nil, ErrTooLarge
	}
	n, err := p.choice()
	if err == nil && p.rest != "" {
		return nil, errors.New("')' closes no group")
	}
	return n, err
}

func (p *parser) choice() (*node, error) {
	choice := &node{kind: nodeChoice}
	for more := true; more; more = p.eat("|") {
		seq := &node{kind: nodeSequence}
		for p.rest != "" && !p.sees("|") && !p.sees(")") {
			n, err := p.repetition()
			if err != nil {
				return nil, err
			}
			if n.kind != nodeRepeat || n.max != 0 {
				seq.subs = append(seq.subs, n)
			}
		}
		if len(seq.subs) == 0 {
			return nil, errors.New("empty expression or alternative")
		}
		choice.subs = append(choice.subs, seq)
	}
	if len(choice.subs) == 1 {
		return choice.subs[0], nil
	}
	return choice, nil
}

func (p *parser) seesRepetition() bool {
	if p.sees("{") {
		return len(p.rest) > 1 && isDigit(p.rest[1])
	}
	return p.sees("*") || p.sees("+") || p.sees("?")
}

func (p *parser) repetition() (*node, error) {
	if p.seesRepetition() {
		return nil, fmt.Errorf("%q has nothing to repeat", p.rest[0])
	}
	n, err := p.atom()
	if err != nil || !p.seesRepetition() {
		return n, err
	}
	if n.kind == nodeAnchor && n.anchor == lineStart {
		return nil, errors.New("'^' cannot be repeated")
	}
	rep := &node{kind: nodeRepeat, max: unbounded, subs: []*node{n}}
	switch p.next() {
	case '+':
		rep.min = 1
	case '?':
		rep.max = 1
	case '{':
		rep.min = p.count()
		if !p.eat(",") {
			rep.max = rep.min
		} else if p.rest != "" && isDigit(p.rest[0]) {
			rep.max = p.count()
		}
		if !p.eat("}") {
			return nil, errors.New("a repetition count lacks its '}'")
		}
		if max(rep.min, rep.max) > maxCount || rep.max != unbounded && rep.max < rep.min {
			return nil, fmt.Errorf("repetition counts must be in order and at most %d", maxCount)
		}
	}
	return rep, nil
}

func (p *parser) count() int {
	n := 0
	for p.rest != "" && isDigit(p.rest[0]) {
		n = min(n*10+int(p.next()-'0'), maxCount+1)
	}
	return n
}

func (p *parser) atom() (*node, error) {
	switch {
	case p.eat("("):
		return p.group()
	case p.eat("^"):
		p.anchors.starts++
		return &node{kind: nodeAnchor, anchor: lineStart}, nil
	case p.eat("$"):
		p.anchors.ends++
		return &node{kind: nodeAnchor, anchor: lineEnd}, nil
	case p.eat("[[:<:]]"):
		return &node{kind: nodeAnchor, anchor: wordStart}, nil
	case p.eat("[[:>:]]"):
		return &node{kind: nodeAnchor, anchor: wordEnd}, nil
	case p.eat("."):
		return &node{set: byteSet{}.complementOnLine()}, nil
	case p.eat("["):
		set, err := p.bracket()
		return &node{set: set}, err
	case p.eat(`\`):
		if p.rest == "" {
			return nil, errors.New("a backslash ends the expression")
		}
		if '1' <= p.rest[0] && p.rest[0] <= '9' {
			return p.backref(int(p.next() - '0'))
		}
	}
	n := &node{}
	n.set.add(p.next())
	if p.fold {
		n.set = n.set.bothCases()
	}
	return n, nil
}

func (p *parser) group() (*node, error) {
	p.depth++
	if p.depth > maxDepth {
		return nil, ErrTooLarge
	}
	p.groups = append(p.groups, nil)
	n := &node{kind: nodeGroup, group: len(p.groups)}
	if p.rest != "" && !p.sees(")") {
		body, err := p.choice()
		if err != nil {
			return nil, err
		}
		n.subs = []*node{body}
	}
	if !p.eat(")") {
		return nil, errors.New("'(' is not closed")
	}
	p.depth--
	p.groups[n.group-1] = n
	return n, nil
}

func (p *parser) backref(group int) (*node, error) {
	if group > len(p.groups) || p.groups[group-1] == nil {
		return nil, fmt.Errorf(`\%d refers to no closed group`, group)
	}
	if !slices.Contains(p.referenced, group) {
		p.referenced = append(p.referenced, group)
	}
	return &node{kind: nodeBackref, group: group, subs: p.groups[group-1].subs}, nil
}
