package lit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/test/session"
)

// A directive is one keyword's text, with its continuations joined.
type directive struct {
	keyword string
	line    int
	text    string
}

// A file is what lit reads from a test.
type file struct {
	script     []directive // RUN, DEFINE and REDEFINE, in order
	conditions []directive // REQUIRES, UNSUPPORTED and XFAIL, one for each expression
	retries    int
}

var keywords = []string{"RUN:", "XFAIL:", "REQUIRES:", "UNSUPPORTED:", "ALLOW_RETRIES:", "END.", "DEFINE:", "REDEFINE:"}

// firstKeyword finds a keyword anywhere in a line, as lit does.
func firstKeyword(line string) (keyword, rest string) {
	first := len(line)
	for _, k := range keywords {
		if i := strings.Index(line, k); i >= 0 && i < first {
			first, keyword = i, k
		}
	}
	return keyword, strings.TrimRight(line[first+len(keyword):], "\r\n")
}

// A draft is a directive that later lines may continue. Its text grows in place, so that joining takes linear time.
type draft struct {
	keyword string
	line    int
	text    []byte
}

type parser struct {
	script, conditions []draft
	retries            int
	hasRetries         bool
}

func parse(ctx context.Context, name, text string) (f *file, err error) {
	var p parser
	number := 0
	for line := range strings.Lines(text) {
		number++
		keyword, rest := firstKeyword(line)
		if keyword == "END." && strings.TrimSpace(rest) == "" {
			break
		}
		if err = context.Cause(ctx); err == nil {
			err = p.add(directive{keyword, number, rest})
		}
		if err != nil {
			return nil, &session.Located{File: name, Line: number, Err: err}
		}
	}
	f = &file{retries: p.retries}
	if f.script, err = finish(name, p.script); err != nil {
		return nil, err
	}
	if f.conditions, err = finish(name, p.conditions); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(f.script, func(d directive) bool { return d.keyword == "RUN:" }) {
		return nil, fmt.Errorf("%s: the test has no RUN: line; a file that is only an input belongs in Inputs/", name)
	}
	return f, nil
}

func finish(name string, drafts []draft) (directives []directive, err error) {
	for _, d := range drafts {
		if bytes.HasSuffix(d.text, []byte(`\`)) {
			return nil, &session.Located{File: name, Line: d.line, Err: fmt.Errorf(`%s ends with \ and is not continued`, d.keyword)}
		}
		directives = append(directives, directive{d.keyword, d.line, string(d.text)})
	}
	return directives, nil
}

func (p *parser) add(d directive) error {
	switch d.keyword {
	case "RUN:", "DEFINE:", "REDEFINE:":
		return p.addToScript(d)
	case "XFAIL:", "REQUIRES:", "UNSUPPORTED:":
		p.addConditions(d)
	case "ALLOW_RETRIES:":
		if p.hasRetries {
			return errors.New("the test has more than one ALLOW_RETRIES: line")
		}
		retries, err := strconv.Atoi(strings.TrimSpace(d.text))
		if err != nil || retries < 0 {
			return fmt.Errorf("ALLOW_RETRIES: wants a number, not %q", d.text)
		}
		p.retries, p.hasRetries = retries, true
	}
	return nil
}

func (p *parser) addToScript(d directive) error {
	text := strings.TrimRight(lineNumbers(d.text, d.line), " \t\f\v")
	switch last := continued(p.script, d.keyword); {
	case last == nil:
		p.script = append(p.script, draft{d.keyword, d.line, []byte(text)})
	case d.keyword == "RUN:":
		last.text = append(last.text, text...)
	case text == "":
		return errors.New("the continuation of a substitution is empty")
	default:
		last.text = append(bytes.TrimSpace(last.text), " "+strings.TrimSpace(text)...)
	}
	return nil
}

func (p *parser) addConditions(d directive) {
	for part := range strings.SplitSeq(d.text, ",") {
		if part = strings.TrimSpace(part); part == "" {
			continue
		}
		if last := continued(p.conditions, d.keyword); last != nil {
			last.text = append(last.text, part...)
		} else {
			p.conditions = append(p.conditions, draft{d.keyword, d.line, []byte(part)})
		}
	}
}

// continued returns the last directive, less its backslash, if keyword continues it.
func continued(list []draft, keyword string) *draft {
	if len(list) == 0 {
		return nil
	}
	last := &list[len(list)-1]
	text, open := bytes.CutSuffix(last.text, []byte(`\`))
	if !open || last.keyword != keyword {
		return nil
	}
	last.text = text
	return last
}

var lineNumber = lazy.Regexp(`%\(line(?: *([+-]) *(\d+))?\)`)

// lineNumbers expands %(line) and %(line+N).
func lineNumbers(text string, line int) string {
	if !strings.Contains(text, "%(line") {
		return text
	}
	return lineNumber().ReplaceAllStringFunc(text, func(found string) string {
		m := lineNumber().FindStringSubmatch(found)
		offset, _ := strconv.Atoi(m[1] + m[2])
		return strconv.Itoa(line + offset)
	})
}
