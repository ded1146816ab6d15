package image

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A maskQuestion asks whether some bits of a scalar register may be set before an address.
type maskQuestion struct {
	addr isa.Addr
	mask uint32
	reg  isa.Reg
}

// A maskSearch walks back from a question. The bits are zero if they are for every question that it leads to.
type maskSearch struct {
	*Image
	steps  []maskStep
	answer Answer
	// asked has the questions at the start of a block, so that a loop adds nothing.
	asked map[maskQuestion]bool
	// nesting counts the searches that wait for this one.
	nesting int
}

const maxNesting = 2

type maskStep struct {
	maskQuestion
	block BlockID
	// asker is the step that led to this one, or -1.
	asker int
}

// MayBeSet says whether any of the mask's bits of a scalar register can be set before the
// instruction at addr. No means that they are zero on every path. Yes means that on some
// path they are whatever the program made them, and Maybe that only unknown code could set them.
func (m *Image) MayBeSet(addr isa.Addr, reg isa.Reg, mask uint32) Answer {
	return m.mayBeSet(maskQuestion{addr, mask, reg}, 0)
}

func (m *Image) mayBeSet(q maskQuestion, nesting int) Answer {
	id := m.BlockAt(q.addr)
	if id == NoBlock {
		return Yes
	}
	s := maskSearch{Image: m, nesting: nesting, steps: append(m.maskSteps[nesting][:0], maskStep{q, id, -1})}
	for i := 0; i < len(s.steps) && s.answer != Yes; i++ {
		s.step(i)
	}
	m.maskSteps[nesting] = s.steps
	if s.answer == No {
		for asked := range s.asked {
			m.masks[asked] = No
		}
	}
	return s.answer
}

// found records that step i has an answer, which holds for the steps that led to it too.
func (s *maskSearch) found(i int, answer Answer) {
	if answer <= s.answer {
		return
	}
	s.answer = answer
	for ; answer == Yes && i >= 0; i = s.steps[i].asker {
		if q := s.steps[i].maskQuestion; s.asked[q] {
			s.masks[q] = Yes
		}
	}
}

func (s *maskSearch) step(i int) {
	at := s.steps[i]
	ask := func(addr isa.Addr, block BlockID, reg isa.Reg, mask uint32) {
		if mask != 0 {
			s.steps = append(s.steps, maskStep{maskQuestion{addr, mask, reg}, block, i})
		}
	}
	start := s.blocks[at.block].Addr
	if at.addr == start {
		s.leaveBlock(i)
		return
	}
	in, written := s.lastWriter(at.block, at.addr, cell{reg: at.reg})
	switch {
	case !written:
		ask(start, at.block, at.reg, at.mask)
	case in.Op == isa.Unknown:
		s.found(i, Maybe)
		ask(in.Addr, at.block, at.reg, at.mask)
	default:
		for _, source := range s.sources(&in, at.reg, at.mask) {
			switch o := source.operand; {
			case source.mask == 0 || o.Kind == isa.Register && o.Reg == isa.Null:
			case o.Kind == isa.Register && !o.Reg.IsVGPR():
				ask(in.Addr, at.block, o.Reg, source.mask)
			case !IsConstant(o) || uint32(o.Value)&source.mask != 0:
				s.found(i, Yes)
			}
		}
	}
}

// leaveBlock passes a question at the start of a block on to the ends of those before it.
func (s *maskSearch) leaveBlock(i int) {
	at := s.steps[i]
	if answer, known := s.masks[at.maskQuestion]; known || s.asked[at.maskQuestion] {
		s.found(i, answer)
		return
	}
	if s.asked == nil {
		s.asked = map[maskQuestion]bool{}
	}
	s.asked[at.maskQuestion] = true
	if s.IsEntry(at.addr) {
		s.found(i, Yes)
		return
	}
	var buf [4]BlockID
	previous, open := s.PreviousBlocks(buf[:0], at.block)
	// The way through a callee would mix in its other callers.
	call := at.block - 1
	followsCall := len(previous) > 0 && call >= 0 && s.blocks[call].Calls() && s.After(call) == at.block
	if followsCall && s.callWrites(call, at.reg) != Yes {
		previous = append(previous[:0], call)
		for _, e := range s.jumpsTo(at.block) {
			previous = append(previous, e.from())
		}
	}
	if open {
		s.found(i, Maybe)
	}
	for _, prev := range previous {
		s.steps = append(s.steps, maskStep{maskQuestion{s.blocks[prev].End(), at.mask, at.reg}, prev, i})
	}
}

// A maskSource is some bits of an operand.
type maskSource struct {
	operand isa.Operand
	mask    uint32
}

// sources returns the bits that must be zero before in for the mask's bits of reg to be zero after it.
func (s *maskSearch) sources(in *isa.Inst, reg isa.Reg, mask uint32) [2]maskSource {
	const lowHalf = 0xffff
	unknown := [2]maskSource{{mask: mask}}
	dst, a, b := in.Operand(isa.Dst, 0), in.Operand(isa.Src0, 0), in.Operand(isa.Src1, 0)
	if reg == isa.SCC {
		return [2]maskSource{{mask: mask & 1}}
	}
	isHigh := reg != dst.Reg
	if isHigh {
		a, b = highHalf(a), highHalf(b)
	}
	low, high := mask&lowHalf, mask>>16
	// A carry can come from any lower bit.
	withLower := uint32(1)<<bits.Len32(mask) - 1
	switch in.Op {
	case isa.S_MOV_B32, isa.S_MOV_B64:
		return [2]maskSource{{a, mask}}
	case isa.S_CMOV_B32:
		return [2]maskSource{{a, mask}, {dst, mask}}
	case isa.S_MOVK_I32:
		return [2]maskSource{{isa.Const(uint64(int16(in.Imm()))), mask}}
	case isa.S_OR_B32, isa.S_OR_B64, isa.S_XOR_B32, isa.S_XOR_B64, isa.S_CSELECT_B32, isa.S_CSELECT_B64:
		return [2]maskSource{{a, mask}, {b, mask}}
	case isa.S_ADD_CO_U32, isa.S_ADD_CO_I32, isa.S_SUB_CO_U32, isa.S_SUB_CO_I32:
		return [2]maskSource{{a, withLower}, {b, withLower}}
	case isa.S_AND_B32, isa.S_AND_B64:
		return [2]maskSource{s.either(in, reg, a, b, mask)}
	case isa.S_MUL_I32:
		return [2]maskSource{s.either(in, reg, a, b, withLower)}
	case isa.S_AND_NOT1_B32:
		if IsConstant(b) {
			mask &^= uint32(b.Value)
		}
		return [2]maskSource{{a, mask}}
	case isa.S_PACK_LL_B32_B16:
		return [2]maskSource{{a, low}, {b, high}}
	case isa.S_PACK_LH_B32_B16:
		return [2]maskSource{{a, low}, {b, high << 16}}
	case isa.S_PACK_HL_B32_B16:
		return [2]maskSource{{a, low << 16}, {b, high}}
	case isa.S_PACK_HH_B32_B16:
		return [2]maskSource{{a, low << 16}, {b, high << 16}}
	case isa.S_LSHL_B32:
		if IsConstant(b) {
			return [2]maskSource{{a, mask >> (b.Value % 32)}}
		}
		return [2]maskSource{{a, withLower}}
	case isa.S_LSHR_B32:
		if IsConstant(b) {
			return [2]maskSource{{a, mask << (b.Value % 32)}}
		}
	case isa.S_BITSET0_B32:
		if IsConstant(a) {
			mask &^= 1 << (a.Value % 32)
		}
		return [2]maskSource{{dst, mask}}
	case isa.S_BITSET1_B32:
		if IsConstant(a) {
			return [2]maskSource{{dst, mask}, {isa.Const(1 << (a.Value % 32)), mask}}
		}
	}
	return unknown
}

func highHalf(o isa.Operand) isa.Operand {
	if o.Kind == isa.Register && o.Reg != isa.Null {
		o.Reg++
	}
	o.Value >>= 32
	return o
}

// either returns the operand to ask about when it is enough for the bits of one to be zero.
func (s *maskSearch) either(in *isa.Inst, dst isa.Reg, a, b isa.Operand, mask uint32) maskSource {
	if IsConstant(a) || b.Kind == isa.Register && b.Reg == dst {
		a, b = b, a
	}
	// Now a is the value that is being edited, and b is what edits it.
	switch {
	case IsConstant(b) && (in.Op != isa.S_MUL_I32 || uint32(b.Value)&mask == 0):
		return maskSource{a, mask & uint32(b.Value)}
	case b.Kind == isa.Register && b.Reg != isa.Null && s.nesting < maxNesting:
		if s.mayBeSet(maskQuestion{in.Addr, mask, b.Reg}, s.nesting+1) == No {
			return maskSource{}
		}
	}
	return maskSource{a, mask}
}
