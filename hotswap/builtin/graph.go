package builtin

import (
	"fmt"
	"iter"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maxBlock bounds a block's size in bytes, and so the cost of a question about its middle.
const maxBlock = 128

const (
	noBlock = -1
	// noAddress is the start of a block that has no code.
	noAddress = ^isa.Addr(0)
)

// A block is a run of instructions that is entered at the top and left at the bottom.
type block struct {
	start isa.Addr
	// exits are the block that it falls into and the one that it jumps to, or noBlock.
	exits [2]int32
	// mode holds on entry, and sets on exit unless it is unreached.
	mode, sets isa.Mode
	size       uint8
	dead       bool // nothing leads here
	calls      bool // its last instruction is a call
}

func newBlock(start, size isa.Addr) block {
	return block{start: start, size: uint8(size), exits: [2]int32{noBlock, noBlock}, mode: unreached, sets: unreached}
}

func (b *block) end() isa.Addr { return b.start + isa.Addr(b.size) }

// A graph is the control flow of a whole program. After the blocks of code come empty ones
// with many successors. The first is the hub, which leads to all that any indirect jump could
// reach. The others are junctions, for jumps of which more is known; see linkIndirect.
type graph struct {
	blocks []block
	hub    int32
	fans   [][]int32 // the successors of the hub and of each junction
	recent int32     // where the last look-up ended
}

func (p *program) buildGraph() error {
	p.cutBlocks()
	strays, indirect := p.linkBlocks()
	p.linkIndirect(indirect)
	if p.findComputedJumps(indirect) {
		p.linkIndirect(indirect)
	}
	p.solveModes()
	for _, stray := range strays {
		if p.blocks[stray.from].mode != unreached {
			return fmt.Errorf("execution goes on at %v, which is inside an instruction or a table, so a trigger there could be missed", stray.to)
		}
	}
	p.classifyFunctions()
	p.guessDeadModes()
	return nil
}

func (p *program) cutBlocks() {
	// Counting first spares a large program the garbage of a growing slice.
	count := 1
	for _, s := range p.sections {
		count += markLasts(s.marks)
	}
	p.blocks = make([]block, 0, count+2*len(p.functions)) // with room for their junctions
	for _, s := range p.sections {
		first := 0
		for last, m := range s.marks {
			if m&isLast == 0 {
				continue
			}
			for s.marks[first]&isInst == 0 {
				first++
			}
			start := s.start + isa.Addr(4*first)
			p.blocks = append(p.blocks, newBlock(start, p.endOf(s.start+isa.Addr(4*last))-start))
			first = last + 1
		}
	}
	p.hub = int32(len(p.blocks))
	p.blocks = append(p.blocks, newBlock(noAddress, 0))
}

// markLasts marks the last instruction of each block, and counts them.
func markLasts(marks []mark) (count int) {
	for first := 0; first < len(marks); first++ {
		if marks[first]&isInst == 0 {
			continue
		}
		last := first
		for next := first + 1; next < min(first+maxBlock/4, len(marks)); next++ {
			if marks[last]&isControl != 0 || marks[next]&isTarget != 0 {
				break
			}
			if marks[next]&isInst != 0 {
				last = next
			}
		}
		marks[last] |= isLast
		first = last
		count++
	}
	return count
}

// blockAt returns the block that holds the instruction at addr.
func (g *graph) blockAt(addr isa.Addr) int32 {
	// Most questions come in address order.
	for i := g.recent; i < min(g.recent+4, g.hub); i++ {
		if b := &g.blocks[i]; b.start <= addr && addr < b.end() {
			g.recent = i
			return i
		}
	}
	g.recent = int32(sort.Search(int(g.hub), func(i int) bool { return g.blocks[i].end() > addr }))
	return g.recent
}

// A stray is an edge to a word at which the sweep found no instruction.
type stray struct {
	from int32
	to   isa.Addr
}

// target returns where a branch, call or resolved jump goes.
func (p *program) target(in *isa.Inst) (isa.Addr, bool) {
	if target, ok := in.Target(); ok && !p.has(in.Addr, isRelayed) {
		return target, !p.has(in.Addr, isRelocated)
	}
	target, ok := p.resolved[in.Addr]
	return target, ok
}

// linkBlocks also returns the blocks that end in a jump or call with no known target.
func (p *program) linkBlocks() (strays []stray, indirect []int32) {
	for i := range p.hub {
		b := &p.blocks[i]
		follow := func(to isa.Addr) int32 {
			if p.has(to, isInst) {
				return p.blockAt(to)
			}
			if p.section(to) != nil {
				strays = append(strays, stray{i, to})
			}
			return p.hub
		}
		flow := isa.Next
		var in isa.Inst
		for addr := range p.within(b, setsMode|isControl) {
			p.decode(&in, addr)
			if flow = in.Flow(); flow == isa.Next {
				b.sets = in.NextMode(0)
			} else if target, ok := p.target(&in); ok {
				b.exits[1] = follow(target)
			} else if flow != isa.Stop && !p.has(addr, isRelayed) {
				indirect = append(indirect, i)
				f := p.function(addr)
				f.opaque = f.opaque || p.originOf(&in) == computedPointer
			}
		}
		// A call's return point follows the callee's return, and not the call.
		b.calls = (flow == isa.Call || flow == isa.IndirectCall) && !p.has(in.Addr, isRelayed)
		if flow == isa.Next || flow == isa.CondBranch {
			b.exits[0] = follow(b.end())
		}
	}
	return strays, indirect
}

func (p *program) lastOf(b *block) isa.Inst {
	in, _ := p.previous(b.end())
	return in
}

// blocksOf yields the blocks of one function, or of all the code if that is nil.
func (p *program) blocksOf(f *function) iter.Seq[*block] {
	return func(yield func(*block) bool) {
		first, end := int32(0), noAddress
		if f != nil {
			first, end = p.blockAt(f.start), f.end
		}
		for i := first; p.blocks[i].start < end; i++ {
			if !yield(&p.blocks[i]) {
				return
			}
		}
	}
}

// instsOf yields the instructions of b from an address on, each with its bank mode.
func (p *program) instsOf(b *block, from isa.Addr) iter.Seq2[*isa.Inst, isa.Mode] {
	return func(yield func(*isa.Inst, isa.Mode) bool) {
		var in isa.Inst
		var mode isa.Mode
		stale := true
		for addr := range p.within(b, isInst) {
			if addr < from {
				continue
			}
			if stale {
				mode = p.modeAt(addr)
			}
			if p.decode(&in, addr); !yield(&in, mode) {
				return
			}
			stale = p.has(addr, setsMode)
		}
	}
}

// decoded yields the instructions of b. The pointer is reused.
func (p *program) decoded(b *block) iter.Seq[*isa.Inst] {
	return func(yield func(*isa.Inst) bool) {
		var in isa.Inst
		s := p.section(b.start)
		for addr := b.start; addr < b.end(); {
			if s.marks[(addr-s.start)/4]&isInst == 0 {
				addr += 4
				continue
			}
			if in.Read(s.code[addr-s.start:], addr); !yield(&in) {
				return
			}
			addr = in.End()
		}
	}
}

// holds reports whether any word of b has any of the marks.
func (p *program) holds(b *block, m mark) bool {
	for range p.within(b, m) {
		return true
	}
	return false
}

// within yields the addresses in b that have any of the marks.
func (p *program) within(b *block, m mark) iter.Seq[isa.Addr] {
	return func(yield func(isa.Addr) bool) {
		s := p.section(b.start)
		for i, has := range s.marks[(b.start-s.start)/4:][:b.size/4] {
			if has&m != 0 && !yield(b.start+isa.Addr(4*i)) {
				return
			}
		}
	}
}

// successors returns the blocks that can follow block i. Some may be noBlock.
func (g *graph) successors(i int32) []int32 {
	if i >= g.hub {
		return g.fans[i-g.hub]
	}
	return g.blocks[i].exits[:]
}

// classifyFunctions notes which functions share a wave with other code, or run a word that is a guess.
func (p *program) classifyFunctions() {
	seen := make([]bool, len(p.fans))
	for i := range p.hub {
		b := &p.blocks[i]
		if b.mode == unreached {
			continue
		}
		from := p.function(b.start)
		isOutside := func(to int32) bool { return p.blocks[to].start < from.start || p.blocks[to].start >= from.end }
		if p.holds(b, isGuess) {
			from.opaque, from.hasGuesses = true, true
		}
		from.leaves = from.leaves || p.function(b.end()-4) != from
		for _, to := range b.exits {
			switch {
			case to == noBlock:
			case to == p.hub:
				from.leaves = true
			case to > p.hub:
				// A junction belongs to one function, so one look is enough.
				from.leaves = from.leaves || !seen[to-p.hub] && slices.ContainsFunc(p.successors(to), isOutside)
				seen[to-p.hub] = true
			case isOutside(to):
				from.leaves, p.function(p.blocks[to].start).entered = true, true
			}
		}
	}
}
