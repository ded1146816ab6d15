package filecheck

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A Problem is a line that looks like a check and is not one.
type Problem struct {
	File    string
	Line    int
	Message string
}

var suffixed = regexp.MustCompile(`^\s*(?://|;|#)\s*([A-Z][\w-]*)-(?:NEXT|SAME|NOT|DAG|LABEL|EMPTY):`)

// Lint reports prefixes that are written and never selected.
func Lint(src Source, selected []string) []Problem {
	var problems []Problem
	for i, line := range strings.Split(string(trimBOM(src.Text)), "\n") {
		if m := suffixed.FindStringSubmatch(line); m != nil && !slices.Contains(selected, m[1]) {
			problems = append(problems, Problem{src.Name, src.fileLine(i + 1), fmt.Sprintf("no FileCheck run selects the prefix %s", m[1])})
		}
	}
	return problems
}
