package hazard

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A point is a block in one bank mode. A loop may run it in several.
type point struct {
	block image.BlockID
	mode  isa.Mode
}

// A fork is a path that has yet to be followed.
type fork struct {
	point
	state
}

// A walk follows every path until no join learns anything new.
type walk struct {
	graph
	// changes is nil if every instruction counts as changed.
	changes *changes
	path    *path
	joins   joins
	forks   []fork
	next    []image.BlockID
	// blocksRun measures the work that has been done.
	blocksRun int
}

// newWalk prepares to look for hazards. The walks of a rewrite take turns, so they can share a path.
func newWalk(m *image.Image, c *changes, p *path) *walk {
	return &walk{graph: newGraph(m), changes: c, path: p, joins: newJoins(len(m.Blocks()))}
}

// scan reports the hazards in a part that involve a changed instruction or pass one, some more than once.
func (w *walk) scan(part image.BlockID, hazards set, found func(Finding)) {
	w.path.wanted, w.path.found = hazards, found
	w.path.restore(&state{})
	w.joins.reset()
	for _, id := range w.entriesOf(part) {
		w.joins.arrive(w.withBestMode(point{id, isa.UnknownMode}), w.path)
	}
	w.run()
}

func (w *walk) run() {
	for j, again := w.joins.take(); j != nil; j, again = w.joins.take() {
		w.follow(j.point, &j.state, again)
		for len(w.forks) > 0 {
			f := &w.forks[len(w.forks)-1]
			w.forks = w.forks[:len(w.forks)-1]
			w.follow(f.point, &f.state, false)
		}
	}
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
	w.path.inst.mode = w.withBestMode(at).mode
	for id := at.block; id != image.NoBlock; id = w.leave(id) {
		w.runBlock(id)
		if again && !w.path.hasRestoredMarks() {
			return
		}
	}
}

func (w *walk) runBlock(id image.BlockID) {
	b, p := &w.Blocks()[id], w.path
	var lastClass class
	if b.Calls() || w.returns(id) {
		lastClass = laterDrain
	}
	w.blocksRun++
	code, last, mayChange := w.Code(b.Addr), b.Last(), w.changes != nil && w.changes.inBlock[id]
	for addr := b.Addr; addr <= last; addr = p.inst.End() {
		p.inst.Read(code[addr-b.Addr:], addr)
		near := p.justChanged()
		changed := w.changes == nil || (mayChange || near) && w.changes.has(addr, near)
		if addr == last {
			p.step(lastClass, changed)
		} else {
			p.step(0, changed)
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
	for _, to := range blocks {
		at := point{to, w.path.inst.mode}
		if w.isJoin(to) {
			w.joins.arrive(w.withBestMode(at), w.path)
			continue
		}
		// An earlier fork may have left its memory here.
		w.forks = slices.Grow(w.forks, 1)[:len(w.forks)+1]
		f := &w.forks[len(w.forks)-1]
		*f = fork{at, state{marks: f.marks[:0]}}
		w.path.addFactsTo(&f.state)
		w.path.addMarksTo(&f.state)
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
