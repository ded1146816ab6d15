package rules

import (
	"slices"
	"sort"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// counting has what the replacements do to the counters.
type counting struct {
	// sites is ordered by last once all regions are in.
	sites []countedSite
	// fenced has the start of a site up to one of its waits, where the input makes an access after that.
	// The output has to be done waiting before it makes that access, since the wait may be there to order two.
	fenced []countedSite
	// added has the waits that the output has put before an instruction, with no trigger near.
	added map[isa.Addr]limits
	// recent has the latest changes, which sites share.
	recent []*change
	// weakens says that some change could make a wait too weak though the wait is kept.
	// If moves is set, one has put an operation on another counter.
	weakens, moves bool
	scratch        change
	traits         *traitsMemo
}

// A countedSite is a pair with its change. Its input runs from start to the instruction at last.
type countedSite struct {
	start, last isa.Addr
	// wait is the address of its last wait in the input, or zero.
	wait isa.Addr
	*change
}

// A change is the events of both sides of a pair.
type change struct{ in, out []event }

// isAlwaysPassed reports whether every way to an instruction leads through what the output has put before it.
// A branch may lead past that, and another copy of a function may lack it.
func isAlwaysPassed(p *Pass, addr isa.Addr) bool {
	return !p.In.IsTarget(addr) && p.In.Kernel(addr) != nil
}

// recordAdded notes the waits of a pair that replaces nothing.
func (c *counting) recordAdded(pair *equivalence.Comparison) {
	least := noLimits
	for i := range pair.Output {
		for counter, limit := range limitsOf(&pair.Output[i].Inst) {
			least[counter] = min(least[counter], limit)
		}
	}
	if least == noLimits {
		return
	}
	if c.added == nil {
		c.added = map[isa.Addr]limits{}
	}
	c.added[pair.Start] = least
}

// passAdded moves a cover to before the waits that have been put before an instruction.
func (c *counting) passAdded(output *cover, addr isa.Addr) {
	if waits, found := c.added[addr]; found {
		output.pass(&event{limits: waits})
	}
}

// record notes what a pair does to the counters. If it is one of several paths, that counts even where it is nothing.
func (c *counting) record(pair *equivalence.Comparison, hasOtherPaths bool) {
	// Without a run, or with the wrong accesses, nothing says which operation stands for which.
	if len(pair.Effects) > 0 || pair.Unbounded.Exists() {
		return
	}
	site := c.siteOf(pair, len(pair.Input), len(pair.Output))
	if len(site.in)+len(site.out) == 0 && !hasOtherPaths {
		return
	}
	if len(c.sites) == cap(c.sites) {
		c.sites = slices.Grow(c.sites, len(c.sites)) // append's small steps would leave five times the garbage
	}
	c.sites = append(c.sites, site)
	for i := 0; site.wait != 0 && i+1 < len(pair.Input); i++ {
		if limitsOf(&pair.Input[i].Inst) == noLimits {
			continue
		}
		if o := firstEffectAfter(pair, i); o != noLine {
			c.fenced = append(c.fenced, c.siteOf(pair, i+1, o))
		}
	}
}

// firstEffectAfter returns the first step of the output that makes an access or another effect for a later line of the input.
func firstEffectAfter(pair *equivalence.Comparison, line int) int {
	for o := range pair.Output {
		in := &pair.Output[o].Inst
		isBarrier := strings.HasPrefix(in.Mnemonic(), "s_barrier")
		onlyComputes := in.Family.IsVALU() || image.IsScalarALU(in) && !isBarrier || align.IsPadding(in)
		if !onlyComputes && pair.Serves(o) > line {
			return o
		}
	}
	return noLine
}

// siteOf returns the site for the first instructions of each side.
func (c *counting) siteOf(pair *equivalence.Comparison, numIn, numOut int) countedSite {
	site := countedSite{start: pair.Start, last: pair.Input[numIn-1].Addr}
	next := change{c.scratch.in[:0], c.scratch.out[:0]}
	for i := range numIn {
		if t := c.traits.of(&pair.Input[i].Inst); t.counts {
			if next.in = t.appendEvent(next.in, i); t.event.isWait() {
				site.wait = pair.Input[i].Addr
			}
		}
	}
	for i := range numOut {
		if t := c.traits.of(&pair.Output[i].Inst); t.counts {
			next.out = t.appendEvent(next.out, pair.Serves(i))
		}
	}
	c.scratch = next
	site.change = c.share(next)
	return site
}

// share returns a lasting copy of a change, which is an earlier one if that is equal.
func (c *counting) share(next change) *change {
	const mostRecent = 64
	for _, known := range c.recent {
		if slices.Equal(known.in, next.in) && slices.Equal(known.out, next.out) {
			return known
		}
	}
	kept := &change{slices.Clone(next.in), slices.Clone(next.out)}
	c.recent = append(c.recent[max(0, len(c.recent)-mostRecent):], kept)
	c.moves = c.moves || kept.movesCounter()
	c.weakens = c.weakens || c.moves || kept.countsFewer()
	return kept
}

// movesCounter reports whether an operation of the input has one in its place that a wait for the first does not cover.
func (c *change) movesCounter() bool {
	for _, in := range c.in {
		for _, out := range c.out {
			if out.raised != 0 && out.line == in.line && (in.raised&^out.raised != 0 || out.unordered != in.unordered) {
				return true
			}
		}
	}
	return false
}

// countsFewer reports whether, on some counter, fewer operations follow one of the output than follow
// the one that it stands for, or follow the start. More only make a later wait stronger.
func (c *change) countsFewer() bool {
	for n := range isa.NumMemoryCounters {
		count := func(events []event) (total int) {
			for _, e := range events {
				if e.raised.has(n) && !e.unordered {
					total++
				}
			}
			return total
		}
		if count(c.out) < count(c.in) {
			return true
		}
		for o, out := range c.out {
			i := slices.IndexFunc(c.in, func(in event) bool { return in.line == out.line })
			if i >= 0 && out.raised.has(n) && count(c.out[o+1:]) < count(c.in[i+1:]) {
				return true
			}
		}
	}
	return false
}

// endingAt returns the sites whose last instruction is at addr: one for each copy in the output.
func (c *counting) endingAt(addr isa.Addr) []countedSite {
	first := sort.Search(len(c.sites), func(i int) bool { return c.sites[i].last >= addr })
	end := first
	for end < len(c.sites) && c.sites[end].last == addr {
		end++
	}
	return c.sites[first:end]
}

func (c *counting) isReplaced(addr isa.Addr) bool {
	i := sort.Search(len(c.sites), func(i int) bool { return c.sites[i].last >= addr })
	return i < len(c.sites) && c.sites[i].start <= addr
}
