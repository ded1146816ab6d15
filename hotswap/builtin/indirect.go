package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// This file finds where the jumps and calls go that take their target from a register.
// Two kinds stay local. A jump through a pair in which calls of its function leave the
// return address goes back to those calls. A jump or call through a pair in which its function
// puts the address of one of its own labels goes to such a label. All others go to the hub.

// A pointerSet is some code addresses, and the register pairs that are given them.
type pointerSet struct {
	pairs   scalars
	targets []int32
	// junction is the block that leads to the targets, or 0 until a jump needs it.
	junction int32
}

func (s *pointerSet) add(pair isa.Reg, target int32) {
	s.pairs, s.targets = s.pairs.Or(isa.ScalarRun(pair, 1)), append(s.targets, target)
}

// localPointers are the addresses that the indirect jumps of one function can use.
type localPointers struct {
	labels, returns pointerSet
	// jumpedInto means that other code gets there without a call, so its returns could lead anywhere.
	jumpedInto bool
}

type indirectLinker struct {
	*program
	local map[*function]*localPointers
	// wildCalls means that some call could reach any function.
	wildCalls bool
}

// linkIndirect gives exits to the blocks that end in a jump or call with no known target.
func (p *program) linkIndirect(jumps []int32) {
	p.blocks, p.fans = p.blocks[:p.hub+1], [][]int32{p.takenBlocks()}
	if len(jumps) == 0 {
		return
	}
	l := indirectLinker{program: p, local: map[*function]*localPointers{}}
	for _, seq := range p.labelPointers {
		l.of(seq.Start).labels.add(seq.Pair, p.blockAt(seq.Value))
	}
	for _, i := range jumps {
		p.blocks[i].exits = [2]int32{noBlock, p.hub}
	}
	for i := range p.hub {
		l.noteEntries(&p.blocks[i])
	}
	for _, i := range jumps {
		jump := p.lastOf(&p.blocks[i])
		if labels, returns := l.destinations(&jump); labels != nil || returns != nil {
			exits := [2]int32{l.junction(labels), l.junction(returns)}
			p.blocks[i].exits = exits
		}
	}
}

func (l *indirectLinker) of(addr isa.Addr) *localPointers {
	f := l.function(addr)
	if l.local[f] == nil {
		l.local[f] = new(localPointers)
	}
	return l.local[f]
}

// noteEntries records how the end of a block enters a function.
func (l *indirectLinker) noteEntries(b *block) {
	if b.calls {
		l.noteCall(b)
		return
	}
	if l.has(b.end()-4, isPadding) {
		return
	}
	from := l.function(b.start)
	for _, exit := range b.exits {
		if exit == noBlock || exit == l.hub {
			continue
		}
		// A detour of an earlier rewrite comes back from code that is in no function.
		to := l.blocks[exit].start
		if f := l.function(to); f != from && (from.end != 0 || to == f.start) {
			l.of(to).jumpedInto = true
		}
	}
}

func (l *indirectLinker) noteCall(b *block) {
	call := l.lastOf(b)
	callee, known := l.target(&call)
	if !known {
		if labels, _ := l.destinations(&call); labels == nil {
			l.wildCalls = true
			return
		}
		callee = call.Addr
	}
	if l.has(call.End(), isInst) {
		l.of(callee).returns.add(call.Operand(isa.Dst, 0).Reg, l.blockAt(call.End()))
	} else {
		l.of(callee).jumpedInto = true
	}
}

// destinations returns two nils if the jump could go anywhere.
func (l *indirectLinker) destinations(jump *isa.Inst) (labels, returns *pointerSet) {
	f, local, source := l.function(jump.Addr), l.of(jump.Addr), jump.Operand(isa.Src0, 0)
	isPlain := jump.Op == isa.S_SET_PC_I64 || jump.Op == isa.S_SWAP_PC_I64
	// With no kernel in sight, the callers are in another object.
	hasStrangers := f.opaque || f.entered || local.jumpedInto || len(l.file.Kernels) == 0
	if !isPlain || source.Kind != isa.Register || f.end == 0 || l.originOf(jump) != keptPointer {
		return nil, nil
	}
	if local.labels.pairs.Has(source.Reg) && !f.opaque {
		labels = &local.labels
	}
	if local.returns.pairs.Has(source.Reg) && jump.Op == isa.S_SET_PC_I64 {
		if hasStrangers || l.wildCalls && f.kernels == nil {
			return nil, nil
		}
		returns = &local.returns
	}
	return labels, returns
}

func (l *indirectLinker) junction(s *pointerSet) int32 {
	if s == nil {
		return noBlock
	}
	if s.junction == 0 {
		s.junction = int32(len(l.blocks))
		l.blocks, l.fans = append(l.blocks, newBlock(noAddress, 0)), append(l.fans, s.targets)
	}
	return s.junction
}

func (p *program) takenBlocks() (taken []int32) {
	for i := range p.hub {
		if start := p.blocks[i].start; p.has(start, isTaken) || p.function(start).opaque {
			taken = append(taken, i)
		}
	}
	return taken
}

// An origin is what the code just before a jump shows of where its target comes from.
type origin int

const (
	keptPointer     origin = iota // from further back, from a known sequence, or from a spill
	foreignPointer                // loaded, copied or selected
	computedPointer               // the result of arithmetic
)

func (p *program) originOf(jump *isa.Inst) origin {
	const limit = 32
	target, addr := jump.Operand(isa.Src0, 0), jump.Addr
	for range limit {
		in, ok := p.previous(addr)
		if addr = in.Addr; !ok || p.has(addr, isControl) {
			break
		}
		if !in.Operand(isa.Dst, 0).Overlaps(target) {
			continue
		}
		switch {
		case p.has(addr, inSequence) || in.Op == isa.V_READLANE_B32:
			return keptPointer
		case in.Family == isa.SOP2 && !selects(&in):
			return computedPointer
		}
		return foreignPointer
	}
	return keptPointer
}

func selects(in *isa.Inst) bool { return in.Op == isa.S_CSELECT_B32 || in.Op == isa.S_CSELECT_B64 }
