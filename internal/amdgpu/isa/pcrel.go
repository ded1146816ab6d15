package isa

// A PCRel is a run of scalar instructions that adds a constant to the PC.
type PCRel struct {
	// Start is the address of the s_get_pc_i64, and End follows the last
	// addition or, if there is one, the jump.
	Start, End Addr
	// Pair is the first of the two registers that receive Value.
	Pair  Reg
	Value Addr
	// Flow is IndirectJump or IndirectCall if the run ends by going to Value, else Next.
	Flow Flow
	// WritesSCC tells the 32-bit additions from the 64-bit one.
	WritesSCC bool
}

// maxPCRel bounds the instructions of a PCRel, waits included.
const maxPCRel = 12

// MatchPCRel recognises an s_get_pc_i64 at the start of code, which lies at
// addr, and the additions that follow it: s_add_nc_u64 or s_sub_nc_u64, or a
// 32-bit add or subtract with its carry. The offset may be built in one more
// SGPR on the way. Waits may come between; a branch into the run goes unnoticed.
func MatchPCRel(code []byte, addr Addr) (PCRel, bool) {
	in, _ := Decode(code, addr)
	if in.Op != S_GET_PC_I64 {
		return PCRel{}, false
	}
	sum := pcSum{PCRel: PCRel{Start: addr, Pair: in.Operand(Dst, 0).Reg, Value: in.End()}}
	var found PCRel
	for range maxPCRel {
		in, _ = Decode(code[in.End()-addr:], in.End())
		switch in.Op {
		case S_NOP, S_DELAY_ALU, S_WAIT_ALU:
			continue
		case S_SET_PC_I64, S_SWAP_PC_I64:
			if sum.pending == Unknown && isReg(in.Operand(Src0, 0), sum.Pair) {
				sum.End, sum.Flow = in.End(), in.Flow()
				return sum.PCRel, true
			}
		}
		if !sum.step(in) {
			break
		}
		if sum.End == in.End() {
			found = sum.PCRel
		}
	}
	return found, found.End != 0
}

// A pcSum is a PCRel under way.
type pcSum struct {
	PCRel
	// pending is the opcode that must come next to finish a 32-bit addition.
	pending Op
	low     uint64
	// temp is a register known to hold tempValue, or V0.
	temp      Reg
	tempValue uint64
}

func isReg(o Operand, r Reg) bool { return o.Kind == Register && o.Reg == r }

// constant returns the value of an operand, if that is known.
func (s *pcSum) constant(o Operand) (uint64, bool) {
	if isReg(o, s.temp) && o.Width == 1 {
		return s.tempValue, true
	}
	return o.Value, o.Kind == Constant || o.Kind == Literal
}

// step takes in one more instruction, and reports whether it belongs to the run.
func (s *pcSum) step(in Inst) bool {
	dst, a, b := in.Operand(Dst, 0), in.Operand(Src0, 0), in.Operand(Src1, 0)
	awaitsCarry := s.pending != Unknown
	if dst.Kind != Register || awaitsCarry && in.Op != s.pending {
		return false
	}
	if dst.Reg != s.Pair && dst.Reg != s.Pair+1 {
		return !awaitsCarry && s.End == 0 && s.buildOffset(in.Op, dst.Reg, a, b)
	}
	if in.Op == S_SEXT_I32_I16 { // widens a 48-bit PC
		return dst.Reg == s.Pair+1 && isReg(a, dst.Reg) && s.End == 0
	}
	subtracts := in.Op == S_SUB_NC_U64 || in.Op == S_SUB_CO_U32 || in.Op == S_SUB_CO_CI_U32
	if isReg(b, dst.Reg) && !subtracts {
		a, b = b, a
	}
	offset, known := s.constant(b)
	// The carry goes into the high register, and everything else starts at the low one.
	inRightHalf := (dst.Reg == s.Pair+1) == awaitsCarry
	if !known || !isReg(a, dst.Reg) || !inRightHalf {
		return false
	}
	switch in.Op {
	case S_ADD_CO_U32:
		s.pending, s.low = S_ADD_CO_CI_U32, offset
		return true
	case S_SUB_CO_U32:
		s.pending, s.low = S_SUB_CO_CI_U32, offset
		return true
	case s.pending:
		offset, s.pending, s.WritesSCC = offset<<32|s.low, Unknown, true
	case S_ADD_NC_U64, S_SUB_NC_U64:
	default:
		return false
	}
	if subtracts {
		offset = -offset
	}
	s.Value, s.End = s.Value+Addr(offset), in.End()
	return true
}

// buildOffset follows an instruction that puts a constant in another SGPR.
func (s *pcSum) buildOffset(op Op, dst Reg, a, b Operand) bool {
	x, knownX := s.constant(a)
	y, knownY := s.constant(b)
	switch {
	case !knownX || !dst.IsSGPR():
		return false
	case op == S_MOV_B32:
	case (op == S_ADD_CO_I32 || op == S_ADD_CO_U32) && knownY:
		x, s.WritesSCC = uint64(uint32(x+y)), true
	case op == S_ABS_I32:
		x, s.WritesSCC = uint64(uint32(max(int32(x), -int32(x)))), true
	default:
		return false
	}
	s.temp, s.tempValue = dst, x
	return true
}
