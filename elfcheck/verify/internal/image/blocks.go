package image

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Block is a short run of reachable straight-line code. Only its last instruction can be control flow.
// A large object has millions, so it is packed into 16 bytes.
type Block struct {
	Addr isa.Addr
	// jump is the block to which a direct branch or call leads.
	jump  BlockID
	modes modesID
	// dwords is the size.
	dwords uint8
	traits blockTraits
}

// blockTraits has the flow of a block's last instruction, its size in dwords, and one flag.
type blockTraits uint8

const (
	flowMask      blockTraits = 1<<lastSizeShift - 1
	lastSizeShift             = 3
	// entered says that control can come to the block from somewhere that is not known.
	entered blockTraits = 1 << 7
)

// A BlockID is an index into Blocks.
type BlockID int32

// NoBlock stands for an address at which no code can run.
const NoBlock BlockID = -1

// End returns the address after the block.
func (b *Block) End() isa.Addr { return b.Addr + dword*isa.Addr(b.dwords) }

// Last returns the address of the block's last instruction.
func (b *Block) Last() isa.Addr { return b.End() - dword*isa.Addr(b.traits&^entered>>lastSizeShift) }

// flow is that of the last instruction, as Transfer gives it.
func (b *Block) flow() isa.Flow { return isa.Flow(b.traits & flowMask) }

func (b *Block) isEntry() bool { return b.traits&entered != 0 }

// Calls reports whether the block ends in a call.
func (b *Block) Calls() bool { return b.flow() == isa.Call || b.flow() == isa.IndirectCall }

// A graph is the blocks of an image and the ways between them.
type graph struct {
	blocks []Block // by address
	// current says that no block has been found or split since they were made.
	current bool
	// edges has every jump and call, by destination. It is made when it is first needed.
	edges    []edge
	routines []routine
	// owners says which routine each block is in, and recentOwner is where the last look-up ended.
	owners      []owner
	recentOwner int
	// ends has the calls and returns of all the routines.
	ends []BlockID
}

// An edge has the block that it leads to in its high half, so that edges sort as numbers.
type edge uint64

func (e edge) to() BlockID   { return BlockID(e >> 32) }
func (e edge) from() BlockID { return BlockID(uint32(e)) }

// Blocks returns the reachable code, by address.
func (m *Image) Blocks() []Block { return m.blocks }

func (m *Image) buildGraph() {
	m.edges, m.definitions = nil, definitionCache{}
	if m.current {
		return
	}
	count := 0
	for _, s := range m.spans {
		s.marks[0] |= leader
		for _, marks := range s.marks {
			if marks&(reached|leader) == reached|leader {
				count++
			}
		}
	}
	m.graph = graph{blocks: slices.Grow(m.blocks[:0], count), current: true}
	for _, s := range m.spans {
		m.addBlocks(s)
	}
	m.indexBlocks()
	var last isa.Inst
	for i := range m.blocks {
		b := &m.blocks[i]
		m.Decode(&last, b.End())
		flow, to, direct := m.Transfer(&last)
		b.dwords += last.Size / dword
		b.traits = blockTraits(flow) | blockTraits(last.Size/dword)<<lastSizeShift
		if direct {
			b.jump = m.BlockAt(to)
		}
	}
}

// addBlocks appends the blocks of a span. Their sizes do not include their last instructions yet.
func (m *Image) addBlocks(s *span) {
	for first := 0; first < len(s.marks); first++ {
		if s.marks[first]&(reached|leader) != reached|leader {
			continue
		}
		end := first + 1
		for end < len(s.marks) && s.marks[end]&(reached|leader) != reached|leader {
			end++
		}
		last := end - 1
		for s.marks[last]&reached == 0 {
			last--
		}
		m.blocks = append(m.blocks, Block{Addr: s.addr + isa.Addr(dword*first), dwords: uint8(last - first), jump: NoBlock})
		first = end - 1
	}
}

// indexBlocks notes the first block that starts in each blockSpan of the code, or after it.
func (m *Image) indexBlocks() {
	id := BlockID(0)
	for _, s := range m.spans {
		s.firstBlocks = slices.Grow(s.firstBlocks[:0], len(s.code)/blockSpan+1)
		for addr := s.addr; addr < s.end; addr += blockSpan {
			for int(id) < len(m.blocks) && m.blocks[id].Addr < addr {
				id++
			}
			s.firstBlocks = append(s.firstBlocks, id)
		}
	}
}

// BlockAt returns the block that holds the reachable instruction at addr, or NoBlock.
func (m *Image) BlockAt(addr isa.Addr) BlockID {
	s := m.span(addr)
	if s == nil || *s.mark(addr)&reached == 0 {
		return NoBlock
	}
	next := s.firstBlocks[(addr-s.addr)/blockSpan]
	for int(next) < len(m.blocks) && m.blocks[next].Addr <= addr {
		next++
	}
	return next - 1
}

// BlocksWithInsertions says of each block whether it has an instruction that is Inserted.
func (m *Image) BlocksWithInsertions() []bool {
	has := make([]bool, len(m.blocks))
	for id := range m.blocks {
		b := &m.blocks[id]
		s := m.span(b.Addr)
		var all mark
		for _, marks := range s.marks[(b.Addr-s.addr)/dword : (b.Last()-s.addr)/dword+1] {
			all |= marks
		}
		has[id] = all&inserted != 0
	}
	return has
}

// After returns the block that follows id in memory, if id can fall or return into it, or else NoBlock.
func (m *Image) After(id BlockID) BlockID {
	b := &m.blocks[id]
	switch {
	case !b.flow().FallsThrough():
		return NoBlock
	case int(id)+1 < len(m.blocks) && m.blocks[id+1].Addr == b.End():
		return id + 1
	}
	return m.BlockAt(b.End())
}

// Indirect returns what is known of the indirect jump or call that ends a block, or nil if there is none.
func (m *Image) Indirect(id BlockID) *Indirect {
	if b := &m.blocks[id]; b.flow() == isa.IndirectJump || b.flow() == isa.IndirectCall {
		return cmp.Or(m.indirect[b.Last()], &plainReturn)
	}
	return nil
}

// Targets appends the blocks to which id's branch, jump table or call is known to lead. A return has none.
func (m *Image) Targets(list []BlockID, id BlockID) []BlockID {
	if to := m.blocks[id].jump; to != NoBlock {
		return append(list, to)
	}
	if jump := m.Indirect(id); jump != nil {
		for _, t := range jump.Targets {
			if to := m.BlockAt(t.Addr); to != NoBlock {
				list = append(list, to)
			}
		}
	}
	return list
}

// jumpsTo returns the jumps and calls that lead to a block.
func (m *Image) jumpsTo(id BlockID) []edge {
	if id == NoBlock || !m.IsTarget(m.blocks[id].Addr) {
		return nil
	}
	if m.edges == nil {
		m.collectEdges()
	}
	first, _ := slices.BinarySearch(m.edges, edge(id)<<32)
	end := first
	for end < len(m.edges) && m.edges[end].to() == id {
		end++
	}
	return m.edges[first:end]
}

func (m *Image) collectEdges() {
	m.edges = make([]edge, 0, len(m.blocks))
	var targets []BlockID
	for from := range BlockID(len(m.blocks)) {
		targets = m.Targets(targets[:0], from)
		for _, to := range targets {
			m.edges = append(m.edges, edge(to)<<32|edge(from))
		}
	}
	slices.Sort(m.edges)
}

// before appends the blocks that fall or return into id. There are several only where instructions overlap.
func (m *Image) before(list []BlockID, id BlockID) []BlockID {
	const overlapping = 4
	for prev := id - 1; prev >= max(0, id-overlapping); prev-- {
		if b := &m.blocks[prev]; b.End() == m.blocks[id].Addr && b.flow().FallsThrough() {
			list = append(list, prev)
		}
	}
	return list
}

// NextBlocks appends the blocks that can run just after id: a call leads to its callee, and a
// return to what follows each call of its routine. It reports whether unknown code can run
// next too. An unknown callee is taken to return, so the block after its call is listed.
func (m *Image) NextBlocks(list []BlockID, id BlockID) (_ []BlockID, open bool) {
	first := len(list)
	list = m.Targets(list, id)
	b, jump := &m.blocks[id], m.Indirect(id)
	open = jump != nil && jump.Open
	if !b.Calls() || open {
		list = append(list, m.After(id))
	}
	if jump != nil && jump.Returns {
		r := m.routineOf(id)
		for _, call := range m.callsOf(r) {
			list = append(list, m.After(call))
		}
		open = open || r.calledFromOutside
	}
	kept := slices.DeleteFunc(list[first:], func(to BlockID) bool { return to == NoBlock })
	return list[:first+len(kept)], open
}

// PreviousBlocks is the inverse of NextBlocks. It reports whether id is an entry, or follows an unknown callee.
func (m *Image) PreviousBlocks(list []BlockID, id BlockID) (_ []BlockID, open bool) {
	var buf [4]BlockID
	for _, prev := range m.before(buf[:0], id) {
		jump := m.Indirect(prev)
		unknownCallee := jump != nil && jump.Open
		if !m.blocks[prev].Calls() || unknownCallee {
			list, open = append(list, prev), open || unknownCallee
		}
		if m.blocks[prev].Calls() {
			for _, callee := range m.Targets(nil, prev) {
				r := m.routineOf(callee)
				list, open = append(list, m.returnsOf(r)...), open || r.tailCallsUnknown
			}
		}
	}
	for _, e := range m.jumpsTo(id) {
		list = append(list, e.from())
	}
	return list, open || m.blocks[id].isEntry()
}

// Successors is NextBlocks for one instruction. It knows nothing after one that cannot run.
func (m *Image) Successors(list []isa.Addr, in *isa.Inst) (_ []isa.Addr, open bool) {
	id := m.BlockAt(in.Addr)
	switch {
	case id == NoBlock:
		return list, true
	case in.Addr != m.blocks[id].Last():
		return append(list, in.End()), false
	}
	var buf [4]BlockID
	next, open := m.NextBlocks(buf[:0], id)
	for _, to := range next {
		list = append(list, m.blocks[to].Addr)
	}
	return list, open
}

// Predecessors is PreviousBlocks for one instruction. It knows nothing before one that cannot run.
func (m *Image) Predecessors(list []isa.Inst, addr isa.Addr) (_ []isa.Inst, open bool) {
	if !m.Reached(addr) {
		return list, true
	}
	if !m.has(addr, leader) {
		for addr -= dword; !m.Reached(addr); {
			addr -= dword
		}
		in, _ := m.Fetch(addr)
		return append(list, in), false
	}
	var buf [4]BlockID
	previous, open := m.PreviousBlocks(buf[:0], m.BlockAt(addr))
	for _, from := range previous {
		in, _ := m.Fetch(m.blocks[from].Last())
		list = append(list, in)
	}
	return list, open
}
