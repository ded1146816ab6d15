package isa

import (
	"math/rand/v2"
	"strings"
)

// RandomEncoding fills op's operand fields at random, and a few other bits.
func RandomEncoding(rng *rand.Rand, op Op) Inst {
	in := Inst{Family: rows[op].family}
	switch opcode := uint32(rows[op].opcode); in.Family {
	case dualX:
		in.Words[0] = 0xc8100000 | opcode<<22
	case dualY:
		in.Words[0] = 0xca000000 | opcode<<17
	case dual3X:
		in.Words[0] = 0xcf008000 | opcode<<18
	case dual3Y:
		in.Words[0] = 0xcf200000 | opcode<<12
	default:
		in.Words[0] = layouts[in.Family].blank
		in.setOpcode(op)
		switch in.Family {
		case VOP3PX2:
			in.Words[1] = codeV0 << 18
		case Tensor:
			in.Words[0], in.Words[1] = in.Words[0]|0x400001, codeNull<<24
		case Buffer:
			in.Words[1] = 1 << 23
		case Global:
			in.Words[0] |= codeNull
		case VOP3:
			if op.arg(Dst) == nil && op.is(writesExec) {
				in.Words[0] |= uint32(ExecLo - S0)
			}
		}
		if word := layouts[in.Family].word; (in.Family == VOP3P || in.Family == VOP3PX2) && !op.is(hasFormats) {
			in.setBits(word, 14, 1, bit(rng.IntN(4) > 0))
			in.setBits(word+1, 27, 2, 3)
		}
		for w := layouts[in.Family].words; w < 4; w++ {
			in.Words[w] = rng.Uint32()
		}
	}
	for range rng.IntN(4) {
		in.Words[rng.IntN(4)] ^= 1 << rng.IntN(32)
	}
	for _, a := range op.args() {
		codes := []uint32{rng.Uint32N(19) * 4, rng.Uint32N(19) * 4, codeNull, 106}
		if a.bits == 9 {
			codes = append(codes, codeV0+rng.Uint32N(32)*4, codeV0+rng.Uint32N(32)*4, codeV0+rng.Uint32N(64)*2)
			if a.role == Src0 && rng.IntN(2) == 0 || a.width > 2 || op.IsMatrix() || strings.Contains(op.Mnemonic(), "_var_") {
				codes = codes[4:]
			}
		}
		if a.bits >= 8 && a.class == sourceField && (a.width <= 2 || a.role == Src2) && rng.IntN(2) == 0 {
			codes = append(codes, codeZero+rng.Uint32N(81), codeHalf+rng.Uint32N(8), codeLiteral)
		}
		in.setBits(a.word, a.shift, a.bits, codes[rng.IntN(len(codes))])
	}
	return in
}

// MisplacesLiteral picks out the encodings with a literal where none can be.
// They crash llvm-objdump, or it gives them a size that the family does not.
func MisplacesLiteral(in Inst) bool {
	if in.Family == VOPD3 {
		return literalSize[in.Words[0]&511]+literalSize[in.Words[1]&511] > 0
	}
	for r := range NumRoles {
		if o := in.Operand(r, 0); o.Kind == Literal || o.Kind == Special {
			return strings.Contains(in.Mnemonic(), "barrier") || strings.Contains(in.Mnemonic(), "wmma")
		}
	}
	_, dpp := in.DPP()
	return in.Op != Unknown && !dpp && in.Size > 4*layouts[in.Family].words && in.Family != VOPD
}
