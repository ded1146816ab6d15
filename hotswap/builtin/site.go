package builtin

import (
	"errors"
	"slices"

	"github.com/hotlit/hotlit/internal/isa"
)

var errUnknownMode = errors.New("the replacement depends on the VGPR bank mode, which is unknown here")

// A site is an instruction that is being patched, and its replacement so far.
type site struct {
	*plan
	in isa.Inst
	// mode holds before and after the replacement, and current within it.
	mode, current isa.Mode
	offset        uint32 // of the replacement in bodies
	count         int    // of its instructions
	// err is set by the emitters, so that a patch need not check each one.
	err error
}

func (s *site) start(addr isa.Addr) {
	mode := s.modeAt(addr)
	*s = site{plan: s.plan, in: s.inst(addr), mode: mode, current: mode, offset: uint32(len(s.bodies))}
}

// operand returns an operand of the original, with its physical register.
func (s *site) operand(r isa.Role) isa.Operand { return s.in.Operand(r, s.mode) }

// emit adds instructions that have no VGPRs, or run in the mode as it stands.
func (s *site) emit(insts ...isa.Inst) {
	for i := range insts {
		if cap(s.bodies)-len(s.bodies) < int(insts[i].Size) {
			// Doubling leaves less garbage than append's own growth.
			s.bodies = slices.Grow(s.bodies, max(len(s.bodies), 1024))
		}
		s.bodies = insts[i].Append(s.bodies)
	}
	s.count += len(insts)
}

// op adds an instruction whose operands are physical registers in assembly
// order, after switching to the banks that they are in.
func (s *site) op(op isa.Op, operands ...isa.Operand) { s.emitWith(isa.Encode(op), operands...) }

// emitWith is op for an instruction whose other bits are already set.
func (s *site) emitWith(in isa.Inst, operands ...isa.Operand) {
	mode := s.current
	for i, o := range operands {
		role := in.Op.Role(i)
		in = in.With(role, o)
		if !o.IsVGPR() {
			continue
		}
		switch slot := in.Op.Slot(role); {
		case int(o.Reg)+int(o.Width) > isa.NumVGPRs:
			s.err = errors.New("an operand runs past v1023")
		case mode != isa.UnknownMode:
			mode = mode.WithBank(slot, o.Reg.Bank())
		case slot != o.Slot || int(o.Reg)+int(o.Width) > isa.BankSize:
			// An operand that stays in its slot and bank is right in any mode.
			s.err = errUnknownMode
		}
	}
	if s.err == nil {
		s.switchMode(mode)
		s.emit(in)
	}
}

func (s *site) switchMode(to isa.Mode) {
	if to != s.current {
		s.emit(isa.SetMode(s.current, to))
		s.current = to
	}
}

func (s *site) emitNops(n int) {
	for range n {
		s.emit(isa.Encode(isa.V_NOP))
	}
}

// precedeWithNops puts n v_nop before the replacement, or the original if there is none.
func (s *site) precedeWithNops(n int) {
	if s.count == 0 {
		s.emit(s.in)
	}
	rest := slices.Clone(s.bodies[s.offset:])
	s.bodies = s.bodies[:s.offset]
	s.emitNops(n)
	s.bodies = append(s.bodies, rest...)
}

// part returns piece i of n equal pieces of a tuple. A constant serves every piece.
func part(o isa.Operand, i, n int) isa.Operand {
	if o.IsVGPR() {
		o.Width /= uint8(n)
		o.Reg += isa.Reg(i * int(o.Width))
	}
	return o
}

// orderHalves returns an order in which neither half of a split instruction
// overwrites a source of the other. Each half is its destination, then its sources.
func orderHalves(halves [2][]isa.Operand) (first int, ok bool) {
	for first := range 2 {
		if !slices.ContainsFunc(halves[1-first][1:], halves[first][0].Overlaps) {
			return first, true
		}
	}
	return 0, false
}
