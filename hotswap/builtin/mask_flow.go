package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// maskFlow knows which registers may hold a multicast mask that is not zero.
type maskFlow struct {
	*program
	writes func(block int32) scalars
	// tracked are the registers that loads take masks from, and those that feed them.
	// Leaving out the rest spares decoding most blocks.
	tracked scalars
	before  []scalars // for each block, or nil if no mask is ever cleared
}

func newMaskFlow(p *program, s *summary) *maskFlow {
	m := &maskFlow{program: p, writes: func(i int32) scalars { return s.live[i].kill }}
	if !m.findTracked() {
		return m
	}
	m.before = solveForward(&p.graph, func(i int32, set scalars) scalars {
		b := &p.blocks[i]
		switch {
		case b.dead:
			return scalars{}
		case i >= p.hub:
			return allScalars
		case !m.writes(i).Meets(m.tracked):
			return m.onEntry(b, set)
		}
		return m.through(b, m.onEntry(b, set), b.end())
	})
	return m
}

// findTracked reports whether any instruction might clear a mask.
func (m *maskFlow) findTracked() (mayClear bool) {
	// A mask is seldom built from more than a temporary or two.
	const depth = 2
	var in isa.Inst
	m.tracked = isa.ScalarRun(isa.M0, 1)
	for addr := range m.marked(isTrigger) {
		if m.decode(&in, addr); in.Op == isa.TENSOR_LOAD_TO_LDS {
			m.tracked = m.tracked.Or(isa.ScalarRun(in.Operand(isa.Src1, 0).Reg, 1))
		}
	}
	for range depth {
		known := m.tracked
		for i := range m.hub {
			if !m.writes(i).Meets(known) {
				continue
			}
			for in := range m.decoded(&m.blocks[i]) {
				if reads, writes := in.Scalars(); writes.Meets(known) && givesClearMask(in, scalars{}) {
					m.tracked, mayClear = m.tracked.Or(reads), true
				}
			}
		}
		if m.tracked == known {
			break
		}
	}
	return mayClear
}

// onEntry adds to what the graph's edges bring to a block all that could come from elsewhere.
func (m *maskFlow) onEntry(b *block, set scalars) scalars {
	if m.has(b.start, isTaken|isEntry) || m.function(b.start).opaque {
		return allScalars
	}
	return set.Or(allScalars.Minus(m.tracked))
}

// through returns the set at the address end of a block.
func (m *maskFlow) through(b *block, set scalars, end isa.Addr) scalars {
	for in := range m.decoded(b) {
		if in.Addr == end {
			break
		}
		set = m.masksAfter(in, set)
	}
	return set
}

// at returns the set just before the instruction at addr.
func (m *maskFlow) at(addr isa.Addr) scalars {
	i := m.blockAt(addr)
	b := &m.blocks[i]
	if m.before == nil || b.dead || m.function(addr).opaque {
		return allScalars
	}
	set := m.onEntry(b, m.before[i])
	if !m.writes(i).Meets(m.tracked) {
		return set
	}
	return m.through(b, set, addr)
}
