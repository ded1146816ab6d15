// Package shell runs the RUN lines of a LIT test.
//
// lit gives them to bash. This package runs a small part of bash's language
// itself, because a command that starts in hotlit's process can be cached,
// watched for crashes and accounted for. The part is a list of what is allowed,
// so what nobody thought of is outside it:
//
//	line     = pipeline { (";" | "&&" | "||") pipeline }
//	pipeline = [ "!" ] ( command | "(" line ")" ) { "|" command }
//	command  = word { word | redirection }
//
// A word is made of plain characters and quoted text in which nothing expands.
// A test with any line outside this grammar goes to bash whole.
package shell

import (
	"errors"
	"fmt"
)

// A Line is a RUN line that is inside the grammar.
type Line struct{ pipelines []pipeline }

type pipeline struct {
	// after is the operator between the pipeline before and this one.
	after   operator
	negated bool
	stages  []stage
}

// A stage is a subshell or a command.
type stage struct {
	subshell     *Line
	args         []string
	redirections []redirection
}

type redirection struct {
	operator operator
	file     string // empty if the operator copies a stream
}

// Parse returns the line, or says what in it only bash can run.
func Parse(text string) (*Line, error) {
	tokens, err := scan(text)
	if err != nil {
		return nil, err
	}
	p := parser{tokens: tokens}
	line, err := p.line()
	if err == nil && len(p.tokens) > 0 {
		err = p.unexpected()
	}
	return line, err
}

type parser struct {
	tokens     []token
	inSubshell bool
}

// take consumes the next token if it is one of the operators.
func (p *parser) take(operators ...operator) (operator, bool) {
	for _, op := range operators {
		if len(p.tokens) > 0 && p.tokens[0].operator == op {
			p.tokens = p.tokens[1:]
			return op, true
		}
	}
	return "", false
}

// word consumes the next token if it is a word.
func (p *parser) word() (string, bool) {
	if len(p.tokens) == 0 || p.tokens[0].operator != "" {
		return "", false
	}
	word := p.tokens[0].word
	p.tokens = p.tokens[1:]
	return word, true
}

func (p *parser) unexpected() error {
	if len(p.tokens) == 0 {
		return errors.New("an unfinished command")
	}
	next := p.tokens[0]
	return fmt.Errorf("an unexpected %s%s", next.operator, next.word)
}

func (p *parser) line() (*Line, error) {
	line := &Line{}
	for after, more := then, true; more; after, more = p.take(then, and, or) {
		next, err := p.pipeline()
		if err != nil {
			return nil, err
		}
		next.after = after
		line.pipelines = append(line.pipelines, next)
	}
	return line, nil
}

func (p *parser) pipeline() (pipeline, error) {
	_, negated := p.take(bang)
	next, err := p.subshellOrCommand()
	stages := []stage{next}
	for err == nil {
		if _, more := p.take(pipe); !more {
			break
		}
		next, err = p.command()
		stages = append(stages, next)
	}
	return pipeline{negated: negated, stages: stages}, err
}

// A subshell takes no redirection: under lit, 2>&1 there would also carry bash's trace.
func (p *parser) subshellOrCommand() (stage, error) {
	if p.inSubshell {
		return p.command()
	}
	if _, opened := p.take(openParen); !opened {
		return p.command()
	}
	p.inSubshell = true
	line, err := p.line()
	p.inSubshell = false
	if err != nil {
		return stage{}, err
	}
	if _, closed := p.take(closeParen); !closed {
		return stage{}, p.unexpected()
	}
	return stage{subshell: line}, nil
}

func (p *parser) command() (stage, error) {
	name, found := p.word()
	if !found {
		return stage{}, p.unexpected()
	}
	s := stage{args: []string{name}}
	for {
		if word, found := p.word(); found {
			s.args = append(s.args, word)
		} else if op, found := p.take(bang); found { // a plain word here
			s.args = append(s.args, string(op))
		} else if op, found := p.take(errToOut, outToErr); found {
			s.redirections = append(s.redirections, redirection{operator: op})
		} else if op, found := p.take(readIn, writeOut, appendOut, writeErr); found {
			file, found := p.word()
			if !found {
				return stage{}, p.unexpected()
			}
			s.redirections = append(s.redirections, redirection{op, file})
		} else {
			return s, checkCommand(s.args)
		}
	}
}
