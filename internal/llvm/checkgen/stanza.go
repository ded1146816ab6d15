// Package checkgen writes FileCheck lines for what a rewrite changed.
package checkgen

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/listing"
	"github.com/hotlit/hotlit/internal/llvm/filecheck"
)

// ErrNoChange is a rewrite that leaves nothing to check.
var ErrNoChange = errors.New("the rewrite changed no instruction, so there is nothing to check")

// A change is a rewrite as two listings show it.
type change struct {
	before, after listing.Listing
	replaced      []listing.Line // lines of before that after lacks
	runs          [][2]int       // ranges of after that before lacks
}

func compare(before, after listing.Listing) (change, error) {
	c := change{before: before, after: after}
	kept, listed := map[listing.Origin]bool{}, map[string]bool{}
	for i, line := range after {
		kept[line.Origin], listed[line.Function] = true, true
		switch n := len(c.runs); {
		case !line.IsCode() || line.Origin != 0:
		case n > 0 && c.runs[n-1][1] == i:
			c.runs[n-1][1]++
		default:
			c.runs = append(c.runs, [2]int{i, i + 1})
		}
	}
	c.replaced = slices.DeleteFunc(slices.Clone(before), func(line listing.Line) bool {
		return !line.IsCode() || kept[line.Origin] || !listed[line.Function] // to drop a function replaces nothing
	})
	if len(c.runs) == 0 {
		return c, ErrNoChange
	}
	return c, nil
}

// Stanza returns directives for the stanza command that hold after the rewrite and not before it.
func Stanza(ctx context.Context, before, after listing.Listing) ([]string, error) {
	c, err := compare(before, after)
	if err != nil {
		return nil, err
	}
	var premises []string
	for _, line := range c.replaced {
		premises = append(premises, "BEFORE: "+plain(line))
	}
	// What a patch adds may also stand elsewhere in the input; its neighbours then tell the two apart.
	for _, context := range []int{0, 1} {
		checks := c.directives(context)
		compiled, err := filecheck.Compile(filecheck.Source{Text: []byte(strings.Join(checks, "\n"))}, filecheck.Options{WholeWords: true})
		if err != nil {
			return nil, err
		}
		if compiled.Match(ctx, filecheck.Input{Text: after.Text()}) == nil && compiled.Match(ctx, filecheck.Input{Text: before.Text()}) != nil {
			return append(premises, checks...), nil
		}
	}
	return nil, errors.New("found no checks that tell the rewritten code from the original")
}

func (c change) directives(context int) (lines []string) {
	several := c.after[c.runs[0][0]].Function != c.after[c.runs[len(c.runs)-1][0]].Function
	function, done := "", 0
	for _, run := range c.runs {
		from := done // where FileCheck will search from
		if name := c.after[run[0]].Function; several && name != function {
			function = name
			lines = append(lines, "CHECK-LABEL: <"+name+">:")
			from = slices.IndexFunc(c.after, func(l listing.Line) bool { return l.Function == name })
		}
		// FileCheck takes the first line that matches, so the checks start at one with no earlier twin.
		start := max(run[0]-context, from)
		for start > from && c.after[start].IsCode() && hasTwin(c.after[start], c.after[from:start]) {
			start--
		}
		names := newNamer(c.replaced, c.after[run[0]].Function)
		for i := start; i < min(run[1]+context, len(c.after)); i++ {
			line := c.after[i]
			directive, text := "CHECK: ", plain(line)
			if i == done {
				directive = "CHECK-NEXT: "
			}
			_, label, _ := strings.Cut(text, " <")
			opensWithLabel := i == start && i != from && label != ""
			switch {
			case !line.IsCode() && !opensWithLabel:
				continue
			case !line.IsCode():
				text = "<" + label
			case line.Origin == 0:
				text = names.pattern(text)
			}
			lines = append(lines, directive+text+openEnd(line))
			done = i + 1
		}
	}
	return lines
}

// hasTwin reports whether a check for line could match one of others.
func hasTwin(line listing.Line, others listing.Listing) bool {
	fixed := strings.Fields(line.Text)[0] // its registers may become variables
	if line.Origin != 0 || line.Inst.Family == isa.SOPP {
		fixed, _, _ = strings.Cut(plain(line), "{{")
	}
	return slices.ContainsFunc(others, func(other listing.Line) bool { return strings.HasPrefix(other.Text, fixed) })
}
