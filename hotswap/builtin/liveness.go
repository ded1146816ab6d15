package builtin

import (
	"iter"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// liveness knows which scalar registers can be overwritten at each instruction.
type liveness struct {
	*program
	// liveOut is what may be read after each block, and loading what a scalar
	// load may still be writing before it.
	liveOut, loading []scalars
	// The answers for each word of the block that was last asked about.
	cached     int32
	live, busy [maxBlock/4 + 4]scalars
}

func newLiveness(p *program, s *summary) *liveness {
	return &liveness{
		program: p,
		liveOut: solveBackward(&p.graph, func(i int32, live scalars) scalars { return s.live[i].apply(live) }),
		loading: solveForward(&p.graph, func(i int32, loading scalars) scalars { return s.loads[i].apply(loading) }),
		cached:  noBlock,
	}
}

// at returns, for the moment before the instruction at addr, the registers that
// may be read later, and those that a load may yet write.
func (l *liveness) at(addr isa.Addr) (live, loading scalars) {
	if !l.has(addr, isInst) {
		return allScalars, allScalars
	}
	i := l.blockAt(addr)
	if i != l.cached {
		l.fill(i)
	}
	word := (addr - l.blocks[i].start) / 4
	if l.function(addr).opaque {
		return l.live[word], l.busy[word].Or(l.loading[l.hub])
	}
	return l.live[word], l.busy[word]
}

func (l *liveness) fill(i int32) {
	b := &l.blocks[i]
	var transfers [len(l.live)]transfer
	var in isa.Inst
	busy := l.loading[i]
	for addr := range l.within(b, isInst) {
		l.decode(&in, addr)
		word := (addr - b.start) / 4
		transfers[word], l.busy[word] = liveTransfer(&in), busy
		busy = loadTransfer(&in, transfers[word].kill).apply(busy)
	}
	live := l.liveOut[i]
	for word := int(b.size/4) - 1; word >= 0; word-- {
		live = transfers[word].apply(live)
		l.live[word] = live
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
