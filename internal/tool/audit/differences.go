package audit

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
)

const (
	// maxDiffed bounds the objects whose changes are listed, which takes many times their size.
	maxDiffed = 16 << 20
	// shownSites and shownLines bound what is kept of one object's differences.
	shownSites = 2
	shownLines = 16
	maxSamples = 8
)

// compare fills in the comparisons. The first trial is of the rewriter under test.
func (a *audit) compare(ctx context.Context, record *result.Object, object []byte, trials []*trial, held *result.Object) {
	own := trials[0]
	var changes []verify.Change
	var unlisted error
	differs := func(t result.Trial) bool { return changedBytes(t, own.Trial) }
	if a.Reports.JSON != "" && own.output != nil || held != nil && differs(held.Trial) || len(trials) > 1 && differs(trials[1].Trial) {
		changes, unlisted = a.changes(ctx, object, own.output)
		record.Samples = samples(changes)
	}
	for _, other := range trials[1:] {
		if record.Against = (&result.Comparison{Trial: other.Trial}); differs(other.Trial) {
			was, err := a.changes(ctx, object, other.output)
			record.Against.Differences = explain(differences(was, changes), "every site has the same instructions; only their placement, or data, differs", unlisted, err)
		}
	}
	if held == nil {
		return
	}
	if record.Baseline = (&result.Comparison{Trial: held.Trial}); differs(held.Trial) {
		text := differences(held.Samples, sampled(changes, held))
		record.Baseline.Differences = explain(text, "no site that the baseline keeps as a sample differs; --against compares them all", unlisted)
	}
}

func changedBytes(was, now result.Trial) bool {
	return was.OutputSHA256 != "" && now.OutputSHA256 != "" && was.OutputSHA256 != now.OutputSHA256
}

func (a *audit) changes(ctx context.Context, in, out []byte) ([]verify.Change, error) {
	if len(in) > maxDiffed {
		return nil, fmt.Errorf("the object is over %d MiB; use hotlit diff", maxDiffed>>20)
	}
	return limited(ctx, a, func(context.Context) ([]verify.Change, error) { return verify.Diff(in, out, a.task.Options()) })
}

func explain(text, otherwise string, errs ...error) string {
	for _, err := range errs {
		if err != nil {
			return fmt.Sprintf("the sites cannot be listed: %v\n", err)
		}
	}
	if text == "" {
		return otherwise + "\n"
	}
	return text
}

// samples keeps the first change to each mnemonic, since a patch mostly treats its sites alike.
func samples(changes []verify.Change) (kept []verify.Change) {
	seen := map[string]bool{}
	for _, c := range changes {
		if len(c.Before) == 0 || c.Field != "" {
			continue
		}
		if mnemonic, _, _ := strings.Cut(instruction(c.Before[0]), " "); !seen[mnemonic] && len(kept) < maxSamples {
			seen[mnemonic] = true
			c.Before, c.After = slices.Clone(c.Before[:1]), slices.Clone(c.After[:min(len(c.After), shownLines)])
			kept = append(kept, c)
		}
	}
	return kept
}

// sampled returns the changes at which the baseline's output is known, cut as its samples were.
func sampled(changes []verify.Change, held *result.Object) (kept []verify.Change) {
	if held.OutputSHA256 == held.SHA256 {
		return changes
	}
	for _, c := range changes {
		if slices.ContainsFunc(held.Samples, func(s verify.Change) bool { return siteOf(s) == siteOf(c) }) {
			c.After = c.After[:min(len(c.After), shownLines)]
			kept = append(kept, c)
		}
	}
	return kept
}

type site struct {
	address       uint64
	kernel, field string
}

func siteOf(c verify.Change) site { return site{c.Address, c.Kernel, c.Field} }

// instruction drops what moves with a trampoline: a line's address, and a branch's target.
func instruction(line string) string {
	if _, text, found := strings.Cut(line, "  "); found {
		line = text
	}
	if strings.HasSuffix(line, ">") {
		line, _, _ = strings.Cut(line, " ")
	}
	return line
}

// differences shows the first sites that two rewrites of one input treat differently.
func differences(was, now []verify.Change) string {
	type pair struct {
		verify.Change
		sides [2][]string
	}
	var pairs []*pair
	bySite := map[site]*pair{}
	for side, changes := range [][]verify.Change{was, now} {
		for _, c := range changes {
			p := bySite[siteOf(c)]
			if p == nil {
				p = &pair{Change: c}
				bySite[siteOf(c)], pairs = p, append(pairs, p)
			}
			p.sides[side] = c.After
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p *pair) bool {
		return slices.EqualFunc(p.sides[0], p.sides[1], func(a, b string) bool { return instruction(a) == instruction(b) })
	})
	var b strings.Builder
	for _, p := range pairs[:min(len(pairs), shownSites)] {
		for i, lines := range p.sides {
			if lines == nil {
				lines = p.Before
			}
			if p.sides[i] = lines; len(lines) > shownLines {
				p.sides[i] = append(lines[:shownLines:shownLines], "...")
			}
		}
		shown := p.Change
		shown.Before, shown.After = p.sides[0], p.sides[1]
		text := shown.String()
		if p.Field == "" && len(p.Before) > 0 {
			text = strings.Replace(text, ":\n", ": "+instruction(p.Before[0])+"\n", 1)
		}
		b.WriteString(text)
	}
	if len(pairs) > shownSites {
		fmt.Fprintf(&b, "and %d more\n", len(pairs)-shownSites)
	}
	return b.String()
}
