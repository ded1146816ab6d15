package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A step is an instruction of a replacement, and the bank mode that it needs.
type step struct {
	isa.Inst
	mode isa.Mode
}

// A site is an instruction that is being patched, and its replacement so far.
type site struct {
	*plan
	// original is what the object holds. in is the same, or one half of it if it is a dual instruction.
	original, in isa.Inst
	// mode is the bank mode before and after the replacement.
	mode  isa.Mode
	steps []step
	// scalarsTaken and vectorsTaken are the scratch registers that have been handed out.
	scalarsTaken scalars
	vectorsTaken isa.RegSet
	loans        []loan
	// err is the first error of the emitters, so that a patch need not check each one.
	err error
	out assembler
}

func (s *site) patch(addr isa.Addr) error {
	s.decode(&s.original, addr)
	s.in, s.mode = s.original, s.modeAt(addr)
	s.steps, s.loans = s.steps[:0], s.loans[:0]
	s.scalarsTaken, s.vectorsTaken = scalars{}, isa.RegSet{}

	emitted, err := s.applyPatch()
	nops := s.nopsBefore[addr]
	if err != nil || !emitted && nops == 0 {
		return err
	}
	if !emitted {
		s.emit(s.original)
	}
	s.repayLoans()
	s.out.start(s.program, addr, s.mode)
	s.out.addNops(nops)
	if err := s.assemble(); err != nil {
		return err
	}
	return s.addEdit(&s.original, s.out.code, s.out.count)
}

// applyPatch runs the patch for s.in, if there is one.
func (s *site) applyPatch() (emitted bool, err error) {
	patch, before := s.index.of(s.in.Op), len(s.steps)
	if patch == nil {
		return false, nil
	}
	err = patch.apply(s)
	if err == nil && s.err == nil && len(s.steps) == before {
		return false, nil
	}
	// A modifier that the patch knows nothing of is the likeliest cause of any other error, too.
	if patch.carries != allModifiers {
		if lost := modifiersOf(&s.in) &^ patch.carries; lost != 0 {
			return false, fmt.Errorf("it has a modifier that the patch does not carry over: %v", lost)
		}
	}
	if hasOddTuple(&s.in) {
		return false, errors.New("a tuple starts on an odd VGPR, which gfx1250 does not allow")
	}
	return true, cmp.Or(s.err, err)
}

func hasOddTuple(in *isa.Inst) bool {
	var buf [12]isa.Access
	return slices.ContainsFunc(in.AppendAccesses(buf[:0], 0), func(a isa.Access) bool {
		return a.Reg.IsVGPR() && a.Count > 1 && a.Reg%2 != 0
	})
}

// operand returns an operand of the original, with its physical register.
func (s *site) operand(r isa.Role) isa.Operand {
	o := s.in.Operand(r, s.mode)
	if o.IsVGPR() && int(o.Reg)+int(o.Width) > isa.NumVGPRs {
		s.err = cmp.Or(s.err, errors.New("an operand runs past v1023"))
	}
	return o
}

// emit adds instructions as they are. They run in the bank mode of the original.
func (s *site) emit(insts ...isa.Inst) {
	for _, in := range insts {
		s.steps = append(s.steps, step{in, s.mode})
	}
}

// op adds an instruction, in the shortest encoding that fits. Its operands are in
// assembly order, and their VGPRs are physical registers in any bank.
func (s *site) op(op isa.Op, operands ...isa.Operand) {
	s.add(isa.Fit(op, s.lastMode(), operands...))
}

// opLike is op with the opcode, modifiers and immediates of a model.
func (s *site) opLike(model isa.Inst, operands ...isa.Operand) {
	s.add(model.Refit(s.lastMode(), operands...))
}

func (s *site) add(in isa.Inst, mode isa.Mode, err error) {
	s.steps, s.err = append(s.steps, step{in, mode}), cmp.Or(s.err, err)
}

func (s *site) lastMode() isa.Mode {
	if len(s.steps) == 0 {
		return s.mode
	}
	return s.steps[len(s.steps)-1].mode
}

// withOffset returns a memory instruction with another offset.
func (s *site) withOffset(in isa.Inst, offset int) isa.Inst {
	in, ok := in.WithOffset(offset)
	if !ok {
		s.err = cmp.Or(s.err, fmt.Errorf("%v cannot hold the offset %d", in.Op, offset))
	}
	return in
}

// part returns count registers of a tuple, from its register first on. A constant serves for any part.
func (s *site) part(o isa.Operand, first, count int) isa.Operand {
	if o.Kind != isa.Register {
		return o
	}
	o.Reg, o.Width = o.Reg+isa.Reg(first), uint8(count)
	return o
}

// half returns the lower (0) or upper (1) half of a tuple.
func (s *site) half(o isa.Operand, i int) isa.Operand {
	width := int(o.Width) / 2
	return s.part(o, i*width, width)
}

func imm(value uint32) isa.Operand { return isa.Const(uint64(value)) }

// orderHalves returns an order in which neither half of a split instruction
// overwrites a source of the other. Each half is its destination, then its sources.
func orderHalves(lower, upper []isa.Operand) (first int, ok bool) {
	if !slices.ContainsFunc(upper[1:], lower[0].Overlaps) {
		return 0, true
	}
	return 1, !slices.ContainsFunc(lower[1:], upper[0].Overlaps)
}
