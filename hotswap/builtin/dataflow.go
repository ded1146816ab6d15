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

// A growingSet is a fact about registers that only gains members as paths join.
type growingSet[S any] interface {
	comparable
	Or(S) S
}

// A worklist is a stack of blocks that holds each at most once.
type worklist struct {
	stack  []int32
	queued []bool
}

func newWorklist(blocks int) *worklist {
	return &worklist{stack: make([]int32, 0, blocks), queued: make([]bool, blocks)}
}

func (w *worklist) push(i int32) {
	if !w.queued[i] {
		w.stack, w.queued[i] = append(w.stack, i), true
	}
}

func (w *worklist) pop() int32 {
	i := w.stack[len(w.stack)-1]
	w.stack, w.queued[i] = w.stack[:len(w.stack)-1], false
	return i
}

// solve returns for each block the union of what its neighbours pass to it.
// The sets only grow, so each block is visited a bounded number of times.
func solve[S growingSet[S]](work *worklist, neighbours func(int32) []int32, through func(int32, S) S) []S {
	sets := make([]S, len(work.queued))
	for len(work.stack) > 0 {
		i := work.pop()
		passed := through(i, sets[i])
		for _, n := range neighbours(i) {
			if n == noBlock {
				continue
			}
			if grown := sets[n].Or(passed); grown != sets[n] {
				sets[n] = grown
				work.push(n)
			}
		}
	}
	return sets
}

// solveForward returns the set on entry to each block, given what a block makes of such a set.
func solveForward[S growingSet[S]](g *graph, through func(int32, S) S) []S {
	work := newWorklist(len(g.blocks))
	for i := int32(len(g.blocks)) - 1; i >= 0; i-- {
		work.push(i)
	}
	return solve(work, g.successors, through)
}

// solveBackward returns the set on exit from each block. Nothing passes back through the hub.
func solveBackward(g *graph, predecessors func(int32) []int32, through func(int32, scalars) scalars) []scalars {
	work := newWorklist(len(g.blocks))
	for i := range int32(len(g.blocks)) {
		work.push(i)
	}
	return solve(work, predecessors, through)
}

// predecessors turns the edges round, but for those that leave the hub.
func (g *graph) predecessors() func(int32) []int32 {
	edges := func(visit func(from, to int32)) {
		for from := range int32(len(g.blocks)) {
			for _, to := range g.successors(from) {
				if from != g.hub && to != noBlock {
					visit(from, to)
				}
			}
		}
	}
	// The predecessors of block i are list[start[i]:start[i+1]].
	start := make([]int32, len(g.blocks)+1)
	edges(func(_, to int32) { start[to]++ })
	for i := 1; i < len(start); i++ {
		start[i] += start[i-1]
	}
	list := make([]int32, start[len(g.blocks)])
	edges(func(from, to int32) {
		start[to]--
		list[start[to]] = from
	})
	return func(i int32) []int32 { return list[start[i]:start[i+1]] }
}
