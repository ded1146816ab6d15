package isa

// An Hwreg is the number of a hardware register, which s_getreg and s_setreg name.
type Hwreg uint8

// The hardware registers that have a name here, and how many numbers there are.
const (
	HwregMode      Hwreg = 1
	HwregStatus    Hwreg = 2
	HwregIBStatus2 Hwreg = 28
	NumHwregs            = 64
)

// The fields of HwregMode, by their lowest bit.
const (
	// ModeBanksShift is the place of eight bits that hold the VGPR banks; see Mode.HwregBits.
	ModeBanksShift = 12
	// ModeFP16OverflowShift is the place of FP16_OVFL, which makes an f16 result that overflows the largest finite one.
	ModeFP16OverflowShift = 23
)

// An HwregField is a run of bits in a hardware register.
type HwregField struct {
	Reg          Hwreg
	Offset, Size uint8
}

// HwregField returns the bits that an s_getreg or s_setreg names.
func (in *Inst) HwregField() HwregField {
	return HwregField{Reg: Hwreg(in.field(0, 0, 6)), Offset: in.field(0, 6, 5), Size: in.field(0, 11, 5) + 1}
}
