package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// WithInventedPatches returns the rewriter as an author of new patches might leave it.
func WithInventedPatches() hotswap.Rewriter {
	return rewriter{forA0: slices.Concat(patchesForA0, inventedPatches)}
}

// WithRivalPatches returns a rewriter in which two patches name one mnemonic.
func WithRivalPatches() hotswap.Rewriter {
	return rewriter{forA0: []patch{emulateE5M3, {name: "rival", ops: []isa.Op{isa.V_CVT_F32_FP8_E64}}}}
}

// invent makes a patch that has a destination, two sources and a scratch VGPR at hand.
func invent(op isa.Op, carries modifiers, emit func(s *site, d, a, b, t isa.Operand)) patch {
	return patch{name: op.Mnemonic(), ops: []isa.Op{op}, carries: carries, apply: func(s *site) error {
		t, err := s.vgprs(1)
		if err == nil {
			emit(s, s.operand(isa.Dst), s.operand(isa.Src0), s.operand(isa.Src1), t[0])
		}
		return err
	}}
}

// Not all of these mean the same as their originals. They are here for what the emitter makes of them.
var inventedPatches = []patch{
	splitStore96,
	invent(isa.V_SUB_F32, sign, func(s *site, d, a, b, _ isa.Operand) {
		b.Neg = !b.Neg
		s.op(isa.V_ADD_F32, d, a, b)
	}),
	invent(isa.V_MIN_U32, 0, func(s *site, d, a, b, _ isa.Operand) { s.op(isa.V_MAX_U32, d, b, a) }),
	invent(isa.V_MAX_I32, 0, func(s *site, d, a, b, _ isa.Operand) { s.op(isa.V_MED3_I32, d, a, b, imm(0x7fffffff)) }),
	invent(isa.V_FLOOR_F32, sign, func(s *site, d, a, _, _ isa.Operand) { s.op(isa.V_NOT_B32, d, a) }),
	invent(isa.V_SQRT_F32, 0, func(s *site, d, a, _, t isa.Operand) {
		s.op(isa.V_RSQ_F32, t, a)
		s.op(isa.V_MUL_F32, t, imm(0x3f800000), t)
		s.op(isa.V_RCP_F32, d, t)
	}),
	invent(isa.V_MOV_B64, 0, func(s *site, _, a, _, t isa.Operand) {
		s.op(isa.V_PERMLANE64_B32, t, s.part(a, 0, 1))
	}),
	invent(isa.GLOBAL_LOAD_U16, 0, func(s *site, d, _, _, t isa.Operand) {
		s.op(isa.GLOBAL_LOAD_I16, t, s.operand(isa.VAddr), s.operand(isa.SAddr))
		s.op(isa.V_AND_B32, d, imm(0xffff), t)
	}),
	invent(isa.S_LOAD_B96, offset, func(s *site, d, _, _, _ isa.Operand) {
		base, more := s.operand(isa.SAddr), s.operand(isa.SOffset)
		s.opLike(s.in.WithOp(isa.S_LOAD_B64), s.part(d, 0, 2), base, more)
		s.opLike(s.withOffset(s.in.WithOp(isa.S_LOAD_B32), s.in.Offset()+8), s.part(d, 2, 1), base, more)
	}),
	invent(isa.S_SLEEP, 0, func(s *site, _, _, _, _ isa.Operand) {
		s.emit(isa.Encode(isa.S_GETREG_B32, isa.Null.Operand()).WithImm(uint16(isa.HwregStatus)))
	}),
}
