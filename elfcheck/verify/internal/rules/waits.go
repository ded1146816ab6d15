package rules

import (
	"cmp"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var waits = Rule{
	Name: "waits",
	Doc:  "whatever a wait of the input waits for is done in the output too, however the counts have changed",
	Region: func(p *Pass, r *align.Region) {
		list := p.compare(r)
		if len(r.Paths) > 1 {
			// A short path skips work that there is no need for, so the longest stands for all.
			longest := slices.MaxFunc(list, func(a, b equivalence.Comparison) int { return len(a.Output) - len(b.Output) })
			list = []equivalence.Comparison{longest}
		}
		for i := range list {
			checkALUWaits(comparison{&list[i], p})
			if !r.Dead {
				p.counting.record(&list[i])
			}
		}
	},
	Object: func(p *Pass) {
		c := &p.counting
		slices.SortStableFunc(c.sites, func(a, b countedSite) int { return cmp.Compare(a.last, b.last) })
		for _, site := range c.sites {
			if site.wait != 0 {
				checkWait(p, site)
			}
		}
		if !c.weakens {
			return
		}
		for in := range p.In.Reachable() {
			if e, counts := eventOf(in, 0); counts && e.raised == 0 && !c.isReplaced(in.Addr) {
				checkWait(p, countedSite{start: in.Addr, last: in.Addr, wait: in.Addr, change: &change{[]event{e}, []event{e}}})
			}
		}
	},
}

// aluFields are the counters of s_wait_alu: va_vdst, va_sdst, va_ssrc, hold_cnt, vm_vsrc, va_vcc and sa_sdst.
var aluFields = [...]uint16{0xf000, 0x0e00, 0x0100, 0x0080, 0x001c, 0x0002, 0x0001}

// aluLimit returns the least value that an instruction lets a field of s_wait_alu have.
func aluLimit(in *isa.Inst, field uint16) uint16 {
	switch in.Op {
	case isa.S_WAIT_ALU:
		return in.Imm() & field
	case isa.S_WAIT_IDLE:
		return 0
	}
	return field
}

// checkALUWaits checks that a wait for the ALUs that the output lacks has become one at least as strong.
func checkALUWaits(c comparison) {
	for i := range c.Input {
		in := &c.Input[i]
		if in.Kept || in.Op != isa.S_WAIT_ALU && in.Op != isa.S_WAIT_IDLE {
			continue
		}
		for _, field := range aluFields {
			least := field
			for o := range c.Output {
				least = min(least, aluLimit(&c.Output[o].Inst, field))
			}
			if least > aluLimit(&in.Inst, field) {
				c.report(finding.Wrong, "alu-wait-weaker", i, "the output does not wait as long for the ALUs")
			}
		}
	}
}

// counting has what the replacements do to the counters.
type counting struct {
	// sites is ordered by last once all regions are in.
	sites []countedSite
	// recent has the latest changes, which sites share.
	recent []*change
	// weakens says that some change could make a wait too weak though the wait is kept.
	// If moves is set, one has put an operation on another counter.
	weakens, moves bool
	scratch        change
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

func (c *counting) record(pair *equivalence.Comparison) {
	// Without a run, or with the wrong accesses, nothing says which operation stands for which.
	if len(pair.Input) == 0 || len(pair.Effects) > 0 || pair.Unbounded.Exists() {
		return
	}
	site := countedSite{start: pair.Start, last: pair.Input[len(pair.Input)-1].Addr}
	next := change{c.scratch.in[:0], c.scratch.out[:0]}
	for i := range pair.Input {
		if e, counts := eventOf(&pair.Input[i].Inst, i); counts {
			if next.in = append(next.in, e); e.raised == 0 {
				site.wait = pair.Input[i].Addr
			}
		}
	}
	for i := range pair.Output {
		if e, counts := eventOf(&pair.Output[i].Inst, pair.Serves(i)); counts {
			next.out = append(next.out, e)
		}
	}
	c.scratch = next
	if len(next.in)+len(next.out) > 0 {
		site.change = c.share(next)
		if len(c.sites) == cap(c.sites) {
			c.sites = slices.Grow(c.sites, len(c.sites)) // append grows a long list in small steps, each of which is garbage
		}
		c.sites = append(c.sites, site)
	}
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
	for n := range numCounters {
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
