package rules

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// repeatsInput reports whether the pair's input has the same instruction.
func (c comparison) repeatsInput(in *isa.Inst) bool {
	const unusedSrc2 = 0x1ff << 18 // In a scale prefix. The residue rule looks at it.
	for i := range c.Input {
		words := c.Input[i].Words
		if in.Family == isa.VOP3PX2 {
			words[1] = words[1]&^unusedSrc2 | in.Words[1]&unusedSrc2
		}
		if words == in.Words {
			return true
		}
	}
	return false
}

// hasBadOperand reports whether an operand is a reserved code, or a tuple that is not aligned.
func hasBadOperand(in *isa.Inst) bool {
	switch in.Family {
	case isa.SOPP:
		return false
	case isa.SOP1, isa.SOP2, isa.SOPC:
		// Decoding drops the low bit of an SGPR pair, so look at the fields.
		for role, shift := range [...]int{isa.Dst: 16, isa.Src0: 0, isa.Src1: 8} {
			o := in.Operand(isa.Role(role), 0)
			if o.Kind == isa.Register && o.Width > 1 && in.Words[0]>>shift&1 != 0 || o.Kind == isa.Special && isReserved(o.Value) {
				return true
			}
		}
		return false
	case isa.VOP3P, isa.VOP3PX2:
		if in.Op.IsMatrix() && (!in.Operand(isa.Src0, 0).IsVGPR() || !in.Operand(isa.Src1, 0).IsVGPR()) {
			return true
		}
	case isa.DS:
		// The commonest family in replacements has only VGPRs, and listing those is faster than decoding each operand.
		var buf [8]isa.Access
		return slices.ContainsFunc(in.AppendAccesses(buf[:0], 0), func(a isa.Access) bool { return a.Count > 1 && a.Reg%2 != 0 })
	case isa.Tensor:
		const lowAndHighBits = 0x83838383 // Each group starts at a multiple of four, below 128.
		return in.Words[2]&lowAndHighBits != 0
	}
	for role := range isa.NumRoles {
		o := in.Operand(role, 0)
		if o.Kind == isa.Register && o.Width > 1 && o.Reg%2 != 0 || o.Kind == isa.Special && isReserved(o.Value) {
			return true
		}
	}
	return false
}

func isReserved(code uint64) bool {
	switch code {
	case isa.SrcFlatScratchBaseLo, isa.SrcFlatScratchBaseHi, isa.SrcVCCZ, isa.SrcExecZ:
		return false
	}
	return code < isa.SrcSharedBase || code > isa.SrcPrivateLimit
}

// isOldTensorLoad reports whether a tensor load has the encoding that LLVM 22 cannot read.
func isOldTensorLoad(in *isa.Inst) bool {
	const noRegister = 0x7c // The top byte of the second word, in the new one.
	return in.Op == isa.TENSOR_LOAD_TO_LDS && in.Words[1]>>24 != noRegister
}

// asksForReuse reports whether a WMMA has matrix_a_reuse or matrix_b_reuse.
func asksForReuse(in *isa.Inst) bool {
	const reuseBits = 3 << 13
	// Without a prefix, an f8f6f4 WMMA keeps its formats in those bits.
	holdsFormats := in.Family == isa.VOP3P && strings.HasSuffix(in.Mnemonic(), "f4")
	return in.Op.IsMatrix() && !holdsFormats && in.Words[0]&reuseBits != 0
}
