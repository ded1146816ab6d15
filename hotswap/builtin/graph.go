package builtin

import (
	"fmt"
	"iter"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maxBlock bounds a block's size in bytes, and so the cost of a question about its middle.
const maxBlock = 128

const noBlock = -1

// A block is a run of instructions that is entered at the top and left at the bottom.
type block struct {
	start isa.Addr
	// exits are the block that it falls into and the one that it jumps to, or noBlock.
	exits [2]int32
	// mode holds on entry, and sets on exit unless it is unreached.
	mode, sets isa.Mode
	size       uint8
	dead       bool // nothing leads here
}

func newBlock(start, size isa.Addr) block {
	return block{start: start, size: uint8(size), exits: [2]int32{noBlock, noBlock}, mode: unreached, sets: unreached}
}

func (b *block) end() isa.Addr { return b.start + isa.Addr(b.size) }

// A graph is the control flow of a whole program. Every jump with no known target
// goes to the hub, an empty last block, which leads to all that such a jump could reach.
type graph struct {
	blocks []block
	hub    int32
	taken  []int32 // the hub's successors
	recent int32   // where the last look-up ended
}

func (p *program) buildGraph() error {
	p.cutBlocks()
	strays := p.linkBlocks()
	p.findTaken()
	if len(p.labelPointers) > 0 && p.findComputedJumps() {
		p.findTaken()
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
	p.blocks = make([]block, 0, count)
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
			p.blocks = append(p.blocks, newBlock(start, p.inst(s.start+isa.Addr(4*last)).End()-start))
			first = last + 1
		}
	}
	p.hub = int32(len(p.blocks))
	p.blocks = append(p.blocks, newBlock(^isa.Addr(0), 0))
}

// markLasts marks the last instruction of each block, and counts them.
func markLasts(marks []mark) (count int) {
	for first := 0; first < len(marks); first++ {
		if marks[first]&isInst == 0 {
			continue
		}
		end := first + 1
		for limit := min(first+maxBlock/4, len(marks)); end < limit && marks[end-1]&isControl|marks[end]&isTarget == 0; {
			end++
		}
		for first = end - 1; marks[first]&isInst == 0; {
			first--
		}
		marks[first] |= isLast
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
func (p *program) target(in isa.Inst) (isa.Addr, bool) {
	if target, ok := in.Target(); ok {
		return target, !p.has(in.Addr, isRelocated)
	}
	target, ok := p.jumps[in.Addr]
	return target, ok
}

func (p *program) linkBlocks() (strays []stray) {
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
		for addr := range p.within(b, setsMode|isControl) {
			in := p.inst(addr)
			if flow = in.Flow(); flow == isa.Next {
				b.sets = in.NextMode(0)
			} else if target, ok := p.target(in); ok {
				b.exits[1] = follow(target)
			} else if flow != isa.Stop {
				b.exits[1] = p.hub
				if p.isComputed(in) {
					p.function(addr).opaque = true
				}
			}
		}
		// A call's return point follows the hub, through which the return goes.
		if flow == isa.Next || flow == isa.CondBranch {
			b.exits[0] = follow(b.end())
		}
	}
	return strays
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

func (p *program) findTaken() {
	p.taken = p.taken[:0]
	for i := range p.hub {
		if start := p.blocks[i].start; p.has(start, isTaken) || p.function(start).opaque {
			p.taken = append(p.taken, i)
		}
	}
}

// successors returns the blocks that can follow block i. Some may be noBlock.
func (g *graph) successors(i int32) []int32 {
	if i == g.hub {
		return g.taken
	}
	return g.blocks[i].exits[:]
}

// classifyFunctions notes which functions share a wave with other code, or run a word that is a guess.
func (p *program) classifyFunctions() {
	for i := range p.hub {
		if p.blocks[i].mode == unreached {
			continue
		}
		from := p.function(p.blocks[i].start)
		for range p.within(&p.blocks[i], isGuess) {
			from.opaque = true
		}
		from.leaves = from.leaves || p.function(p.blocks[i].end()-4) != from
		for _, s := range p.successors(i) {
			switch {
			case s == noBlock:
			case s == p.hub:
				from.leaves = true
			case p.blocks[s].start < from.start || p.blocks[s].start >= from.end:
				from.leaves, p.function(p.blocks[s].start).entered = true, true
			}
		}
	}
}
