package builtin

import (
	"cmp"
	"context"
	"debug/elf"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// leads are what the sweep meets and can only follow up once it knows all the code.
type leads struct {
	sequences []sequence
	// calls are the s_call_i64, and escorted the instructions that may have an escort.
	calls, escorted []isa.Addr
}

// sweep decodes all the code once, and marks what the later steps look for.
func (p *program) sweep(ctx context.Context) error {
	data := p.markSymbols()
	var found leads
	for i := range p.sections {
		s := &p.sections[i]
		for addr := s.start; addr < s.end; {
			if err := ctx.Err(); err != nil {
				return err
			}
			// Start afresh at each function, and step over tables.
			for len(data) > 0 && data[0].start <= addr {
				addr, data = max(addr, data[0].end), data[1:]
			}
			end := s.end
			if len(data) > 0 {
				end = min(end, data[0].start)
			}
			if addr < end {
				p.sweepRun(s, extent{addr, end}, &found)
				addr = end
			}
		}
	}
	p.markRelocations()
	for _, seq := range found.sequences {
		p.markPointer(seq)
	}
	for _, seq := range found.sequences {
		p.resolveJump(seq)
	}
	p.resolveRelays(found.calls)
	for _, addr := range found.calls {
		if !p.has(addr, isRelayed) {
			p.mark(addr+branchSize, isTarget|isTaken)
		}
	}
	for _, addr := range found.escorted {
		p.pinEscort(addr)
	}
	return nil
}

// markSymbols marks what symbols point at. It returns the data objects that lie
// in the code and, as empty ones, the starts of functions.
func (p *program) markSymbols() (data []extent) {
	for sym := range p.file.AllSymbols {
		if !sym.Defined() {
			continue
		}
		addr := p.address(int(sym.Section), sym.Value)
		s := p.section(addr)
		if s == nil || s.offset != p.file.Sections[sym.Section].Offset {
			continue
		}
		p.mark(addr, isTarget)
		if sym.Type() == elf.STT_OBJECT && p.function(addr).start != addr {
			data = append(data, extent{addr &^ 3, (addr + isa.Addr(min(sym.Size, uint64(s.end-addr))) + 3) &^ 3})
		}
	}
	for i := range p.functions {
		f := &p.functions[i]
		data = append(data, extent{f.start &^ 3, f.start &^ 3})
		p.mark(f.start, isEntry)
		if f.kernels == nil {
			p.mark(f.start, isTaken)
		}
	}
	for i := range p.file.Kernels {
		p.mark(p.entry(i), isTarget|isEntry)
	}
	slices.SortFunc(data, func(a, b extent) int { return cmp.Compare(a.start, b.start) })
	return data
}

func (p *program) sweepRun(s *section, run extent, found *leads) {
	var in isa.Inst
	stopped := false // nothing falls into addr
	clause := 0      // how many members are to come
	for addr := run.start; addr < run.end; addr += isa.Addr(in.Size) {
		code := s.code[addr-s.start : run.end-s.start]
		if !in.Read(code, addr) {
			break
		}
		m := isInst
		if stopped = stopped && (in.Op == isa.S_NOP || in.Words[0] == 0); stopped {
			m |= isPadding
			p.addPadding(addr)
		}
		if clause > 0 {
			m, clause = m|isPinned, clause-1
		}
		if p.index.of(in.Op) != nil {
			m |= isTrigger
			p.triggers++
		} else if in.Op == isa.S_CLAUSE { // one that stays
			m, clause = m|isPinned, clauseLength(in)
		}
		if flow := in.Op.Flow(); flow != isa.Next {
			m |= isControl | isPinned
			stopped = !flow.FallsThrough()
			p.markFlow(&in, found)
		} else if !in.Family.IsVALU() || in.Op == isa.Unknown {
			m |= p.markSpecial(&in, code, found)
		}
		s.marks[(addr-s.start)/4] |= m
	}
}

// markSpecial returns the marks of an instruction that changes a mode, or depends on its place.
func (p *program) markSpecial(in *isa.Inst, code []byte, found *leads) mark {
	switch in.Op {
	case isa.S_SET_VGPR_MSB:
		return p.modeMark(in)
	case isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32:
		p.expertMode = p.expertMode || in.HwregField().Reg == hwregSchedulingPolicy
		found.escorted = append(found.escorted, in.Addr)
		return p.modeMark(in)
	case isa.S_GETREG_B32, isa.DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64:
		found.escorted = append(found.escorted, in.Addr)
	case isa.S_BARRIER_SIGNAL_ISFIRST:
		p.electsWave = true
	case isa.Unknown:
		if in.Family == isa.NoFamily {
			return p.modeMark(in) | isPinned | isGuess
		}
		return p.modeMark(in) | isPinned
	case isa.S_PREFETCH_INST_PC_REL, isa.S_PREFETCH_DATA_PC_REL:
		return isPinned
	case isa.S_GET_PC_I64:
		if seq, ok := matchSequence(code, in.Addr); ok {
			found.sequences = append(found.sequences, seq)
		} else {
			p.function(in.Addr).hasLoosePC = true
		}
		return isPinned
	}
	return 0
}

// pinEscort keeps an instruction together with what stands directly beside it for a hazard's sake.
func (p *program) pinEscort(addr isa.Addr) {
	in := p.inst(addr)
	before, after := escort(&in)
	if before == nil {
		return
	}
	together := extent{addr, in.End()}
	for _, want := range before {
		if neighbour, ok := p.previous(together.start); ok && neighbour.Op == want.Op {
			together.start = neighbour.Addr
		}
	}
	for _, want := range after {
		if p.has(together.end, isInst) && p.inst(together.end).Op == want.Op {
			together.end += isa.Addr(want.Size)
		}
	}
	p.markRange(together.start, together.end, isPinned)
}

func (p *program) addPadding(addr isa.Addr) {
	if n := len(p.padding); n > 0 && p.padding[n-1].end == addr {
		p.padding[n-1].end += 4
	} else {
		p.padding = append(p.padding, extent{addr, addr + 4})
	}
}

func (p *program) modeMark(in *isa.Inst) mark {
	const anyMode = 0xff
	p.banked = p.banked || in.NextMode(0) != 0
	if in.NextMode(0) == 0 && in.NextMode(anyMode) == anyMode {
		return 0
	}
	return setsMode
}

func (p *program) markFlow(in *isa.Inst, found *leads) {
	if target, ok := in.Target(); ok {
		p.mark(target, isTarget)
	} else if in.Op == isa.S_ADD_PC_I64 {
		p.function(in.Addr).opaque = true
	}
	switch in.Flow() {
	case isa.Call:
		found.calls = append(found.calls, in.Addr)
	case isa.IndirectCall:
		p.mark(in.End(), isTarget|isTaken)
	}
}

func (p *program) markRelocations() {
	for _, r := range p.file.Relocations {
		if p.file.Relocatable() && int(r.Table.Info) >= len(p.file.Sections) {
			continue
		}
		// Relocations that are not loaded were applied by the link, or belong to debug data.
		if !p.file.Relocatable() && !r.Table.Allocated() {
			continue
		}
		place := p.address(int(r.Table.Info), r.Place) &^ 3
		for word := place; word < place+8; word += 4 {
			for back := isa.Addr(0); back < 16 && p.section(word) != nil; back += 4 {
				if p.has(word-back, isInst) {
					p.mark(word-back, isRelocated|isPinned)
					break
				}
			}
			if p.file.Relocatable() { // whose relocations in code are 32 bits wide
				break
			}
		}
		if target := r.Symbol.Value + isa.Addr(r.Addend); !p.file.Relocatable() {
			p.markTaken(target, nil)
		}
	}
}

// markTaken records that code in from, or data if that is nil, holds the address target.
func (p *program) markTaken(target isa.Addr, from *function) {
	if p.section(target) == nil {
		return
	}
	p.mark(target, isTarget|isTaken)
	if f := p.function(target); f != from {
		f.entered = true
	}
}
