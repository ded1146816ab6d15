package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// An inst is an instruction with all that the hazards ask about it.
type inst struct {
	isa.Inst
	mode  isa.Mode
	class class
	// reads and writes are empty if the instruction's registers are not known.
	reads, writes []run
	// previous holds the first words of the two instructions before this one,
	// the nearer one first. They are zero after a label that paths meet at.
	previous [2]uint32

	accesses []isa.Access
}

// A run is some consecutive registers.
type run struct {
	first isa.Reg
	count uint16
}

func one(r isa.Reg) run { return run{r, 1} }

func (r run) has(reg isa.Reg) bool { return r.first <= reg && reg < r.first+isa.Reg(r.count) }

// describe fills in what follows from the decoded instruction and its mode.
func (in *inst) describe() {
	in.class = classOf(&in.Inst)
	in.reads, in.writes = in.reads[:0], in.writes[:0]
	if in.is(unknownRegisters) {
		return
	}
	in.accesses = in.AppendAccesses(in.accesses[:0], in.mode)
	for _, a := range in.accesses {
		if a.Read {
			in.reads = append(in.reads, run{a.Reg, a.Count})
		}
		if a.Write {
			in.writes = append(in.writes, run{a.Reg, a.Count})
		}
	}
}

// is reports whether in belongs to any of the classes in c.
func (in *inst) is(c class) bool { return in.class&c != 0 }

// operand returns the registers of one operand, which are none for a constant.
func (in *inst) operand(role isa.Role) run {
	o := in.Operand(role, in.mode)
	if o.Kind != isa.Register || o.Reg == isa.Null {
		return run{}
	}
	return run{o.Reg, uint16(o.Width)}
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
