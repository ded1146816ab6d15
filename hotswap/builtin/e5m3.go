package builtin

import (
	"errors"
	"math"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Unsigned E5M3 has 5 bits of exponent with bias 15, and 3 of mantissa. Its last
// code is NaN, and it has no infinity. These constants relate it to float32.
const (
	droppedBits    = 23 - 3
	rebias         = 127 - 15
	smallestNormal = rebias + 1 // as a float32 exponent
	nanCode        = 0xff
	largestE5M3    = rebias<<23 + (nanCode-1)<<droppedBits
	denormalStep   = (smallestNormal - 3) << 23 // 2^-17

	signBit   = 1 << 31
	infinity  = 0xff << 23
	quietNaN  = infinity | 1<<22
	magnitude = signBit - 1
)

// On B0 the clamp bit of three fp8 conversions selects E5M3; A0 ignores it. The
// emulation needs no SGPR, no VCC and no particular rounding mode.
var emulateE5M3 = patch{
	name:    "e5m3",
	ops:     []isa.Op{isa.V_CVT_PK_FP8_F32, isa.V_CVT_SR_FP8_F32, isa.V_CVT_F32_FP8},
	carries: clamp | sign | opSel,
	apply: func(s *site) error {
		if !s.in.Clamp() {
			return nil
		}
		if s.operand(isa.Src0).Kind == isa.Special || s.operand(isa.Src1).Kind == isa.Special {
			return errors.New("a source is neither a register nor a constant")
		}
		switch s.in.Op.Base() {
		case isa.V_CVT_PK_FP8_F32:
			return s.packE5M3()
		case isa.V_CVT_SR_FP8_F32:
			return s.roundStochastically()
		}
		return s.unpackE5M3()
	},
}

var errIntegerModifier = errors.New("it negates an operand that is not a float32, or takes its absolute value")

func (s *site) packE5M3() error {
	v, err := s.vgprs(4)
	if err != nil {
		return err
	}
	low, high, t, u := v[0], v[1], v[2], v[3]
	for i, code := range []isa.Operand{low, high} {
		src := s.operand(isa.Src0 + isa.Role(i))
		s.clampToRange(code, src)
		s.alignMantissa(code, t, u)
		// To nearest even: add just under half a step, and one more if the code is odd.
		s.op(isa.V_BFE_U32, u, code, t, imm(1))
		s.op(isa.V_ADD_NC_U32, code, u, code)
		s.op(isa.V_SUB_NC_U32, u, imm(32), t)
		s.op(isa.V_LSHRREV_B32, u, u, imm(magnitude))
		s.op(isa.V_ADD_NC_U32, code, u, code)
		s.finishCode(code, t, src)
	}
	s.op(isa.V_LSHL_OR_B32, low, high, imm(8), low)
	shift := uint32(0)
	if s.operand(isa.Dst).Hi {
		shift = 16
	}
	s.insert(low, 0xffff, shift)
	return nil
}

func (s *site) roundStochastically() error {
	src, noise := s.operand(isa.Src0), s.operand(isa.Src1)
	if noise.Neg || noise.Abs {
		return errIntegerModifier
	}
	v, err := s.vgprs(3)
	if err != nil {
		return err
	}
	code, t, u := v[0], v[1], v[2]
	s.clampToRange(code, src)
	// The noise fills the dropped bits, and its carry may reach the exponent.
	s.op(isa.V_LSHRREV_B32, t, imm(32-droppedBits), noise)
	s.op(isa.V_ADD_NC_U32, code, t, code)
	s.alignMantissa(code, t, u)
	s.finishCode(code, t, src)
	sel, _ := s.in.ByteSel()
	s.insert(code, 0xff, uint32(8*sel))
	return nil
}

// unmodified returns all 32 bits of an operand as they are.
func unmodified(o isa.Operand) isa.Operand {
	o.Neg, o.Abs, o.Hi = false, false, false
	return o
}

// clampToRange sets v to src, limited to the values that have a code.
// Floats that are not negative are in the order of their bits.
func (s *site) clampToRange(v, src isa.Operand) {
	s.op(isa.V_MOV_B32, v, unmodified(src))
	if src.Abs {
		s.op(isa.V_AND_B32, v, imm(magnitude), v)
	}
	if src.Neg {
		s.op(isa.V_XOR_B32, v, imm(signBit), v)
	}
	s.op(isa.V_MED3_I32, v, v, imm(0), imm(largestE5M3))
}

// alignMantissa turns the float in v into its code, followed by shift bits of
// fraction. A normal number loses the difference in bias. A denormal keeps only its
// hidden bit, and has one more bit of fraction for each step below the normal range.
func (s *site) alignMantissa(v, shift, u isa.Operand) {
	const allFraction = 30
	s.op(isa.V_LSHRREV_B32, shift, imm(23), v)
	s.op(isa.V_MIN_U32, shift, imm(smallestNormal), shift)
	s.op(isa.V_SUBREV_NC_U32, u, imm(1), shift)
	s.op(isa.V_LSHLREV_B32, u, imm(23), u)
	s.op(isa.V_SUB_NC_U32, v, v, u)
	s.op(isa.V_SUB_NC_U32, shift, imm(smallestNormal+droppedBits), shift)
	s.op(isa.V_MIN_U32, shift, imm(allFraction), shift)
}

// finishCode drops the fraction from v, and gives NaN its code. It overwrites shift.
func (s *site) finishCode(v, shift, src isa.Operand) {
	s.op(isa.V_LSHRREV_B32, v, shift, v)
	nan := shift
	s.op(isa.V_MOV_B32, nan, unmodified(src))
	s.op(isa.V_AND_B32, nan, imm(magnitude), nan)
	s.op(isa.V_SUB_NC_U32, nan, imm(infinity), nan)
	s.op(isa.V_ASHRREV_I32, nan, imm(31), nan)
	s.op(isa.V_AND_OR_B32, v, nan, imm(nanCode), v)
}

// insert writes v to the bits mask<<shift of the destination, and keeps the rest.
func (s *site) insert(v isa.Operand, mask, shift uint32) {
	if shift > 0 {
		s.op(isa.V_LSHLREV_B32, v, imm(shift), v)
	}
	dst := unmodified(s.operand(isa.Dst))
	s.op(isa.V_BFI_B32, dst, imm(mask<<shift), v, dst)
}

func (s *site) unpackE5M3() error {
	src := s.operand(isa.Src0)
	if src.Neg || src.Abs {
		return errIntegerModifier
	}
	sel, _ := s.in.ByteSel()
	shift := imm(uint32(8 * sel))
	// Users' checks pin the sequence with scratch, so the other serves only where there is none.
	if v, err := s.vgprs(3); err == nil {
		s.unpackWithScratch(src, shift, v[0], v[1], v[2])
	} else {
		s.unpackInDestination(src, shift)
	}
	return nil
}

func (s *site) unpackWithScratch(src, shift, code, value, t isa.Operand) {
	s.op(isa.V_BFE_U32, code, src, shift, imm(8))
	// A denormal counts steps, and this product is exact.
	s.op(isa.V_CVT_F32_U32, t, code)
	s.op(isa.V_MUL_F32, t, imm(denormalStep), t)
	s.op(isa.V_LSHL_ADD_U32, value, code, imm(droppedBits), imm(rebias<<23))
	// A difference, shifted arithmetically, is the mask for a select.
	s.op(isa.V_SUBREV_NC_U32, code, imm(8), code)
	s.op(isa.V_ASHRREV_I32, code, imm(31), code)
	s.op(isa.V_BFI_B32, value, code, t, value)
	s.op(isa.V_SUB_NC_U32, t, imm(largestE5M3), value)
	s.op(isa.V_ASHRREV_I32, t, imm(31), t)
	s.op(isa.V_BFI_B32, s.operand(isa.Dst), t, imm(quietNaN), value)
}

func (s *site) unpackInDestination(src, shift isa.Operand) {
	v := s.operand(isa.Dst)
	s.op(isa.V_BFE_U32, v, src, shift, imm(8))
	s.op(isa.V_LSHL_ADD_U32, v, v, imm(droppedBits), imm(rebias<<23))
	s.correctDenormal(v)
	s.correctNaN(v)
}

// correctDenormal takes a code that was widened as if it were normal. A denormal
// lies twice as far below the smallest normal number as that puts it.
func (s *site) correctDenormal(v isa.Operand) {
	const smallest, halfStep, keptBits = smallestNormal << 23, 1 << (droppedBits - 1), magnitude &^ (1<<droppedBits - 1)
	minusMagnitude := v
	minusMagnitude.Neg, minusMagnitude.Abs = true, true
	// For a distance d, (3d - |d|) / 2 is d above the smallest normal number and 2d below it.
	s.op(isa.V_SUBREV_F32, v, imm(smallest), v)
	s.op(isa.V_FMA_F32, v, v, imm(math.Float32bits(3)), minusMagnitude)
	s.op(isa.V_FMA_F32, v, v, imm(math.Float32bits(0.5)), imm(smallest))
	// Some rounding modes leave the last bits off, or give zero a sign.
	s.op(isa.V_ADD_NC_U32, v, imm(halfStep), v)
	s.op(isa.V_AND_B32, v, imm(keptBits), v)
}

// correctNaN replaces the value of the last code. Counted from there it is 0, and
// every other wraps round to a large number, so a maximum changes it alone.
func (s *site) correctNaN(v isa.Operand) {
	const widenedNaN = largestE5M3 + 1<<droppedBits
	s.op(isa.V_SUBREV_NC_U32, v, imm(widenedNaN), v)
	s.op(isa.V_MAX_U32, v, imm(quietNaN-widenedNaN), v)
	s.op(isa.V_ADD_NC_U32, v, imm(widenedNaN), v)
}
