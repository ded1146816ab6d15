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

// unusedOpSelHi is what an assembler writes in the second word of a WMMA with no formats.
const unusedOpSelHi = 3 << 27

// A0 lacks K=128 for 8-bit floats. Two K=64 products accumulate through D.
var splitK = patch{name: "wmma_split_k", ops: k128Ops, carries: sign, apply: func(s *site) error {
	m, err := s.matrices()
	if err != nil {
		return err
	}
	if m.d.Overlaps(s.half(m.a, 1)) || m.d.Overlaps(s.half(m.b, 1)) {
		return errors.New("the first half would overwrite the upper half of A or B")
	}
	model := isa.Encode(k64Ops[slices.Index(k128Ops, s.in.Op)])
	model.Words[1] |= unusedOpSelHi
	s.opLike(model, m.d, s.half(m.a, 0), s.half(m.b, 0), m.c)
	s.opLike(model, m.d, s.half(m.a, 1), s.half(m.b, 1), m.d)
	s.logSplit()
	return nil
}}

// A0 lacks the 32-row FP4 product. Two 16-row ones share B.
var splitM = patch{name: "wmma_split_m", ops: []isa.Op{isa.V_WMMA_F32_32X16X128_F4}, carries: sign, apply: func(s *site) error {
	halves, err := s.splitRows()
	if err != nil {
		return err
	}
	model := isa.Encode(isa.V_WMMA_F32_16X16X128_F8F6F4).WithMatrixFormats(isa.FP4, isa.FP4)
	for _, h := range halves {
		s.opLike(model, h.d, h.a, h.b, h.c)
	}
	s.logSplit()
	return nil
}}

// A product is the operands of D = A x B + C.
type product struct {
	d, a, b, c isa.Operand
	// upperRows marks rows 16 to 31 of a 32-row product.
	upperRows bool
}

// matrices returns the operands of a WMMA that negates none but C.
func (s *site) matrices() (product, error) {
	m := product{d: s.operand(isa.Dst), a: s.operand(isa.Src0), b: s.operand(isa.Src1), c: s.operand(isa.Src2)}
	switch {
	case !m.a.IsVGPR() || !m.b.IsVGPR() || !m.c.IsVGPR() && m.c.Kind != isa.Constant:
		return m, errors.New("the factors must be VGPRs, and C VGPRs or an inline constant")
	case m.a.Neg || m.a.Abs || m.b.Neg || m.b.Abs:
		return m, errors.New("it has a modifier on A or B, whose meaning in a split is not known")
	}
	return m, nil
}

// splitRows returns the two 16-row products of a 32-row one, in an order in which
// the first overwrites no operand of the second and none of the shared ones.
func (s *site) splitRows(shared ...isa.Operand) ([2]product, error) {
	m, err := s.matrices()
	if err != nil {
		return [2]product{}, err
	}
	var halves [2]product
	var operands [2][6]isa.Operand
	for i := range halves {
		h := product{d: s.half(m.d, i), a: s.half(m.a, i), b: m.b, c: s.half(m.c, i), upperRows: i == 1}
		halves[i], operands[i] = h, [6]isa.Operand{h.d, h.a, h.b, h.c}
		copy(operands[i][4:], shared)
	}
	first, ok := orderHalves(operands[0][:], operands[1][:])
	if !ok {
		return halves, errors.New("each half would overwrite a source of the other")
	}
	return [2]product{halves[first], halves[1-first]}, nil
}

func (s *site) logSplit() {
	if s.log != nil {
		s.log.printf("WMMA split: patched %v", s.in.Op)
	}
}
