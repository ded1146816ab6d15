package isa

// A Flow is where execution goes after an instruction.
type Flow uint8

// The flows. An unknown opcode counts as Next; check for Unknown first.
const (
	Next         Flow = iota
	Branch            // to Target
	CondBranch        // to Target or the next instruction
	Call              // to Target, with the return address in Dst
	IndirectJump      // to an address from registers, as a return does
	IndirectCall      // the same, with the return address in Dst
	Stop              // the wave ends, or faults
)

// FallsThrough reports whether the next instruction can run, at once or after a return.
func (f Flow) FallsThrough() bool { return f != Branch && f != IndirectJump && f != Stop }

// Flow returns where execution goes after in.
func (in *Inst) Flow() Flow {
	if in.Op == S_ADD_PC_I64 {
		return in.flowOfAddPC()
	}
	return flows[in.Op]
}

func (in *Inst) flowOfAddPC() Flow {
	if kind := in.Operand(Src0, 0).Kind; kind == Constant || kind == Literal {
		return Branch
	}
	return IndirectJump
}

// Flow is that of op's instructions, but for an s_add_pc_i64 of a constant.
func (op Op) Flow() Flow { return flows[op] }

var flows = [NumOps]Flow{
	S_BRANCH:       Branch,
	S_CBRANCH_SCC0: CondBranch, S_CBRANCH_SCC1: CondBranch, S_CBRANCH_VCCZ: CondBranch, S_CBRANCH_VCCNZ: CondBranch,
	S_CBRANCH_EXECZ: CondBranch, S_CBRANCH_EXECNZ: CondBranch,
	S_CALL_I64:   Call,
	S_SET_PC_I64: IndirectJump, S_ADD_PC_I64: IndirectJump, S_RFE_I64: IndirectJump,
	S_SWAP_PC_I64: IndirectCall,
	S_ENDPGM:      Stop, S_ENDPGM_SAVED: Stop, S_CODE_END: Stop, V_ILLEGAL: Stop,
}

// Target returns the destination of a Branch, CondBranch or Call.
func (in *Inst) Target() (Addr, bool) {
	switch flow := in.Flow(); {
	case flow != Branch && flow != CondBranch && flow != Call:
		return 0, false
	case in.Op == S_ADD_PC_I64:
		return in.End() + Addr(in.Operand(Src0, 0).Value), true
	}
	return in.End() + Addr(4*int64(int16(in.Imm()))), true
}

// UsesPC reports whether in would mean something else at another address.
func (in *Inst) UsesPC() bool {
	switch in.Op {
	case S_GET_PC_I64, S_SWAP_PC_I64, S_ADD_PC_I64, S_PREFETCH_INST_PC_REL, S_PREFETCH_DATA_PC_REL:
		return true
	}
	_, direct := in.Target()
	return direct
}
