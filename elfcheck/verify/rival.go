package verify

import (
	"context"
	"slices"
	"strings"
)

// profileRules are the rules whose verdict the choice of a profile can change.
var profileRules = []string{"identity", "untouched", "residue", "values", "resources"}

// noteRival tells a user who may have picked the wrong profile: it adds
// a note to each wrong rule that is not wrong under the other rewriter's errata.
func (r *Report) noteRival(ctx context.Context, in, out []byte, opts Options) error {
	mayVanish := func(rule RuleResult) bool {
		return rule.Verdict == Wrong && !rule.Waived && slices.Contains(profileRules, rule.Name)
	}
	rival := opts.Errata.resolved().Rival()
	if request, _ := opts.parse(); !request.ToA0 || rival == nil || !slices.ContainsFunc(r.Rules, mayVanish) {
		return nil
	}
	opts.Errata = Errata{profile: rival}
	other, err := judge(ctx, in, out, opts)
	if err != nil {
		return err
	}
	for i := range r.Rules {
		if rule := &r.Rules[i]; mayVanish(*rule) && other.Rules[i].Verdict != Wrong {
			rule.Note = strings.TrimPrefix(rule.Note+"; not wrong under --errata "+rival.Base, "; ")
		}
	}
	return nil
}
