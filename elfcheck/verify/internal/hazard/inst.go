package hazard

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An inst is an instruction with all that the hazards ask about it.
type inst struct {
	isa.Inst
	mode  isa.Mode
	class class
	*description
	// previous holds the first words of the two instructions before this one,
	// the nearer one first. They are zero after a label that paths meet at.
	previous [neighbours]uint32
}

// A description is what follows from an encoding and a mode.
type description struct {
	// uses and overwrites sum up the registers in both lists, and those in writes.
	uses, overwrites signature
	ownClass         class
	// starts has the hazards that must see the instruction even when they are idle.
	starts set
	// reads and writes are empty if the instruction's registers are not known.
	reads, writes []run
	// These are room for the usual numbers of them.
	readRoom  [5]run
	writeRoom [3]run
}

func (d *description) describe(in *isa.Inst, mode isa.Mode) {
	*d = description{ownClass: classOf(in)}
	d.reads, d.writes = d.readRoom[:0], d.writeRoom[:0]
	if d.ownClass&unknownRegisters == 0 {
		var buf [16]isa.Access
		for _, a := range in.AppendAccesses(buf[:0], mode) {
			r := run{a.Reg, a.Count}
			d.uses.add(r)
			if a.Read {
				d.reads = append(d.reads, r)
			}
			if a.Write {
				d.writes = append(d.writes, r)
				d.overwrites.add(r)
			}
		}
	}
	d.ownClass |= scratchBaseClass(in, d.ownClass, d.writes)
	for rest := d.ownClass; rest != 0; rest &= rest - 1 {
		d.starts |= startedBy[bits.TrailingZeros32(uint32(rest))]
	}
}

// startedBy has, for each bit of a class, the hazards that it starts.
var startedBy = func() (table [32]set) {
	for i, h := range all {
		for bit := range table {
			table[bit] |= set(h.starts>>bit&1) << i
		}
	}
	return table
}()

// A signature stands for a set of registers, with one bit for every 64th of a kind.
// Two sets have no register in common unless their signatures meet.
type signature struct{ vectors, scalars uint64 }

func (s *signature) add(r run) {
	regs := bits.RotateLeft64(1<<min(r.count, 64)-1, int(r.first))
	switch {
	case r.first.IsVGPR():
		s.vectors |= regs
	case r.first < firstToken:
		s.scalars |= regs
	}
}

func (s signature) common(t signature) uint64 { return s.vectors&t.vectors | s.scalars&t.scalars }

// A run is some consecutive registers.
type run struct {
	first isa.Reg
	count uint16
}

func one(r isa.Reg) run { return run{r, 1} }

func (r run) has(reg isa.Reg) bool { return r.first <= reg && reg < r.first+isa.Reg(r.count) }

// is reports whether in belongs to any of the classes in c.
func (in *inst) is(c class) bool { return in.class&c != 0 }

// operand returns the registers of one operand, which are none for a constant.
func (in *inst) operand(role isa.Role) run {
	first, count := in.Registers(role, in.mode)
	if first == isa.Null {
		return run{}
	}
	return run{first, uint16(count)}
}

// doubtAbout says how sure it is that in names reg.
func (in *inst) doubtAbout(reg isa.Reg) Doubt {
	if in.mode == isa.UnknownMode && reg.IsVGPR() {
		return UnknownBank
	}
	return Certain
}

// The hardware registers that only hazards are about.
const (
	hwregStatePriv     isa.Hwreg = 4
	hwregExcpFlagPriv  isa.Hwreg = 17
	hwregExcpFlagUser  isa.Hwreg = 18
	hwregScratchBaseLo isa.Hwreg = 20
	hwregScratchBaseHi isa.Hwreg = 21
	hwregSchedMode     isa.Hwreg = 26
)

// setsMode reports whether in writes any field of MODE.
func (in *inst) setsMode() bool { return in.is(setRegister) && in.HwregField().Reg == isa.HwregMode }
