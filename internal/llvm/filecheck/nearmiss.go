package filecheck

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/lazy"
)

var (
	separators = strings.NewReplacer("-", "", "_", "", " ", "")
	countTail  = lazy.Regexp(`\d+$`)
)

// nearMiss returns the directive that p was most likely meant to be, or "".
func (p phrase) nearMiss(selected []string) string {
	head, modifier, _ := strings.Cut(p.head, "{")
	if modifier != "" {
		modifier = "{LITERAL}"
	}
	written := squash(head)
	selected = slices.DeleteFunc(slices.Clone(selected), func(prefix string) bool { return !startsAlike(written, squash(prefix)) })
	if len(selected) == 0 {
		return ""
	}
	tails := []string{"", "-COUNT-" + countTail().FindString(head)}
	for _, k := range suffixes {
		tails = append(tails, "-"+string(k))
	}
	for _, typos := range []int{0, 1} {
		for _, prefix := range selected {
			for _, tail := range tails {
				if !spells(written, squash(prefix+tail), typos) {
					continue
				}
				if !p.couldMean(prefix, tail+modifier, typos) {
					continue
				}
				if tail == "-COUNT-" {
					tail += "n"
				}
				return prefix + tail + modifier
			}
		}
	}
	return ""
}

// spells reports whether written is meant with so many typos, which are none or one.
func spells(written, meant string, typos int) bool {
	if typos == 0 {
		return written == meant
	}
	const shortestWithTypo = 4 // Too many words are one typo away from a shorter name.
	return len(meant) >= shortestWithTypo && oneTypoApart(written, meant)
}

// startsAlike rules out most words quickly: one typo leaves one of a prefix's first two letters among a word's first two.
func startsAlike(word, prefix string) bool {
	const letters = 2
	return len(prefix) < letters || strings.ContainsAny(word[:min(len(word), letters)], prefix[:letters])
}

func squash(s string) string { return strings.ToUpper(separators.Replace(s)) }

// couldMean weighs a likeness: the less the head looks like a directive, the
// more the rest must look like a pattern.
func (p phrase) couldMean(prefix, tail string, typos int) bool {
	rightCase := strings.HasPrefix(p.head, prefix) || p.head == strings.ToUpper(p.head)
	lacksPattern := p.rest == "" && tail != "-EMPTY"
	isOrdinaryWord := !rightCase && !strings.Contains(p.head, "-")
	if !p.inComment && (lacksPattern || isOrdinaryWord) {
		return false // a label or a YAML key
	}
	mistakes := count(!rightCase, !p.colon, typos > 0)
	if tail == "" && (p.rest == "" || mistakes > 1) {
		return false // "Check that ..."
	}

	hasTellingName := tail != "" || prefix == "CHECK"
	signsFor := count(rightCase, p.colon, hasTellingName)
	likeLabel := !p.inComment && tail == ""
	likeSentence := !rightCase && strings.Contains(p.head, " ")
	likeOtherWord := typos > 0 && !p.colon
	signsAgainst := count(likeLabel, likeSentence, likeOtherWord)
	const certain, likely = 3, 2
	switch signsFor - signsAgainst {
	case certain:
		return true
	case likely:
		return mistakes == 0 || !isProse(p.rest)
	}
	return isPattern(p.rest)
}

func count(conditions ...bool) (n int) {
	for _, c := range conditions {
		if c {
			n++
		}
	}
	return n
}

// oneTypoApart reports whether a and b differ by one changed, added or
// dropped letter, or by two neighbours swapped.
func oneTypoApart(a, b string) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(a) == 2 && len(b) == 2 {
		return a[0] == b[1] && a[1] == b[0]
	}
	return max(len(a), len(b)) == 1
}
