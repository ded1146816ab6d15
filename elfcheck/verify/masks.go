package verify

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maskFacts is what has been worked out about the multicast masks of an image.
type maskFacts struct {
	// edges has every jump, by its destination.
	edges []edge
	// descriptors has the registers in which tensor loads find their mask.
	descriptors isa.RegSet
	collected   bool
	// known says whether the mask in a register may be set before an instruction.
	known map[regAt]Verdict
}

type edge struct{ to, from isa.Addr }

func sortEdges(edges []edge) {
	slices.SortFunc(edges, func(a, b edge) int { return cmp.Compare(a.to, b.to) })
}

func (m *image) collectMaskFacts() {
	if m.masks.collected {
		return
	}
	m.masks.collected = true
	for in := range m.marked(reached) {
		if in.Op == isa.TENSOR_LOAD_TO_LDS {
			m.masks.descriptors.Add(maskRegister(in), 1)
		} else if in.Family <= isa.SOPP {
			if to, jumps, _ := m.successors(in); jumps {
				m.masks.edges = append(m.masks.edges, edge{to, in.Addr})
			}
		}
	}
	sortEdges(m.masks.edges)
}

func (m *image) describesTensor(reg isa.Reg) bool {
	m.collectMaskFacts()
	return m.masks.descriptors.Has(reg)
}

// predecessors appends the instructions that can run just before addr, and
// reports whether control can also come from outside.
func (m *image) predecessors(list []isa.Inst, addr isa.Addr) (_ []isa.Inst, isEntry bool) {
	first := len(list)
	for size := isa.Addr(4); size <= 16; size += 4 {
		if !m.has(addr-size, reached) {
			continue
		}
		in, _ := m.fetch(addr - size)
		if _, _, falls := m.successors(&in); falls && in.End() == addr {
			list = append(list, in)
		}
	}
	if !m.has(addr, target) {
		return list, len(list) == first
	}
	m.collectMaskFacts()
	edges := m.masks.edges
	for i := lastAtOrBefore(edges, addr, func(e *edge) isa.Addr { return e.to }); i >= 0 && edges[i].to == addr; i-- {
		in, _ := m.fetch(edges[i].from)
		list = append(list, in)
	}
	return list, len(list) == first || m.entries[addr]
}

// maskMayBeSet walks back from a load. It returns OK if its mask is zero on
// every path, and Wrong if on some path it is whatever the program made it.
func (m *image) maskMayBeSet(load *isa.Inst) Verdict {
	origin := regAt{load.Addr, maskRegister(load)}
	var seen []regAt
	var before []isa.Inst
	verdict := OK
	steps := 0
	for todo := []regAt{origin}; len(todo) > 0 && verdict != Wrong; steps++ {
		at := todo[len(todo)-1]
		todo = todo[:len(todo)-1]
		if v, ok := m.masks.known[at]; ok {
			verdict = max(verdict, v)
			continue
		}
		if m.has(at.addr, target) {
			m.masks.known[at], seen = OK, append(seen, at) // a loop adds nothing
		}
		var isEntry bool
		if before, isEntry = m.predecessors(before[:0], at.addr); isEntry {
			verdict = Wrong
		}
		for i := range before {
			sources, v := maskSources(&before[i], at.reg)
			for _, reg := range sources {
				todo = append(todo, regAt{before[i].Addr, reg})
			}
			verdict = max(verdict, v)
		}
	}
	for _, at := range seen {
		if verdict != OK {
			delete(m.masks.known, at)
		}
	}
	if steps > 1 { // else it is as quick to look again
		m.masks.known[origin] = verdict
	}
	return verdict
}

// maskSources returns the registers whose low half must be zero before in for that of reg to be zero after.
func maskSources(in *isa.Inst, reg isa.Reg) ([]isa.Reg, Verdict) {
	if kind := in.Flow(); kind == isa.Call || kind == isa.IndirectCall {
		return []isa.Reg{reg}, Unproven
	}
	if _, writes := in.Scalars(); !writes.Has(reg) {
		return []isa.Reg{reg}, OK
	}
	if in.Op == isa.Unknown {
		return []isa.Reg{reg}, Unproven
	}
	a, b := in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0)
	needs := func(operands ...isa.Operand) (regs []isa.Reg, v Verdict) {
		for _, o := range operands {
			switch {
			case isConstant(o) && o.Value&maskBits == 0 || o.Kind == isa.Register && o.Reg == isa.Null:
			case o.Kind == isa.Register && o.Reg != isa.SCC:
				regs = append(regs, o.Reg)
			default:
				v = Wrong
			}
		}
		return regs, v
	}
	switch in.Op {
	case isa.S_MOV_B32, isa.S_PACK_LL_B32_B16, isa.S_PACK_LH_B32_B16:
		return needs(a)
	case isa.S_MOV_B64:
		if reg != in.Operand(isa.Dst, 0).Reg {
			a.Reg, a.Value = a.Reg+1, a.Value>>32
		}
		return needs(a)
	case isa.S_MOVK_I32:
		return needs(isa.Const(uint64(in.Imm())))
	case isa.S_PACK_HH_B32_B16, isa.S_PACK_HL_B32_B16:
		if isConstant(a) {
			return needs(isa.Const(a.Value >> 16))
		}
	case isa.S_OR_B32, isa.S_XOR_B32, isa.S_CSELECT_B32, isa.S_ADD_CO_U32, isa.S_ADD_CO_I32:
		return needs(a, b)
	case isa.S_AND_B32:
		if isConstant(a) && a.Value&maskBits == 0 || isConstant(b) && b.Value&maskBits == 0 {
			return nil, OK
		}
		if b.Kind == isa.Register && (b.Reg == reg || a.Kind != isa.Register) {
			return needs(b)
		}
		return needs(a)
	case isa.S_AND_NOT1_B32:
		if isConstant(b) && b.Value&maskBits == maskBits {
			return nil, OK
		}
		return needs(a)
	case isa.S_LSHL_B32:
		if isConstant(b) && b.Value&31 >= 16 {
			return nil, OK
		}
		return needs(a)
	case isa.S_BITSET0_B32, isa.S_BITSET1_B32:
		if isConstant(a) && a.Value&31 >= 16 {
			return []isa.Reg{reg}, OK
		}
	}
	return nil, Wrong
}

// testsCluster reports whether the code just before a load reads the cluster's id, as B0's run-time test does.
func (m *image) testsCluster(load *isa.Inst) bool {
	const reach = 24
	todo := []isa.Inst{*load}
	for i := 0; i < len(todo) && i < reach; i++ {
		if readsClusterID(&todo[i]) {
			return true
		}
		if i == 0 || todo[i].Family != isa.Tensor {
			todo, _ = m.predecessors(todo, todo[i].Addr)
		}
	}
	return false
}
