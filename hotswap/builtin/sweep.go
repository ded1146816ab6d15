package builtin

import (
	"cmp"
	"context"
	"debug/elf"
	"errors"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A hole is a run of bytes that never execute.
type hole struct{ start, end isa.Addr }

func (h hole) size() int { return int(h.end - h.start) }

// sweep decodes all the code once, and marks what the later steps look for.
func (p *program) sweep(ctx context.Context) error {
	data := p.markSymbols()
	var sequences []isa.PCRel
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
				sequences = p.sweepRun(s, addr, end, sequences)
				addr = end
			}
		}
	}
	p.markRelocations()
	for _, seq := range sequences {
		p.markPointer(seq)
	}
	for _, seq := range sequences {
		p.resolveJump(seq)
	}
	return nil
}

// markSymbols marks what symbols point at. It returns the data objects that lie
// in the code and, as empty ones, the starts of functions.
func (p *program) markSymbols() (data []hole) {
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
			data = append(data, hole{addr &^ 3, (addr + isa.Addr(min(sym.Size, uint64(s.end-addr))) + 3) &^ 3})
		}
	}
	for i := range p.functions {
		f := &p.functions[i]
		data = append(data, hole{f.start &^ 3, f.start &^ 3})
		if f.kernels == nil {
			p.mark(f.start, isTaken)
		}
	}
	for i := range p.file.Kernels {
		p.mark(p.entry(i), isTarget)
	}
	slices.SortFunc(data, func(a, b hole) int { return cmp.Compare(a.start, b.start) })
	return data
}

func (p *program) sweepRun(s *section, addr, end isa.Addr, sequences []isa.PCRel) []isa.PCRel {
	var in isa.Inst
	stopped := false // nothing falls into addr
	clause := 0      // how many members are to come
	for ; addr < end; addr += isa.Addr(in.Size) {
		code := s.code[addr-s.start : end-s.start]
		if errors.Is(in.Decode(code, addr), isa.ErrTruncated) {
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
		switch in.Op {
		case isa.S_SET_VGPR_MSB, isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32:
			m |= p.modeMark(in)
		case isa.Unknown:
			m |= p.modeMark(in) | isPinned
			if in.Family == isa.NoFamily {
				m |= isGuess
			}
		case isa.S_PREFETCH_INST_PC_REL, isa.S_PREFETCH_DATA_PC_REL:
			m |= isPinned
		case isa.S_GET_PC_I64:
			m |= isPinned
			if seq, ok := isa.MatchPCRel(code, addr); ok {
				sequences = append(sequences, seq)
			} else if seq, ok := matchSignedJump(code, addr); ok {
				sequences = append(sequences, seq)
			} else {
				p.function(addr).opaque = true
			}
		}
		if flow := in.Op.Flow(); flow != isa.Next {
			m |= isControl | isPinned
			stopped = !flow.FallsThrough()
			p.markFlow(in)
		}
		s.marks[(addr-s.start)/4] |= m
	}
	return sequences
}

func (p *program) addPadding(addr isa.Addr) {
	if n := len(p.padding); n > 0 && p.padding[n-1].end == addr {
		p.padding[n-1].end += 4
	} else {
		p.padding = append(p.padding, hole{addr, addr + 4})
	}
}

func (p *program) modeMark(in isa.Inst) mark {
	const anyMode = 0xff
	p.banked = p.banked || in.NextMode(0) != 0
	if in.NextMode(0) == 0 && in.NextMode(anyMode) == anyMode {
		return 0
	}
	return setsMode
}

func (p *program) markFlow(in isa.Inst) {
	if target, ok := in.Target(); ok {
		p.mark(target, isTarget)
	} else if in.Op == isa.S_ADD_PC_I64 {
		p.function(in.Addr).opaque = true
	}
	if flow := in.Flow(); flow == isa.Call || flow == isa.IndirectCall {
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

func (p *program) markPointer(seq isa.PCRel) {
	p.markRange(seq.Start, seq.End, isPinned)
	if seq.Flow != isa.Next {
		p.mark(seq.Value, isTarget)
		return
	}
	p.markTaken(seq.Value, p.function(seq.Start))
	if p.has(seq.Value, isInst) && p.function(seq.Value).start != seq.Value {
		p.labelPointers[seq.End] = seq.Pair
	}
}

// resolveJump gives a sequence's jump its target, unless a branch enters the sequence.
func (p *program) resolveJump(seq isa.PCRel) {
	for addr := seq.Start + 4; addr < seq.End; addr += 4 {
		if p.has(addr, isTarget) {
			p.markTaken(seq.Value, p.function(seq.Start))
			return
		}
	}
	if seq.Flow != isa.Next && !p.file.Relocatable() {
		p.jumps[seq.End-4] = seq.Value
	}
}
