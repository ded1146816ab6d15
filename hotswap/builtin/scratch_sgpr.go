package builtin

import (
	"errors"
	"math/bits"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var errNoSGPR = errors.New("no SGPR is free above the kernel's count, and none is provably dead")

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

// sgpr returns a register other than taken that can be overwritten just before
// the instruction at addr: one above the kernel's count if there is room, else a dead one.
func (s *scratch) sgpr(addr isa.Addr, r reserve, taken ...isa.Reg) (isa.Reg, bool) {
	return s.sgprs(s.scope(addr), addr, 1, r, taken)
}

// pair is sgpr for the aligned pair of a far jump.
func (s *scratch) pair(sc *scope, addr isa.Addr) (isa.Reg, bool) {
	return s.sgprs(sc, addr, 2, belowVCC, nil)
}

func (sc *scope) vccSGPRs() int {
	if sc.named.Has(isa.VCCLo) || sc.named.Has(isa.VCCHi) {
		return vccSGPRs
	}
	return 0
}

func (s *scratch) sgprs(sc *scope, addr isa.Addr, n int, r reserve, taken []isa.Reg) (isa.Reg, bool) {
	vcc, declared := sc.vccSGPRs(), sc.declared.sgprs
	if r == belowVCC && !sc.wild {
		declared -= vcc
	}
	first := alignUp(max(declared, sc.namedSGPRs()), n) + len(taken)
	// With no kernel in sight, nothing says what the callers keep in registers.
	if first+n <= isa.NumSGPRs && sc.kernels != nil && (sc.complete || !sc.wild) {
		if r == belowVCC {
			vcc = vccSGPRs
		}
		sc.needs.sgprs = max(sc.needs.sgprs, first+n+vcc)
		return isa.S0 + isa.Reg(first), true
	}
	reg, ok := s.deadSGPRs(sc, addr, n, taken)
	if last := reg + isa.Reg(n-1); ok && last.IsSGPR() && int(last-isa.S0) >= sc.namedSGPRs() {
		sc.needs.sgprs = max(sc.needs.sgprs, int(last-isa.S0)+1+vcc)
	}
	return reg, ok
}

// deadSGPRs prefers the highest SGPRs, and takes VCC last.
func (s *scratch) deadSGPRs(sc *scope, addr isa.Addr, n int, taken []isa.Reg) (isa.Reg, bool) {
	if sc.wave64 { // whose lane masks are wider than the register sets say
		return 0, false
	}
	// Calls and returns make every register live, even one that no code names.
	if sc.kernels != nil && !sc.wild {
		if reg, ok := highestFree(sc.named, n, taken); ok {
			return reg, true
		}
	}
	live, loading := s.liveness().at(addr)
	busy := live.Or(loading)
	if reg, ok := highestFree(busy, n, taken); ok {
		return reg, true
	}
	vcc, used := isa.VCCHi+1-isa.Reg(n), sc.vccSGPRs() > 0
	// Every wave has VCC, but only a far jump is worth raising the count for it.
	if busy.Meets(isa.ScalarRun(vcc, n)) || slices.Contains(taken, vcc) || !used && n == 1 {
		return 0, false
	}
	if !used {
		sc.needs.sgprs = max(sc.needs.sgprs, min(sc.declared.sgprs, isa.NumSGPRs)+vccSGPRs)
	}
	return vcc, true
}

// namedSGPRs returns one more than the highest SGPR that is named.
func (u scalarUsage) namedSGPRs() int { return sgprsUpTo(u.named) }

func sgprsUpTo(s scalars) int {
	if hi := s.Hi & allSGPRs.Hi; hi != 0 {
		return 64 + bits.Len64(hi)
	}
	return bits.Len64(s.Lo)
}

// highestFree finds an SGPR, or an aligned pair if n is 2, that is not busy or taken.
func highestFree(busy scalars, n int, taken []isa.Reg) (isa.Reg, bool) {
	for _, r := range taken {
		busy = busy.Or(isa.ScalarRun(r, 1))
	}
	free := allSGPRs.Minus(busy)
	if n == 2 {
		const even = 0x5555555555555555
		free = scalars{Lo: free.Lo & (free.Lo >> 1) & even, Hi: free.Hi & (free.Hi >> 1) & even}
	}
	return isa.S0 + isa.Reg(sgprsUpTo(free)) - 1, free != scalars{}
}

func alignUp[T ~int | ~uint64](n, to T) T { return (n + to - 1) / to * to }
