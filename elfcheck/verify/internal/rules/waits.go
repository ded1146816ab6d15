package rules

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A wait may be far from the replacement that weakens it. So each region only records what it
// does to the counters (waits_sites.go), and then a walk goes back from each wait (waits_walk.go).
var waits = Rule{
	Name:   "waits",
	Doc:    "whatever a wait of the input waits for is done in the output too, however the counts have changed",
	Region: recordWaits,
	Object: checkWaits,
}

func recordWaits(p *Pass, r *align.Region) {
	list, forks := p.compare(r), len(r.Paths) > 1
	for i := range list {
		pair := &list[i]
		if pair.NeverRan {
			continue
		}
		checkALUWaits(comparison{pair, p})
		switch {
		case r.Dead:
		case len(pair.Input) > 0:
			p.counting.record(p.In, pair, forks)
		case !forks && isAlwaysPassed(p, pair.Start):
			p.counting.recordAdded(pair)
		}
	}
}

func checkWaits(p *Pass) {
	c := &p.counting
	defer func() { c.sites = nil }() // A large object has millions, and later rules can use their room.
	slices.SortStableFunc(c.sites, func(a, b countedSite) int { return cmp.Compare(a.last, b.last) })
	for _, site := range c.sites {
		if site.hasWait {
			checkWait(p, site)
		}
	}
	for _, site := range c.fenced {
		checkWait(p, site)
	}
	if !c.weakens {
		return // The waits that have been kept are as strong as they were.
	}
	for in := range p.In.Reachable() {
		if e, counts := eventOf(in, 0); counts && e.isWait() && !c.isReplaced(in.Addr) {
			checkWait(p, unchanged(in))
		}
	}
}

// checkALUWaits checks that each wait for the ALUs is in the output, or one that is at least as strong.
func checkALUWaits(c comparison) {
	for i := range c.Input {
		if c.Input[i].Family != isa.SOPP {
			continue
		}
		for counter := isa.NumMemoryCounters; counter < isa.NumCounters; counter++ {
			allowed, waits := c.Input[i].WaitsFor(counter)
			isAsStrong := func(step align.Step) bool {
				left, waits := step.WaitsFor(counter)
				return waits && left <= allowed
			}
			if waits && !slices.ContainsFunc(c.Output, isAsStrong) {
				c.report(finding.Wrong, "alu-wait-weaker", i, "the output does not wait as long for the ALUs")
			}
		}
	}
}
