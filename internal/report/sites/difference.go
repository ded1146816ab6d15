package sites

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
)

// shownSites bounds what is kept of one object's differences.
const shownSites = 2

// ErrTooLarge is why the changes of an object over MaxObjectSize are not listed.
var ErrTooLarge = fmt.Errorf("the object is over %d MiB; use hotlit diff", MaxObjectSize>>20)

// Changes is verify.Diff for an object that is small enough.
func Changes(in, out []byte, opts verify.Options) ([]verify.Change, error) {
	if len(in) > MaxObjectSize {
		return nil, ErrTooLarge
	}
	return verify.Diff(in, out, opts)
}

// A Key identifies a place of the input in any rewrite of it.
type Key struct {
	address       uint64
	kernel, field string
}

// KeyOf returns the place of a change.
func KeyOf(c verify.Change) Key { return Key{c.Address, c.Kernel, c.Field} }

// Unlisted is the difference of two outputs of which one could not be read.
func Unlisted(why error) result.Difference {
	return result.Difference{Remark: "the sites cannot be listed: " + why.Error()}
}

// Difference returns the first sites that two rewrites of one input, with other bytes, treat differently.
func Difference(there, here []verify.Change) (d result.Difference) {
	for _, site := range pairUp(there, here) {
		switch {
		case slices.EqualFunc(site.Before, site.After, sameInstruction):
		case len(d.Sites) == shownSites:
			d.More++
		default:
			markFirstDifference(site)
			d.Sites = append(d.Sites, *shortened(*site))
		}
	}
	if len(d.Sites) == 0 {
		d.Remark = "every site has the same instructions; only their placement, or data, differs"
	}
	return d
}

// pairUp returns each site that either rewrite changed, with the two outputs as its sides.
func pairUp(there, here []verify.Change) (pairs []*result.Site) {
	byKey := map[Key]*result.Site{}
	find := func(c verify.Change) *result.Site {
		if byKey[KeyOf(c)] == nil {
			// A side that has no change here has the input's code.
			site := Of(c)
			site.After = slices.Clone(site.Before)
			if site.Field == "" && len(site.Before) > 0 {
				site.Original = site.Before[0].Text
			}
			byKey[KeyOf(c)] = &site
			pairs = append(pairs, &site)
		}
		return byKey[KeyOf(c)]
	}
	for _, c := range there {
		find(c).Before = Of(c).After
	}
	for _, c := range here {
		find(c).After = Of(c).After
	}
	return pairs
}

// sameInstruction ignores what moves with a trampoline: a line's address, and a branch's target.
func sameInstruction(a, b result.Line) bool {
	areBranches := a.Address != 0 && strings.HasSuffix(a.Text, ">") && strings.HasSuffix(b.Text, ">")
	return a.Text == b.Text || areBranches && a.Mnemonic() == b.Mnemonic()
}

// markFirstDifference keeps the place where the sides part from being left out of a long replacement.
func markFirstDifference(site *result.Site) {
	same := 0
	for same < min(len(site.Before), len(site.After)) && sameInstruction(site.Before[same], site.After[same]) {
		same++
	}
	for _, side := range [][]result.Line{site.Before, site.After} {
		if same < len(side) {
			side[same].Marked = true
		}
	}
}
