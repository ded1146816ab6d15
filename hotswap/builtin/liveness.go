package builtin

import (
	"iter"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// liveness knows which scalar registers can be overwritten at each instruction.
type liveness struct {
	*program
	// liveOut and waryOut hold after each block, and loading before it.
	liveOut, waryOut, loading []scalars
	// recent has some blocks that have been asked about, each at its number modulo the length.
	// A window around a site reaches into the neighbouring blocks.
	recent [4]blockStates
}

// blockStates has the state at each word of a block.
type blockStates struct {
	block  int32
	states [maxBlock/4 + 4]scalarState
}

// A scalarState describes the moment before an instruction.
type scalarState struct {
	// live may be read later. wary is the same if no indirect jump is taken on trust.
	live, wary scalars
	// loading may yet be written by a scalar load.
	loading scalars
}

func newLiveness(p *program, s *summary) *liveness {
	l := &liveness{program: p}
	for i := range l.recent {
		l.recent[i].block = noBlock
	}
	l.loading = solveForward(&p.graph, func(i int32, loading scalars) scalars { return s.loads[i].apply(loading) })
	predecessors := p.predecessors()
	l.liveOut = solveBackward(&p.graph, predecessors, func(i int32, live scalars) scalars { return s.live[i].apply(live) })
	if l.waryOut = l.liveOut; len(p.fans) > 1 {
		l.waryOut = solveBackward(&p.graph, predecessors, func(i int32, live scalars) scalars {
			if i > p.hub {
				return allScalars
			}
			return s.live[i].apply(live)
		})
	}
	return l
}

func (l *liveness) at(addr isa.Addr) scalarState {
	if !l.has(addr, isInst) {
		return scalarState{allScalars, allScalars, allScalars}
	}
	i := l.blockAt(addr)
	known := &l.recent[int(i)%len(l.recent)]
	if known.block != i {
		l.fill(known, i)
	}
	state := known.states[(addr-l.blocks[i].start)/4]
	if l.function(addr).opaque {
		state.loading = state.loading.Or(l.loading[l.hub])
	}
	return state
}

func (l *liveness) fill(known *blockStates, i int32) {
	b := &l.blocks[i]
	var transfers [len(known.states)]transfer
	loading := l.loading[i]
	for in := range l.decoded(b) {
		word := (in.Addr - b.start) / 4
		transfers[word], known.states[word].loading = liveTransfer(in), loading
		loading = loadTransfer(in, transfers[word].kill).apply(loading)
	}
	live, wary := l.liveOut[i], l.waryOut[i]
	for word := int(b.size/4) - 1; word >= 0; word-- {
		live, wary = transfers[word].apply(live), transfers[word].apply(wary)
		known.states[word].live, known.states[word].wary = live, wary
	}
	known.block = i
}

// straightRun yields at most limit instructions from addr on, the last of them
// the first that does not simply go on to the next.
func (p *program) straightRun(addr isa.Addr, limit int) iter.Seq[*isa.Inst] {
	return func(yield func(*isa.Inst) bool) {
		var in isa.Inst
		for ; limit > 0 && p.has(addr, isInst); addr, limit = in.End(), limit-1 {
			if p.decode(&in, addr); !yield(&in) || in.Op.Flow() != isa.Next {
				return
			}
		}
	}
}

// plainlyDead reports whether r is overwritten, or the wave ends, before any read
// or branch. That is comgr's test, so its fixtures expect the same saves.
func (p *program) plainlyDead(addr isa.Addr, r isa.Reg) bool {
	const limit = 16
	want := isa.ScalarRun(r, 1)
	for in := range p.straightRun(addr, limit) {
		if reads, writes := in.Scalars(); reads.Meets(want) || writes.Meets(want) || in.Op == isa.S_ENDPGM {
			return !reads.Meets(want)
		}
	}
	return false
}
