package lit

import (
	"errors"
	"strings"
)

// conditionals resolves %if COND %{ ... %} %else %{ ... %}. Inside a branch it stops at the closing %}.
func conditionals(text string, test func(string) (bool, error), depth int) (done, rest string, err error) {
	for {
		start, end := strings.Index(text, "%if "), strings.Index(text, "%}")
		switch {
		case depth > maxNesting:
			return "", "", errors.New("%if is nested too deeply")
		case depth > 0 && end < 0:
			return "", "", errors.New("%} is missing from %if")
		case depth > 0 && (start < 0 || end < start):
			return done + text[:end], text[end+2:], nil
		case start < 0:
			return done + text, "", nil
		}
		condition, after, opened := strings.Cut(text[start+len("%if "):], "%{")
		if !opened {
			return "", "", errors.New("%{ is missing from %if")
		}
		holds, err := test(condition)
		if err != nil {
			return "", "", err
		}
		branches := map[bool]string{}
		if branches[true], after, err = conditionals(after, test, depth+1); err != nil {
			return "", "", err
		}
		if other, found := strings.CutPrefix(strings.TrimLeft(after, " \t"), "%else"); found {
			if other, opened = strings.CutPrefix(strings.TrimLeft(other, " \t"), "%{"); !opened {
				return "", "", errors.New("%{ is missing from %else")
			}
			if branches[false], after, err = conditionals(other, test, depth+1); err != nil {
				return "", "", err
			}
		}
		done, text = done+text[:start]+branches[holds], after
	}
}
