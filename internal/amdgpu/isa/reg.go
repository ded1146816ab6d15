package isa

import (
	"iter"
	"math/bits"
	"strconv"
)

// A Reg is a physical 32-bit register, or SCC. VGPR n is V0+n and SGPR n is S0+n.
type Reg uint16

// How many there are of each.
const (
	NumVGPRs = 1024
	NumSGPRs = 106
	BankSize = 256
	NumRegs  = int(SCC) + 1
)

// The scalar registers follow S0 in the order of their operand codes.
const (
	V0     Reg = 0
	S0     Reg = NumVGPRs
	VCCLo      = S0 + 106
	VCCHi      = S0 + 107
	TTMP0      = S0 + 108
	Null       = S0 + 124 // reads as zero and drops writes; never in a RegSet
	M0         = S0 + 125
	ExecLo     = S0 + 126
	ExecHi     = S0 + 127
	SCC        = S0 + 128
)

// IsVGPR reports whether r is a vector register.
func (r Reg) IsVGPR() bool { return r < S0 }

// IsSGPR reports whether r is one of s0 to s105.
func (r Reg) IsSGPR() bool { return S0 <= r && r < VCCLo }

// Bank returns the bank of a VGPR.
func (r Reg) Bank() int { return int(r / BankSize) }

func (r Reg) String() string {
	if prefix, n := r.numbered(); prefix != "" {
		return prefix + strconv.Itoa(n)
	}
	if r <= VCCHi {
		return [...]string{"vcc_lo", "vcc_hi"}[r-VCCLo]
	}
	return [...]string{"null", "m0", "exec_lo", "exec_hi", "scc"}[r-Null]
}

// numbered splits the name of a register that has a number.
func (r Reg) numbered() (prefix string, n int) {
	switch {
	case r.IsVGPR():
		return "v", int(r)
	case r.IsSGPR():
		return "s", int(r - S0)
	case TTMP0 <= r && r < Null:
		return "ttmp", int(r - TTMP0)
	}
	return "", 0
}

// A RegSet is a set of registers. Bit r%64 of word r/64 stands for r.
type RegSet [(NumRegs + 63) / 64]uint64

// Add adds the n registers that start at first.
func (s *RegSet) Add(first Reg, n int) {
	for r := uint(first); n > 0; {
		k := min(n, int(64-r%64))
		s[r/64] |= ^uint64(0) >> (64 - k) << (r % 64)
		r, n = r+uint(k), n-k
	}
}

// Remove removes r.
func (s *RegSet) Remove(r Reg) { s[r/64] &^= 1 << (r % 64) }

// Has reports whether r is in s.
func (s *RegSet) Has(r Reg) bool { return s[r/64]>>(r%64)&1 != 0 }

// Union adds the registers of t.
func (s *RegSet) Union(t *RegSet) {
	for i := range s {
		s[i] |= t[i]
	}
}

// Subtract removes the registers of t.
func (s *RegSet) Subtract(t *RegSet) {
	for i := range s {
		s[i] &^= t[i]
	}
}

// Intersect keeps only the registers that t has too.
func (s *RegSet) Intersect(t *RegSet) {
	for i := range s {
		s[i] &= t[i]
	}
}

// Overlaps reports whether s and t share a register.
func (s *RegSet) Overlaps(t *RegSet) bool {
	var common uint64
	for i := range s {
		common |= s[i] & t[i]
	}
	return common != 0
}

// IsEmpty reports whether s has no register.
func (s *RegSet) IsEmpty() bool { return !s.Overlaps(s) }

// All yields the registers in ascending order.
func (s *RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(Reg(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
