package builtin

import (
	"cmp"
	"errors"
	"slices"
	"sort"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A far jump is s_get_pc_i64, s_add_nc_u64 and s_set_pc_i64, which leave SCC alone.
// s_add_pc_i64 would be shorter, but on A0 it corrupts other waves.
const (
	farJumpSize   = 16
	farReturnSize = 20 // a negative offset takes a 64-bit literal
	// maxSteps is how many instructions a window takes in on one side, at one time.
	maxSteps = 32
)

// A window is a run of instructions around one or more sites that moves to the
// pool as a whole, since a far jump is longer than a site.
type window struct {
	start, end isa.Addr
	place      isa.Addr
	// gateway holds the far jump if the window is too short to; s_branch leads there.
	gateway isa.Addr
	// used is how many of its bytes hold far jumps: its own, and gateways of others.
	used int32
	// out and back are the register pairs of the two jumps.
	out, back isa.Reg
}

func (w *window) size() int { return int(w.end - w.start) }

// A farJumper keeps the jumps that it has encoded, since most differ only in the offset.
type farJumper map[farJumpKind][]byte

type farJumpKind struct {
	pair     isa.Reg
	backward bool
}

func (j farJumper) append(code []byte, from, to isa.Addr, pair isa.Reg) []byte {
	const literalAt = 8
	kind, offset := farJumpKind{pair, to <= from}, uint64(to-from-4)
	jump, ok := j[kind]
	if !ok {
		r := pair.Operand()
		jump = isa.Encode(isa.S_GET_PC_I64, r).Append(nil)
		jump = isa.Encode(isa.S_ADD_NC_U64, r, r, isa.Operand{Kind: isa.Literal, Value: offset}).Append(jump)
		jump = isa.Encode(isa.S_SET_PC_I64, r).Append(jump)
		j[kind] = jump
	}
	le.PutUint32(jump[literalAt:], uint32(offset)) // within 2 GiB the sign gives the rest
	return append(code, jump...)
}

// openWindows gives a window to every detour that has no place yet.
func (p *plan) openWindows(count int) error {
	p.windows = make([]window, 0, count+count/8) // with room for some hosts
	for i, e := range p.detours {
		if p.places[i] != 0 || p.has(e.addr, isPlaced) {
			continue
		}
		w, ok := p.windowAround(e, farJumpSize)
		if !ok {
			return p.refuse(e.addr, errors.New("the pool is out of s_branch range, and no SGPR pair for a far jump is free or provably dead"))
		}
		p.keep(w)
	}
	if err := p.findGateways(); err != nil {
		return err
	}
	for i, e := range p.detours {
		if p.places[i] >= p.poolAddr && p.has(e.addr, isPlaced) {
			p.places[i] = 0
		}
	}
	slices.SortFunc(p.windows, func(a, b window) int { return cmp.Compare(a.start, b.start) })
	return nil
}

func (p *plan) keep(w window) {
	p.markRange(w.start, w.end, isPlaced)
	p.windows = append(p.windows, w)
}

// windowAround grows a window towards size bytes, with a free pair at each end.
func (p *plan) windowAround(e edit, size int) (w window, ok bool) {
	w = window{start: e.addr, end: e.end(), used: farJumpSize}
	if !p.growForward(&w, size) {
		return w, false
	}
	f, sc := p.function(e.addr), p.scratch.scope(e.addr)
	for start, steps := w.start, 0; ; steps++ {
		if pair, free := p.scratch.pair(sc, start); free {
			if w.start, w.out, ok = start, pair, true; w.size() >= size {
				return w, true
			}
		}
		in, found := p.previous(start)
		if !found || steps == maxSteps || p.has(start, isTarget) || !p.movable(in.Addr, f) {
			return w, ok
		}
		start = in.Addr
	}
}

// growForward reports whether it found a free pair for the return.
func (p *plan) growForward(w *window, size int) (ok bool) {
	f, sc := p.function(w.start), p.scratch.scope(w.start)
	for end, steps := w.end, 0; ; steps++ {
		if pair, free := p.scratch.pair(sc, end); free {
			w.end, w.back, ok = end, pair, true
		}
		// Taking in a site that follows directly saves it two jumps.
		enough := ok && w.end == end && w.size() >= size && !p.has(end, isDetour)
		if enough || steps == maxSteps || p.has(end, isTarget) || !p.movable(end, f) {
			return ok
		}
		end = p.inst(end).End()
	}
}

// movable reports whether the instruction at addr can join a window in f.
func (p *plan) movable(addr isa.Addr, f *function) bool {
	return p.has(addr, isInst) && !p.has(addr, isPinned|isPlaced) && !f.opaque && p.function(addr) == f
}

func (p *plan) detoursIn(w *window) []edit {
	rest := p.detours[sort.Search(len(p.detours), func(i int) bool { return p.detours[i].addr >= w.start }):]
	n := 0
	for n < len(rest) && rest[n].addr < w.end {
		n++
	}
	return rest[:n]
}

// windowLength is the size of w's code once it is patched.
func (p *plan) windowLength(w *window) int {
	length := w.size()
	for _, e := range p.detoursIn(w) {
		length += int(e.length) - int(e.size)
	}
	return length
}

// writeWindows needs out to have its in-place patches, since those move too.
func (p *plan) writeWindows(out, pool []byte) {
	jumps := farJumper{}
	for i := range p.windows {
		w := &p.windows[i]
		old, body, at := p.span(out, w.start, w.end), pool[w.place-p.poolAddr:][:0], w.start
		for _, e := range p.detoursIn(w) {
			body = append(append(body, old[at-w.start:e.addr-w.start]...), p.body(e)...)
			at = e.end()
		}
		body = append(body, old[at-w.start:]...)
		jumps.append(body, w.place+isa.Addr(len(body)), w.end, w.back)
		if w.gateway == 0 {
			fillWithNops(jumps.append(old[:0], w.start, w.place, w.out))
		} else {
			fillWithNops(appendBranch(old[:0], w.start, w.gateway))
		}
	}
	for _, h := range p.erased {
		fillWithNops(p.span(out, h.start, h.end)[:0])
	}
	// Gateways go last, over the filler of their hosts.
	for _, w := range p.windows {
		if w.gateway != 0 {
			jumps.append(p.span(out, w.gateway, w.gateway+farJumpSize)[:0], w.gateway, w.place, w.out)
		}
	}
}
