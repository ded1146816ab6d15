package hazard

import (
	"container/heap"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
)

// A join is a point where paths meet. Only joins keep a state.
type join struct {
	state
	// otherMode is another join of the same block, if there is one.
	otherMode joinID
	point
	// round is when the join is to be walked from, or zero if it is not queued.
	round int32
	// onlyMarksAreNew is set if the join has been walked from, and has gained nothing but marks since.
	onlyMarksAreNew bool
}

// A joinID is one more than an index into joins.made, so that zero stands for none.
type joinID int32

// joins has those of one connected part of the code. They are taken
// in rounds, by address, so that loops side by side share their rounds.
type joins struct {
	// at has the first for each block.
	at []joinID
	// made has every join. Those after the used ones are left from another part, and are there for their memory.
	made []*join
	used int

	queue joinQueue
	// block and round are those of the join that was last taken.
	block image.BlockID
	round int32
}

func newJoins(blocks int) joins { return joins{at: make([]joinID, blocks)} }

// reset forgets all joins, for the walk of another part.
func (js *joins) reset() {
	for _, j := range js.made[:js.used] {
		js.at[j.block] = 0
	}
	js.used, js.block, js.round = 0, image.NoBlock, 1
}

// arrive brings a path's state to a join, and queues the join if that is news to it.
func (js *joins) arrive(at point, p *path) {
	j, known := js.find(at)
	newFacts, newMarks := p.addFactsTo(&j.state), p.addMarksTo(&j.state)
	j.onlyMarksAreNew = j.onlyMarksAreNew && !newFacts
	isQueued := j.round != 0
	isNews := !known || newFacts || newMarks
	if isQueued || !isNews {
		return
	}
	j.round = js.round
	if at.block <= js.block {
		j.round++
	}
	js.queue = append(js.queue, queued{uint64(j.round)<<32 | uint64(j.block), j})
	heap.Fix(&js.queue, len(js.queue)-1) // heap.Push would allocate.
}

// find returns the join at a point, and whether it was there before.
func (js *joins) find(at point) (j *join, known bool) {
	for id := js.at[at.block]; id != 0; id = j.otherMode {
		if j = js.made[id-1]; j.mode == at.mode {
			return j, true
		}
	}
	if js.used == len(js.made) {
		js.made = append(js.made, new(join))
	}
	j = js.made[js.used]
	js.used++
	*j = join{point: at, state: state{marks: j.marks[:0]}, otherMode: js.at[at.block]}
	js.at[at.block] = joinID(js.used)
	return j, false
}

// take returns the next join to walk from, or nil. again says that it has been walked from with fewer marks.
func (js *joins) take() (j *join, again bool) {
	if len(js.queue) == 0 {
		return nil, false
	}
	j = heap.Pop(&js.queue).(*join)
	js.block, js.round, again = j.block, j.round, j.onlyMarksAreNew
	j.round, j.onlyMarksAreNew = 0, true
	return j, again
}

// A joinQueue is a heap of joins, by round and address.
type joinQueue []queued

// A queued is a join with its round and block as one number, which spares the heap a look at it.
type queued struct {
	order uint64
	*join
}

func (q joinQueue) Len() int           { return len(q) }
func (q joinQueue) Less(i, j int) bool { return q[i].order < q[j].order }
func (q joinQueue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *joinQueue) Push(j any)        { *q = append(*q, j.(queued)) }

func (q *joinQueue) Pop() any {
	last := (*q)[len(*q)-1].join
	*q = (*q)[:len(*q)-1]
	return last
}
