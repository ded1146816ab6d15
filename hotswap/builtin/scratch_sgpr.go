package builtin

import (
	"errors"
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var errNoSGPR = errors.New("no SGPR is free above the kernel's count, none is provably dead, and none can be parked in an unused VGPR")

// vccSGPRs is what VCC adds to a kernel's count.
const vccSGPRs = 2

// A reserve says how a count allows for VCC. comgr has both ways, and its fixtures pin the counts.
type reserve bool

const (
	// aboveCount starts at the declared count.
	aboveCount reserve = false
	// belowVCC takes the declared count to end with VCC if that is used, and always leaves room for it.
	belowVCC reserve = true
)

// sgpr returns an SGPR that the replacement can overwrite: one above the kernel's count
// if there is room, else a dead one, else a borrowed one.
func (s *site) sgpr() (isa.Reg, error) {
	if reg, err := s.sgprCounted(aboveCount); err == nil {
		return reg, nil
	}
	return s.borrowSGPR()
}

// borrowSGPR parks a live SGPR in a lane of a VGPR until the replacement is over.
// That lane may be off, and then hold a value that no liveness of active lanes
// shows, so the VGPR is one that no code names.
func (s *site) borrowSGPR() (isa.Reg, error) {
	addr := s.original.Addr
	sc := s.scratch.scope(addr)
	reads, writes := s.original.Scalars()
	busy := s.scalarsTaken.Or(reads).Or(writes).Or(s.scratch.liveness().at(addr).loading).Or(flatScratchSGPRs)
	// A mask that has been in a VGPR can no longer be proved zero.
	busy = busy.Or(s.scratch.masks().tracked)
	reg, ok := highestFree(busy.Or(allSGPRs.Minus(sc.named)), 1)
	if !ok {
		return 0, errNoSGPR
	}
	keeper, ok := s.unnamedVGPRs(1, isa.NumVGPRs)
	if !ok {
		return 0, errNoSGPR
	}
	s.scalarsTaken = s.scalarsTaken.Or(isa.ScalarRun(reg, 1))
	s.op(isa.V_WRITELANE_B32, keeper.Operand(), reg.Operand(), imm(parkingLane))
	s.loans = append(s.loans, loan{borrowed: reg.Operand(), keeper: keeper.Operand()})
	return reg, nil
}

// parkingLane is the lane of a VGPR that keeps a borrowed SGPR.
const parkingLane = 0

func (s *site) sgprCounted(r reserve) (isa.Reg, error) {
	_, results := s.original.Scalars()
	sc := s.scratch.scope(s.original.Addr)
	found, ok := s.scratch.findSGPRs(sc, sgprRequest{addr: s.original.Addr, count: 1, reserve: r, avoid: s.scalarsTaken.Or(results)})
	if !ok {
		return 0, errNoSGPR
	}
	found.claim()
	s.scalarsTaken = s.scalarsTaken.Or(isa.ScalarRun(found.first, 1))
	return found.first, nil
}

// An sgprRequest asks for one SGPR, or an aligned pair, that can be overwritten just before the instruction at addr.
type sgprRequest struct {
	addr    isa.Addr
	count   int
	reserve reserve
	avoid   scalars
}

// freeSGPRs answer a request. The kernels' counts cover them once they are claimed.
type freeSGPRs struct {
	scope *scope
	first isa.Reg
	// count is the .sgpr_count that they need, or 0 if the code has them already.
	count int16
}

func (f freeSGPRs) claim() { f.scope.needs.sgprs = max(f.scope.needs.sgprs, int(f.count)) }

func (sc *scope) vccSGPRs() int {
	if sc.named.Has(isa.VCCLo) || sc.named.Has(isa.VCCHi) {
		return vccSGPRs
	}
	return 0
}

func (s *scratch) findSGPRs(sc *scope, req sgprRequest) (freeSGPRs, bool) {
	found, ok := s.anySGPRs(sc, req)
	if ok && flatScratchSGPRs.Has(found.first) && s.readsFlatScratchBase(sc) {
		req.avoid = req.avoid.Or(flatScratchSGPRs)
		return s.anySGPRs(sc, req)
	}
	return found, ok
}

func (s *scratch) anySGPRs(sc *scope, req sgprRequest) (freeSGPRs, bool) {
	if found, ok := sc.sgprsAboveCount(req); ok {
		return found, true
	}
	first, ok := s.deadSGPRs(sc, req)
	found := freeSGPRs{scope: sc, first: first}
	switch end := int(first-isa.S0) + req.count; {
	case !ok:
	case first.IsSGPR() && !sc.countCovers(end):
		found.count = int16(end + sc.vccSGPRs())
	case !first.IsSGPR() && sc.vccSGPRs() == 0:
		found.count = int16(min(sc.declared.sgprs, isa.NumSGPRs) + vccSGPRs)
	}
	return found, ok
}

// countCovers reports whether the SGPRs below end need no higher count. Metadata may declare fewer than the code names.
func (sc *scope) countCovers(end int) bool {
	return end <= sc.namedSGPRs() && (!sc.complete || end <= sc.declared.sgprs)
}

func (sc *scope) sgprsAboveCount(req sgprRequest) (freeSGPRs, bool) {
	// With no kernel in sight, nothing says what the callers keep in registers.
	if sc.kernels == nil || sc.wild && !sc.complete {
		return freeSGPRs{}, false
	}
	vcc, declared := sc.vccSGPRs(), sc.declared.sgprs
	if req.reserve == belowVCC {
		if !sc.wild {
			declared -= vcc
		}
		vcc = vccSGPRs
	}
	for n := alignUp(max(declared, sc.namedSGPRs()), req.count); n+req.count <= isa.NumSGPRs; n += req.count {
		if first := isa.S0 + isa.Reg(n); !req.avoid.Meets(isa.ScalarRun(first, req.count)) {
			return freeSGPRs{scope: sc, first: first, count: int16(n + req.count + vcc)}, true
		}
	}
	return freeSGPRs{}, false
}

// deadSGPRs prefers the highest SGPRs that are plainly dead and need no wait, and takes VCC last.
func (s *scratch) deadSGPRs(sc *scope, req sgprRequest) (isa.Reg, bool) {
	if sc.wave64 { // whose lane masks are wider than the register sets say
		return 0, false
	}
	// A jump with no known target makes every register live, even one that no code names.
	if sc.kernels != nil && !sc.wild {
		if reg, ok := highestFree(sc.named.Or(req.avoid), req.count); ok {
			return reg, true
		}
	}
	state := s.liveness().at(req.addr)
	busy := state.live.Or(state.loading).Or(req.avoid)
	for _, disliked := range [...]scalars{state.wary.Or(sc.replayed), state.wary, sc.replayed, {}} {
		if reg, ok := highestFree(busy.Or(disliked), req.count); ok {
			return reg, true
		}
	}
	vcc := isa.VCCHi + 1 - isa.Reg(req.count)
	// Every wave has VCC, but only a far jump is worth raising the count for it.
	worthIt := sc.vccSGPRs() > 0 || req.count == 2
	return vcc, worthIt && !busy.Meets(isa.ScalarRun(vcc, req.count))
}

// readsFlatScratchBase is worked out on demand, since few scopes come as far as s102.
func (s *scratch) readsFlatScratchBase(sc *scope) bool {
	reads, known := s.flatScratch[sc.only]
	if known {
		return reads
	}
	for b := range s.blocksOf(sc.only) {
		for in := range s.decoded(b) {
			reads = reads || readsFlatScratchBase(in)
		}
	}
	s.flatScratch[sc.only] = reads
	return reads
}

// namedSGPRs returns one more than the highest SGPR that is named.
func (u scalarUsage) namedSGPRs() int { return sgprsUpTo(u.named) }

func sgprsUpTo(s scalars) int {
	if hi := s.Hi & allSGPRs.Hi; hi != 0 {
		return 64 + bits.Len64(hi)
	}
	return bits.Len64(s.Lo)
}

// highestFree finds an SGPR, or an aligned pair if count is 2, that is not busy.
func highestFree(busy scalars, count int) (isa.Reg, bool) {
	free := allSGPRs.Minus(busy)
	if count == 2 {
		const even = 0x5555555555555555
		free = scalars{Lo: free.Lo & (free.Lo >> 1) & even, Hi: free.Hi & (free.Hi >> 1) & even}
	}
	return isa.S0 + isa.Reg(sgprsUpTo(free)) - 1, free != scalars{}
}

func alignUp[T ~int | ~uint64](n, to T) T { return (n + to - 1) / to * to }
