package verify

import (
	"cmp"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// liveness works out, on demand, which registers the input reads later.
type liveness struct {
	in     *image
	blocks map[isa.Addr]*block
	// The last answers are kept, since a window asks about several registers.
	recent     *block
	summarised *codeobj.Function
	usage      usage
	code       []isa.Inst
}

// A usage is what a whole function does with registers.
type usage struct {
	// reads may be read, named are surely used, and loads are written by memory instructions.
	reads, named, loads isa.RegSet
	// leaves says that code outside the function can run next.
	leaves bool
	// vectors says that the sets have VGPRs too. Most windows ask only about SGPRs, which is faster.
	vectors bool
}

// liveSets says which registers are read after some point.
type liveSets struct {
	// sure are read on some path before they are written. maybe could be.
	sure, maybe isa.RegSet
	// later are read at some time, whatever is written first.
	later isa.RegSet
}

// A block is a short run of straight-line code.
type block struct {
	addr       isa.Addr
	live       liveSets // at its start
	successors [2]*block
	// open says that it can lead to unknown code.
	open         bool
	predecessors []*block
	queued       bool
}

const (
	// blockSpan bounds the bytes in a block, and so the work for one question.
	blockSpan = 256
	// maxBlocks bounds the memory that is kept from one function to the next.
	maxBlocks = 1 << 15
)

// at says what overwriting a register before the instruction at addr would be.
func (l *liveness) at(addr isa.Addr, reg isa.Reg) Verdict {
	// What cannot be seen still keeps within the registers that its kernel declares.
	_, most := l.in.registers(l.in.name(addr))
	if u := l.summary(addr, reg); !u.leaves && (!u.reads.Has(reg) || !u.named.Has(reg) && !most.covers(reg)) {
		return OK
	}
	if l.recent == nil || l.recent.addr != addr {
		l.recent = l.solve(addr)
	}
	switch {
	case l.recent.live.sure.Has(reg):
		return Wrong
	case l.recent.live.maybe.Has(reg) && most.covers(reg):
		return Unproven
	}
	return OK
}

// summary returns the usage of the function that holds addr, for registers of the kind of reg.
func (l *liveness) summary(addr isa.Addr, reg isa.Reg) *usage {
	fn := l.in.function(addr)
	if fn == nil {
		return &usage{leaves: true}
	}
	if fn == l.summarised && (l.usage.vectors || !reg.IsVGPR()) {
		return &l.usage
	}
	if len(l.blocks) > maxBlocks {
		l.blocks = nil
	}
	l.summarised, l.usage = fn, usage{vectors: reg.IsVGPR()}
	u, r := &l.usage, l.in.region(fn.Addr)
	var in isa.Inst
	var seenReads, seenWrites isa.Scalars
	for a := fn.Addr; a < min(fn.End, r.end); a = r.following(a) {
		r.decode(&in, a)
		reads, writes := in.Scalars()
		if u.vectors || in.Family == isa.SMEM || seenReads.Or(reads) != seenReads || seenWrites.Or(writes) != seenWrites {
			u.add(&in, l.in.mode(a))
			if in.Op != isa.Unknown {
				seenReads, seenWrites = seenReads.Or(reads), seenWrites.Or(writes)
			}
		}
		if in.Family <= isa.SOPP || in.End() >= fn.End {
			to, jumps, falls := l.in.successors(&in)
			u.leaves = u.leaves || jumps && (to < fn.Addr || to >= fn.End) || !jumps && isIndirect(&in) || falls && in.End() >= fn.End
		}
	}
	return u
}

func (u *usage) add(in *isa.Inst, mode isa.Mode) {
	var buf [16]isa.Access
	for _, a := range in.AppendAccesses(buf[:0], mode) {
		if a.Read {
			u.reads.Add(a.Reg, int(a.Count))
		}
		if !isVague(a, mode) {
			u.named.Add(a.Reg, int(a.Count))
		}
		if a.Write && countersOf(in) != 0 {
			u.loads.Add(a.Reg, int(a.Count))
		}
	}
}

// isVague reports whether an access stands for "any of these".
func isVague(a isa.Access, mode isa.Mode) bool {
	return a.Count > 32 || a.Reg == isa.M0 && a.Count > 1 || mode == isa.UnknownMode && a.Reg.IsVGPR()
}

// read returns the instructions of the block at addr, which are good until the next call.
func (l *liveness) read(addr isa.Addr) []isa.Inst {
	l.code = l.code[:0]
	for a := addr; a == addr || a/blockSpan == addr/blockSpan && !l.in.has(a, target); {
		in, ok := l.in.fetch(a)
		if !ok {
			break
		}
		if l.code, a = append(l.code, in), in.End(); in.Flow() != isa.Next {
			break
		}
	}
	return l.code
}

// solve finds the blocks that addr leads to and iterates until their sets are stable.
func (l *liveness) solve(addr isa.Addr) *block {
	if l.blocks == nil {
		l.blocks = map[isa.Addr]*block{}
	}
	root := &block{addr: addr, queued: true}
	found := []*block{root}
	for i := 0; i < len(found); i++ {
		b := found[i]
		code := l.read(b.addr)
		if len(code) == 0 {
			continue
		}
		last := &code[len(code)-1]
		to, jumps, falls := l.in.successors(last)
		b.open = !jumps && isIndirect(last)
		for n, edge := range [2]struct {
			to     isa.Addr
			exists bool
		}{{to, jumps}, {last.End(), falls}} {
			if !edge.exists {
				continue
			}
			next := l.blocks[edge.to]
			if next == nil {
				next = &block{addr: edge.to, queued: true}
				l.blocks[edge.to], found = next, append(found, next)
			}
			if b.successors[n] = next; next.queued {
				next.predecessors = append(next.predecessors, b)
			}
		}
	}
	slices.SortFunc(found, func(a, b *block) int { return cmp.Compare(a.addr, b.addr) })
	for todo := slices.Clone(found); len(todo) > 0; {
		b := todo[len(todo)-1]
		todo, b.queued = todo[:len(todo)-1], false
		if !l.update(b) {
			continue
		}
		for _, before := range b.predecessors {
			if !before.queued {
				todo, before.queued = append(todo, before), true
			}
		}
	}
	for _, b := range found {
		b.predecessors = nil
	}
	return root
}

// update recomputes a block's sets, and reports whether they changed.
func (l *liveness) update(b *block) bool {
	var live liveSets
	for _, next := range b.successors {
		if next != nil {
			live.sure.Union(&next.live.sure)
			live.maybe.Union(&next.live.maybe)
			live.later.Union(&next.live.later)
		}
	}
	if b.open {
		live.maybe.Add(0, isa.NumRegs)
		live.later.Add(isa.V0, isa.NumVGPRs)
	}
	code := l.read(b.addr)
	for i := len(code) - 1; i >= 0; i-- {
		live.passBack(&code[i], l.in.mode(code[i].Addr))
	}
	changed := live != b.live
	b.live = live
	return changed
}

// passBack turns the sets after an instruction into those before it.
func (live *liveSets) passBack(in *isa.Inst, mode isa.Mode) {
	var buf [16]isa.Access
	accesses := in.AppendAccesses(buf[:0], mode)
	for _, a := range accesses {
		if a.Write && a.Reg == isa.ExecLo {
			// With another EXEC, a later write need not reach the lanes that are active here.
			live.maybe.Union(&live.later)
		}
		for r := a.Reg; a.Write && !a.Read && r < a.Reg+isa.Reg(a.Count); r++ {
			live.sure.Remove(r)
			live.maybe.Remove(r)
		}
	}
	for _, a := range accesses {
		if !a.Read {
			continue
		}
		if live.maybe.Add(a.Reg, int(a.Count)); a.Reg.IsVGPR() {
			live.later.Add(a.Reg, int(a.Count))
		}
		if !isVague(a, mode) {
			live.sure.Add(a.Reg, int(a.Count))
		}
	}
}
