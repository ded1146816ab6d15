package html

import (
	"html/template"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// These keep the page small and quick, however much has failed.
const (
	maxCausesInSection = 250
	maxExamplesOfCause = 50
	exampleBytes       = 2 << 20
)

// A causeSection is the new, the mended, the known or the unproven causes.
type causeSection struct {
	ID, Title, Tone, Meaning string
	Causes                   []*cause
	// Total also counts those that are left out.
	Total int
}

type cause struct {
	*result.Group
	// Index is the cause's place among all on the page.
	Index  int
	Spread string
	// Examples have been rendered by the template already, to learn their size.
	Examples []template.HTML
}

// Unshown counts the occurrences that have no example.
func (c *cause) Unshown() int { return len(c.Occurrences) - len(c.Examples) }

type causes struct {
	sections []causeSection
	all      []*cause
	// of has the indices of each entry's causes, the new ones first.
	of map[*result.Entry][]int
}

func newCauses(r *result.Report) *causes {
	c := &causes{of: map[*result.Entry][]int{}}
	groups := r.Groups()
	c.add(r, groups.New, causeSection{
		ID: "new", Title: "New", Tone: "bad",
		Meaning: "Failures that nothing excuses.",
	})
	c.add(r, groups.Mended, causeSection{
		ID: "mended", Title: "Mended", Tone: "good",
		Meaning: "Known failures that are gone. Remove their entries.",
	})
	c.add(r, groups.Known, causeSection{
		ID: "known", Title: "Known", Tone: "doubt",
		Meaning: "Failures that the known failures or the baseline expect.",
	})
	c.add(r, groups.Unproven, causeSection{
		ID: "unproven", Title: "Unproven", Tone: "doubt",
		Meaning: "The verifier could neither accept nor fault these rewrites.",
	})
	return c
}

func (c *causes) add(r *result.Report, groups []*result.Group, section causeSection) {
	for _, group := range groups[:min(len(groups), maxCausesInSection)] {
		next := &cause{Group: group, Index: len(c.all), Spread: terminal.Spread(group, r.Noun())}
		c.all = append(c.all, next)
		section.Causes = append(section.Causes, next)
		for _, o := range group.Occurrences {
			if held := c.of[o.Entry]; len(held) == 0 || held[len(held)-1] != next.Index {
				c.of[o.Entry] = append(held, next.Index)
			}
		}
	}
	if len(groups) > 0 {
		section.Total = len(groups)
		c.sections = append(c.sections, section)
	}
}

// addExamples gives every cause its first example before any has its second, until the room is spent.
func (c *causes) addExamples() error {
	room := exampleBytes
	for round := range maxExamplesOfCause {
		for _, cause := range c.all {
			if round >= len(cause.Occurrences) {
				continue
			}
			var b strings.Builder
			example := struct {
				result.Occurrence
				First bool
			}{cause.Occurrences[round], round == 0}
			if err := templates().ExecuteTemplate(&b, "example", example); err != nil {
				return err
			}
			room -= b.Len()
			if room < 0 {
				return nil
			}
			cause.Examples = append(cause.Examples, template.HTML(b.String()))
		}
	}
	return nil
}
