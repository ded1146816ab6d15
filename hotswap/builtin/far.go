package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A far jump is s_get_pc_i64, s_add_nc_u64 and s_set_pc_i64, which leave SCC alone.
// s_add_pc_i64 would be shorter, but on A0 it corrupts other waves.
const (
	farJumpSize   = 16
	farReturnSize = 20 // a negative offset takes a 64-bit literal
	// maxSteps is how far a window goes on one side, in instructions, to find a free pair.
	maxSteps = 32
)

// A carrier is the SGPR pair that holds the address of a far jump.
type carrier struct {
	freeSGPRs
	// waits means that a memory instruction may still need the pair's old value for a replay.
	waits bool
}

// waitSize is the room that the wait takes, if there is one.
func (c carrier) waitSize() int {
	if c.waits {
		return int(waitForReplay.Size)
	}
	return 0
}

// carrierAt finds a pair that can be overwritten just before the instruction at addr.
func (s *scratch) carrierAt(sc *scope, addr isa.Addr) (carrier, bool) {
	pair, ok := s.findSGPRs(sc, sgprRequest{addr: addr, count: 2, reserve: belowVCC})
	return carrier{pair, ok && sc.replayed.Meets(isa.ScalarRun(pair.first, 2))}, ok
}

// A window is a run of instructions that moves to the pool as a whole, since a far jump is longer than a site.
type window struct {
	extent
	out, back carrier
}

// jumpSize is the room that the way out takes.
func (w *window) jumpSize() int { return w.out.waitSize() + farJumpSize }

// windowAround grows a window from a site until its far jump fits, as far as it can. It needs a free pair at each end.
func (r *router) windowAround(e edit) (w window, ok bool) {
	f, sc := r.function(e.addr), r.scratch.scope(e.addr)
	w.extent = extent{e.addr, e.end()}
	w.out, _ = r.scratch.carrierAt(sc, w.start)
	if !r.growForward(&w, w.jumpSize()) {
		return w, false
	}
	for start, steps := w.start, 0; ; steps++ {
		if out, free := r.scratch.carrierAt(sc, start); free {
			w.start, w.out, ok = start, out, true
			if w.size() >= w.jumpSize() {
				return w, true
			}
		}
		in, found := r.previous(start)
		if !found || steps == maxSteps || r.has(start, isTarget) || !r.movable(in.Addr, f) {
			return w, ok
		}
		start = in.Addr
	}
}

// growForward grows a window towards size bytes, and reports whether it found a free pair for the way back.
func (r *router) growForward(w *window, size int) (ok bool) {
	f, sc := r.function(w.start), r.scratch.scope(w.start)
	limit := maxSteps + max(0, size-w.size())/4
	for end, steps := w.end, 0; ; steps++ {
		if back, free := r.scratch.carrierAt(sc, end); free {
			w.end, w.back, ok = end, back, true
		}
		// Taking in a site that follows directly saves it two jumps.
		enough := ok && w.end == end && w.size() >= size && !r.has(end, isDetour)
		if enough || steps == limit || r.has(end, isTarget) || !r.movable(end, f) {
			return ok
		}
		end = r.endOf(end)
	}
}

// growForGuests makes a window long enough to hold the far jumps of cramped ones too,
// as many as it can. It returns those that later windows might still serve.
func (r *router) growForGuests(host *window, guests []window) []window {
	used := host.jumpSize()
	for ; len(guests) > 0; guests = guests[1:] {
		gateway, guest := host.start+isa.Addr(used), &guests[0]
		if gateway > guest.start+branchRange {
			continue
		}
		grown := *host
		used += guest.jumpSize()
		if gateway+branchRange < guest.start || !r.growForward(&grown, used) || grown.size() < used {
			break
		}
		*host = grown
	}
	return guests
}

// movable reports whether the instruction at addr can join a window in f.
func (r *router) movable(addr isa.Addr, f *function) bool {
	return r.has(addr, isInst) && !r.has(addr, isPinned|isPlaced|isPadding) && !f.opaque && r.function(addr) == f
}

// moveFar puts a window's code in the pool, with the jump back. It returns the place.
func (r *router) moveFar(w window) isa.Addr {
	length := r.patchedSize(w.extent)
	place := r.takePool(length + w.back.waitSize() + farReturnSize)
	r.addMove(w.extent, place)
	r.addJump(farJump, place+isa.Addr(length), w.end, w.back)
	return place
}

// jumpFromWindow moves a window that has room for its own far jump.
func (r *router) jumpFromWindow(w window) {
	r.addJump(farJump, w.start, r.moveFar(w), w.out)
	r.room.add(extent{w.start + isa.Addr(w.jumpSize()), w.end})
}
