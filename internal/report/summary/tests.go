package summary

import (
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// ofTests sums up run --against.
func (o Options) ofTests(r *result.Report) []Section {
	changed := Section{Title: "Another answer here", Columns: []string{"test", "there", "here"}}
	var rewrites, differing, changedTests, uncompared int
	var diffs []Diff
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
			if bothGaveOutput := len(c.Sites) > 0 || c.Remark != ""; bothGaveOutput {
				diffs = append(diffs, Diff{e.Place(c.Line), c.Difference})
			}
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
	if o.Detailed {
		diffs = diffs[:min(len(diffs), detailedDiffs)]
	} else {
		diffs = oneOfEachKind(diffs)
	}
	return []Section{facts, changed, {Title: differencesTitle, Diffs: diffs}}
}

// oneOfEachKind keeps a few differences that are not alike, since a change to a patch shows at all of its sites.
func oneOfEachKind(all []Diff) (kept []Diff) {
	const maxKinds = 10
	seen := map[string]bool{}
	for _, d := range all {
		if kind := kindOf(d); !seen[kind] && len(kept) < maxKinds {
			seen[kind] = true
			kept = append(kept, d)
		}
	}
	return kept
}

// kindOf names the first site's instruction without its widths and types, as in ds_load_2addr.
func kindOf(d Diff) string {
	const significantParts = 3
	if len(d.Sites) == 0 {
		return d.Remark
	}
	parts := strings.Split(result.Line{Text: d.Sites[0].Original}.Mnemonic(), "_")
	return d.Sites[0].Field + strings.Join(parts[:min(len(parts), significantParts)], "_")
}
