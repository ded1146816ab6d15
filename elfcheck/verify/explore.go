package verify

import (
	"debug/elf"
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// returnPair holds the return address in the calling convention.
const returnPair = isa.S0 + 30

// An arrival is a way to get to an address.
type arrival struct {
	addr isa.Addr
	mode isa.Mode
}

// An explorer finds the reachable code of an image, and its bank modes.
type explorer struct {
	*image
	work []arrival
	// links has the registers in which calls leave a return address.
	links isa.RegSet
	// indirect has the jumps whose destination is not known.
	indirect []isa.Inst
}

// explore marks what can run. In the output a kernel starts only where its
// descriptor says, since a rewriter may leave the old code behind.
func (m *image) explore(isInput bool) {
	e := explorer{image: m}
	for _, r := range m.regions {
		r.modes = make([]uint8, len(r.marks))
	}
	for _, fn := range m.Functions {
		if isInput || m.kernelAt[fn.Addr] == nil {
			e.enter(fn.Addr, 0)
		}
	}
	for _, k := range m.Kernels {
		e.enter(k.Entry, 0)
	}
	for s := range m.AllSymbols {
		// Handwritten code often exports a function without saying that it is one.
		if s.Type() == elf.STT_NOTYPE && s.Bind() != elf.STB_LOCAL && s.Defined() && m.function(s.Value) == nil && (isInput || m.kernelAt[s.Value] == nil) {
			e.enter(s.Value, 0)
		}
	}
	for _, r := range m.Relocations {
		if addr, ok := pointee(r); ok && !m.Relocatable() {
			e.pushPointer(addr)
		}
	}
	if len(e.work) == 0 && len(m.regions) > 0 {
		e.enter(m.regions[0].addr, 0) // code without symbols
	}
	for len(e.work) > 0 {
		next := e.work[len(e.work)-1]
		e.work = e.work[:len(e.work)-1]
		e.walk(next)
	}
	for _, in := range e.indirect {
		if !m.hasUnresolved && !e.returns(in) {
			m.unresolved, m.hasUnresolved = in.Addr, true
		}
	}
}

func (e *explorer) returns(in isa.Inst) bool {
	pair := in.Operand(isa.Src0, 0)
	return in.Op == isa.S_SET_PC_I64 && pair.Kind == isa.Register &&
		(e.links.Has(pair.Reg) || pair.Reg == returnPair && e.kernel(in.Addr) == nil)
}

func (e *explorer) push(addr isa.Addr, mode isa.Mode) {
	e.set(addr, target)
	e.work = append(e.work, arrival{addr, mode})
}

func (e *explorer) enter(addr isa.Addr, mode isa.Mode) {
	e.entries[addr] = true
	e.push(addr, mode)
}

// pushPointer takes a code address that the program has for one that it jumps to.
func (e *explorer) pushPointer(addr isa.Addr) {
	if fn := e.function(addr); fn == nil || fn.Addr != addr {
		e.enter(addr, isa.UnknownMode)
	}
}

// walk follows straight-line code. It passes an instruction at most twice:
// once with a mode, and once more if another path disagrees.
func (e *explorer) walk(a arrival) {
	r := e.region(a.addr)
	if r == nil {
		return
	}
	var in isa.Inst
	for addr, mode := a.addr, a.mode; ; addr = in.End() {
		if addr == r.end {
			e.work = append(e.work, arrival{addr, mode})
			return
		}
		marks, known := r.mark(addr), &r.modes[(addr-r.addr)/4]
		if *marks&reached != 0 {
			if *marks&modeUnknown != 0 || isa.Mode(*known) == mode {
				return
			}
			mode = isa.UnknownMode
		}
		if *marks |= start | reached; mode == isa.UnknownMode {
			*marks |= modeUnknown
		} else if mode != 0 { // a page that is never written costs no memory
			*known = uint8(mode)
		}
		r.decode(&in, addr)
		if a0Patch(&in) != noPatch || in.Op.IsMatrix() {
			*marks |= notable
		}
		if in.Family > isa.SOPP {
			continue
		}
		if in.Op == isa.Unknown && (in.Family == isa.SOPP || in.Family == isa.NoFamily) {
			e.indirect = append(e.indirect, in) // it could be a branch
		}
		if in.NextMode(0) != 0 {
			e.banked = true
		}
		mode = in.NextMode(mode)
		if !e.leave(&in, &mode) {
			return
		}
	}
}

// leave queues where in can lead, and reports whether the next instruction is such a place.
func (e *explorer) leave(in *isa.Inst, mode *isa.Mode) bool {
	kind := in.Flow()
	if kind == isa.Next && in.Op != isa.S_GET_PC_I64 {
		return true
	}
	to, jumps, falls := e.successors(in)
	if jumps {
		e.push(to, *mode)
	} else if isIndirect(in) {
		e.indirect = append(e.indirect, *in)
	}
	switch {
	case !falls:
	case kind == isa.Call || kind == isa.IndirectCall:
		e.links.Add(in.Operand(isa.Dst, 0).Reg, 1)
		e.set(in.End(), target)
		*mode = isa.UnknownMode
	case in.Op == isa.S_GET_PC_I64:
		if rel, ok := isa.MatchPCRel(e.codeAt(in.Addr), in.Addr); ok && rel.Flow == isa.Next && !e.Relocatable() {
			e.pushPointer(rel.Value)
		}
	}
	return falls
}

func isIndirect(in *isa.Inst) bool {
	return in.Flow() == isa.IndirectJump || in.Flow() == isa.IndirectCall
}

// successors returns where in jumps to, if that is known, and whether the next instruction can run.
func (m *image) successors(in *isa.Inst) (to isa.Addr, jumps, falls bool) {
	if in.Op == isa.S_GET_PC_I64 || in.Op == isa.S_CALL_I64 {
		if to, ok := m.routes[in.Addr]; ok {
			return to, true, false
		}
	}
	switch kind := in.Flow(); kind {
	case isa.Next:
		return 0, false, true
	case isa.IndirectJump, isa.IndirectCall:
		to, jumps = m.computedTarget(in)
		return to, jumps, kind.FallsThrough()
	default:
		to, jumps = in.Target()
		return to, jumps, kind.FallsThrough()
	}
}

// computedTarget returns where an indirect jump goes, if the instructions just before it say.
func (m *image) computedTarget(jump *isa.Inst) (isa.Addr, bool) {
	const (
		reach   = 96
		getPC   = 0xbe804700
		anyPair = 0x7f << 16
	)
	for addr := jump.Addr - 4; jump.Addr-addr <= reach; addr -= 4 {
		code := m.codeAt(addr)
		if code != nil && binary.LittleEndian.Uint32(code)&^0xff&^anyPair == getPC && m.has(addr, start) {
			rel, ok := isa.MatchPCRel(code, addr)
			return rel.Value, ok && rel.Flow != isa.Next && rel.End == jump.End()
		}
	}
	return 0, false
}

// sweep finds the input's unreachable instructions too, since rewriters patch
// them, and marks where a rewriter may change more than a trigger.
func (m *image) sweep() {
	var in isa.Inst
	for _, r := range m.regions {
		for addr := r.addr; addr < r.end; {
			r.decode(&in, addr)
			*r.mark(addr) |= start
			switch {
			case in.Op == isa.S_GET_PC_I64:
				m.markPCRelative(r, addr)
			case in.Op.IsMatrix() && slotsAfter(in.Op) == integerSlots:
				m.walkSlots(&in, func(next *isa.Inst, _ int) bool {
					m.set(next.Addr, afterWMMA)
					return true
				})
				*r.mark(addr) |= afterWMMA
			}
			// Reachable code puts the sweep back in step after data.
			for addr += 4; addr < in.End() && *r.mark(addr)&start == 0; {
				addr += 4
			}
		}
	}
}

func (m *image) markPCRelative(r *region, addr isa.Addr) {
	m.getPCs = append(m.getPCs, addr)
	rel, _ := isa.MatchPCRel(r.code[addr-r.addr:], addr)
	for ; addr < min(rel.End, r.end); addr += 4 {
		*r.mark(addr) |= pcOffset
	}
}
