package space

import (
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Trait is one thing about an instruction's operands or modifiers that a patch can get wrong.
// It is one word, such as "src0=literal", "vaddr=dst+2", "dst:across-banks", "offset1=255" or "clamp".
type Trait string

func traitf(format string, args ...any) Trait { return Trait(fmt.Sprintf(format, args...)) }

var formatNames = [...]string{isa.FP8: "fp8", isa.BF8: "bf8", isa.FP6: "fp6", isa.BF6: "bf6", isa.FP4: "fp4"}

// traitsOf is the counterpart of changesOf: it names what the changes bring about.
func traitsOf(in isa.Inst, mode isa.Mode) []Trait {
	if in.Op == isa.V_DUAL {
		return nil
	}
	traits := slices.Concat(operandTraits(in, mode), offsetTraits(in))
	for _, m := range modifiersOf(in) {
		if m.get(in) != 0 {
			traits = append(traits, m.name)
		}
	}
	if in.Family == isa.VOP3PX2 && prefixSrc2.get(in) != prefixSrc2IsV0 {
		traits = append(traits, prefixSrc2.name)
	}
	if in.Op.HasFormats() {
		a, b := in.MatrixFormats()
		if max(a, b) <= isa.FP4 {
			traits = append(traits, traitf("src0=%s", formatNames[a]), traitf("src1=%s", formatNames[b]))
		}
	}
	if _, isDPP := in.DPP(); isDPP {
		traits = append(traits, "dpp")
	}
	return traits
}

func operandTraits(in isa.Inst, mode isa.Mode) (traits []Trait) {
	fields := in.Op.Fields()
	for i, field := range fields {
		o := in.Operand(field.Role, mode)
		if isBarrierSignal(in.Op) && o.Kind == isa.Constant {
			return []Trait{traitf("%v=%v", field.Role, o)}
		}
		for _, k := range kinds {
			if k.is(o) && k.fits(in, field) {
				traits = append(traits, traitf("%v=%s", field.Role, k.name))
			}
		}
		if !o.IsVGPR() {
			continue
		}
		if o.Reg.Bank() != (o.Reg + isa.Reg(o.Width) - 1).Bank() {
			traits = append(traits, traitf("%v:across-banks", field.Role))
		}
		for _, earlier := range fields[:i] {
			if other := in.Operand(earlier.Role, mode); other.Overlaps(o) {
				traits = append(traits, overlapTrait(in, field.Role, earlier.Role, int(o.Reg)-int(other.Reg)))
			}
		}
	}
	if in.Family == isa.Tensor && in.Operand(isa.Src2, 0).Kind == isa.None {
		traits = append(traits, "two-groups")
	}
	return traits
}

// overlapTrait names the overlap of an operand that starts distance registers after another.
// Matrices can overlap in too many ways to tell them all apart.
func overlapTrait(in isa.Inst, role, other isa.Role, distance int) Trait {
	switch {
	case distance == 0:
		return traitf("%v=%v", role, other)
	case in.Op.IsMatrix():
		return traitf("%v:overlaps-%v", role, other)
	}
	return traitf("%v=%v%+d", role, other, distance)
}

// twoAddressEdges are the offsets of a DS instruction with two addresses at which its scaled offsets
// pass 8 bits, or 15, or no longer fit in 16.
var twoAddressEdges = []int{127, 128, 255}

func hasTwoAddresses(op isa.Op) bool { return nameHas(op, "_2addr") }

// offsetRange returns the least and the greatest immediate offset, which are equal if there is none.
func offsetRange(in isa.Inst) (least, greatest int) {
	const signedLimit = 1 << 23
	switch hasAddress := len(in.Op.Fields()) > 0; {
	case !hasAddress || in.Family == isa.Tensor || nameHas(in.Op, "swizzle", "bvh"):
		return 0, 0
	case in.Family == isa.DS:
		return 0, 0xffff
	case isFlatLike(in):
		return -signedLimit, signedLimit - 1
	case in.Family == isa.Buffer || in.Family == isa.SMEM:
		return 0, signedLimit - 1
	}
	return 0, 0
}

func offsetTraits(in isa.Inst) (traits []Trait) {
	offset := in.Offset()
	if !hasTwoAddresses(in.Op) {
		if least, greatest := offsetRange(in); offset != 0 && (offset == least || offset == greatest) {
			return []Trait{traitf("offset=%d", offset)}
		}
		return nil
	}
	offsets := []int{offset & 0xff, offset >> 8}
	for i, one := range offsets {
		if slices.Contains(twoAddressEdges, one) {
			traits = append(traits, traitf("offset%d=%d", i, one))
		}
	}
	if offsets[0] > offsets[1] {
		traits = append(traits, "offset0>offset1")
	}
	if offsets[0] == offsets[1] && offset != 0 {
		traits = append(traits, "offset0=offset1")
	}
	return traits
}
