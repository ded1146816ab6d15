package audit

import (
	"cmp"
	"context"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/sites"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// maxSamples and sampleLines bound what a report keeps of one object's output.
const (
	maxSamples  = 8
	sampleLines = 16
)

// compare fills in the comparisons. The first trial is of the rewriter under test.
func (a *audit) compare(ctx context.Context, record *result.Object, object []byte, trials []*trial, held *result.Object) {
	own := trials[0]
	wantsSamples := a.Reports.JSON != "" && own.output != nil
	differsFromOther := len(trials) > 1 && own.OtherBytes(trials[1].Trial)
	differsFromHeld := held != nil && own.OtherBytes(held.Trial)
	var changes []verify.Change
	var unlisted error
	if wantsSamples || differsFromOther || differsFromHeld {
		changes, unlisted = a.changes(ctx, object, own.output)
		record.Samples = samples(changes)
	}
	if len(trials) > 1 {
		record.Against = &result.Comparison{Trial: trials[1].Trial}
	}
	if differsFromOther {
		theirs, err := a.changes(ctx, object, trials[1].output)
		setDifference(record.Against, sites.Difference(theirs, changes), cmp.Or(unlisted, err))
	}
	if held != nil {
		record.Baseline = &result.Comparison{Trial: held.Trial}
	}
	if differsFromHeld {
		d := sites.Difference(held.Samples, sampled(changes, held))
		if len(d.Sites) == 0 {
			d.Remark = "no site that the baseline keeps as a sample differs; --against compares them all"
		}
		setDifference(record.Baseline, d, unlisted)
	}
}

func setDifference(c *result.Comparison, d result.Difference, unlisted error) {
	if unlisted != nil {
		d = sites.Unlisted(unlisted)
	}
	c.Difference, c.Differences = d, terminal.Difference(d, "", terminal.DefaultWidth)
}

func (a *audit) changes(ctx context.Context, in, out []byte) ([]verify.Change, error) {
	return limited(ctx, a, func(context.Context) ([]verify.Change, error) { return sites.Changes(in, out, a.task.Options()) })
}

// samples keeps the first change to each mnemonic, since a patch mostly treats its sites alike.
func samples(changes []verify.Change) (kept []verify.Change) {
	seen := map[string]bool{}
	for _, c := range changes {
		if len(c.Before) == 0 || c.Field != "" {
			continue
		}
		if mnemonic := sites.Of(c).Before[0].Mnemonic(); !seen[mnemonic] && len(kept) < maxSamples {
			seen[mnemonic] = true
			c.Before, c.After = slices.Clone(c.Before[:1]), slices.Clone(c.After[:min(len(c.After), sampleLines)])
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
		if slices.ContainsFunc(held.Samples, func(s verify.Change) bool { return sites.KeyOf(s) == sites.KeyOf(c) }) {
			c.After = c.After[:min(len(c.After), sampleLines)]
			kept = append(kept, c)
		}
	}
	return kept
}
