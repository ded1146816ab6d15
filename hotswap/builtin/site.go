package builtin

import (
	"errors"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var errUnknownMode = errors.New("the replacement depends on the VGPR bank mode, which is unknown here")

// A site is an instruction that is being patched, and its replacement so far.
type site struct {
	*plan
	in isa.Inst
	// mode holds before and after the replacement, and current within it.
	mode, current isa.Mode
	code          []byte
	count         int // of its instructions
	// err is set by the emitters, so that a patch need not check each one.
	err error
}

func (s *site) start(addr isa.Addr) {
	s.decode(&s.in, addr)
	s.mode = s.modeAt(addr)
	s.current, s.code, s.count = s.mode, s.code[:0], 0
}

// operand returns an operand of the original, with its physical register.
func (s *site) operand(r isa.Role) isa.Operand { return s.in.Operand(r, s.mode) }

// emit adds instructions that have no VGPRs, or run in the mode as it stands.
func (s *site) emit(insts ...isa.Inst) {
	for i := range insts {
		s.code = insts[i].Append(s.code)
	}
	s.count += len(insts)
}

// op adds an instruction whose operands are physical registers in assembly
// order, after switching to the banks that they are in.
func (s *site) op(op isa.Op, operands ...isa.Operand) { s.emitWith(isa.Encode(op), operands...) }

// emitWith is op for an instruction whose other bits are already set.
func (s *site) emitWith(in isa.Inst, operands ...isa.Operand) {
	mode := s.current
	in.SetOperands(operands...)
	for i := range operands {
		o := &operands[i]
		if o.Kind != isa.Register || !o.Reg.IsVGPR() {
			continue
		}
		switch slot := in.Op.Slot(i); {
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
	rest := slices.Clone(s.code)
	s.code = s.code[:0]
	s.emitNops(n)
	s.code = append(s.code, rest...)
}

// half returns the lower (0) or upper (1) half of a tuple. A constant serves both.
func (s *site) half(o isa.Operand, i int) isa.Operand {
	if o.IsVGPR() && int(o.Reg)+int(o.Width) > isa.NumVGPRs {
		s.err = errors.New("an operand runs past v1023")
	} else if o.IsVGPR() {
		o.Width /= 2
		o.Reg += isa.Reg(i * int(o.Width))
	}
	return o
}

// orderHalves returns an order in which neither half of a split instruction
// overwrites a source of the other. Each half is its destination, then its sources.
func orderHalves(lower, upper []isa.Operand) (first int, ok bool) {
	if !slices.ContainsFunc(upper[1:], lower[0].Overlaps) {
		return 0, true
	}
	return 1, !slices.ContainsFunc(lower[1:], upper[0].Overlaps)
}
