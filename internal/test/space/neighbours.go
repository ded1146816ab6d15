package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// This file has the surroundings that are made of the instructions next to the one under test.

func globalLoad(dst, offset isa.Reg) isa.Inst {
	return isa.Encode(isa.GLOBAL_LOAD_B32, dst.Operand(), offset.Operand(), isa.S0.Operand())
}

// vectorsOf returns the VGPRs in a set.
func vectorsOf(set isa.RegSet) []isa.Reg {
	return slices.DeleteFunc(slices.Collect(set.All()), func(r isa.Reg) bool { return !r.IsVGPR() })
}

func writesVGPR(in isa.Inst) bool {
	_, writes := in.Regs(0)
	return len(vectorsOf(writes)) > 0
}

// siteVectors returns the VGPRs that the instruction under test names.
func (s *Scene) siteVectors() []isa.Reg { return vectorsOf(registersOf([]Line{s.line(s.Site)})) }

// fit returns an instruction on physical registers, in the scene's mode as far as those allow.
func (s *Scene) fit(op isa.Op, operands ...isa.Operand) Line {
	in, mode, err := isa.Fit(op, s.mode, operands...)
	if err != nil {
		panic(err) // The callers name opcodes that take any register.
	}
	return Line{Inst: in, Mode: mode}
}

// filler returns an ordinary instruction, often on a register of the one under test.
func (s *Scene) filler() Line {
	vector := func() isa.Operand { return pick(s.rng, append(s.siteVectors(), s.spareVGPR())...).Operand() }
	scalar := (isa.S0 + isa.Reg(s.rng.IntN(16))).Operand()
	switch s.rng.IntN(7) {
	case 0:
		return s.fit(isa.V_ADD_NC_U32, s.spareVGPR().Operand(), vector(), vector())
	case 1:
		return s.fit(isa.V_MOV_B32, vector(), scalar)
	case 2:
		return s.fit(isa.V_FMA_F32, vector(), vector(), vector(), vector())
	case 3:
		return s.fit(isa.V_RCP_F32, s.spareVGPR().Operand(), vector())
	case 4:
		return s.fit(isa.S_ADD_CO_U32, scalar, scalar, isa.Const(4))
	case 5:
		return Line{Inst: isa.Encode(isa.S_DELAY_ALU).WithImm(1)}
	}
	return s.fit(isa.S_MOV_B32, scalar, isa.Const(uint64(s.rng.Uint32())))
}

// maskOf returns the register whose low half a patch clears, in the instructions that have one.
func maskOf(in isa.Inst) (isa.Reg, bool) {
	if in.Family == isa.Tensor {
		return in.Operand(isa.Src1, 0).Reg, true
	}
	reads, _ := in.Regs(0)
	return isa.M0, in.Family >= isa.DS && reads.Has(isa.M0)
}

func hasMask(in isa.Inst) bool {
	_, ok := maskOf(in)
	return ok
}

// lookAlike sets the mask register in ways that clear the mask, and in similar ways that do not.
func lookAlike(s *Scene) {
	register, _ := maskOf(s.Site)
	mask, other := register.Operand(), s.spareSGPR().Operand()
	value := func() isa.Operand {
		return isa.Const(pick[uint64](s.rng, 0, 0xffff, 0xffff0000, 0xfff7ffff, 0xffff8000, 0x10000, 3))
	}
	for range pick(s.rng, 1, 1, 2, 3) {
		s.prepend(Line{Inst: pick(s.rng,
			isa.Encode(isa.S_PACK_HH_B32_B16, mask, isa.Const(0), mask),
			isa.Encode(isa.S_PACK_HH_B32_B16, mask, isa.Const(0), mask),
			isa.Encode(isa.S_PACK_HH_B32_B16, mask, other, mask),
			isa.Encode(isa.S_PACK_HH_B32_B16, other, isa.Const(0), mask),
			isa.Encode(isa.S_PACK_LL_B32_B16, mask, mask, isa.Const(0)),
			isa.Encode(isa.S_AND_B32, mask, mask, value()),
			isa.Encode(isa.S_AND_B32, mask, mask, value()),
			isa.Encode(isa.S_AND_B32, mask, mask, other),
			isa.Encode(isa.S_OR_B32, mask, mask, value()),
			isa.Encode(isa.S_MOV_B32, mask, value()),
		)})
	}
	if oneIn(s.rng, 3) { // Even a true cure is none if a branch can skip it.
		branchTarget(s)
	}
}

// pause adds what may come between an instruction and the next use of its registers.
func (s *Scene) pause() {
	switch s.rng.IntN(6) {
	case 0:
		for range 1 + s.rng.IntN(8) {
			s.append(Line{Inst: isa.Encode(isa.V_NOP)})
		}
	case 1: // This looks like spacing, and is none.
		s.append(Line{Inst: isa.Nop(7)})
	case 2:
		taken := s.newLabel("taken")
		s.append(branch(isa.S_CBRANCH_SCC1, taken), Line{Inst: isa.Encode(isa.S_ENDPGM)}, taken)
	}
}

func resultRead(s *Scene) {
	_, writes := s.Site.Regs(s.mode)
	result := pick(s.rng, vectorsOf(writes)...).Operand()
	s.pause()
	s.append(s.fit(isa.V_ADD_NC_U32, s.spareVGPR().Operand(), isa.Const(1), result))
}

func operandOverwritten(s *Scene) {
	victim := pick(s.rng, s.siteVectors()...)
	mode := s.mode.WithBank(isa.SlotDst, victim.Bank())
	writer := s.fit(isa.V_MOV_B32, victim.Operand(), isa.Const(0)).Inst
	switch s.rng.IntN(3) {
	case 0:
		writer = dualMove(s.spareVGPR()&^1|^victim&1, victim%isa.BankSize)
	case 1: // A trigger as the writer needs two patches at one place.
		trigger := s.space.anyInstance(s.rng, func(in isa.Inst) bool { return takesSlot(in) && in.Operand(isa.Dst, 0).Width == 1 })
		if moved, ok := setOperand(trigger, isa.Dst, (victim % isa.BankSize).Operand()); ok && isValid(moved, mode) {
			writer = moved
		}
	}
	s.pause()
	s.append(Line{Inst: writer, Mode: mode})
}

// dualMove zeroes two VGPRs, of which one is odd and the other even.
func dualMove(first, second isa.Reg) isa.Inst {
	in := isa.Plain(isa.Lookup("v_dual_mov_b32")[0])
	for i, dst := range []isa.Reg{first, second} {
		in, _ = partsOf(in)[i].Try(isa.Dst, dst.Operand())
		in, _ = partsOf(in)[i].Try(isa.Src0, isa.Const(0))
	}
	return in
}

func neighbour(s *Scene) {
	// A crowd uses up the sleds and gateways. It is of one instruction, or nearly every such kernel would be refused.
	const crowd = 10
	count := pick(s.rng, 1, 1, 1, 1, 2, 2, 3, crowd)
	for range count {
		in := s.space.anyInstance(s.rng, func(isa.Inst) bool { return true })
		if count == crowd || oneIn(s.rng, 4) {
			in = s.Site
		}
		mode := s.mode
		if !isValid(in, mode) || oneIn(s.rng, 8) {
			mode = 0
		}
		if oneIn(s.rng, 2) {
			s.prepend(Lines(in, mode)...)
		} else {
			s.append(Lines(in, mode)...)
		}
	}
}

func loadsInFlight(s *Scene) {
	offset := s.spareVGPR()
	s.prepend(Line{Inst: isa.Encode(isa.V_MOV_B32, offset.Operand(), isa.Const(0))})
	for range pick(s.rng, 1, 2, 3) {
		dst := s.spareVGPR()
		load := pick(s.rng,
			globalLoad(dst, offset),
			isa.Encode(isa.DS_LOAD_B32, dst.Operand(), offset.Operand()),
			isa.Encode(isa.S_LOAD_B32, s.spareSGPR().Operand(), isa.S0.Operand(), isa.Null.Operand()),
			isa.Encode(isa.GLOBAL_STORE_B32, offset.Operand(), dst.Operand(), isa.S0.Operand()))
		s.Before = slices.Insert(s.Before, 1, Line{Inst: load})
		// A result that nobody reads is dead, and yet not free.
		if _, writes := load.Regs(0); !oneIn(s.rng, 4) {
			s.append(readsOf(writes)...)
		}
	}
}
