package image

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// maxSum bounds the instructions over which a Sum is looked for.
const maxSum = 24

// A Sum is an address that code makes by adding a constant to the result of s_get_pc_i64.
type Sum struct {
	// GetPC is the address of that instruction, and Pair its destination.
	GetPC isa.Addr
	Pair  isa.Reg
	Value isa.Addr
	// End follows the last instruction that has a part in it.
	End isa.Addr
	// Writes has every register that the parts write.
	Writes isa.Scalars
	// Loads says that the address is first used to load or prefetch.
	Loads bool
	// parts has a bit for each dword from GetPC on at which a part starts.
	parts uint64
}

// Has reports whether the instruction at addr adds to the sum or makes its offset.
func (s *Sum) Has(addr isa.Addr) bool {
	return s.GetPC < addr && addr < s.End && s.parts>>((addr-s.GetPC)/dword)&1 != 0
}

// Sum returns the address that the s_get_pc_i64 at getPC goes into, unless nothing constant is
// added to it before its first use. Other instructions may be scheduled between the parts.
func (m *Image) Sum(getPC isa.Addr) (Sum, bool) {
	var c Constants
	in, _ := m.Fetch(getPC)
	c.Run(&in)
	sum := Sum{GetPC: getPC, Pair: in.Operand(isa.Dst, 0).Reg}
	pair := isa.ScalarRun(sum.Pair, 2)
	// The constant instructions are kept with their registers, to find those that the sum needs.
	type constantStep struct {
		in            isa.Inst
		reads, writes isa.Scalars
	}
	var steps [maxSum]constantStep
	count, complete := 0, 0
	for n := 0; n < maxSum && m.Decode(&in, in.End()) && in.Addr-getPC < 64*dword; n++ {
		reads, writes := in.Scalars()
		known, fromPC := c.Run(&in)
		addsToPair := fromPC && reads.Meets(pair) && writes.Meets(pair)
		if in.Flow() != isa.Next || !addsToPair && reads.Or(writes).Meets(pair) {
			sum.Loads = !in.Family.IsScalar() && !in.Family.IsVALU() || in.Family == isa.SMEM
			break
		}
		if !known {
			continue
		}
		steps[count] = constantStep{in, reads, writes}
		count++
		// A 32-bit addition is not complete until its carry has gone into the high half.
		if addsToPair && writes.Has(sum.Pair+1) && in.Op != isa.S_SEXT_I32_I16 {
			value, _ := c.Operand(isa.Operand{Kind: isa.Register, Reg: sum.Pair, Width: 2})
			sum.Value, sum.End, complete = isa.Addr(value), in.End(), count
		}
	}
	needed := pair
	for i := complete - 1; i >= 0; i-- {
		if step := &steps[i]; step.writes.Meets(needed) {
			needed = needed.Minus(step.writes).Or(step.reads)
			sum.parts |= 1 << ((step.in.Addr - getPC) / dword)
			sum.Writes = sum.Writes.Or(step.writes)
		}
	}
	return sum, complete > 0
}
