package builtin

import "github.com/hotlit/hotlit/internal/isa"

// scalars is a set of scalar registers, small enough to keep for every block.
// Bit n is S0+n, but SCC takes the place of Null.
type scalars struct{ lo, hi uint64 }

var allScalars = scalars{^uint64(0), ^uint64(0)}

// scalarRun returns the n registers that start at first.
func scalarRun(first isa.Reg, n int) scalars {
	if first == isa.SCC {
		first = isa.Null
	}
	return below(uint(first-isa.S0) + uint(n)).minus(below(uint(first - isa.S0)))
}

func below(n uint) scalars {
	if n < 64 {
		return scalars{1<<n - 1, 0}
	}
	return scalars{^uint64(0), 1<<(n-64) - 1}
}

func (s scalars) or(t scalars) scalars    { return scalars{s.lo | t.lo, s.hi | t.hi} }
func (s scalars) minus(t scalars) scalars { return scalars{s.lo &^ t.lo, s.hi &^ t.hi} }
func (s scalars) meets(t scalars) bool    { return s.lo&t.lo|s.hi&t.hi != 0 }

// scalarUse returns the scalar registers that in reads and writes. It is wild
// if in could touch any SGPR, as an unknown or indexed instruction can.
func scalarUse(in *isa.Inst) (reads, writes scalars, wild bool) {
	var buf [12]isa.Access
	for _, a := range in.AppendAccesses(buf[:0], 0) {
		if a.Reg.IsVGPR() {
			continue
		}
		run := scalarRun(a.Reg, int(a.Count))
		if a.Reg < isa.SCC && a.Reg+isa.Reg(a.Count) > isa.SCC {
			run = run.or(scalarRun(isa.SCC, 1))
		}
		if a.Read {
			reads = reads.or(run)
		}
		if a.Write {
			writes = writes.or(run)
		}
		wild = wild || a.Count >= isa.NumSGPRs
	}
	return reads, writes, wild
}

// A transfer is what some code does to a set: it removes kill, then adds gen.
type transfer struct{ gen, kill scalars }

func (t transfer) apply(s scalars) scalars { return s.minus(t.kill).or(t.gen) }

// then returns the transfer of t followed by u, in the direction of the analysis.
func (t transfer) then(u transfer) transfer { return transfer{u.apply(t.gen), t.kill.or(u.kill)} }

// solve returns for each block the union of what its neighbours pass to it.
// The sets only grow, so each block is visited a bounded number of times.
func solve(transfers []transfer, neighbours func(i int32, visit func(int32)), backward bool) []scalars {
	sets := make([]scalars, len(transfers))
	work, queued := make([]int32, len(sets)), make([]bool, len(sets))
	for i := range work {
		if work[i], queued[i] = int32(len(work)-1-i), true; backward {
			work[i] = int32(i)
		}
	}
	var out scalars
	pass := func(n int32) {
		if grown := sets[n].or(out); grown != sets[n] {
			if sets[n] = grown; !queued[n] {
				work, queued[n] = append(work, n), true
			}
		}
	}
	for len(work) > 0 {
		i := work[len(work)-1]
		work, queued[i] = work[:len(work)-1], false
		out = transfers[i].apply(sets[i])
		neighbours(i, pass)
	}
	return sets
}

// solveForward returns the set on entry to each block.
func (g *graph) solveForward(transfers []transfer) []scalars {
	return solve(transfers, func(i int32, visit func(int32)) {
		for s := range g.successors(i) {
			visit(s)
		}
	}, false)
}

// solveBackward returns the set on exit from each block. Nothing passes back through the hub.
func (g *graph) solveBackward(transfers []transfer) []scalars {
	// Edge 2i is block i's next and 2i+1 its jump. Those into one block form a list.
	first, more := make([]int32, len(g.blocks)), make([]int32, 2*len(g.blocks))
	for i := range first {
		first[i] = noBlock
	}
	for i, b := range g.blocks {
		for k, s := range [...]int32{b.next, b.jump} {
			if edge := int32(2*i + k); s != noBlock {
				first[s], more[edge] = edge, first[s]
			}
		}
	}
	return solve(transfers, func(i int32, visit func(int32)) {
		for edge := first[i]; edge != noBlock; edge = more[edge] {
			visit(edge / 2)
		}
	}, true)
}
