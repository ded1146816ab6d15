package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A0 has one scale for 32 elements of K, where scale16 has one for 16. So the product
// runs twice. The first pass has the even blocks of A and the even scales, with zeros
// in place of the odd blocks. The second has the odd ones, and adds to the first.
var emulateScale16 = patch{
	name:    "wmma_scale16",
	ops:     []isa.Op{isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_32X16X128_F4},
	carries: sign | matrixFormats,
	apply: func(s *site) error {
		products, err := s.scale16Products()
		if err != nil {
			return err
		}
		scaleA, err := s.partScales(s.operand(isa.ScaleA))
		if err != nil {
			return err
		}
		scaleB, err := s.partScales(s.operand(isa.ScaleB))
		if err != nil {
			return err
		}
		masker, err := s.newMasker(s.scaledModel(products[0]), products[0].a.Width)
		if err != nil {
			return err
		}
		for _, m := range products {
			if m.d.Overlaps(m.a) || m.d.Overlaps(m.b) {
				return errors.New("the first pass would overwrite A or B")
			}
			model := s.scaledModel(m)
			s.opLike(model, m.d, masker.keep(m.a, evenBlocks), m.b, m.c, scaleA[evenBlocks], scaleB[evenBlocks])
			s.opLike(model, m.d, masker.keep(m.a, oddBlocks), m.b, m.d, scaleA[oddBlocks], scaleB[oddBlocks])
		}
		s.logSplit()
		return nil
	},
}

// A parity picks every other block of 16 elements.
type parity int

const (
	evenBlocks parity = iota
	oddBlocks
)

// scale16Products returns the original as products of 16 rows.
func (s *site) scale16Products() ([]product, error) {
	if s.in.Op == isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4 {
		m, err := s.matrices()
		return []product{m}, err
	}
	if s.in.Words[0]&prefixRow1A != 0 {
		return nil, errUpperScales
	}
	halves, err := s.splitRows()
	return halves[:], err
}

// partScales gathers the eight bytes of a pair of scale registers into one register for each parity.
func (s *site) partScales(pair isa.Operand) (parts [2]isa.Operand, err error) {
	// An inline zero stands for scales of 1.0, however many.
	if pair.Kind == isa.Constant && pair.Value == 0 {
		return [2]isa.Operand{imm(0), imm(0)}, nil
	}
	if !pair.IsVGPR() {
		return parts, errors.New("a scale is neither a pair of VGPRs nor 0")
	}
	// v_perm_b32 numbers the bytes of its second source from 0, and those of its first from 4.
	selectors := [...]uint32{evenBlocks: 0x06040200, oddBlocks: 0x07050301}
	low, high := (pair.Reg).Operand(), (pair.Reg + 1).Operand()
	for i, selector := range selectors {
		// No bank applies to a scale.
		if parts[i], err = s.vgprRun(1, isa.BankSize); err != nil {
			return parts, err
		}
		s.op(isa.V_PERM_B32, parts[i], high, low, imm(selector))
	}
	return parts, nil
}

// A masker makes copies of A with the blocks of one parity zeroed.
type masker struct {
	*site
	copy isa.Operand
	// Elements of 6 or 4 bits have their blocks in runs of registers, of this length.
	registersPerBlock int
	// Those of 8 bits have the even blocks in the lower 16 lanes, which a mask in lanes selects.
	lanes isa.Reg
}

func (s *site) newMasker(wmma isa.Inst, width uint8) (m masker, err error) {
	m.site = s
	switch format, _ := wmma.MatrixFormats(); format {
	case isa.FP8, isa.BF8:
		m.lanes, err = s.sgpr()
	case isa.FP6, isa.BF6:
		m.registersPerBlock = 3
	case isa.FP4:
		m.registersPerBlock = 2
	default:
		err = errors.New("the format of A is unknown")
	}
	if err == nil {
		m.copy, err = s.vgprRun(int(width), isa.NumVGPRs)
	}
	return m, err
}

func (m *masker) keep(a isa.Operand, blocks parity) isa.Operand {
	const lowerLanes, lanesPerBlock = 0xffff, 16
	if m.registersPerBlock == 0 {
		m.op(isa.S_MOV_B32, m.lanes.Operand(), imm(lowerLanes<<(lanesPerBlock*blocks)))
	}
	for i := range int(a.Width) {
		to, from := m.part(m.copy, i, 1), m.part(a, i, 1)
		switch {
		case m.registersPerBlock == 0:
			m.op(isa.V_CNDMASK_B32, to, imm(0), from, m.lanes.Operand())
		case parity(i/m.registersPerBlock%2) == blocks:
			m.op(isa.V_MOV_B32, to, from)
		default:
			m.op(isa.V_MOV_B32, to, imm(0))
		}
	}
	return m.copy
}
