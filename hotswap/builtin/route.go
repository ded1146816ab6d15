package builtin

import (
	"errors"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A tactic says what a router may use for the far sites that have no room for a jump of their own.
type tactic struct {
	// landing is how many bytes of the pool are kept within s_branch range of the code.
	landing int
	// relays makes such sites share their gateways.
	relays bool
}

const landingSize = 16 << 10

// tactics are tried in order, so the plainest that works is used.
var tactics = []tactic{{}, {landing: landingSize}, {landing: landingSize, relays: true}}

var (
	errNoGateway = errors.New("no safe short-branch gateway for far site")
	errNoPair    = errors.New("the pool is out of s_branch range, no SGPR pair for a far jump is free or provably dead, and no code nearby can make room")
)

// A router finds a place for the replacement of each site, and a way there and back.
type router struct {
	*plan
	tactic
	room room
	// landingArea is what is left of the tactic's landing.
	landingArea extent
	caves       caveFinder
}

// route tries a sled in the site's own function, then the pool by s_branch, then the routes for far sites.
func (p *plan) route() (err error) {
	for _, t := range tactics {
		p.layout = layout{poolAddr: p.firstFreePage(), poolEnd: p.firstFreePage()}
		if err = (&router{plan: p, tactic: t}).run(); err == nil {
			break
		}
		p.unmark(isPlaced)
	}
	if err == nil && len(p.moves) > 0 && p.poolEnd-p.sections[0].start >= 1<<31 {
		return p.refuse(firstDetour(p.edits), errors.New("the pool is more than 2 GiB from the code"))
	}
	return err
}

func (p *plan) firstFreePage() isa.Addr {
	var end uint64
	for _, s := range p.file.Segments {
		end = max(end, s.Vaddr+s.Memsz)
	}
	return isa.Addr(alignUp(end, pageSize))
}

func (r *router) run() error {
	detours := r.countUnplaced()
	if detours == 0 {
		return nil
	}
	r.moves, r.jumps = make([]movedCode, 0, detours), make([]jump, 0, 2*detours)
	r.room.unsorted = make([]extent, 0, detours)
	padding := r.usablePadding()
	for e := range r.unplaced {
		if place, ok := r.takeSled(padding, e); ok {
			r.branchToBody(e, place)
		} else if reaches(e, r.poolEnd) && reaches(e, r.poolEnd+isa.Addr(r.landing)) {
			r.branchToBody(e, r.takePool(int(e.length)+branchSize))
		}
	}
	r.landingArea = extent{r.takePool(r.landing), r.poolEnd}
	r.room.add(padding...)
	return r.routeFarSites()
}

// unplaced yields the edits that need a detour and have none yet.
func (r *router) unplaced(yield func(edit) bool) {
	for _, e := range r.edits {
		if !e.inPlace && !r.has(e.addr, isPlaced) && !yield(e) {
			return
		}
	}
}

func (r *router) countUnplaced() (n int) {
	for range r.unplaced {
		n++
	}
	return n
}

// reaches reports whether s_branch can go from e's site to a body at place, and back.
func reaches(e edit, place isa.Addr) bool {
	return isa.InBranchRange(e.addr, place) && isa.InBranchRange(place+isa.Addr(e.length), e.end())
}

func (r *router) branchToBody(e edit, place isa.Addr) {
	r.moveNear(extent{e.addr, e.end()}, place, int(e.length))
}

// moveNear moves code that is length bytes once patched to a place that s_branch reaches.
func (r *router) moveNear(code extent, place isa.Addr, length int) {
	r.addMove(code, place)
	r.addBranch(code.start, place)
	r.addBranch(place+isa.Addr(length), code.end)
	r.room.add(extent{code.start + branchSize, code.end})
}

func (r *router) addMove(code extent, place isa.Addr) {
	r.markRange(code.start, code.end, isPlaced)
	r.moves = append(r.moves, movedCode{code, place})
}

func (r *router) addBranch(from, to isa.Addr) { r.jumps = append(r.jumps, jump{from: from, to: to}) }

func (r *router) addJump(kind jumpKind, from, to isa.Addr, c carrier) {
	c.claim()
	r.jumps = append(r.jumps, jump{from: from, to: to, pair: c.first, kind: kind, waits: c.waits})
}

// routeFarSites takes the sites with room for a far jump first, since what they leave over serves the others.
func (r *router) routeFarSites() error {
	var cramped []window
	roomy := make([]window, 0, r.countUnplaced())
	var pairless []edit
	for e := range r.unplaced {
		w, ok := r.windowAround(e)
		switch {
		case !ok:
			w.extent = extent{e.addr, e.end()}
			r.room.add(extent{e.addr + branchSize, e.end()})
			pairless = append(pairless, e)
		case w.size() < w.jumpSize():
			cramped = append(cramped, w)
		default:
			roomy = append(roomy, w)
		}
		r.markRange(w.start, w.end, isPlaced)
	}
	guests := cramped
	for _, w := range roomy {
		guests = r.growForGuests(&w, guests)
		r.jumpFromWindow(w)
	}
	cramped, err := r.routeByRelays(cramped)
	if err != nil {
		return err
	}
	for _, w := range cramped {
		r.room.add(extent{w.start + branchSize, w.end})
	}
	for _, w := range cramped {
		if !r.routeByGateway(w) {
			return r.refuse(firstDetour(r.editsIn(w.extent)), errNoGateway)
		}
	}
	for _, e := range pairless {
		if !r.routeByBranches(e) {
			return r.refuse(e.addr, errNoPair)
		}
	}
	return nil
}

func firstDetour(edits []edit) isa.Addr {
	return edits[slices.IndexFunc(edits, func(e edit) bool { return !e.inPlace })].addr
}

// routeByGateway puts the far jump of a window where s_branch can reach it.
func (r *router) routeByGateway(w window) bool {
	gateway, ok := r.roomFor(w.start, w.jumpSize())
	if !ok {
		return false
	}
	r.addJump(farJump, gateway, r.moveFar(w), w.out)
	return r.branchByIslands(w.start, gateway)
}

// routeByBranches needs no register at the site: it finds room for the body itself.
func (r *router) routeByBranches(e edit) bool {
	place, ok := r.roomFor(e.addr, int(e.length)+branchSize)
	if !ok {
		return false
	}
	r.addMove(extent{e.addr, e.end()}, place)
	return r.branchByIslands(e.addr, place) && r.branchByIslands(place+isa.Addr(e.length), e.end())
}

// roomFor returns free bytes within s_branch range of an address, or else in the landing area.
func (r *router) roomFor(from isa.Addr, size int) (isa.Addr, bool) {
	// Sites come in address order, so what lies behind them is the first to drop out of range.
	if place, ok := r.takeRoom(size, from-branchRange, from+branchRange-isa.Addr(size)); ok {
		return place, true
	}
	return r.landingArea.take(size)
}

func (r *router) branchByIslands(from, to isa.Addr) bool {
	first, ok := r.islandsTo(from, to)
	r.addBranch(from, first)
	return ok
}

// islandsTo lays a chain of s_branch that ends at to, and returns where an s_branch at from enters it.
func (r *router) islandsTo(from, to isa.Addr) (first isa.Addr, ok bool) {
	for first = to; !isa.InBranchRange(from, first); {
		// Each island lies as near to from as it can.
		farthest, nearest := first-branchRange, first-branchSize
		if from > first {
			farthest, nearest = first+branchRange, first+branchSize
		}
		island, found := r.takeRoom(branchSize, farthest, nearest)
		if !found {
			return 0, false
		}
		r.addBranch(island, first)
		first = island
	}
	return first, true
}
