package filecheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

// A Problem is a line that looks like a check and would never be run.
type Problem struct {
	File    string
	Line    int
	Message string
	// OtherPrefix is set if the line names no selected prefix, so that another test could use it.
	OtherPrefix bool
	// MayBeRemark is set for an unselected prefix in lower case, which is how many remarks start too.
	MayBeRemark bool
}

// Lint reports near misses of directives, and prefixes that are written and
// never selected. selected holds the prefixes of all the FileCheck runs that
// use src, CHECK included if one relies on the default.
func Lint(src Source, selected []string) []Problem {
	text := string(canonical(trimBOM(src.Text), false))
	valid := map[int]bool{}
	for _, prefix := range selected {
		for d, err := range scan(text, []string{prefix}, defaultCommentPrefixes) {
			valid[d.line] = valid[d.line] || err == nil
		}
	}
	var problems []Problem
	reported := map[string]bool{}
	for i, line := range strings.Split(text, "\n") {
		if valid[i+1] || isPlainCode(line, selected) {
			continue
		}
		if problem, found := lintLine(line, selected, reported); found {
			problem.File, problem.Line = src.Name, src.fileLine(i+1)
			problems = append(problems, problem)
		}
	}
	return problems
}

// isPlainCode is a quick test for the commonest line: it has no comment and no colon, and starts unlike any selected prefix.
func isPlainCode(line string, selected []string) bool {
	if strings.ContainsAny(line, "/;#*:") {
		return false
	}
	written := squash(line)
	return !slices.ContainsFunc(selected, func(prefix string) bool { return startsAlike(written, squash(prefix)) })
}

// A phrase is the start of a comment or of a bare line, read as a directive.
type phrase struct {
	head      string // the would-be prefix and suffix
	gap       string // between head and colon
	colon     bool
	rest      string
	inComment bool
}

var (
	leadingComment = lazy.Regexp(`^ ?(?://|/\*|[;#*])[-/*;#! ]*`)
	slashComment   = lazy.Regexp(`(?://|/\*)[-/*! ]*`)
	otherComment   = lazy.Regexp(`[;#][;# ]*`)

	oneWord  = lazy.Regexp(`^(\w[\w-]*(?:\{\w*\})?)(?:( ?)(:)|[ ;：]|$) ?(.*)`)
	twoWords = lazy.Regexp(`^(\w[\w-]* (?:- )?[\w-]+)( ?)(:) ?(.*)`)
	suffixed = lazy.Regexp(`^(.+?)((?:-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?)$`)
)

// phrases returns the ways to read line as a directive, the likeliest first.
func phrases(line string) []phrase {
	var found []phrase
	read := func(text string, inComment bool) {
		shapes := []*regexp.Regexp{twoWords(), oneWord()}
		if !strings.Contains(text, ":") {
			shapes = shapes[1:]
		}
		for _, shape := range shapes {
			if m := shape.FindStringSubmatch(text); m != nil {
				found = append(found, phrase{m[1], m[2], m[3] != "", strings.TrimSpace(m[4]), inComment})
			}
		}
	}
	read(strings.TrimLeft(line, " "), false)
	if !strings.ContainsAny(line, "/;#*") {
		return found
	}
	for _, leader := range []*regexp.Regexp{leadingComment(), slashComment(), otherComment()} {
		if at := leader.FindStringIndex(line); at != nil {
			read(line[at[1]:], true)
			break
		}
	}
	return found
}

// lintLine reports each unselected prefix once, and remembers it in reported.
func lintLine(line string, selected []string, reported map[string]bool) (Problem, bool) {
	for _, p := range phrases(line) {
		meant := p.nearMiss(selected)
		if !p.colon && meant == "" { // as for nearly every instruction and remark
			continue
		}
		parts := suffixed().FindStringSubmatch(p.head)
		prefix, suffix := parts[1], parts[2]
		isSelected := slices.Contains(selected, prefix)
		if p.colon && !isSelected {
			if slices.Contains(keywords, prefix) {
				break
			}
			if suffix == "" && slices.Contains(proseLabels, prefix) {
				continue
			}
		}
		if meant != "" {
			message := fmt.Sprintf("%q is not a directive of any selected prefix; did you mean %q?", p.head+p.gap+":", meant+":")
			if !p.colon {
				message = fmt.Sprintf("%q has no colon, so it checks nothing; did you mean %q?", p.head, meant+":")
			}
			return Problem{Message: message, OtherPrefix: !namesPrefix(line, selected)}, true
		}
		if isSelected || reported[prefix] {
			continue
		}
		if surely := p.isDirective(prefix, suffix, selected); surely || p.isLowerCaseDirective(selected) {
			reported[prefix] = surely
			const advice = "select it with --check-prefix, or put COM: before them"
			message := fmt.Sprintf("no FileCheck run selects the prefix %s, so its checks never run; %s", prefix, advice)
			return Problem{Message: message, OtherPrefix: true, MayBeRemark: !surely}, true
		}
	}
	return Problem{}, false
}

// namesPrefix reports whether a selected prefix starts a word of the line.
func namesPrefix(line string, selected []string) bool {
	words := strings.FieldsFunc(line, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(selected, func(prefix string) bool {
		firstWord, _, _ := strings.Cut(prefix, "-")
		return strings.Contains(line, prefix) && slices.Contains(words, firstWord)
	})
}

// isDirective reports whether p is a well-formed directive rather than prose.
func (p phrase) isDirective(prefix, suffix string, selected []string) bool {
	switch {
	case !p.colon || p.gap != "" || strings.ContainsAny(prefix, " {"):
		return false
	case suffix != "" || prefix == "CHECK":
		return p.inComment || p.rest != "" // not a label
	case !p.inComment || p.rest == "":
		return false
	case prefix != strings.ToUpper(prefix) || isDigit(prefix[0]):
		return false // not written as prefixes are
	case strings.HasPrefix(prefix, "CHECK"):
		return true
	case isProse(p.rest):
		return false
	}
	related := slices.ContainsFunc(selected, func(s string) bool { return stem(s) == stem(prefix) })
	return related || slices.Contains(commonPrefixes, stem(prefix)) || p.endsInPattern()
}

// endsInPattern reports whether what follows the head reads as a pattern, or as a tool's output.
func (p phrase) endsInPattern() bool { return isPattern(p.rest) || toolOutput().MatchString(p.rest) }

// isLowerCaseDirective reports whether a phrase such as "b0: ds_load_b32" is a check. Remarks
// start like that too, so it takes a regex, or a pattern and a selected prefix in the same style.
func (p phrase) isLowerCaseDirective(selected []string) bool {
	opensComment := p.inComment && p.colon && p.gap == ""
	wellFormed := opensComment && !strings.ContainsAny(p.head, " {") && !isDigit(p.head[0])
	upper := strings.ToUpper(p.head)
	if !wellFormed || p.head == upper || slices.Contains(proseLabels, upper) {
		return false
	}
	if regexBlock().MatchString(p.rest) {
		return true
	}
	sameStyle := slices.ContainsFunc(selected, func(prefix string) bool {
		// The steppings A0 and b0 differ only in their first letter.
		sibling := strings.ContainsFunc(prefix, unicode.IsDigit) && strings.EqualFold(prefix[1:], p.head[1:])
		return sibling || prefix != strings.ToUpper(prefix)
	})
	return sameStyle && !register().MatchString(p.head) && p.endsInPattern()
}

// stem returns API for API2 and for API-ERROR.
func stem(prefix string) string {
	first, _, _ := strings.Cut(prefix, "-")
	return strings.TrimRight(first, "0123456789")
}
