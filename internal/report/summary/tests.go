package summary

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// ofTests sums up run --against.
func ofTests(r *result.Report) []Section {
	changed := Section{Title: "Another answer here", Columns: []string{"test", "there", "here"}}
	var rewrites, differing, changedTests, uncompared int
	var diffs diffsByKind
	for _, e := range r.Tests {
		if e.Compared == nil || e.Result == result.Unsupported {
			continue
		}
		rewrites, differing = rewrites+e.Compared.Rewrites, differing+e.Compared.Differing
		switch {
		case e.Compared.Rewrites == 0:
			uncompared++
		case e.Compared.Differing > 0:
			changedTests++
		}
		for _, c := range e.Compared.First {
			changed.addRow(e.Place(c.Line), c.There, c.Here)
			diffs.add(Diff{e.Place(c.Line), c.Difference})
		}
	}
	facts := Section{Title: "Compared with the other rewriter"}
	facts.add("rewriter", r.Against.Description)
	facts.add("rewrites", fmt.Sprint(rewrites))
	if differing == 0 {
		facts.add("another answer", "0")
	} else {
		facts.add("another answer", fmt.Sprintf("%d, in %s", differing, terminal.Count(changedTests, "test")))
	}
	facts.add("tests with nothing to compare", nonzero(uncompared))
	return []Section{facts, changed, {Title: differencesTitle, Diffs: diffs.list}}
}

// diffsByKind keeps one difference for each kind of instruction, since a change to a patch shows at all of its sites alike.
type diffsByKind struct {
	list  []Diff
	kinds []string
}

func (k *diffsByKind) add(d Diff) {
	const maxKinds = 10
	kind := d.Remark
	if len(d.Sites) > 0 {
		kind = d.Sites[0].Field + result.Line{Text: d.Sites[0].Original}.Mnemonic()
	}
	hasNothingToShow := len(d.Sites) == 0 && d.Remark == ""
	if !hasNothingToShow && !slices.Contains(k.kinds, kind) && len(k.list) < maxKinds {
		k.list, k.kinds = append(k.list, d), append(k.kinds, kind)
	}
}
