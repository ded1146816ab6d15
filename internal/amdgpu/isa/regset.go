package isa

import (
	"iter"
	"math/bits"
)

// A RegSet is a set of registers. Equal sets compare equal.
type RegSet struct {
	// filled has a bit for each word that is not zero. Most sets fill one or two, and the others are never looked at.
	filled uint32
	// words has register r in bit r%64 of word r/64.
	words [(NumRegs + 63) / 64]uint64
}

// Add adds the n registers that start at first.
func (s *RegSet) Add(first Reg, n int) {
	for r := uint(first); n > 0; {
		k := min(n, int(64-r%64))
		s.words[r/64] |= ^uint64(0) >> (64 - k) << (r % 64)
		s.filled |= 1 << (r / 64)
		r, n = r+uint(k), n-k
	}
}

// Remove removes r.
func (s *RegSet) Remove(r Reg) { s.keep(int(r/64), ^(1 << (r % 64))) }

// keep clears all but some bits of a word.
func (s *RegSet) keep(word int, kept uint64) {
	if s.words[word] &= kept; s.words[word] == 0 {
		s.filled &^= 1 << word
	}
}

// Has reports whether r is in s.
func (s *RegSet) Has(r Reg) bool { return s.words[r/64]>>(r%64)&1 != 0 }

// Word returns the 64 registers from 64 times i on, as bits.
func (s *RegSet) Word(i int) uint64 { return s.words[i] }

// Union adds the registers of t.
func (s *RegSet) Union(t *RegSet) {
	s.filled |= t.filled
	for todo := t.filled; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros32(todo)
		s.words[i] |= t.words[i]
	}
}

// Subtract removes the registers of t.
func (s *RegSet) Subtract(t *RegSet) {
	for todo := s.filled & t.filled; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros32(todo)
		s.keep(i, ^t.words[i])
	}
}

// Intersect keeps only the registers that t has too.
func (s *RegSet) Intersect(t *RegSet) {
	for todo := s.filled; todo != 0; todo &= todo - 1 {
		i := bits.TrailingZeros32(todo)
		s.keep(i, t.words[i])
	}
}

// Overlaps reports whether s and t share a register.
func (s *RegSet) Overlaps(t *RegSet) bool {
	for todo := s.filled & t.filled; todo != 0; todo &= todo - 1 {
		if i := bits.TrailingZeros32(todo); s.words[i]&t.words[i] != 0 {
			return true
		}
	}
	return false
}

// IsEmpty reports whether s has no register.
func (s *RegSet) IsEmpty() bool { return s.filled == 0 }

// All yields the registers in ascending order.
func (s *RegSet) All() iter.Seq[Reg] {
	return func(yield func(Reg) bool) {
		for todo := s.filled; todo != 0; todo &= todo - 1 {
			i := bits.TrailingZeros32(todo)
			for word := s.words[i]; word != 0; word &= word - 1 {
				if !yield(Reg(i*64 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}
