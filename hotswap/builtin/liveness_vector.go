package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// liveVectorSets says which VGPRs later code may read, at one place.
type liveVectorSets struct {
	// active are those whose value matters in the lanes that EXEC enables there.
	active isa.RegSet
	// anyLane are those that are read at all. Once EXEC has changed, a write may miss some lanes and ends no value's life.
	anyLane isa.RegSet
}

var everyVectorLive = liveVectorSets{allVGPRs, allVGPRs}

func (l *liveVectorSets) add(m *liveVectorSets) {
	l.active.Union(&m.active)
	l.anyLane.Union(&m.anyLane)
}

// A vectorTransfer is what a run of instructions does to the liveness of VGPRs.
type vectorTransfer struct {
	exposed     liveVectorSets // what the run itself reads
	overwritten isa.RegSet     // before any change of EXEC
	changesExec bool
}

func (p *program) vectorTransferOf(b *block, from isa.Addr) (t vectorTransfer) {
	for in, mode := range p.instsOf(b, from) {
		reads, writes := in.Regs(mode)
		t.exposed.anyLane.Union(&reads)
		t.exposed.active.Union(without(reads, &t.overwritten))
		if !t.changesExec {
			t.overwritten.Union(&writes)
		}
		t.changesExec = t.changesExec || writes.Has(isa.ExecLo) || writes.Has(isa.ExecHi)
	}
	return t
}

func (t *vectorTransfer) apply(after liveVectorSets) liveVectorSets {
	if t.changesExec {
		after.active = after.anyLane
	}
	after.active.Subtract(&t.overwritten)
	after.add(&t.exposed)
	return after
}

// vectorLiveness covers one function. Code outside it may read any VGPR.
type vectorLiveness struct {
	function *function
	first    int32 // its first block
	// before has the sets on entry to each of its blocks, and junctions those of the junctions that they lead to.
	before    []liveVectorSets
	junctions map[int32]*liveVectorSets
}

// A trust says whether an analysis follows the jumps that go to junctions. What holds without them is easier to prove.
type trust int

const (
	wary trust = iota
	trusting
)

// liveVectors returns the VGPRs that must keep their values across an instruction.
func (s *scratch) liveVectors(in *isa.Inst, t trust) *isa.RegSet {
	f := s.function(in.Addr)
	if f.end == 0 {
		return &allVGPRs
	}
	// Sites come in address order, so the last function is the only one worth keeping.
	if s.vectorFlow[t] == nil || s.vectorFlow[t].function != f {
		s.vectorFlow[t] = s.solveVectors(f, t)
	}
	i := s.blockAt(in.Addr)
	rest := s.vectorTransferOf(&s.blocks[i], in.End())
	live := rest.apply(s.vectorFlow[t].after(&s.graph, i))
	return &live.active
}

func (p *program) solveVectors(f *function, t trust) *vectorLiveness {
	// Each pass follows one more backward branch. Real code settles in a few, and the limit keeps the rest linear.
	const maxPasses = 32
	l := &vectorLiveness{function: f, first: p.blockAt(f.start), junctions: map[int32]*liveVectorSets{}}
	var transfers []vectorTransfer
	for b := range p.blocksOf(f) {
		transfers = append(transfers, p.vectorTransferOf(b, b.start))
		for _, exit := range b.exits {
			if exit > p.hub && t == trusting {
				l.junctions[exit] = new(liveVectorSets)
			}
		}
	}
	l.before = make([]liveVectorSets, len(transfers))
	for range maxPasses {
		if !l.pass(&p.graph, transfers) {
			return l
		}
	}
	return &vectorLiveness{function: f}
}

// pass reports whether it changed any set.
func (l *vectorLiveness) pass(g *graph, transfers []vectorTransfer) (changed bool) {
	update := func(old *liveVectorSets, sets liveVectorSets) {
		changed = changed || sets != *old
		*old = sets
	}
	for i := len(transfers) - 1; i >= 0; i-- {
		update(&l.before[i], transfers[i].apply(l.after(g, l.first+int32(i))))
	}
	for i, sets := range l.junctions {
		update(sets, l.after(g, i))
	}
	return changed
}

func (l *vectorLiveness) after(g *graph, i int32) (sets liveVectorSets) {
	for _, next := range g.successors(i) {
		switch {
		case next == noBlock:
		case l.first <= next && int(next-l.first) < len(l.before):
			sets.add(&l.before[next-l.first])
		case l.junctions[next] != nil:
			sets.add(l.junctions[next])
		default:
			return everyVectorLive
		}
	}
	return sets
}
