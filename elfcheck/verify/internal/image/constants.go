package image

import (
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Constants follows the scalar registers whose values are known along one path. It knows
// the arithmetic that addresses and indexes are made of. The zero value knows no register.
type Constants struct {
	values [isa.NumRegs - int(isa.S0)]uint32
	// fromPC has those of the known registers that were computed from an address.
	known, fromPC isa.Scalars
}

// IsScalarALU reports whether in computes on scalar registers.
func IsScalarALU(in *isa.Inst) bool { return isa.SOP1 <= in.Family && in.Family < isa.SOPP }

// Forget makes every register unknown.
func (c *Constants) Forget() { c.known, c.fromPC = isa.Scalars{}, isa.Scalars{} }

// Set gives a register a value.
func (c *Constants) Set(reg isa.Reg, value uint32) {
	if reg != isa.Null {
		c.values[reg-isa.S0], c.known = value, c.known.Or(isa.ScalarRun(reg, 1))
	}
}

// Get returns a register's value, if it is known.
func (c *Constants) Get(reg isa.Reg) (uint32, bool) { return c.values[reg-isa.S0], c.known.Has(reg) }

// KnowsAll reports whether all of some registers are known.
func (c *Constants) KnowsAll(regs isa.Scalars) bool { return regs.Minus(c.known) == isa.Scalars{} }

// FromPC reports whether a register is known, and was computed from the program counter.
func (c *Constants) FromPC(reg isa.Reg) bool { return c.fromPC.Has(reg) }

// Operand returns the value of a scalar operand of 32 or 64 bits, if it is known.
func (c *Constants) Operand(o isa.Operand) (uint64, bool) {
	switch {
	case o.Kind == isa.None || IsConstant(o):
		return o.Value, true
	case o.Kind != isa.Register || o.Reg.IsVGPR():
		return 0, false
	case o.Reg == isa.Null:
		return 0, true
	}
	low, known := c.Get(o.Reg)
	if o.Width == 1 || o.Reg == isa.SCC {
		return uint64(low), known
	}
	high, highKnown := c.Get(o.Reg + 1)
	return uint64(high)<<32 | uint64(low), known && highKnown
}

// Run executes an instruction. It reports whether its results are known, and if they come from the program counter.
func (c *Constants) Run(in *isa.Inst) (known, fromPC bool) {
	reads, writes := in.Scalars()
	return c.RunWith(in, reads, writes)
}

// RunWith is Run for a caller that has the instruction's Scalars already.
func (c *Constants) RunWith(in *isa.Inst, reads, writes isa.Scalars) (known, fromPC bool) {
	var result uint64
	var scc bool
	if IsScalarALU(in) && c.KnowsAll(reads) || in.Op == isa.S_SWAP_PC_I64 {
		result, scc, known = c.evaluate(in)
	}
	fromPC = known && (in.UsesPC() || reads.Meets(c.fromPC))
	c.known, c.fromPC = c.known.Minus(writes), c.fromPC.Minus(writes)
	if !known {
		return false, false
	}
	if dst, width := in.Registers(isa.Dst, 0); dst != isa.Null && dst != isa.SCC {
		for i := range isa.Reg(width) {
			c.Set(dst+i, uint32(result>>(32*i)))
		}
	}
	if writes.Has(isa.SCC) {
		c.Set(isa.SCC, uint32(bit(scc)))
	}
	if fromPC {
		c.fromPC = c.fromPC.Or(writes)
	}
	return true, fromPC
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (c *Constants) evaluate(in *isa.Inst) (result uint64, scc, known bool) {
	switch in.Op {
	case isa.S_GET_PC_I64, isa.S_CALL_I64, isa.S_SWAP_PC_I64:
		return uint64(in.End()), false, true
	case isa.S_MOVK_I32:
		return uint64(int16(in.Imm())), false, true
	}
	a, knownA := c.Operand(in.Operand(isa.Src0, 0))
	b, knownB := c.Operand(in.Operand(isa.Src1, 0))
	if !knownA || !knownB {
		return 0, false, false
	}
	switch in.Op {
	case isa.S_MOV_B32, isa.S_MOV_B64:
		return a, false, true
	case isa.S_ADD_NC_U64:
		return a + b, false, true
	case isa.S_SUB_NC_U64:
		return a - b, false, true
	case isa.S_CMP_EQ_U64:
		return 0, a == b, true
	case isa.S_CMP_LG_U64:
		return 0, a != b, true
	}
	narrow, scc, known := evaluate32(in.Op, uint32(a), uint32(b), c.values[isa.SCC-isa.S0])
	return uint64(narrow), scc, known
}

func evaluate32(op isa.Op, a, b, carry uint32) (result uint32, scc, known bool) {
	if op == isa.S_ADD_CO_U32 || op == isa.S_SUB_CO_U32 {
		carry = 0
	}
	signedA, signedB := int64(int32(a)), int64(int32(b))
	switch op {
	case isa.S_ADD_CO_U32, isa.S_ADD_CO_CI_U32:
		result, carry = bits.Add32(a, b, carry)
		return result, carry != 0, true
	case isa.S_SUB_CO_U32, isa.S_SUB_CO_CI_U32:
		result, carry = bits.Sub32(a, b, carry)
		return result, carry != 0, true
	case isa.S_ADD_CO_I32:
		return a + b, signedA+signedB != int64(int32(a+b)), true
	case isa.S_SUB_CO_I32:
		return a - b, signedA-signedB != int64(int32(a-b)), true
	case isa.S_CMP_EQ_U32, isa.S_CMP_EQ_I32:
		return 0, a == b, true
	case isa.S_CMP_LG_U32, isa.S_CMP_LG_I32:
		return 0, a != b, true
	case isa.S_CMP_GE_I32:
		return 0, signedA >= signedB, true
	case isa.S_CMP_LT_I32:
		return 0, signedA < signedB, true
	case isa.S_SEXT_I32_I16:
		result = uint32(int16(a))
	case isa.S_ABS_I32:
		result = uint32(max(signedA, -signedA))
	case isa.S_AND_B32:
		result = a & b
	case isa.S_OR_B32:
		result = a | b
	case isa.S_LSHL_B32:
		result = a << (b % 32)
	default:
		return 0, false, false
	}
	return result, result != 0, true
}

// Decide returns where a direct branch leads, if it is unconditional or tests an SCC that is known.
func (c *Constants) Decide(in *isa.Inst) (to isa.Addr, decided bool) {
	to, _ = in.Target()
	if in.Flow() == isa.Branch {
		return to, true
	}
	scc, known := c.Get(isa.SCC)
	if !known || in.Op != isa.S_CBRANCH_SCC0 && in.Op != isa.S_CBRANCH_SCC1 {
		return 0, false
	}
	if (scc != 0) != (in.Op == isa.S_CBRANCH_SCC1) {
		to = in.End()
	}
	return to, true
}
