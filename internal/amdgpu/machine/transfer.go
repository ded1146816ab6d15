package machine

import (
	"encoding/binary"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// maxAccessWords is the most registers that one instruction loads: a block.
const maxAccessWords = 32

// A transfer is a load, store or atomic.
type transfer struct {
	memoryOpcode
	addressing addressing
	manner     Manner
	pieces     []piece
	// dst is the first register to receive a value, if any does.
	dst isa.Operand
	// ldsAddress is where an asynchronous copy has its other end.
	ldsAddress isa.Operand
}

// A piece is what a lane transfers at one address. Only a block and a two-address opcode have several.
type piece struct {
	offset int
	// data has the registers that are stored, or that hold an atomic's operands.
	data []isa.Reg
}

func compileTransfer(in isa.Inst, mode isa.Mode) (Step, error) {
	t, err := newTransfer(in, mode)
	switch {
	case err != nil:
		return Step{}, err
	case t.is(transposed):
		return Step{}, errOpcode
	case t.addressing.scalar:
		return Step{run: t.runScalar}, nil
	}
	return Step{run: t.run}, nil
}

func newTransfer(in isa.Inst, mode isa.Mode) (*transfer, error) {
	opcode, ok := describeMemory(in)
	if !ok {
		return nil, errOpcode
	}
	addressing, err := newAddressing(in, mode, &opcode)
	if err != nil {
		return nil, err
	}
	t := &transfer{
		memoryOpcode: opcode, addressing: addressing,
		dst: in.Operand(isa.Dst, mode), ldsAddress: in.Operand(isa.LDSAddr, mode),
	}
	t.manner = Manner{Kind: t.kind, Space: t.space, Policy: in.CachePolicy(), Variant: t.variant}
	t.pieces = t.splitIntoPieces(in, registersOf(in.Operand(isa.Data0, mode)), registersOf(in.Operand(isa.Data1, mode)))
	return t, nil
}

func registersOf(o isa.Operand) []isa.Reg {
	registers := make([]isa.Reg, o.Width)
	for i := range registers {
		registers[i] = o.Reg + isa.Reg(i)
	}
	return registers
}

func (t *transfer) splitIntoPieces(in isa.Inst, data0, data1 []isa.Reg) []piece {
	offset := in.Offset()
	switch {
	case t.is(twoAddress):
		unit := t.size
		if t.is(stride64) {
			unit *= 64
		}
		return []piece{{offset & 0xff * unit, data0}, {offset >> 8 * unit, data1}}
	case t.is(block):
		pieces := make([]piece, maxAccessWords)
		for i := range pieces {
			pieces[i].offset = offset + i*wordSize
			if t.kind == Store {
				pieces[i].data = data0[i : i+1]
			}
		}
		return pieces
	}
	return []piece{{offset, append(data0, data1...)}}
}

// words returns how many registers one piece loads.
func (t *transfer) words() int { return (t.size + wordSize - 1) / wordSize }

func (t *transfer) mannerOn(m *Machine) Manner {
	manner := t.manner
	switch {
	case t.is(cluster):
		manner.Control = uint64(m.Scalar(isa.M0))
	case t.space == Buffer:
		manner.Control = t.addressing.resource(m)
	}
	return manner
}

// loadedWord returns word i of the bytes that a load gave, extended if they are less than a word.
func (t *transfer) loadedWord(bytes []byte, i int) uint32 {
	word := binary.LittleEndian.Uint32(bytes[i*wordSize:])
	if t.size < wordSize {
		return uint32(t.element.widen(uint64(word)))
	}
	return word
}

func (t *transfer) runScalar(m *Machine) {
	addresses := &m.work.sources[0]
	t.addressing.resolve(m, t.pieces[0].offset, addresses)
	m.log = append(m.log, Access{Manner: t.mannerOn(m), Lane: NoLane, Address: addresses[0], Size: t.size})
	var bytes [64]byte
	m.Peek(t.space, NoLane, addresses[0], bytes[:t.size])
	if t.dst.Reg == isa.Null {
		return
	}
	for i := range t.words() {
		m.writeScalar(t.dst.Reg+isa.Reg(i), t.loadedWord(bytes[:], i))
	}
}

// run makes every access, piece by piece and lane by lane, before it writes any register.
func (t *transfer) run(m *Machine) {
	lanes, manner, addresses := m.exec(), t.mannerOn(m), &m.work.sources[0]
	for n := range t.pieces {
		if t.skips(m, n) {
			continue
		}
		p := &t.pieces[n]
		t.addressing.resolve(m, p.offset, addresses)
		for lane := range lanes.all {
			access := Access{Manner: manner, Lane: lane, Address: addresses[lane], Size: t.size}
			if t.is(async) {
				t.copyWithLDS(m, access, p.offset)
				continue
			}
			t.gather(m, p.data, &access)
			old := t.perform(m, &access)
			for i := range t.words() {
				m.work.loaded[n*t.words()+i][lane] = t.loadedWord(old[:], i)
			}
		}
	}
	t.deliver(m, lanes)
}

// skips reports whether M0 leaves piece n out of a block.
func (t *transfer) skips(m *Machine, n int) bool { return t.is(block) && m.Scalar(isa.M0)>>n&1 == 0 }

// gather fills the data of an access from its lane of some registers.
func (t *transfer) gather(m *Machine, registers []isa.Reg, access *Access) {
	for i, r := range registers {
		word := m.Vector(r)[access.Lane]
		if t.is(highHalf) {
			word >>= 16
		}
		if t.size < wordSize {
			word &= uint32(lowBits(t.element.bits))
		}
		binary.LittleEndian.PutUint32(access.Data[i*wordSize:], word)
	}
}

// perform logs an access and makes it. It returns the bytes that it read.
func (t *transfer) perform(m *Machine, access *Access) (old [16]byte) {
	m.log = append(m.log, *access)
	if access.Kind == Store {
		// The log is enough, until memory is next read.
		return old
	}
	m.Peek(access.Space, access.Lane, access.Address, old[:t.size])
	if access.Kind == Atomic {
		var updated [8]byte
		binary.LittleEndian.PutUint64(updated[:], t.combine(old[:], access.Data[:]))
		m.Poke(access.Space, access.Lane, access.Address, updated[:t.size])
	}
	return old
}

// combine returns what an atomic leaves in memory.
func (t *transfer) combine(old, operands []byte) (updated uint64) {
	f := t.element
	for at := uint8(0); int(at) < 8*t.size; at += f.bits {
		element := func(bytes []byte) int64 { return f.element(int64(binary.LittleEndian.Uint64(bytes)), at) }
		result := t.atomic(args{a: element(old), b: element(operands), c: element(operands[t.size:]), of: f})
		if f.isFloat() {
			result = int64(f.round(toFloat(result), nearestEven))
		}
		updated |= uint64(result) << at
	}
	return updated
}

// copyWithLDS makes both ends of an asynchronous copy. The immediate offset applies to both.
func (t *transfer) copyWithLDS(m *Machine, global Access, offset int) {
	lds := Access{
		Manner:  Manner{Kind: Store, Space: LDS},
		Lane:    global.Lane,
		Address: LDS.wrap(uint64(m.Vector(t.ldsAddress.Reg)[global.Lane]) + uint64(offset)),
		Size:    t.size,
	}
	from, to := &global, &lds
	if t.kind == Store {
		lds.Kind, from, to = Load, &lds, &global
	}
	to.Data = t.perform(m, from)
	t.perform(m, to)
}

// deliver writes what was loaded to the destination.
func (t *transfer) deliver(m *Machine, lanes laneSet) {
	for i := range int(t.dst.Width) {
		if t.skips(m, i) {
			continue
		}
		r, loaded := t.dst.Reg+isa.Reg(i), &m.work.loaded[i]
		if t.is(d16) {
			half := targetOf(isa.Operand{Kind: isa.Register, Half: true, Hi: t.is(highHalf)})
			for lane, old := range m.Vector(r) {
				loaded[lane] = half.merge(old, uint64(loaded[lane]))
			}
		}
		m.writeVector(r, loaded, lanes)
	}
}
