package isa

// DPP returns the control word of an instruction whose Src0 comes from other lanes.
func (in *Inst) DPP() (control uint32, ok bool) {
	if !isDPP(in.firstSourceCode()) {
		return 0, false
	}
	return in.extraWord(), true
}

// DPPFields is a decoded DPP16 or DPP8 word.
type DPPFields struct {
	// Control is dpp_ctrl. In DPP8 it is eight lane numbers of three bits each.
	Control uint32
	DPP8    bool
	// FetchInactive is fi: a lane that EXEC disables can still be read.
	FetchInactive bool
	// BoundControl makes a lane with no source read zero. Otherwise it is not written.
	BoundControl bool
	// RowMask and BankMask choose the lanes to write: by row of 16, and by group of 4 in a row.
	RowMask, BankMask uint8
}

// The values of dpp_ctrl. All but the mirrors take a count in their last hexadecimal digit.
const (
	DPPLastQuadPerm  = 0x0ff
	DPPRowShiftLeft  = 0x100
	DPPRowShiftRight = 0x110
	DPPRowRotate     = 0x120
	DPPRowMirror     = 0x140
	DPPRowHalfMirror = 0x141
	DPPRowShare      = 0x150
	DPPRowXorMask    = 0x160
)

// DPPFields decodes the word that DPP returns. DPP8 behaves as if it had full masks and BoundControl.
func (in *Inst) DPPFields() (DPPFields, bool) {
	code, word := in.firstSourceCode(), layouts[in.Family].words
	switch code {
	case codeDPP8, codeDPP8FI:
		return DPPFields{
			Control: in.extraWord() >> 8, DPP8: true, FetchInactive: code == codeDPP8FI,
			BoundControl: true, RowMask: 0xf, BankMask: 0xf,
		}, true
	case codeDPP16:
		return DPPFields{
			Control: in.extraWord() >> 8 & 0x1ff, FetchInactive: in.flag(word, 18),
			BoundControl: in.flag(word, 19), RowMask: in.field(word, 28, 4), BankMask: in.field(word, 24, 4),
		}, true
	}
	return DPPFields{}, false
}

// firstSourceCode returns the field that can select DPP, or 0 if there is none.
func (in *Inst) firstSourceCode() uint32 {
	switch in.Family {
	case VOP1, VOP2, VOPC:
		return in.Words[0] & 511
	case VOP3, VOP3P:
		return in.Words[1] & 511
	}
	return 0
}

func isDPP(source uint32) bool {
	return source == codeDPP8 || source == codeDPP8FI || source == codeDPP16
}
