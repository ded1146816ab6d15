package isa

import (
	"fmt"
	"math/bits"
)

// A Mode is the state that s_set_vgpr_msb sets: a VGPR bank for each Slot.
// It is zero when a kernel starts.
type Mode uint16

// UnknownMode stands for any mode.
const UnknownMode Mode = 0x100

// A Slot is the part of the Mode that gives an operand its bank.
type Slot uint8

// The slots, from the Mode's lowest bits up.
const (
	SlotSrc0 Slot = iota
	SlotSrc1
	SlotSrc2
	SlotDst
	NoSlot // a scalar, or a VGPR that is always in bank 0
)

// Bank returns the bank of slot s, or 0 in UnknownMode.
func (m Mode) Bank(s Slot) int { return int(uint8(m) >> (2 * s) & 3) }

// WithBank returns m with slot s set to bank.
func (m Mode) WithBank(s Slot, bank int) Mode { return m&^(3<<(2*s)) | Mode(bank)<<(2*s) }

func (m Mode) String() string {
	if m == UnknownMode {
		return "unknown"
	}
	return fmt.Sprintf("%#x", uint16(m))
}

// HwregBits returns m as the MODE register holds it, with the destination's bank lowest.
func (m Mode) HwregBits() uint32 { return uint32(bits.RotateLeft8(uint8(m), 2)) << ModeBanksShift }

// NextMode returns the mode after in, given the mode before. A call leaves it
// alone: what the callee does is for the caller of NextMode to work out.
func (in *Inst) NextMode(m Mode) Mode {
	if in.Family > SOPP {
		return m
	}
	return in.modeAfterScalar(m)
}

func (in *Inst) modeAfterScalar(m Mode) Mode {
	switch in.Op {
	case S_SET_VGPR_MSB:
		return Mode(in.Words[0] & 0xff)
	case S_SETREG_IMM32_B32:
		// The hardware takes these bits whichever field of MODE is named.
		if in.HwregField().Reg == HwregMode {
			return Mode(bits.RotateLeft8(uint8(in.Words[1]>>ModeBanksShift), -2))
		}
	case S_SETREG_B32:
		if in.HwregField().Reg == HwregMode {
			return UnknownMode
		}
	case Unknown:
		if in.Family == NoFamily || in.Family == SOPP || in.Family == SOPK {
			return UnknownMode
		}
	}
	return m
}
