package lit

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/internal/test/session"
)

// A directive is one keyword's text, with its continuations joined.
type directive struct {
	keyword string
	line    int
	text    string
	step    session.Step // of a RUN line whose substitutions have been made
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

func parse(name, text string) (*file, error) {
	f := &file{retries: -1}
	number := 0
	for line := range strings.Lines(text) {
		number++
		keyword, rest := firstKeyword(line)
		if keyword == "END." && strings.TrimSpace(rest) == "" {
			break
		}
		if err := f.add(directive{keyword: keyword, line: number, text: rest}); err != nil {
			return nil, &session.Located{File: name, Line: number, Err: err}
		}
	}
	hasRun := false
	for _, d := range append(f.script, f.conditions...) {
		if hasRun = hasRun || d.keyword == "RUN:"; strings.HasSuffix(d.text, `\`) {
			return nil, &session.Located{File: name, Line: d.line, Err: fmt.Errorf(`%s ends with \ and is not continued`, d.keyword)}
		}
	}
	if !hasRun {
		return nil, fmt.Errorf("%s: the test has no RUN: line; a file that is only an input belongs in Inputs/", name)
	}
	return f, nil
}

func (f *file) add(d directive) (err error) {
	switch d.keyword {
	case "RUN:", "DEFINE:", "REDEFINE:":
		d.text = strings.TrimRight(lineNumbers(d.text, d.line), " \t\f\v")
		if last := continued(f.script, d.keyword); last == nil {
			f.script = append(f.script, d)
		} else if d.keyword == "RUN:" {
			last.text += d.text
		} else if d.text == "" {
			return errors.New("the continuation of a substitution is empty")
		} else {
			last.text = strings.TrimSpace(last.text) + " " + strings.TrimSpace(d.text)
		}
	case "XFAIL:", "REQUIRES:", "UNSUPPORTED:":
		for part := range strings.SplitSeq(d.text, ",") {
			if part = strings.TrimSpace(part); part == "" {
				continue
			}
			if last := continued(f.conditions, d.keyword); last != nil {
				last.text += part
			} else {
				f.conditions = append(f.conditions, directive{keyword: d.keyword, line: d.line, text: part})
			}
		}
	case "ALLOW_RETRIES:":
		if f.retries >= 0 {
			return errors.New("the test has more than one ALLOW_RETRIES: line")
		}
		if f.retries, err = strconv.Atoi(strings.TrimSpace(d.text)); err != nil || f.retries < 0 {
			return fmt.Errorf("ALLOW_RETRIES: wants a number, not %q", d.text)
		}
	}
	return nil
}

// continued returns the last directive, less its backslash, if keyword continues it.
func continued(list []directive, keyword string) *directive {
	if len(list) == 0 {
		return nil
	}
	last := &list[len(list)-1]
	text, open := strings.CutSuffix(last.text, `\`)
	if !open || last.keyword != keyword {
		return nil
	}
	last.text = text
	return last
}

func lineNumbers(text string, line int) string {
	if !strings.Contains(text, "%(line") {
		return text
	}
	pattern := regexp.MustCompile(`%\(line(?: *([+-]) *(\d+))?\)`)
	return pattern.ReplaceAllStringFunc(text, func(found string) string {
		m := pattern.FindStringSubmatch(found)
		offset, _ := strconv.Atoi(m[1] + m[2])
		return strconv.Itoa(line + offset)
	})
}
