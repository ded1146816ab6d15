package builtin

import (
	"errors"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The opcodes of these two lists correspond.
var (
	k128Ops = []isa.Op{
		isa.V_WMMA_F32_16X16X128_FP8_FP8, isa.V_WMMA_F32_16X16X128_FP8_BF8, isa.V_WMMA_F32_16X16X128_BF8_FP8, isa.V_WMMA_F32_16X16X128_BF8_BF8,
		isa.V_WMMA_F16_16X16X128_FP8_FP8, isa.V_WMMA_F16_16X16X128_FP8_BF8, isa.V_WMMA_F16_16X16X128_BF8_FP8, isa.V_WMMA_F16_16X16X128_BF8_BF8,
	}
	k64Ops = []isa.Op{
		isa.V_WMMA_F32_16X16X64_FP8_FP8, isa.V_WMMA_F32_16X16X64_FP8_BF8, isa.V_WMMA_F32_16X16X64_BF8_FP8, isa.V_WMMA_F32_16X16X64_BF8_BF8,
		isa.V_WMMA_F16_16X16X64_FP8_FP8, isa.V_WMMA_F16_16X16X64_FP8_BF8, isa.V_WMMA_F16_16X16X64_BF8_FP8, isa.V_WMMA_F16_16X16X64_BF8_BF8,
	}
)

// A0 lacks K=128 for 8-bit floats. Two K=64 products accumulate through D.
var splitK = patch{name: "wmma_split_k", ops: k128Ops, apply: func(s *site) error {
	d, a, b, c, err := s.matrices()
	if err != nil {
		return err
	}
	if s.in.OpSel()&3 != 0 { // the two bits above are the reuse hints, which go
		return errModifier
	}
	if d.Overlaps(s.half(a, 1)) || d.Overlaps(s.half(b, 1)) {
		return errors.New("the first half would overwrite the upper half of A or B")
	}
	inst := isa.Encode(k64Ops[slices.Index(k128Ops, s.in.Op)])
	inst.Words[1] |= unusedOpSelHi
	s.emitWith(inst, d, s.half(a, 0), s.half(b, 0), c)
	s.emitWith(inst, d, s.half(a, 1), s.half(b, 1), d)
	s.logSplit()
	return nil
}}

// A0 lacks the 32-row FP4 product. Two 16-row ones share B.
var splitM = patch{name: "wmma_split_m", ops: []isa.Op{isa.V_WMMA_F32_32X16X128_F4}, apply: func(s *site) error {
	if s.in.OpSel()&3 != 0 {
		return errModifier
	}
	inst := isa.Encode(isa.V_WMMA_F32_16X16X128_F8F6F4).WithMatrixFormats(isa.FP4, isa.FP4)
	return s.splitRows([2]isa.Inst{inst, inst}, 0)
}}

// unusedOpSelHi is what an assembler writes in the second word of a WMMA with no formats.
const unusedOpSelHi = 3 << 27

var errModifier = errors.New("it has a modifier whose meaning in a split is not known")

// matrices returns the operands of a WMMA that has no modifier on any but C.
func (s *site) matrices() (d, a, b, c isa.Operand, err error) {
	d, a, b, c = s.operand(isa.Dst), s.operand(isa.Src0), s.operand(isa.Src1), s.operand(isa.Src2)
	switch {
	case !a.IsVGPR() || !b.IsVGPR() || !c.IsVGPR() && c.Kind != isa.Constant:
		err = errors.New("A and B must be VGPRs, and C VGPRs or an inline constant") //nolint:staticcheck // A is a name
	case s.in.Clamp() || a.Neg || a.Abs || b.Neg || b.Abs:
		err = errModifier
	}
	return d, a, b, c, err
}

// splitRows emits the given instructions on the lower and the upper 16 rows,
// each followed by nops.
func (s *site) splitRows(insts [2]isa.Inst, nops int) error {
	d, a, b, c, err := s.matrices()
	if err != nil {
		return err
	}
	var halves [2][6]isa.Operand
	for i := range halves {
		halves[i] = [...]isa.Operand{s.half(d, i), s.half(a, i), b, s.half(c, i), s.operand(isa.ScaleA), s.operand(isa.ScaleB)}
	}
	first, ok := orderHalves(halves[0][:], halves[1][:])
	if !ok {
		return errors.New("each half would overwrite a source of the other")
	}
	for _, i := range [...]int{first, 1 - first} {
		s.emitWith(insts[i], halves[i][:4]...)
		s.emitNops(nops)
	}
	s.logSplit()
	return nil
}

func (s *site) logSplit() {
	if s.log != nil {
		s.log.printf("WMMA split: patched %v", s.in.Op)
	}
}
