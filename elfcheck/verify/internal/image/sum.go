package image

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Sum is an address that code makes by adding a constant to the result of s_get_pc_i64.
type Sum struct {
	// Pair is the first of the two registers that receive Value.
	Pair  isa.Reg
	Value isa.Addr
	// Parts has the instructions that add to the pair or make the offset, in the order in which they run.
	Parts []isa.Addr
	// End follows the last of them, and Writes has every register that they write.
	End    isa.Addr
	Writes isa.Scalars
	// Use is the first instruction that reads the address, if one was found.
	Use isa.Inst
}

// Loads reports whether the address is first used by a memory instruction.
func (s *Sum) Loads() bool {
	return s.Use.Family == isa.SMEM || s.Use.Family >= isa.DS
}

// IsPrefetch reports whether in only hints that something will be needed.
func IsPrefetch(in *isa.Inst) bool { return strings.Contains(in.Mnemonic(), "prefetch") }

// A constantStep is an instruction whose result is known, and which a Sum may need.
type constantStep struct {
	addr          isa.Addr
	reads, writes isa.Scalars
}

// Sum returns the address that the s_get_pc_i64 at getPC goes into. It reports false if nothing
// constant is added before the first use. Other instructions, and a detour, may come between the parts.
func (m *Image) Sum(getPC isa.Addr) (Sum, bool) {
	const reach = 256 // instructions
	if rel, ok := usualLongTransfer(m.Code(getPC), getPC); ok {
		use, _ := m.Fetch(rel.End - dword)
		return Sum{Pair: rel.Pair, Value: rel.To, Parts: []isa.Addr{getPC + dword}, End: use.Addr, Writes: isa.ScalarRun(rel.Pair, 2), Use: use}, true
	}
	var c Constants
	in, _ := m.Fetch(getPC)
	c.Run(&in)
	sum := Sum{Pair: in.Operand(isa.Dst, 0).Reg}
	if sum.Pair >= isa.Null {
		return sum, false
	}
	pair := isa.ScalarRun(sum.Pair, 2)
	steps, complete := make([]constantStep, 0, 8), 0
	for next, n := in.End(), 0; n < reach && m.Decode(&in, next); n++ {
		reads, writes := in.Scalars()
		if to, decided := c.Decide(&in); decided && complete == 0 {
			next = to
			continue
		}
		known, fromPC := c.RunWith(&in, reads, writes)
		addsToPair := fromPC && reads.Meets(pair) && writes.Meets(pair)
		if in.Flow() != isa.Next || !addsToPair && reads.Or(writes).Meets(pair) {
			if reads.Meets(pair) {
				sum.Use = in
			}
			break
		}
		if next = in.End(); !known {
			continue
		}
		steps = append(steps, constantStep{in.Addr, reads, writes})
		// A 32-bit addition is not complete until its carry has gone into the high half.
		if addsToPair && writes.Has(sum.Pair+1) && in.Op != isa.S_SEXT_I32_I16 {
			value, _ := c.Operand(isa.Operand{Kind: isa.Register, Reg: sum.Pair, Width: 2})
			sum.Value, sum.End, complete = isa.Addr(value), in.End(), len(steps)
		}
	}
	sum.findParts(steps[:complete])
	return sum, complete > 0
}

func (s *Sum) findParts(steps []constantStep) {
	needed := isa.ScalarRun(s.Pair, 2)
	for _, step := range slices.Backward(steps) {
		if step.writes.Meets(needed) {
			needed = needed.Minus(step.writes).Or(step.reads)
			s.Parts, s.Writes = append(s.Parts, step.addr), s.Writes.Or(step.writes)
		}
	}
	slices.Reverse(s.Parts)
}

// MarkSum records that the parts of a sum have been compared as a whole.
func (m *Image) MarkSum(s *Sum) {
	for _, addr := range s.Parts {
		m.set(addr, summand)
	}
}

// InSum reports whether the instruction at addr is part of a marked sum.
func (m *Image) InSum(addr isa.Addr) bool { return m.has(addr, summand) }
