package interp

import (
	"math"
	"math/bits"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func (s *Step) compileVector(in isa.Inst, mode isa.Mode) bool {
	s.vector, s.mask = true, in.Operand(isa.SDst, mode)
	op := in.Op.Base()
	var signs bool
	selects := in.OpSel()
	for i, o := range [...]isa.Operand{s.src[0], s.src[1], s.src[2], s.dst} {
		signs = signs || o.Neg || o.Abs
		if o.Half {
			selects &^= 1 << i
		}
	}
	if selects != 0 {
		return false
	}
	if op == isa.V_BITOP3_B32 {
		return s.compileTruthTable(in)
	}
	if s.op = floatOperation(op, in.OMod(), in.Clamp()); s.op != nil {
		return !signs || readsFloats(op)
	}
	if in.OMod() != 0 || in.Clamp() {
		s.op = nonZero(saturating(op), 1)
		return s.op != nil && in.OMod() == 0 && !signs
	}
	name := op.Mnemonic()
	if relation, ok := strings.CutPrefix(name, "v_cmp_"); ok {
		s.op, s.mask, s.dst = comparison(relation), s.dst, isa.Operand{}
	} else if relation, ok := strings.CutPrefix(name, "v_cmpx_"); ok {
		s.op, s.mask, s.dst = comparison(relation), isa.ExecLo.Operand(), isa.Operand{}
	} else if s.op = vectorCarry(op); s.op == nil {
		s.op = nonZero(vectorInteger(op), s.dst.Width)
	}
	return s.op != nil && (!signs || readsFloats(op) || op == isa.V_CNDMASK_B32)
}

// compileTruthTable compiles v_bitop3_b32, whose table lies where others have modifiers.
func (s *Step) compileTruthTable(in isa.Inst) bool {
	table := in.OMod() << 6
	for i := range s.src {
		o := &s.src[i]
		table |= uint8(bit(o.Neg)<<i | bit(o.Abs)<<(3+i))
		o.Neg, o.Abs = false, false
	}
	s.op = func(x args) (result uint64, _ bool) {
		for row := range 8 {
			if table>>row&1 != 0 {
				result |= choose(row&4 != 0, x.a, ^x.a) & choose(row&2 != 0, x.b, ^x.b) & choose(row&1 != 0, x.c, ^x.c)
			}
		}
		return result, false
	}
	return in.Family == isa.VOP3 && !in.Clamp()
}

// saturating has the integer opcodes with the clamp bit set.
func saturating(op isa.Op) func(args) uint64 {
	switch op {
	case isa.V_ADD_NC_U32:
		return func(x args) uint64 { return min(x.a+x.b, math.MaxUint32) }
	case isa.V_SUB_NC_U32:
		return func(x args) uint64 { return x.a - min(x.a, x.b) }
	case isa.V_SUBREV_NC_U32:
		return func(x args) uint64 { return x.b - min(x.a, x.b) }
	}
	return nil
}

func vectorCarry(op isa.Op) operation {
	switch op {
	case isa.V_ADD_CO_U32, isa.V_ADD_CO_CI_U32:
		return scalarArithmetic(isa.S_ADD_CO_CI_U32) // without a third source the flag is false
	case isa.V_SUB_CO_U32, isa.V_SUB_CO_CI_U32:
		return scalarArithmetic(isa.S_SUB_CO_CI_U32)
	case isa.V_SUBREV_CO_U32, isa.V_SUBREV_CO_CI_U32:
		return func(x args) (uint64, bool) { return carry(x.b - x.a - bit(x.flag)) }
	}
	return nil
}

func vectorInteger(op isa.Op) func(args) uint64 {
	switch op {
	case isa.V_MOV_B16, isa.V_MOV_B32, isa.V_MOV_B64, isa.V_CVT_U32_U16:
		return scalarBits(isa.S_MOV_B32)
	case isa.V_CNDMASK_B16, isa.V_CNDMASK_B32:
		return func(x args) uint64 { return choose(x.flag, x.b, x.a) }
	case isa.V_ADD_NC_U16, isa.V_ADD_NC_U32, isa.V_ADD_NC_I32, isa.V_ADD_NC_U64, isa.V_ADD3_U32:
		return func(x args) uint64 { return x.a + x.b + x.c }
	case isa.V_SUB_NC_U16, isa.V_SUB_NC_U32, isa.V_SUB_NC_I32, isa.V_SUB_NC_U64:
		return scalarBits(isa.S_SUB_NC_U64)
	case isa.V_SUBREV_NC_U32:
		return func(x args) uint64 { return x.b - x.a }
	case isa.V_MUL_LO_U16, isa.V_MUL_LO_U32, isa.V_MAD_U32:
		return func(x args) uint64 { return x.a*x.b + x.c }
	case isa.V_MUL_HI_U32:
		return func(x args) uint64 { return x.a * x.b >> 32 }
	case isa.V_MUL_U32_U24, isa.V_MAD_U32_U24:
		return func(x args) uint64 { return (x.a&0xffffff)*(x.b&0xffffff) + x.c }
	case isa.V_MUL_HI_U32_U24:
		return func(x args) uint64 { return (x.a & 0xffffff) * (x.b & 0xffffff) >> 32 }
	case isa.V_MUL_I32_I24, isa.V_MAD_I32_I24:
		return func(x args) uint64 { return uint64(signed(x.a<<8)>>8*(signed(x.b<<8)>>8)) + x.c }
	case isa.V_MUL_HI_I32_I24:
		return func(x args) uint64 { return uint64(signed(x.a<<8) >> 8 * (signed(x.b<<8) >> 8) >> 32) }
	case isa.V_MIN_U16, isa.V_MIN_U32:
		return func(x args) uint64 { return min(x.a, x.b) }
	case isa.V_MAX_U16, isa.V_MAX_U32, isa.V_MAX3_U32:
		return func(x args) uint64 { return max(x.a, x.b, x.c) }
	case isa.V_MIN3_U32:
		return func(x args) uint64 { return min(x.a, x.b, x.c) }
	case isa.V_MED3_U32:
		return func(x args) uint64 { return max(min(x.a, x.b), min(max(x.a, x.b), x.c)) }
	case isa.V_MINMAX_U32:
		return func(x args) uint64 { return max(min(x.a, x.b), x.c) }
	case isa.V_MAXMIN_U32:
		return func(x args) uint64 { return min(max(x.a, x.b), x.c) }
	case isa.V_MIN_I32:
		return asSigned(isa.V_MIN_U32)
	case isa.V_MAX_I32:
		return func(x args) uint64 { return uint64(max(signed(x.a), signed(x.b))) }
	case isa.V_MIN3_I32:
		return asSigned(isa.V_MIN3_U32)
	case isa.V_MAX3_I32:
		return asSigned(isa.V_MAX3_U32)
	case isa.V_MED3_I32:
		return asSigned(isa.V_MED3_U32)
	case isa.V_MINMAX_I32:
		return asSigned(isa.V_MINMAX_U32)
	case isa.V_MAXMIN_I32:
		return asSigned(isa.V_MAXMIN_U32)
	}
	return vectorBits(op)
}

// asSigned makes a signed minimum or maximum of an unsigned one: flipping the sign bit turns one order into the other.
func asSigned(op isa.Op) func(args) uint64 {
	const sign = 1 << 31
	f := vectorInteger(op)
	return func(x args) uint64 { return f(args{a: x.a ^ sign, b: x.b ^ sign, c: x.c ^ sign}) ^ sign }
}

func vectorBits(op isa.Op) func(args) uint64 {
	switch op {
	case isa.V_NOT_B16, isa.V_NOT_B32:
		return scalarBits(isa.S_NOT_B32)
	case isa.V_AND_B16, isa.V_AND_B32, isa.V_AND_OR_B32:
		return func(x args) uint64 { return x.a&x.b | x.c }
	case isa.V_OR_B16, isa.V_OR_B32, isa.V_OR3_B32:
		return func(x args) uint64 { return x.a | x.b | x.c }
	case isa.V_XOR_B16, isa.V_XOR_B32, isa.V_XOR3_B32:
		return func(x args) uint64 { return x.a ^ x.b ^ x.c }
	case isa.V_XNOR_B32:
		return scalarBits(isa.S_XNOR_B32)
	case isa.V_XAD_U32:
		return func(x args) uint64 { return x.a ^ x.b + x.c }
	case isa.V_LSHLREV_B16:
		return func(x args) uint64 { return x.b << (x.a & 15) }
	case isa.V_LSHRREV_B16:
		return func(x args) uint64 { return x.b >> (x.a & 15) }
	case isa.V_LSHLREV_B32:
		return func(x args) uint64 { return x.b << (x.a & 31) }
	case isa.V_LSHRREV_B32:
		return func(x args) uint64 { return x.b >> (x.a & 31) }
	case isa.V_ASHRREV_I32:
		return func(x args) uint64 { return uint64(signed(x.b) >> (x.a & 31)) }
	case isa.V_LSHLREV_B64:
		return func(x args) uint64 { return x.b << (x.a & 63) }
	case isa.V_LSHRREV_B64:
		return func(x args) uint64 { return x.b >> (x.a & 63) }
	case isa.V_LSHL_OR_B32:
		return func(x args) uint64 { return x.a<<(x.b&31) | x.c }
	case isa.V_LSHL_ADD_U32:
		return func(x args) uint64 { return x.a<<(x.b&31) + x.c }
	case isa.V_ADD_LSHL_U32:
		return func(x args) uint64 { return (x.a + x.b) << (x.c & 31) }
	case isa.V_BFE_U32:
		return func(x args) uint64 { return x.a >> (x.b & 31) & (1<<(x.c&31) - 1) }
	case isa.V_BFE_I32:
		return func(x args) uint64 { return uint64(signed(x.a) >> (x.b & 31) << (64 - x.c&31) >> (64 - x.c&31)) }
	case isa.V_BFI_B32:
		return func(x args) uint64 { return x.a&x.b | x.c&^x.a }
	case isa.V_BFM_B32:
		return scalarBits(isa.S_BFM_B32)
	case isa.V_BFREV_B32:
		return scalarBits(isa.S_BREV_B32)
	case isa.V_ALIGNBIT_B32:
		return func(x args) uint64 { return (x.a<<32 | x.b) >> (x.c & 31) }
	case isa.V_ALIGNBYTE_B32:
		return func(x args) uint64 { return (x.a<<32 | x.b) >> (x.c & 3 * 8) }
	case isa.V_PERM_B32:
		return permute
	case isa.V_BCNT_U32_B32:
		return func(x args) uint64 { return uint64(bits.OnesCount64(x.a)) + x.b }
	case isa.V_CLZ_I32_U32:
		return func(x args) uint64 { return choose(x.a == 0, math.MaxUint32, uint64(bits.LeadingZeros32(uint32(x.a)))) }
	case isa.V_CTZ_I32_B32:
		return func(x args) uint64 { return choose(x.a == 0, math.MaxUint32, uint64(bits.TrailingZeros64(x.a))) }
	case isa.V_MBCNT_LO_U32_B32:
		return func(x args) uint64 { return uint64(bits.OnesCount64(x.a&(1<<x.lane-1))) + x.b }
	case isa.V_MBCNT_HI_U32_B32:
		return func(x args) uint64 { return x.b } // a wave32 has no lane above 31
	}
	return nil
}

// permute picks each byte of the result from the eight of a and b.
func permute(x args) (result uint64) {
	source := x.a<<32 | x.b
	for shift := 0; shift < 32; shift += 8 {
		var b uint64
		switch sel := x.c >> shift & 0xff; {
		case sel < 8:
			b = source >> (8 * sel) & 0xff
		case sel < 12:
			b = source >> (16*(sel-8) + 15) & 1 * 0xff
		case sel > 12:
			b = 0xff
		}
		result |= b << shift
	}
	return result
}
