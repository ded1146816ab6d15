package image

import (
	"debug/elf"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// transfers is what is known of the ways into the code, and of its indirect jumps and calls.
type transfers struct {
	// entries has the places where control may start: true if code outside the object may go there.
	entries map[isa.Addr]bool
	// indirect has the jumps and calls whose address is not computed just before them, but for plain returns.
	indirect map[isa.Addr]*Indirect
	// routes leads past long jumps that share instructions, as at a gateway.
	routes map[isa.Addr]isa.Addr
	// stops has the aborts that are followed by some other code than in the input.
	stops map[isa.Addr]bool
	// links has the registers in which calls leave a return address.
	links isa.Scalars
	// pointers has the s_get_pc_i64 that are no part of a plain long jump or call.
	// It is true for those whose address an indirect jump or call is known to use.
	pointers map[isa.Addr]bool
	// wild has the jumps that could lead anywhere, and the instructions that could be such jumps.
	wild []isa.Addr
	// banked says that some instruction chooses a bank mode other than 0.
	banked bool
	// work has the addresses that are yet to be explored.
	work []isa.Addr
}

func newTransfers() transfers {
	return transfers{
		indirect: map[isa.Addr]*Indirect{},
		routes:   map[isa.Addr]isa.Addr{}, stops: map[isa.Addr]bool{}, pointers: map[isa.Addr]bool{},
	}
}

// AddRoute records, before Explore, that the instruction at from begins a long jump to another address.
func (m *Image) AddRoute(from, to isa.Addr) { m.routes[from] = to }

// AddStop records, before Explore, that what follows the abort at addr has nothing to do with it.
func (m *Image) AddStop(addr isa.Addr) { m.stops[addr] = true }

// IsAbort reports whether in is the trap with which a program gives up.
func IsAbort(in *isa.Inst) bool {
	const abortTrap = 2
	return in.Op == isa.S_TRAP && in.Imm() == abortTrap
}

// EndsFunction reports whether in is the last instruction of a function.
func (m *Image) EndsFunction(in *isa.Inst) bool {
	fn := m.Function(in.Addr)
	return fn != nil && fn.End == in.End()
}

// ExploreInput finds the code that can run from the descriptors and from every function's symbol.
func (m *Image) ExploreInput() {
	var functions []isa.Addr
	for s := range m.AllSymbols {
		if m.NamesFunction(s) {
			functions = append(functions, s.Value)
		}
	}
	for _, k := range m.Kernels {
		if k.Function.Defined() {
			functions = append(functions, k.Function.Value)
		}
	}
	m.Explore(functions)
}

// Explore finds the code that can run from the descriptors and from the given functions.
// An output's symbols do not say which those are, since a rewriter may leave stale ones.
func (m *Image) Explore(functions []isa.Addr) {
	m.entries = make(map[isa.Addr]bool, len(functions))
	m.work = slices.Grow(m.work, len(functions))
	for _, addr := range functions {
		m.enter(addr, false)
	}
	for _, s := range m.DynSymbols {
		if _, isEntry := m.entries[s.Value]; isEntry && m.NamesFunction(s) {
			m.enter(s.Value, true)
		}
	}
	for _, k := range m.Kernels {
		m.enter(k.Entry, true)
	}
	if len(m.entries) == 0 && len(m.spans) > 0 {
		m.enter(m.spans[0].addr, true) // code without symbols
	}
	// What a jump table leads to may have another table. Past this depth they stay unresolved.
	const maxRounds = 16
	for round := 0; len(m.work) > 0; round++ {
		for len(m.work) > 0 {
			addr := m.work[len(m.work)-1]
			m.work = m.work[:len(m.work)-1]
			m.walk(addr)
		}
		if round < maxRounds && len(m.indirect) > 0 {
			m.buildGraph()
			m.resolveIndirect()
		}
		if len(m.work) == 0 {
			m.enterPointers()
		}
	}
	m.work = nil
	m.buildGraph()
	m.listWildJumps()
	m.markEntries()
	m.findRoutines()
	m.propagateModes()
}

// Entries returns the places where control may start, in order.
func (m *Image) Entries() []isa.Addr { return slices.Sorted(maps.Keys(m.entries)) }

// IsEntry reports whether control can come to addr from somewhere that is not known.
func (m *Image) IsEntry(addr isa.Addr) bool {
	id := m.BlockAt(addr)
	return id != NoBlock && m.blocks[id].isEntry() && m.blocks[id].Addr == addr
}

// markEntries marks the entries that code outside the object may go to, and those to which nothing in it leads.
func (m *Image) markEntries() {
	jumpedTo := make([]bool, len(m.blocks))
	var targets []BlockID
	for id := range BlockID(len(m.blocks)) {
		targets = m.Targets(targets[:0], id)
		for _, to := range targets {
			jumpedTo[to] = true
		}
	}
	for addr, outside := range m.entries {
		if id := m.BlockAt(addr); outside || !jumpedTo[id] {
			m.blocks[id].traits |= entered
		}
	}
}

func (m *Image) enter(addr isa.Addr, outside bool) {
	if m.span(addr) != nil {
		m.entries[addr] = m.entries[addr] || outside
		m.push(addr)
	}
}

func (m *Image) push(addr isa.Addr) {
	if s := m.span(addr); s != nil {
		if *s.mark(addr)&reached == 0 {
			m.work = append(m.work, addr)
		}
		m.current = m.current && *s.mark(addr)&(reached|leader) == reached|leader
		*s.mark(addr) |= target | leader
	}
}

// enterPointers takes the code addresses that the program holds, and is not known to
// use, for places to which its unresolved jumps and calls lead.
func (m *Image) enterPointers() {
	if m.Relocatable() {
		return
	}
	anyOpen := false
	for _, jump := range m.indirect {
		anyOpen = anyOpen || jump.Open
	}
	enter := func(addr isa.Addr) {
		if (anyOpen || m.Function(addr) == nil) && m.ObjectAt(addr) == nil {
			m.enter(addr, true)
		}
	}
	for _, r := range m.LoadedRelocations() {
		if addr, ok := Pointee(r); ok {
			enter(addr)
		}
	}
	for addr, used := range m.pointers {
		if sum, ok := m.Sum(addr); ok && !used && !sum.Loads() {
			enter(sum.Value)
		}
	}
}

// blockSpan bounds the bytes in a block, and so the work for a question about one instruction.
const blockSpan = 256

// walk marks straight-line code, and queues where else it leads.
func (m *Image) walk(addr isa.Addr) {
	s := m.span(addr)
	var in isa.Inst
	for ; addr < s.end && *s.mark(addr)&reached == 0; addr += isa.Addr(in.Size) {
		// Only some scalar families can lead elsewhere or choose a mode, so the size of the others is enough.
		if code := s.code[addr-s.addr:]; len(code) >= isa.MaxSize {
			in.Addr = addr
			in.Family, in.Size = isa.Measure((*[isa.MaxSize]byte)(code))
		} else {
			in.Family = isa.NoFamily
		}
		mayLeave := in.Family <= isa.SOPP && in.Family != isa.SOP2 && in.Family != isa.SOPC
		if mayLeave {
			s.decode(&in, addr)
		}
		s.markInstruction(&in)
		if end := addr + isa.Addr(in.Size); end/blockSpan != addr/blockSpan {
			m.set(end, leader)
		}
		if mayLeave && in.Family <= isa.SOPP && !m.leave(&in) {
			return
		}
	}
	m.set(addr, leader)
	if addr == s.end && m.span(addr) != nil {
		m.work = append(m.work, addr) // the next section follows at once
	}
}

func (s *span) markInstruction(in *isa.Inst) {
	first := int((in.Addr - s.addr) / dword)
	overlaps := s.marks[first]&inside != 0
	s.marks[first] |= reached
	for i := first + 1; i < first+int(in.Size)/dword; i++ {
		overlaps = overlaps || s.marks[i]&reached != 0
		s.marks[i] |= inside
	}
	if overlaps {
		// A branch leads into an instruction. Blocks of one instruction keep the two readings apart.
		for i := max(0, first-isa.MaxSize/dword); i < min(len(s.marks), first+2*isa.MaxSize/dword); i++ {
			s.marks[i] |= leader
		}
	}
}

// leave queues where a scalar instruction leads, and reports whether the next one can run.
func (m *Image) leave(in *isa.Inst) bool {
	if after := in.NextMode(0); after != 0 || in.NextMode(1) != 1 {
		m.set(in.Addr, setsMode)
		m.banked = m.banked || after != 0
	}
	if in.Op == isa.Unknown && (in.Family == isa.SOPP || in.Family == isa.NoFamily) {
		m.wild = append(m.wild, in.Addr)
	}
	flow, to, direct := m.Transfer(in)
	switch {
	case flow == isa.Next:
		if in.Op == isa.S_GET_PC_I64 && m.LongTransfer(in.Addr).Flow == isa.Next {
			m.pointers[in.Addr] = false
		}
		return true
	case direct:
		m.push(to)
	case flow != isa.Stop && !m.isPlainReturn(in):
		m.indirect[in.Addr] = &unresolved
	}
	m.set(in.End(), leader)
	if flow == isa.Call || flow == isa.IndirectCall {
		m.set(in.End(), target)
		if link := in.Operand(isa.Dst, 0); link.Kind == isa.Register {
			m.links = m.links.Or(isa.ScalarRun(link.Reg, 1))
		}
	}
	return flow.FallsThrough()
}

// WildJumps returns, in order, the instructions that could lead anywhere in their function.
func (m *Image) WildJumps() []isa.Addr { return m.wild }

// JumpsWildlyNear reports whether the function that holds addr has one of the WildJumps.
func (m *Image) JumpsWildlyNear(addr isa.Addr) bool {
	fn := m.Function(addr)
	if fn == nil {
		return len(m.wild) > 0
	}
	first, _ := slices.BinarySearch(m.wild, fn.Addr)
	return first < len(m.wild) && m.wild[first] < fn.End
}

func (m *Image) listWildJumps() {
	for addr, jump := range m.indirect {
		if jump.Wild {
			m.wild = append(m.wild, addr)
		}
	}
	slices.Sort(m.wild)
}

// isConstantData reports whether nothing changes the bytes at addr once they are relocated.
func (m *Image) isConstantData(addr isa.Addr) bool {
	s := m.SectionBefore(addr)
	if s == nil || !s.Holds(addr, 1) {
		return false
	}
	return s.Flags&elf.SHF_WRITE == 0 || s.Name == ".got" || s.Name == ".data.rel.ro"
}
