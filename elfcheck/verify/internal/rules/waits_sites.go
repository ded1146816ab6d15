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

// A countedSite is a pair with its change. Its input ends with the instruction at last.
type countedSite struct {
	last isa.Addr
	*change
}

// A change is the events of both sides of a pair. Sites that are alike share one.
type change struct {
	in, out []event
	// sinceStart and sinceWait are how far the input's last instruction lies after its first, and after its last wait.
	sinceStart, sinceWait isa.Addr
	hasWait               bool
}

func (s countedSite) start() isa.Addr { return s.last - s.sinceStart }
func (s countedSite) wait() isa.Addr  { return s.last - s.sinceWait }

// unchanged returns the site of one instruction that the output has kept.
func unchanged(in *isa.Inst) countedSite {
	same := &change{}
	if e, counts := eventOf(in, 0); counts {
		same.in, same.out, same.hasWait = []event{e}, []event{e}, e.isWait()
	}
	return countedSite{in.Addr, same}
}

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
func (c *counting) record(input *image.Image, pair *equivalence.Comparison, hasOtherPaths bool) {
	// Without a run, or with the wrong accesses, nothing says which operation stands for which.
	if len(pair.Effects) > 0 || pair.Unbounded.Exists() {
		return
	}
	site := c.siteOf(pair, len(pair.Input), len(pair.Output))
	if len(site.in)+len(site.out) == 0 && !hasOtherPaths {
		return
	}
	c.sites = image.Append(c.sites, site, input, site.start())
	for i := 0; site.hasWait && i+1 < len(pair.Input); i++ {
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
	last := pair.Input[numIn-1].Addr
	next := change{in: c.scratch.in[:0], out: c.scratch.out[:0], sinceStart: last - pair.Start}
	for i := range numIn {
		if t := c.traits.of(&pair.Input[i].Inst); t.counts {
			if next.in = t.appendEvent(next.in, i); t.event.isWait() {
				next.sinceWait, next.hasWait = last-pair.Input[i].Addr, true
			}
		}
	}
	for i := range numOut {
		if t := c.traits.of(&pair.Output[i].Inst); t.counts {
			next.out = t.appendEvent(next.out, pair.Serves(i))
		}
	}
	c.scratch = next
	return countedSite{last, c.share(&next)}
}

// share returns a lasting copy of a change, which is an earlier one if that is equal.
func (c *counting) share(next *change) *change {
	const mostRecent = 64
	for _, known := range c.recent {
		samePlaces := known.sinceStart == next.sinceStart && known.sinceWait == next.sinceWait
		if samePlaces && slices.Equal(known.in, next.in) && slices.Equal(known.out, next.out) {
			return known
		}
	}
	kept := &change{slices.Clone(next.in), slices.Clone(next.out), next.sinceStart, next.sinceWait, next.hasWait}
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
	return i < len(c.sites) && c.sites[i].start() <= addr
}
