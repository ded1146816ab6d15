package rules

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A lookBack is a point on a path that leads to a wait, with what is known there of earlier operations.
type lookBack struct {
	addr isa.Addr
	// owed is what the wait covers in the input, and output what all waits since cover in the output.
	owed, output cover
	// earlier is what the input's other waits cover. They answer for that themselves.
	earlier cover
}

// checkWait walks back from a wait of the input, until no operation is left that it covers and the output may not.
func checkWait(p *Pass, site countedSite) {
	const mostSteps = 1 << 12
	at := finding.At(p.In, site.wait())
	first := lookBack{site.start(), nothingCovered, nothingCovered, nothingCovered}
	if wait, _ := p.In.Fetch(site.wait()); site.wait() == site.last {
		p.counting.passAdded(&first.output, wait.End())
	}
	if late := first.passChange(site.change, true); late != isa.Unknown {
		reportLate(p, site, late, site.start())
		return
	}
	todo, seen := []lookBack{first}, map[lookBack]bool{}
	var before []isa.Inst
	for steps := 0; len(todo) > 0; steps++ {
		here := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		p.counting.passAdded(&here.output, here.addr)
		if here.isSettled(p.counting.moves) || seen[here] {
			continue
		}
		if p.In.IsTarget(here.addr) {
			seen[here] = true
		}
		var open bool
		before, open = p.In.Predecessors(before[:0], here.addr)
		k := p.In.Kernel(here.addr)
		isLaunch := k != nil && k.Entry == here.addr
		if (open && !isLaunch || steps >= mostSteps) && here.isWeaker() {
			p.Unproven("wait-may-be-weaker", at, "the output waits for less here, and what is outstanding at %v is not known", here.addr)
			return
		}
		for i := 0; i < len(before) && steps < mostSteps; i++ {
			for _, earlier := range sitesBefore(p, &before[i]) {
				next := here
				next.addr = earlier.start()
				if late := next.passChange(earlier.change, false); late != isa.Unknown {
					reportLate(p, site, late, earlier.start())
					return
				}
				todo = append(todo, next)
			}
		}
	}
}

func reportLate(p *Pass, site countedSite, late isa.Op, from isa.Addr) {
	waitsOf := func(events []event) []event {
		list := slices.DeleteFunc(slices.Clone(events), func(e event) bool { return !e.isWait() })
		for i := range list {
			list[i].line = noLine
		}
		return list
	}
	kind, how := finding.Kind("wait-weaker"), "waits for less here"
	switch in, out := waitsOf(site.in), waitsOf(site.out); {
	case len(out) == 0:
		kind, how = "wait-lost", "does not have this wait"
	case slices.Equal(in, out):
		kind, how = "wait-outdated", "keeps this wait, but a replacement has changed what it counts"
	}
	p.Wrong(kind, finding.At(p.In, site.wait()), "the output %s, so the %v for %v (%s) may still be outstanding", how, late.Mnemonic(), from, p.In.Text(from))
}

// sitesBefore returns what the output has for the code that ends with an instruction of the input.
func sitesBefore(p *Pass, in *isa.Inst) []countedSite {
	if sites := p.counting.endingAt(in.Addr); len(sites) > 0 {
		return sites
	}
	return []countedSite{unchanged(in)}
}

// passChange moves to before a change, which is the one with the wait if isOrigin. It returns
// an operation of the output that is not done though the input's is, or isa.Unknown.
func (l *lookBack) passChange(c *change, isOrigin bool) isa.Op {
	if len(c.in)+len(c.out) == 0 {
		return isa.Unknown
	}
	owed := map[int16]counterSet{}
	for _, e := range slices.Backward(c.in) {
		if counters := l.owed.done(&e) &^ l.earlier.done(&e); counters != 0 {
			owed[e.line] = counters
		}
		if !e.isWait() || isOrigin {
			l.owed.pass(&e)
		}
		if !e.isWait() || !isOrigin {
			l.earlier.pass(&e)
		}
	}
	for _, e := range slices.Backward(c.out) {
		needed := owed[e.line] & e.raised
		if moved := owed[e.line] &^ e.raised &^ setOf(isa.XCnt); moved != 0 {
			needed |= e.raised &^ setOf(isa.XCnt)
		}
		done := l.output.done(&e)
		if done&^setOf(isa.XCnt) == e.raised&^setOf(isa.XCnt) {
			done |= setOf(isa.XCnt) // What is complete has been translated.
		}
		if needed&^done != 0 {
			return e.op
		}
		l.output.pass(&e)
	}
	return isa.Unknown
}

// isSettled reports whether no earlier operation can be at fault. If operations have moved
// between counters, the output's cover of the input's counter says nothing about them.
func (l *lookBack) isSettled(moved bool) bool {
	for n := range isa.NumMemoryCounters {
		isOwed := l.owed.pending[n] != unlimited && !l.earlier.isFull(n)
		if isOwed && (moved || !l.output.isFull(n)) {
			return false
		}
	}
	return true
}

// isWeaker reports whether the output leaves more earlier operations outstanding than the input does.
func (l *lookBack) isWeaker() bool {
	for n := range isa.NumMemoryCounters {
		if l.output.pending[n] > l.owed.pending[n] && l.earlier.pending[n] > l.owed.pending[n] {
			return true
		}
	}
	return false
}
