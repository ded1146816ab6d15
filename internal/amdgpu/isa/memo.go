package isa

import (
	"math"
	"math/bits"
)

// A Memo remembers what has been worked out about an encoding in a mode. Code repeats
// itself, and to find an answer again is several times quicker than to decode operands.
// An answer must not depend on a scalar instruction's literal or on a branch's offset, which seldom repeat.
// Each encoding has one place, so that a Memo forgets an answer when another needs that.
type Memo[T any] struct {
	slots []memoSlot[T]
	shift uint8
}

type memoSlot[T any] struct {
	low, high uint64
	mode      Mode
	used      bool
	value     T
}

// NewMemo returns a Memo that suits some bytes of code.
func NewMemo[T any](codeSize uint64) Memo[T] {
	const bytesPerSlot, fewestBits, mostBits = 64, 4, 12
	n := min(max(bits.Len64(codeSize/bytesPerSlot), fewestBits), mostBits)
	return Memo[T]{make([]memoSlot[T], 1<<n), uint8(64 - n)}
}

// Find returns the place of the answer about an instruction, which is good until the next call.
// Unless it is known, that holds some other answer, and the caller must fill it in.
func (m *Memo[T]) Find(in *Inst, mode Mode) (answer *T, known bool) {
	const goldenRatio = 0x9e3779b97f4a7c15 // Multiplying by it stirs all bits into the top ones.
	w := &in.Words
	low, high := uint64(w[0])|uint64(w[1])<<32, uint64(w[2])|uint64(w[3])<<32
	switch {
	case in.Family > SOPP:
	case in.Family == SOPP && in.Op.Flow() != Next:
		low &^= math.MaxUint16
	default:
		low, high = uint64(w[0]), 0
	}
	s := &m.slots[(low^bits.RotateLeft64(high, 8)^uint64(mode)<<48)*goldenRatio>>(m.shift&63)]
	if s.low == low && s.high == high && s.mode == mode && s.used {
		return &s.value, true
	}
	s.low, s.high, s.mode, s.used = low, high, mode, true
	return &s.value, false
}
