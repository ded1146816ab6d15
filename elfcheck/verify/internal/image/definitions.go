package image

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A cell is a scalar register, or the lane of a VGPR in which a compiler parks one.
type cell struct {
	reg  isa.Reg
	lane uint8
}

// definitions is the instructions that can have written a cell last.
type definitions struct {
	addrs []isa.Addr
	// incoming says that the value can also be older than the function.
	incoming bool
	// crossesCall says that a call lies between. It is taken to preserve the cell.
	crossesCall bool
}

type definitionKey struct {
	block BlockID
	cell
}

// A definitionCache has the definitions at the start of blocks.
type definitionCache map[definitionKey]definitions

// maxDefinitions bounds the definitions of one cell. The others count as incoming.
const maxDefinitions = 256

func (d *definitions) add(addrs ...isa.Addr) {
	for _, addr := range addrs {
		if len(d.addrs) == maxDefinitions {
			d.incoming = true
		} else if !slices.Contains(d.addrs, addr) {
			d.addrs = append(d.addrs, addr)
		}
	}
}

func (c cell) writtenBy(in *isa.Inst) bool {
	if !c.reg.IsVGPR() {
		_, writes := in.Scalars()
		return writes.Has(c.reg)
	}
	if in.Op == isa.V_WRITELANE_B32 {
		lane := in.Operand(isa.Src1, 0)
		return in.Operand(isa.Dst, 0).Reg == c.reg && (!IsConstant(lane) || lane.Value == uint64(c.lane))
	}
	_, writes := in.Regs(0)
	return writes.Has(c.reg)
}

// IsConstant reports whether o is an inline constant or a literal.
func IsConstant(o isa.Operand) bool { return o.Kind == isa.Constant || o.Kind == isa.Literal }

// lastWriter returns the last instruction of a block, before end, that may write c.
func (m *Image) lastWriter(id BlockID, end isa.Addr, c cell) (in isa.Inst, found bool) {
	start := m.blocks[id].Addr
	s := m.span(start)
	for addr := min(end, m.blocks[id].Last()+dword); addr > start; {
		addr -= dword
		if *s.mark(addr)&reached != 0 {
			if s.decode(&in, addr); c.writtenBy(&in) {
				return in, true
			}
		}
	}
	return in, false
}

// define returns the definitions of c that reach the instruction at addr.
func (m *Image) define(addr isa.Addr, c cell) definitions {
	id := m.BlockAt(addr)
	if id == NoBlock {
		return definitions{incoming: true}
	}
	if in, found := m.lastWriter(id, addr, c); found {
		return definitions{addrs: []isa.Addr{in.Addr}}
	}
	var all definitions
	visited, seen := append(make([]BlockID, 0, 8), id), map[BlockID]bool{id: true}
	previous := make([]BlockID, 0, 4)
	for i := 0; i < len(visited); i++ {
		if known, ok := m.definitions[definitionKey{visited[i], c}]; ok {
			all.add(known.addrs...)
			all.incoming, all.crossesCall = all.incoming || known.incoming, all.crossesCall || known.crossesCall
			continue
		}
		previous = m.previousInFunction(previous[:0], visited[i], &all)
		for _, prev := range previous {
			if in, found := m.lastWriter(prev, m.blocks[prev].End(), c); found {
				all.add(in.Addr)
				continue
			}
			all.crossesCall = all.crossesCall || m.blocks[prev].Calls()
			if !seen[prev] {
				visited, seen[prev] = append(visited, prev), true
			}
		}
	}
	// The blocks on the way have some of these definitions. To give a long way
	// all of them loses a little, and keeps the work for many questions linear.
	const longWay = 64
	if len(visited) < longWay {
		return all
	}
	for _, id := range visited {
		m.definitions[definitionKey{id, c}] = all
	}
	return all
}

// previousInFunction appends the blocks that lead to id, with a call in place of its
// callee's returns. It notes in d whether id starts a function.
func (m *Image) previousInFunction(list []BlockID, id BlockID, d *definitions) []BlockID {
	list = m.before(list, id)
	for _, e := range m.jumpsTo(id) {
		if m.blocks[e.from()].Calls() {
			d.incoming = true
		} else {
			list = append(list, e.from())
		}
	}
	_, isEntry := m.entries[m.blocks[id].Addr]
	d.incoming = d.incoming || isEntry
	return list
}

// Constant returns the value of a scalar register before the instruction at addr, if it is the same on every path.
func (m *Image) Constant(addr isa.Addr, reg isa.Reg) (uint32, bool) {
	budget := 64
	return m.constant(addr, reg, &budget)
}

func (m *Image) constant(addr isa.Addr, reg isa.Reg, budget *int) (value uint32, ok bool) {
	defs := m.define(addr, cell{reg: reg})
	if defs.incoming || defs.crossesCall {
		return 0, false
	}
	for i, at := range defs.addrs {
		in, _ := m.Fetch(at)
		result, known := m.constantResult(&in, reg, budget)
		if !known || i > 0 && result != value {
			return 0, false
		}
		value = result
	}
	return value, len(defs.addrs) > 0
}

// constantResult returns what in leaves in reg, if all that it reads is constant.
func (m *Image) constantResult(in *isa.Inst, reg isa.Reg, budget *int) (uint32, bool) {
	*budget--
	if *budget < 0 || !IsScalarALU(in) {
		return 0, false
	}
	var c Constants
	reads, _ := in.Regs(0)
	for source := range reads.All() {
		value, known := m.constant(in.Addr, source, budget)
		if !known {
			return 0, false
		}
		c.Set(source, value)
	}
	c.Run(in)
	// An address depends on where the object is loaded.
	value, known := c.Get(reg)
	return value, known && !c.FromPC(reg)
}
