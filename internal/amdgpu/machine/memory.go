package machine

import (
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Space is a way to address memory.
type Space uint8

// The spaces. Global, Flat and Buffer reach the same bytes. Each lane has its own Scratch.
const (
	Global Space = iota // scalar loads too
	Flat
	Buffer // scalar buffer loads too
	Scratch
	LDS
)

func (s Space) String() string { return [...]string{"global", "flat", "buffer", "scratch", "LDS"}[s] }

// A Kind is what an access does to memory.
type Kind uint8

// The kinds.
const (
	Load Kind = iota
	Store
	Atomic
	// Unknown is whatever an opaque instruction does outside the registers.
	Unknown
)

func (k Kind) String() string { return [...]string{"load", "store", "atomic", "unknown effect"}[k] }

// A Manner is all that is known of an access but its place and its bytes. Manners are comparable.
type Manner struct {
	Kind   Kind
	Space  Space
	Policy isa.CachePolicy
	// Variant is "cluster" or "monitor" for those loads, or an atomic's operation, such as "add_u32" or "swap_b64".
	Variant string
	// Control is what else steers the access: M0 for a cluster load, or a digest of a buffer's resource.
	Control uint64
}

// NoLane is the lane of an access that the wave makes as a whole.
const NoLane = -1

// An Access is what one lane of one instruction does at one address.
type Access struct {
	Manner
	Lane int
	// Address is, for Kind Unknown, a digest of the instruction and its operands.
	Address uint64
	// Size is in bytes.
	Size int
	// Data starts with the bytes of a store, or with an atomic's operands.
	Data [16]byte
}

// Log returns the accesses since Reset, in order. It is valid until the machine next changes.
func (m *Machine) Log() []Access { return m.log }

const wordSize = 4

// A wordAddress names an aligned word of any memory. Global memory has the lower half of the numbers.
type wordAddress uint64

func wordAt(space Space, lane int, address uint64) wordAddress {
	// LDS and each lane's scratch have 32-bit addresses, so the bits above tell them apart.
	const lds, firstScratch = 1 << 63, 1<<63 + 1<<32
	index := wordAddress(address / wordSize)
	switch space {
	case LDS:
		return lds + index
	case Scratch:
		return firstScratch + wordAddress(lane)<<32 + index
	}
	return index
}

// wrap keeps an address inside its space.
func (s Space) wrap(address uint64) uint64 {
	if s == LDS || s == Scratch {
		return address & lowBits(32)
	}
	return address
}

func (m *Machine) word(at wordAddress) (bytes [wordSize]byte) {
	word, ok := m.stored[at]
	if !ok {
		word = m.initialWord(m.draw(memoryDomain, uint64(at)), 0)
	}
	binary.LittleEndian.PutUint32(bytes[:], word)
	return bytes
}

// Peek fills data from memory, and logs nothing. The lane matters only in Scratch.
func (m *Machine) Peek(space Space, lane int, address uint64, data []byte) {
	m.settle()
	for len(data) > 0 {
		word := m.word(wordAt(space, lane, address))
		n := copy(data, word[address%wordSize:])
		data, address = data[n:], space.wrap(address+uint64(n))
	}
}

// Poke writes data to memory, and logs nothing. The lane matters only in Scratch.
func (m *Machine) Poke(space Space, lane int, address uint64, data []byte) {
	m.settle()
	m.store(space, lane, address, data)
}

// settle makes the stores that have only been logged.
func (m *Machine) settle() {
	for ; m.settled < len(m.log); m.settled++ {
		if a := &m.log[m.settled]; a.Kind == Store {
			m.store(a.Space, a.Lane, a.Address, a.Data[:a.Size])
		}
	}
}

func (m *Machine) store(space Space, lane int, address uint64, data []byte) {
	if m.stored == nil {
		m.stored = map[wordAddress]uint32{}
	}
	for len(data) > 0 {
		at := wordAt(space, lane, address)
		var word [wordSize]byte
		if partial := address%wordSize != 0 || len(data) < wordSize; partial {
			word = m.word(at)
		}
		n := copy(word[address%wordSize:], data)
		m.stored[at] = binary.LittleEndian.Uint32(word[:])
		data, address = data[n:], space.wrap(address+uint64(n))
	}
}
