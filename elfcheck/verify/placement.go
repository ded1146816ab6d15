package verify

import (
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A placement says where the parts of the input are in the output.
type placement struct {
	// sections is indexed by the input's section index.
	sections []*codeobj.Section
	// shifts covers the input's code in address order; recent is the one last used.
	shifts []shift
	recent int
	// entries has the functions that now start before their first instruction does, as with a prefix.
	entries map[isa.Addr]isa.Addr
	// moved says that some address has changed, and relaid that some function's instructions are no longer the same distance apart.
	moved, relaid bool
	// inline has the functions that were laid out again: true if they could be followed to their end.
	inline map[isa.Addr]bool
	// carried has the new address of each s_get_pc_i64 that a trampoline took with it.
	carried map[isa.Addr]isa.Addr
	// repaired has the instructions of PC-relative addresses whose constant has changed.
	repaired map[isa.Addr]bool
	// bodies leads from the start of each trampoline back to its site. It is sorted once all are known.
	bodies []edge
	// lastBody is the highest address of a trampoline's instruction in new space, or 0.
	lastBody isa.Addr
}

// A shift is how far the code from an address on has moved.
type shift struct{ from, by isa.Addr }

func (p *placement) shift(from, to isa.Addr) {
	if n := len(p.shifts); n > 0 && p.shifts[n-1].from == from {
		p.shifts = p.shifts[:n-1]
	}
	if n := len(p.shifts); n == 0 || p.shifts[n-1].by != to-from {
		p.shifts = append(p.shifts, shift{from, to - from})
	}
	p.recent, p.moved = 0, p.moved || from != to
}

// where returns the place in the output of the instruction at addr in the input's code.
func (p *placement) where(addr isa.Addr) isa.Addr {
	if !p.moved || len(p.shifts) == 0 {
		return addr
	}
	if i := p.recent; addr < p.shifts[i].from || i+1 < len(p.shifts) && addr >= p.shifts[i+1].from {
		p.recent = max(0, lastAtOrBefore(p.shifts, addr, func(s *shift) isa.Addr { return s.from }))
	}
	return addr + p.shifts[p.recent].by
}

// translate returns what an address of the input, in code or data, should be in the output.
func (p *pass) translate(addr isa.Addr) isa.Addr {
	if entry, ok := p.entries[addr]; ok {
		return entry
	}
	if p.in.region(addr&^3) != nil {
		return p.where(addr)
	}
	if s := p.in.sectionBefore(addr); s != nil && p.sections[s.Index] != nil {
		return addr + p.sections[s.Index].Addr - s.Addr
	}
	return addr
}

// lands reports whether going to now in the output is going to was in the input.
func (p *pass) lands(now, was isa.Addr) bool {
	const maxHops = 64
	want, entry := p.where(was), p.translate(was)
	for range maxHops {
		if now == want || now == entry {
			return true
		}
		in, _ := p.out.fetch(now)
		switch {
		case in.Op == isa.S_BRANCH:
			now, _ = in.Target()
		case p.relaid && (in.Op == isa.S_NOP || in.Op == isa.V_NOP):
			now = in.End()
		default:
			return false
		}
	}
	return false
}

func (p *pass) unaligned(addr isa.Addr) bool {
	fn := p.in.function(addr)
	if fn == nil {
		return false
	}
	followed, inline := p.inline[fn.Addr]
	return inline && !followed
}

// owner names the kernel or function that an instruction belongs to, or that its trampoline does.
func (p *pass) owner(m *image, addr isa.Addr) string {
	if name := m.name(addr); name != "" || m != p.out {
		return name
	}
	if i := lastAtOrBefore(p.bodies, addr, func(e *edge) isa.Addr { return e.to }); i >= 0 {
		return p.in.name(p.bodies[i].from)
	}
	return ""
}

// place works out the placement, from the sections and the function symbols.
func (p *pass) place() {
	p.placement = placement{
		sections: make([]*codeobj.Section, len(p.in.Sections)), entries: map[isa.Addr]isa.Addr{}, inline: map[isa.Addr]bool{},
		carried: map[isa.Addr]isa.Addr{}, repaired: map[isa.Addr]bool{},
	}
	for i, j := range pair(p.in.Sections, p.out.Sections, func(s *codeobj.Section) string { return s.Name }) {
		if j >= 0 {
			p.sections[i] = &p.out.Sections[j]
			p.moved = p.moved || p.in.Sections[i].Allocated() && p.in.Sections[i].Addr != p.sections[i].Addr
		}
	}
	functions := p.in.Functions
	pairs := pair(functions, p.out.Functions, func(fn *codeobj.Function) string { return fn.Name })
	i := 0
	for _, r := range p.in.regions {
		to := r.addr
		if s := p.in.sectionBefore(r.addr); s != nil && s.Addr == r.addr && p.sections[s.Index] != nil {
			to = p.sections[s.Index].Addr
		}
		p.shift(r.addr, to)
		for ; i < len(functions) && functions[i].Addr < r.end; i++ {
			was := functions[i]
			if i+1 < len(functions) {
				was.End = min(was.End, functions[i+1].Addr)
			}
			if was.End = min(was.End, r.end); pairs[i] >= 0 {
				p.placeFunction(was, p.out.Functions[pairs[i]], functions[i].End-was.Addr)
			}
		}
	}
}

func (p *pass) placeFunction(was, is codeobj.Function, size isa.Addr) {
	p.entries[was.Addr] = is.Addr
	if p.out.hasPrefix(is.Addr) && !p.in.hasPrefix(was.Addr) {
		is.Addr += isa.Addr(len(prefix))
	}
	p.shift(was.Addr, is.Addr)
	// The last instruction tells best: a size may be absent, or cover trampolines that were appended.
	oldEnd, last := p.in.lastWord(was.Addr, size)
	newEnd, now := p.out.lastWord(is.Addr, max(is.End, is.Addr)-is.Addr)
	resized := is.End-is.Addr != size
	stayed := len(p.out.codeAt(is.Addr+oldEnd)) >= 4 && binary.LittleEndian.Uint32(p.out.codeAt(is.Addr+oldEnd)) == last
	if now == last && (newEnd > oldEnd || newEnd < oldEnd && resized) || resized && !stayed {
		p.relaid, p.moved = true, true
		p.inline[was.Addr] = p.followInline(was, is.Addr)
	}
}

// lastWord returns the offset and value of the last dword in a range that is not padding.
func (m *image) lastWord(addr, size isa.Addr) (offset isa.Addr, word uint32) {
	code := m.codeAt(addr)
	for offset = min(size, isa.Addr(len(code))) &^ 3; offset > 0; {
		offset -= 4
		word = binary.LittleEndian.Uint32(code[offset:])
		if in := isa.FromWords(word); !isPadding(&in) {
			break
		}
	}
	return offset, word
}
