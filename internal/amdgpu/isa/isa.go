// Package isa decodes, encodes and prints gfx1250 instructions. It knows no erratum.
//
// An instruction's size comes from its encoding family alone, and its [Op] from
// the family and the opcode field, whatever the unused fields hold. Lane masks
// are those of wave32. Decoding and the register sets do not allocate.
package isa

//go:generate go run ./gen

import (
	"encoding/binary"
	"errors"
)

// An Inst is one instruction.
type Inst struct {
	Addr Addr
	// Words is the encoding, literal included. Those past Size are zero.
	Words  [4]uint32
	Op     Op
	Family Family
	// Size is in bytes.
	Size uint8
}

// MaxSize is the size in bytes of the longest instruction.
const MaxSize = 16

// The errors of Decode.
var (
	ErrTruncated = errors.New("truncated instruction")
	ErrUnknown   = errors.New("unknown instruction")
)

// Decode returns the instruction at the start of code, which lies at addr.
//
// With ErrUnknown the Inst is still valid and its Op is Unknown. Its Size is
// exact unless its Family is NoFamily too, which counts as 4 bytes.
// With ErrTruncated only Addr is set.
func Decode(code []byte, addr Addr) (in Inst, err error) {
	err = in.Decode(code, addr)
	return in, err
}

// Decode is the function Decode without the copy.
func (in *Inst) Decode(code []byte, addr Addr) error {
	switch {
	case !in.Read(code, addr):
		*in = Inst{Addr: addr}
		return ErrTruncated
	case in.Op == Unknown:
		return ErrUnknown
	}
	return nil
}

// Read is Decode for a loop over all the code. An unknown opcode shows in Op. It reports
// whether the instruction is whole, and makes one that is cut short a word of NoFamily.
func (in *Inst) Read(code []byte, addr Addr) (whole bool) {
	if len(code) < MaxSize {
		return in.readLast(code, addr)
	}
	low, high := binary.LittleEndian.Uint64(code), binary.LittleEndian.Uint64(code[8:])
	in.Addr = addr
	if s := &shapes[uint32(low)>>23]; s.screen.passes(low) {
		in.setWords(low, high, s.size)
		in.Family, in.Op = s.family, s.op(low)
	} else {
		in.setEncoding(low, high)
	}
	return true
}

func (in *Inst) readLast(code []byte, addr Addr) (whole bool) {
	var padded [MaxSize]byte
	copy(padded[:], code[:len(code)&^3])
	if in.Read(padded[:], addr); int(in.Size) <= len(code) {
		return true
	}
	*in = Inst{Addr: addr, Words: [4]uint32{in.Words[0]}, Size: 4}
	return false
}

// FromWords decodes an encoding at address 0. Missing words count as zero.
func FromWords(words ...uint32) Inst {
	var in Inst
	copy(in.Words[:], words)
	in.classify()
	return in
}

// classify derives the other fields from Words.
func (in *Inst) classify() {
	w := &in.Words
	in.setEncoding(uint64(w[0])|uint64(w[1])<<32, uint64(w[2])|uint64(w[3])<<32)
}

// setEncoding makes in the instruction that starts four words, which are given in two pairs.
func (in *Inst) setEncoding(low, high uint64) {
	family, size := shapes[uint32(low)>>23].measure(low, high)
	in.setWords(low, high, size)
	in.Family = family
	in.Op = byOpcode[family][in.Opcode()&1023]
	if x, y, dual := in.halfOps(); dual && x != Unknown && y != Unknown {
		in.Op = V_DUAL
	}
}

func (in *Inst) setWords(low, high uint64, size uint8) {
	keep, w := &wordMasks[size/4&7], &in.Words
	low, high = low&keep[0], high&keep[1]
	w[0], w[1] = uint32(low), uint32(low>>32)
	w[2], w[3] = uint32(high), uint32(high>>32)
	in.Size = size
}

const oneWord, twoWords = 1<<32 - 1, 1<<64 - 1

// wordMasks keeps as many words of two pairs as its index.
var wordMasks = [8][2]uint64{1: {oneWord}, 2: {twoWords}, 3: {twoWords, oneWord}, 4: {twoWords, twoWords}}

// End returns the address of the next instruction.
func (in *Inst) End() Addr { return in.Addr + Addr(in.Size) }

// Opcode returns the opcode field. For VOP3PX2 it is that of the second part,
// plus 256 after a scale16 prefix; for a dual instruction it is zero.
func (in *Inst) Opcode() uint32 {
	l := &layouts[in.Family]
	opcode := in.Words[l.word&3] >> (l.shift & 31) & (1<<(l.bits&31) - 1)
	if in.Family == VOP3PX2 && in.Words[0]>>16 == scale16Prefix {
		opcode += scale16Opcodes
	}
	return opcode
}

// Mnemonic returns the name without _e32, _e64 or _dpp, or "" if it is unknown.
func (in *Inst) Mnemonic() string { return in.Op.Mnemonic() }

// Halves splits a VOPD or VOPD3 instruction. Each half has its own Op, operands
// and registers; both read their sources before either writes.
func (in *Inst) Halves() (x, y Inst, ok bool) {
	x, y = *in, *in
	x.Op, y.Op, ok = in.halfOps()
	return x, y, ok
}

func (in *Inst) halfOps() (x, y Op, ok bool) {
	switch w := in.Words[0]; in.Family {
	case VOPD:
		return byOpcode[dualX][w>>22&15], byOpcode[dualY][w>>17&31], true
	case VOPD3:
		return byOpcode[dual3X][w>>18&63], byOpcode[dual3Y][w>>12&63], true
	}
	return Unknown, Unknown, false
}
