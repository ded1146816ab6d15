package space

import (
	"math/rand/v2"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A change alters one thing in an instruction, unless that cannot be encoded. The result may yet be invalid.
type change func(isa.Inst, *rand.Rand) (isa.Inst, bool)

// changesOf lists all that can be done to an opcode's plain instruction.
func changesOf(op isa.Op) []change {
	in, ok := plain(op)
	if !ok || op.IsDualHalf() {
		return nil
	}
	var all []change
	for _, list := range []func(isa.Inst) []change{modifierChanges, kindChanges, offsetChanges, placeChanges} {
		all = append(all, list(in)...)
	}
	return all
}

func setModifier(m modifier) change {
	return func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) { return m.set(in, pick(rng, m.values...)), true }
}

func modifierChanges(start isa.Inst) (all []change) {
	for _, m := range modifiersOf(start) {
		all = append(all, setModifier(m))
	}
	if start.Family == isa.VOP3PX2 {
		all = append(all, setModifier(prefixSrc2))
	}
	for format := isa.BF8; format <= isa.FP4 && start.Op.HasFormats(); format++ {
		all = append(all, func(in isa.Inst, _ *rand.Rand) (isa.Inst, bool) {
			_, b := in.MatrixFormats()
			return in.WithMatrixFormats(format, b), true
		}, func(in isa.Inst, _ *rand.Rand) (isa.Inst, bool) {
			a, _ := in.MatrixFormats()
			return in.WithMatrixFormats(a, format), true
		})
	}
	if takesDPP(start) {
		all = append(all, addDPP)
	}
	return all
}

func takesDPP(in isa.Inst) bool {
	if in.Family < isa.VOP1 || in.Family > isa.VOP3 || in.Size > 8 || !in.Operand(isa.Src0, 0).IsVGPR() {
		return false
	}
	for _, field := range in.Op.Fields() {
		if field.Width > 1 {
			return false
		}
	}
	return !nameHas(in.Op, "lane", "swap", "fmaak", "fmamk", "mul_hi", "mul_lo_u32", "div_", "scalef32", "mullit", "v_mad_u32")
}

// addDPP makes an instruction take its first source from other lanes. All its sources must be VGPRs.
func addDPP(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
	const dpp16, allRowsAndBanks, sourceMask = 250, 0xff << 24, 0x1ff
	for _, field := range in.Op.Fields() {
		if field.Vector && !in.Operand(field.Role, 0).IsVGPR() {
			return in, false
		}
	}
	sourceWord := 0
	if in.Family == isa.VOP3 {
		sourceWord = 1
	}
	control := pick[uint32](rng, 0x1b, isa.DPPRowShiftLeft+1, isa.DPPRowMirror, isa.DPPRowShare+3)
	in.Words[sourceWord+1] = allRowsAndBanks | control<<8 | uint32(in.Operand(isa.Src0, 0).Reg)
	in.Words[sourceWord] = in.Words[sourceWord]&^sourceMask | dpp16
	return isa.FromWords(in.Words[:]...), true
}

// setOperand leaves an instruction with DPP alone, since its first source is not in the usual field.
func setOperand(in isa.Inst, role isa.Role, o isa.Operand) (isa.Inst, bool) {
	if _, isDPP := in.DPP(); isDPP {
		return in, false
	}
	return in.Try(role, o)
}

func kindChanges(start isa.Inst) (all []change) {
	for _, field := range start.Op.Fields() {
		for _, k := range kinds {
			if !k.fits(start, field) {
				continue
			}
			all = append(all, func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
				changed, ok := setOperand(in, field.Role, k.draw(rng))
				got := changed.Operand(field.Role, 0)
				// What is a constant in 32 bits may be a literal in 16, where it is too wide.
				isTooWide := got.Kind == isa.Literal && (got.Type != isa.B32 || got.Half) && got.Value > 0x7fff
				return changed, ok && k.is(got) && !isTooWide
			})
		}
	}
	switch {
	case isBarrierSignal(start.Op):
		all = append(all, func(in isa.Inst, _ *rand.Rand) (isa.Inst, bool) { return in.Try(isa.Src0, isa.Const(clusterBarrier)) })
	case start.Family == isa.Tensor:
		all = append(all, func(in isa.Inst, _ *rand.Rand) (isa.Inst, bool) {
			return in.With(isa.Src2, isa.Operand{}).With(isa.Src3, isa.Operand{}), true
		}, func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
			if in.Operand(isa.Src2, 0).Kind == isa.None {
				return in, false
			}
			// Two groups share registers, which may include the one with the mask.
			return in.Try(isa.Src3, in.Operand(pick(rng, isa.Src1, isa.Src2, isa.Src2, isa.Src2), 0).Reg.Operand())
		})
	case start.Op == isa.S_CLAUSE:
		all = append(all, func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
			return in.WithImm(pick[uint16](rng, 2, 3, 7, 62)), true
		})
	}
	return all
}

func offsetChanges(start isa.Inst) (all []change) {
	add := func(draw func(old int, rng *rand.Rand) int) {
		all = append(all, func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) { return in.WithOffset(draw(in.Offset(), rng)) })
	}
	least, greatest := offsetRange(start)
	if least == greatest {
		return nil
	}
	if hasTwoAddresses(start.Op) {
		const both = 0x101
		add(func(_ int, rng *rand.Rand) int { return 1 + rng.IntN(8) })
		add(func(_ int, rng *rand.Rand) int { return both * (1 + rng.IntN(100)) })
		for _, edge := range twoAddressEdges {
			add(func(old int, _ *rand.Rand) int { return old&^0xff | edge })
			add(func(old int, _ *rand.Rand) int { return old&0xff | edge<<8 })
		}
	} else {
		add(func(int, *rand.Rand) int { return least })
		add(func(int, *rand.Rand) int { return greatest })
		add(func(_ int, rng *rand.Rand) int { return 4 << rng.IntN(14) })
	}
	add(func(_ int, rng *rand.Rand) int { return least + rng.IntN(greatest-least) })
	return all
}

// placeChanges move each VGPR operand across the end of its bank, and onto each other one in every way.
func placeChanges(start isa.Inst) (all []change) {
	var earlier []isa.Field
	for _, field := range start.Op.Fields() {
		if !field.Vector {
			continue
		}
		all = append(all, func(in isa.Inst, rng *rand.Rand) (isa.Inst, bool) {
			o := in.Operand(field.Role, 0)
			if !o.IsVGPR() {
				return in, false
			}
			// A single register cannot cross, so it becomes the bank's last.
			inBank := max(1, 2*(1+rng.IntN(max(1, (int(o.Width)-1)/2)))*min(int(o.Width)-1, 1))
			return setOperand(in, field.Role, isa.Reg(isa.BankSize-inBank).Operand())
		})
		for _, other := range earlier {
			for _, distance := range distances(start, field, other) {
				all = append(all, overlap(field.Role, other.Role, distance))
			}
		}
		earlier = append(earlier, field)
	}
	return all
}

// distances returns how far after other's first register field can start, and still overlap it.
func distances(in isa.Inst, field, other isa.Field) (all []int) {
	if in.Op.IsMatrix() {
		return []int{0, 2}
	}
	for distance := 1 - field.Width; distance < other.Width; distance++ {
		all = append(all, distance)
	}
	return all
}

// overlap moves whichever of two operands is narrower, since the wider may have to stay aligned.
func overlap(role, other isa.Role, distance int) change {
	return func(in isa.Inst, _ *rand.Rand) (isa.Inst, bool) {
		own, fixed := in.Operand(role, 0), in.Operand(other, 0)
		if !own.IsVGPR() || !fixed.IsVGPR() {
			return in, false
		}
		moved, first := role, int(fixed.Reg)+distance
		if own.Width > fixed.Width {
			moved, first = other, int(own.Reg)-distance
		}
		if first < 0 || first >= isa.BankSize {
			return in, false
		}
		return setOperand(in, moved, isa.Reg(first).Operand())
	}
}

// plainer returns the instructions that lack one of in's modifiers or offsets.
func plainer(in isa.Inst) (all []isa.Inst) {
	if in.Op == isa.V_DUAL {
		return nil
	}
	add := func(next isa.Inst, ok bool) {
		if ok && next != in {
			all = append(all, next)
		}
	}
	for _, m := range modifiersOf(in) {
		add(m.set(in, 0), true)
	}
	if in.Family == isa.VOP3PX2 {
		add(prefixSrc2.set(in, prefixSrc2IsV0), true)
	}
	if in.Op.HasFormats() {
		add(in.WithMatrixFormats(isa.FP8, isa.FP8), true)
	}
	add(in.WithOffset(0))
	if hasTwoAddresses(in.Op) {
		add(in.WithOffset(in.Offset() & 0xff))
		add(in.WithOffset(in.Offset() &^ 0xff))
	}
	return all
}
