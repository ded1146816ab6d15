package hazard

import (
	"container/heap"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A point is a block in one bank mode. A loop may run it in several.
type point struct {
	block image.BlockID
	mode  isa.Mode
}

// A join is a point where paths meet. Only joins keep a state.
type join struct {
	point
	state
	// round is when the join is to be walked from, or zero if it is not queued.
	round int
	// onlyMarksAreNew is set if the join has been walked from, and has gained nothing but marks since.
	onlyMarksAreNew bool
	// otherMode is another join of the same block, or nil.
	otherMode *join
}

// A fork is a path that has yet to be followed.
type fork struct {
	point
	state
}

// A changeTest reports whether an instruction is part of a change.
// nearChange says that one of its neighbours before it on the path is.
type changeTest func(addr isa.Addr, nearChange bool) bool

// A walk follows every path until no join learns anything new. It goes over
// the joins in rounds, by address, so that loops side by side share their rounds.
type walk struct {
	graph
	changed changeTest
	path    *path

	// joins has the first for each block, and joined lists the blocks that have one.
	joins  []*join
	joined []image.BlockID
	queue  joinQueue
	// current is the join that was last taken from the queue.
	current join
	forks   []fork

	next  []image.BlockID
	saved state
}

// scan reports the hazards that involve a changed instruction or pass one, some
// more than once. It leaves out the code that is not connected to a wanted block.
func scan(m *image.Image, wanted []bool, changed changeTest, found func(Finding)) {
	w := walk{graph: newGraph(m), changed: changed, path: newPath(found), joins: make([]*join, len(wanted))}
	for entries := range w.parts(wanted) {
		w.current = join{point: point{block: image.NoBlock}, round: 1}
		for _, id := range entries {
			w.arrive(point{id, isa.UnknownMode}, &state{})
		}
		w.run()
		for _, id := range w.joined {
			w.joins[id] = nil
		}
		w.joined = w.joined[:0]
	}
}

func (w *walk) run() {
	for len(w.queue) > 0 {
		j := heap.Pop(&w.queue).(*join)
		w.current = *j
		j.round = 0
		j.onlyMarksAreNew = true
		w.follow(j.point, &j.state, w.current.onlyMarksAreNew)
		for len(w.forks) > 0 {
			f := w.forks[len(w.forks)-1]
			w.forks = w.forks[:len(w.forks)-1]
			w.follow(f.point, &f.state, false)
		}
	}
}

// arrive brings a state to a join, and queues the join if that is news to it.
func (w *walk) arrive(at point, s *state) {
	j, known := w.joinAt(w.withBestMode(at))
	newFacts, newMarks := j.mergeFacts(s), j.mergeMarks(s)
	j.onlyMarksAreNew = j.onlyMarksAreNew && !newFacts
	isQueued := j.round != 0
	isNews := !known || newFacts || newMarks
	if isQueued || !isNews {
		return
	}
	j.round = w.current.round
	if at.block <= w.current.block {
		j.round++
	}
	heap.Push(&w.queue, j)
}

// joinAt returns the join at a point, and whether it was there before.
func (w *walk) joinAt(at point) (j *join, known bool) {
	for j = w.joins[at.block]; j != nil; j = j.otherMode {
		if j.mode == at.mode {
			return j, true
		}
	}
	w.joins[at.block] = &join{point: at, otherMode: w.joins[at.block]}
	w.joined = append(w.joined, at.block)
	return w.joins[at.block], false
}

// withBestMode prefers the image's mode if it has only one, since the image knows which call a return belongs to.
func (w *walk) withBestMode(at point) point {
	if mode := w.Mode(w.Blocks()[at.block].Addr); mode != isa.UnknownMode {
		at.mode = mode
	}
	return at
}

// follow runs a path from a point up to the next join. If it has been run
// before with fewer marks, it has nothing to add once those marks are gone.
func (w *walk) follow(at point, from *state, again bool) {
	w.path.restore(from)
	in := &w.path.inst
	in.mode = w.withBestMode(at).mode
	for id := at.block; id != image.NoBlock; id = w.leave(id) {
		b := &w.Blocks()[id]
		crossesFunctions := b.Calls() || w.returns(id)
		for addr := b.Addr; addr < b.End(); addr = in.End() {
			w.Decode(&in.Inst, addr)
			in.describe()
			if crossesFunctions && addr == b.Last() {
				in.class |= laterDrain
			}
			w.path.step(w.changed(addr, w.path.justChanged()))
		}
		if again && !w.path.hasRestoredMarks() {
			return
		}
	}
}

// leave passes the path on to all the blocks that can run after id. If the
// path can simply go on with one of them, it returns that one.
func (w *walk) leave(id image.BlockID) image.BlockID {
	w.next, _ = w.NextBlocks(w.next[:0], id)
	straightOn := image.NoBlock
	switch {
	case w.Blocks()[id].Calls():
		w.call(id)
		return image.NoBlock
	case w.returns(id):
		w.doubtCallers()
	default:
		if i := slices.IndexFunc(w.next, func(to image.BlockID) bool { return !w.isJoin(to) }); i >= 0 {
			straightOn = w.next[i]
			w.next = slices.Delete(w.next, i, i+1)
		}
	}
	w.queueAll(w.next)
	return straightOn
}

// queueAll leaves the path's state at some blocks, to go on from there later.
func (w *walk) queueAll(blocks []image.BlockID) {
	if len(blocks) > 0 {
		w.path.save(&w.saved)
	}
	var shared *state
	for _, to := range blocks {
		at := point{to, w.path.inst.mode}
		if w.isJoin(to) {
			w.arrive(at, &w.saved)
			continue
		}
		if shared == nil {
			shared = w.saved.clone()
		}
		w.forks = append(w.forks, fork{at, *shared})
	}
}

func (w *walk) call(id image.BlockID) {
	w.path.eachMark(func(m *mark) { m.fromCaller = true })
	w.queueAll(w.Targets(w.next[:0], id))
	if jump, after := w.Indirect(id), w.After(id); jump != nil && jump.Open && after != image.NoBlock {
		// An unknown callee is taken to wait for everything, as compiled ones do.
		w.path.eachBusy((*pending).dropAll)
		w.path.inst.mode = isa.UnknownMode
		w.queueAll([]image.BlockID{after})
	}
}

// doubtCallers doubts what a caller has left pending if there are several
// places to return to, because the walk does not remember who has called.
func (w *walk) doubtCallers() {
	if len(w.next) > 1 {
		w.path.eachMark(func(m *mark) {
			if m.fromCaller {
				m.doubt = max(m.doubt, OtherCaller)
			}
		})
	}
}

// A joinQueue is a heap of joins, by round and address.
type joinQueue []*join

func (q joinQueue) Len() int      { return len(q) }
func (q joinQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *joinQueue) Push(j any)   { *q = append(*q, j.(*join)) }

func (q joinQueue) Less(i, j int) bool {
	if q[i].round != q[j].round {
		return q[i].round < q[j].round
	}
	return q[i].block < q[j].block
}

func (q *joinQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
