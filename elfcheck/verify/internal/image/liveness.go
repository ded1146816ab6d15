package image

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Liveness is solved for 64 registers at a time, and only for the blocks that a question leads to.

// A bundle is the registers from 64 times its number on. SCC takes the place of null, as in isa.Scalars.
type bundle uint8

const (
	firstScalarBundle = bundle(isa.S0 / 64)
	numBundles        = firstScalarBundle + 2
)

func bundleOf(reg isa.Reg) (bundle, uint64) {
	if reg == isa.SCC {
		reg = isa.Null
	}
	return bundle(reg / 64), 1 << (reg % 64)
}

// A view is what a liveness problem takes a return to lead to.
type view uint8

const (
	toCallers    view = iota // what really follows
	toNothing                // so that a routine's entry has what the routine reads
	toEverything             // so that it also has what the routine leaves alone
	numViews
)

// A node is a block in a view. Past the blocks, it is the point after a routine's returns.
type node struct {
	block BlockID
	view  view
}

// A solution is the registers of a bundle that are live at a node.
type solution struct {
	live liveSet
	// order counts from 1 while the node is being solved.
	order  int32
	solved bool
}

const (
	pageSize = 64
	// maxPages bounds the memory that is kept from one routine to the next.
	maxPages = 1 << 11
)

type liveness struct {
	// pages has the solutions, by bundle, view and block.
	pages     [numBundles][numViews][]*[pageSize]solution
	pageCount int
	spare     []*[pageSize]solution
	routine   int32
	// recent is the last answer, since a region asks about several registers.
	recent struct {
		addr   isa.Addr
		bundle bundle
		live   liveSet
		valid  bool
	}
	effects []effect
	traits  []opTraits // by opcode
	solver
}

// Live says whether the value that a register has before the instruction at addr can be
// read. For a VGPR that means the lanes that are active there. Maybe means that only
// unknown code could read it, or only under an EXEC that cannot be followed.
func (m *Image) Live(addr isa.Addr, reg isa.Reg) Answer {
	live := m.liveAt(addr, reg)
	return m.answer(addr, reg, live.sure.on, live.maybe.on)
}

// LiveInAnyLane is Live for the inactive lanes of a VGPR too.
func (m *Image) LiveInAnyLane(addr isa.Addr, reg isa.Reg) Answer {
	live := m.liveAt(addr, reg)
	return m.answer(addr, reg, live.sure.on|live.sure.off, live.maybe.on|live.maybe.off)
}

func (m *Image) answer(addr isa.Addr, reg isa.Reg, sure, maybe uint64) Answer {
	_, bit := bundleOf(reg)
	if sure&bit != 0 {
		return Yes
	}
	if maybe&bit == 0 {
		return No
	}
	// An instruction whose operands are not known still keeps within its kernel's registers.
	if _, most := m.Registers(m.Name(addr)); !most.Covers(reg) && !m.Names(reg) {
		return No
	}
	return Maybe
}

func (m *Image) liveAt(addr isa.Addr, reg isa.Reg) liveSet {
	l := &m.liveness
	of, _ := bundleOf(reg)
	if l.recent.valid && l.recent.addr == addr && l.recent.bundle == of {
		return l.recent.live
	}
	if !m.naming(namingKey{nil, reg.IsVGPR()}).possible.Has(reg) {
		return liveSet{}
	}
	id := m.BlockAt(addr)
	if id == NoBlock {
		return m.liveInDeadCode(addr, of)
	}
	if routine := m.routineNumber(id); routine != l.routine {
		l.routine = routine
		l.limitMemory()
	}
	n := node{id, toCallers}
	if !m.solutionAt(of, n).solved {
		m.solve(of, n)
	}
	live := m.passBack(of, m.liveAfter(of, n), addr, m.blocks[id].End())
	l.recent.addr, l.recent.bundle, l.recent.live, l.recent.valid = addr, of, live, true
	return live
}

// liveInDeadCode looks at the straight line from addr, and knows nothing of what follows it.
func (m *Image) liveInDeadCode(addr isa.Addr, of bundle) liveSet {
	var in isa.Inst
	end := addr
	for end-addr < blockSpan && m.Decode(&in, end) {
		if end = in.End(); in.Flow() != isa.Next {
			break
		}
	}
	var after liveSet
	if in.Flow() != isa.Stop {
		after.maybe = m.namedIn(of)
	}
	return m.passBack(of, after, addr, end)
}

func (l *liveness) limitMemory() {
	if l.pageCount < maxPages {
		return
	}
	for of := range l.pages {
		for _, pages := range l.pages[of] {
			for i, page := range pages {
				if page != nil {
					clear(page[:])
					l.spare, pages[i] = append(l.spare, page), nil
				}
			}
		}
	}
	l.pageCount = 0
}

func (m *Image) solutionAt(of bundle, n node) *solution {
	l := &m.liveness
	pages := &l.pages[of][n.view]
	if *pages == nil {
		*pages = make([]*[pageSize]solution, (len(m.blocks)+len(m.routines))/pageSize+1)
	}
	page := &(*pages)[n.block/pageSize]
	if *page == nil {
		if last := len(l.spare) - 1; last >= 0 {
			*page, l.spare = l.spare[last], l.spare[:last]
		} else {
			*page = new([pageSize]solution)
		}
		l.pageCount++
	}
	return &(*page)[n.block%pageSize]
}

// A solver has the scratch space for solving the nodes that one question leads to.
type solver struct {
	nodes []pendingNode
	// uses has the lists of the nodes that depend on each node.
	uses []use
	work []int32
	// needs collects, while it is not nil, the nodes that liveAfter asks about.
	needs []node
}

type pendingNode struct {
	node
	firstUse int32
	queued   bool
}

type use struct{ by, next int32 }

// solve finds the unsolved nodes that root depends on, and iterates until their sets are stable.
func (m *Image) solve(of bundle, root node) {
	s := &m.liveness.solver
	s.nodes, s.uses, s.work = append(s.nodes[:0], pendingNode{root, -1, true}), s.uses[:0], s.work[:0]
	m.solutionAt(of, root).order = 1
	s.needs = make([]node, 0, 4)
	for i := int32(0); int(i) < len(s.nodes); i++ {
		s.work, s.needs = append(s.work, i), s.needs[:0]
		m.liveAfter(of, s.nodes[i].node)
		for _, need := range s.needs {
			at := m.solutionAt(of, need)
			if at.solved {
				continue
			}
			if at.order == 0 {
				s.nodes = append(s.nodes, pendingNode{need, -1, true})
				at.order = int32(len(s.nodes))
			}
			needed := &s.nodes[at.order-1]
			s.uses = append(s.uses, use{by: i, next: needed.firstUse})
			needed.firstUse = int32(len(s.uses) - 1)
		}
	}
	s.needs = nil
	// Liveness flows backwards, so the summaries of callees go first, and the last blocks before the first.
	slices.SortFunc(s.work, func(a, b int32) int {
		x, y := s.nodes[a], s.nodes[b]
		if x.view != y.view {
			return int(x.view) - int(y.view)
		}
		return int(x.block - y.block)
	})
	m.iterate(of)
	for _, n := range s.nodes {
		m.solutionAt(of, n.node).solved = true
	}
}

func (m *Image) iterate(of bundle) {
	s := &m.liveness.solver
	for len(s.work) > 0 {
		n := &s.nodes[s.work[len(s.work)-1]]
		s.work, n.queued = s.work[:len(s.work)-1], false
		live := m.liveAfter(of, n.node)
		if int(n.block) < len(m.blocks) {
			b := &m.blocks[n.block]
			live = m.passBack(of, live, b.Addr, b.End())
		}
		at := m.solutionAt(of, n.node)
		if live == at.live {
			continue
		}
		at.live = live
		for u := n.firstUse; u >= 0; u = s.uses[u].next {
			if user := s.uses[u].by; !s.nodes[user].queued {
				s.work, s.nodes[user].queued = append(s.work, user), true
			}
		}
	}
}

// liveIn returns what is known so far to be live at the start of a block.
func (m *Image) liveIn(of bundle, id BlockID, v view) liveSet {
	if id == NoBlock {
		return liveSet{}
	}
	if s := &m.liveness.solver; s.needs != nil {
		s.needs = append(s.needs, node{id, v})
	}
	return m.solutionAt(of, node{id, v}).live
}

// liveAfter returns what is live at the end of a node.
func (m *Image) liveAfter(of bundle, n node) liveSet {
	if routine := int(n.block) - len(m.blocks); routine >= 0 {
		return m.liveInCallers(of, &m.routines[routine])
	}
	b, jump := &m.blocks[n.block], m.Indirect(n.block)
	var buf [4]BlockID
	targets := m.Targets(buf[:0], n.block)
	after := m.liveIn(of, m.After(n.block), n.view)
	live := after
	if b.Calls() {
		live = liveSet{}
		for _, callee := range targets {
			live.add(m.liveIn(of, callee, toNothing))
			live.add(after.within(m.liveIn(of, callee, toEverything)))
		}
	} else {
		for _, to := range targets {
			live.add(m.liveIn(of, to, n.view))
		}
	}
	if jump == nil {
		return live
	}
	if jump.Open {
		live.add(after.acrossUnknownCall(of))
		live.maybe.add(m.readOutside(of))
	}
	if jump.Wild {
		live.maybe.add(m.namedIn(of))
	}
	if jump.Returns && n.view == toCallers {
		live.add(m.liveIn(of, BlockID(len(m.blocks))+BlockID(m.routineNumber(n.block)), toCallers))
	} else if jump.Returns && n.view == toEverything {
		all := lanes{^uint64(0), ^uint64(0)}
		live.add(liveSet{all, all})
	}
	return live
}

func (m *Image) liveInCallers(of bundle, r *routine) liveSet {
	var live liveSet
	for _, call := range m.callsOf(r) {
		live.add(m.liveIn(of, m.After(call), toCallers))
	}
	if r.calledFromOutside || r.calls.count == 0 {
		live.maybe.add(m.readOutside(of))
	}
	return live
}

func (m *Image) namedIn(of bundle) lanes {
	named := m.naming(namingKey{nil, of < firstScalarBundle}).regs.Word(int(of))
	if scc, bit := bundleOf(isa.SCC); of == scc {
		named |= bit
	}
	return lanes{named, named}
}

// readOutside returns what an unknown caller or callee could read. No calling convention passes SCC or VCC.
func (m *Image) readOutside(of bundle) lanes {
	read := m.namedIn(of).on
	for _, reg := range [...]isa.Reg{isa.SCC, isa.VCCLo, isa.VCCHi} {
		if in, bit := bundleOf(reg); in == of {
			read &^= bit
		}
	}
	return lanes{read, read}
}
