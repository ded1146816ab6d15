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
	// The answers for each word of the block that was last asked about.
	cached  int32
	answers [maxBlock/4 + 4]scalarState
}

// A scalarState describes the moment before an instruction.
type scalarState struct {
	// live may be read later. wary is the same if no indirect jump is taken on trust.
	live, wary scalars
	// loading may yet be written by a scalar load.
	loading scalars
}

func newLiveness(p *program, s *summary) *liveness {
	l := &liveness{program: p, cached: noBlock}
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
	if i != l.cached {
		l.fill(i)
	}
	state := l.answers[(addr-l.blocks[i].start)/4]
	if l.function(addr).opaque {
		state.loading = state.loading.Or(l.loading[l.hub])
	}
	return state
}

func (l *liveness) fill(i int32) {
	b := &l.blocks[i]
	var transfers [len(l.answers)]transfer
	var in isa.Inst
	loading := l.loading[i]
	for addr := range l.within(b, isInst) {
		l.decode(&in, addr)
		word := (addr - b.start) / 4
		transfers[word], l.answers[word].loading = liveTransfer(&in), loading
		loading = loadTransfer(&in, transfers[word].kill).apply(loading)
	}
	state := scalarState{live: l.liveOut[i], wary: l.waryOut[i]}
	for word := int(b.size/4) - 1; word >= 0; word-- {
		state = scalarState{transfers[word].apply(state.live), transfers[word].apply(state.wary), l.answers[word].loading}
		l.answers[word] = state
	}
	l.cached = i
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
