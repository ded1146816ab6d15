package interp

import (
	"math/bits"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func (s *Step) compileScalar(in isa.Inst) bool {
	if _, writes := in.Regs(0); writes.Has(isa.SCC) {
		s.mask = isa.SCC.Operand()
	}
	if in.Family == isa.SOPK {
		s.src[1] = isa.Const(uint64(uint32(int16(in.Imm()))))
	}
	op := in.Op
	switch op {
	case isa.S_AND_SAVEEXEC_B32:
		op = isa.S_AND_B32
	case isa.S_OR_SAVEEXEC_B32:
		op = isa.S_OR_B32
	case isa.S_XOR_SAVEEXEC_B32:
		op = isa.S_XOR_B32
	case isa.S_GET_PC_I64:
		s.op = func(args) (uint64, bool) { return uint64(in.End()), false }
		return true
	}
	if s.saveExec = op != in.Op; s.saveExec {
		s.src[1] = isa.ExecLo.Operand()
	}
	if relation, ok := strings.CutPrefix(op.Mnemonic(), "s_cmp_"); ok {
		s.op = comparison(relation)
	} else if s.op = scalarArithmetic(op); s.op == nil {
		s.op = nonZero(scalarBits(op), s.dst.Width)
	}
	return s.op != nil
}

// nonZero makes an operation whose flag says whether its result is not zero.
func nonZero(f func(args) uint64, width uint8) operation {
	if f == nil {
		return nil
	}
	keep := ^uint64(0) >> (64 - 32*width)
	return func(x args) (uint64, bool) {
		result := f(x) & keep
		return result, result != 0
	}
}

func signed(v uint64) int64 { return int64(int32(v)) }

func carry(sum uint64) (uint64, bool) { return sum, sum>>32 != 0 }

func overflow(sum int64) (uint64, bool) { return uint64(sum), sum != int64(int32(sum)) }

func scalarArithmetic(op isa.Op) operation {
	switch op {
	case isa.S_ADD_CO_U32:
		return func(x args) (uint64, bool) { return carry(x.a + x.b) }
	case isa.S_SUB_CO_U32:
		return func(x args) (uint64, bool) { return carry(x.a - x.b) }
	case isa.S_ADD_CO_CI_U32:
		return func(x args) (uint64, bool) { return carry(x.a + x.b + bit(x.flag)) }
	case isa.S_SUB_CO_CI_U32:
		return func(x args) (uint64, bool) { return carry(x.a - x.b - bit(x.flag)) }
	case isa.S_ADD_CO_I32:
		return func(x args) (uint64, bool) { return overflow(signed(x.a) + signed(x.b)) }
	case isa.S_SUB_CO_I32:
		return func(x args) (uint64, bool) { return overflow(signed(x.a) - signed(x.b)) }
	case isa.S_ADDK_CO_I32:
		return func(x args) (uint64, bool) { return overflow(signed(x.d) + signed(x.b)) }
	case isa.S_MIN_U32:
		return func(x args) (uint64, bool) { return min(x.a, x.b), x.a < x.b }
	case isa.S_MAX_U32:
		return func(x args) (uint64, bool) { return max(x.a, x.b), x.a >= x.b }
	case isa.S_BITCMP0_B32:
		return func(x args) (uint64, bool) { return 0, x.a>>(x.b&31)&1 == 0 }
	case isa.S_BITCMP1_B32:
		return func(x args) (uint64, bool) { return 0, x.a>>(x.b&31)&1 != 0 }
	}
	return nil
}

// scalarBits has the opcodes that leave SCC alone or set it if their result is not zero.
func scalarBits(op isa.Op) func(args) uint64 {
	switch op {
	case isa.S_MOV_B32, isa.S_MOV_B64:
		return func(x args) uint64 { return x.a }
	case isa.S_MOVK_I32:
		return func(x args) uint64 { return x.b }
	case isa.S_CMOV_B32:
		return func(x args) uint64 { return choose(x.flag, x.a, x.d) }
	case isa.S_CSELECT_B32, isa.S_CSELECT_B64:
		return func(x args) uint64 { return choose(x.flag, x.a, x.b) }
	case isa.S_ADD_NC_U64:
		return func(x args) uint64 { return x.a + x.b }
	case isa.S_SUB_NC_U64:
		return func(x args) uint64 { return x.a - x.b }
	case isa.S_MUL_I32, isa.S_MUL_U64:
		return func(x args) uint64 { return x.a * x.b }
	case isa.S_NOT_B32, isa.S_NOT_B64:
		return func(x args) uint64 { return ^x.a }
	case isa.S_AND_B32, isa.S_AND_B64:
		return func(x args) uint64 { return x.a & x.b }
	case isa.S_OR_B32, isa.S_OR_B64:
		return func(x args) uint64 { return x.a | x.b }
	case isa.S_XOR_B32, isa.S_XOR_B64:
		return func(x args) uint64 { return x.a ^ x.b }
	case isa.S_NAND_B32, isa.S_NAND_B64:
		return func(x args) uint64 { return ^(x.a & x.b) }
	case isa.S_NOR_B32, isa.S_NOR_B64:
		return func(x args) uint64 { return ^(x.a | x.b) }
	case isa.S_XNOR_B32, isa.S_XNOR_B64:
		return func(x args) uint64 { return ^(x.a ^ x.b) }
	case isa.S_AND_NOT1_B32, isa.S_AND_NOT1_B64:
		return func(x args) uint64 { return x.a &^ x.b }
	case isa.S_OR_NOT1_B32, isa.S_OR_NOT1_B64:
		return func(x args) uint64 { return x.a | ^x.b }
	case isa.S_LSHL_B32:
		return func(x args) uint64 { return x.a << (x.b & 31) }
	case isa.S_LSHR_B32:
		return func(x args) uint64 { return x.a >> (x.b & 31) }
	case isa.S_ASHR_I32:
		return func(x args) uint64 { return uint64(signed(x.a) >> (x.b & 31)) }
	case isa.S_BFE_U32:
		return func(x args) uint64 { return x.a >> (x.b & 31) & (1<<(x.b>>16&127) - 1) }
	case isa.S_BFM_B32:
		return func(x args) uint64 { return (1<<(x.a&31) - 1) << (x.b & 31) }
	case isa.S_BITSET0_B32:
		return func(x args) uint64 { return x.d &^ (1 << (x.a & 31)) }
	case isa.S_BITSET1_B32:
		return func(x args) uint64 { return x.d | 1<<(x.a&31) }
	case isa.S_BREV_B32:
		return func(x args) uint64 { return uint64(bits.Reverse32(uint32(x.a))) }
	case isa.S_SEXT_I32_I16:
		return func(x args) uint64 { return uint64(int16(x.a)) }
	case isa.S_PACK_LL_B32_B16:
		return func(x args) uint64 { return x.a&0xffff | x.b<<16 }
	case isa.S_PACK_LH_B32_B16:
		return func(x args) uint64 { return x.a&0xffff | x.b&^0xffff }
	case isa.S_PACK_HL_B32_B16:
		return func(x args) uint64 { return x.a>>16 | x.b<<16 }
	case isa.S_PACK_HH_B32_B16:
		return func(x args) uint64 { return x.a>>16 | x.b&^0xffff }
	}
	return nil
}
