package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

type scalars = isa.Scalars

var (
	allScalars = scalars{Lo: ^uint64(0), Hi: ^uint64(0)}
	allSGPRs   = scalars{Lo: ^uint64(0), Hi: 1<<(isa.NumSGPRs-64) - 1}
)

// A transfer is what some code does to a set: it removes kill, then adds gen.
type transfer struct{ gen, kill scalars }

func (t transfer) apply(s scalars) scalars { return s.Minus(t.kill).Or(t.gen) }

// then returns the transfer of t followed by u, in the direction of the analysis.
func (t transfer) then(u transfer) transfer { return transfer{u.apply(t.gen), t.kill.Or(u.kill)} }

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
		if grown := sets[n].Or(out); grown != sets[n] {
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
		for _, s := range g.successors(i) {
			if s != noBlock {
				visit(s)
			}
		}
	}, false)
}

// solveBackward returns the set on exit from each block. Nothing passes back through the hub.
func (g *graph) solveBackward(transfers []transfer) []scalars {
	// Edge 2i+k is exit k of block i. Those into one block form a list.
	first, more := make([]int32, len(g.blocks)), make([]int32, 2*len(g.blocks))
	for i := range first {
		first[i] = noBlock
	}
	for i, b := range g.blocks {
		for k, s := range b.exits {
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
