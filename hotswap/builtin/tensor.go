package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A tensor load with a multicast mask hangs A0, so it runs with the mask cleared.
var maskTensor = patch{
	name:    "tensor_mask",
	ops:     []isa.Op{isa.TENSOR_LOAD_TO_LDS},
	carries: allModifiers,
	apply:   func(s *site) error { return s.withTensorMask(s.clearTensorMask) },
}

// withTensorMask calls wrap with the mask's register, unless that is clear already.
func (s *site) withTensorMask(wrap func(mask isa.Reg) error) error {
	mask := s.operand(isa.Src1).Reg
	if !mask.IsSGPR() {
		return errors.New("the second descriptor group is not in SGPRs")
	}
	if s.maskIsClear(mask) {
		return nil
	}
	for _, other := range []isa.Role{isa.Src0, isa.Src2, isa.Src3} {
		if s.operand(other).Overlaps(mask.Operand()) {
			return errors.New("the register with the mask is in another descriptor group too")
		}
	}
	return wrap(mask)
}

func (s *site) clearTensorMask(mask isa.Reg) error {
	if s.plainlyDead(s.in.End(), mask) {
		return s.clearDeadMask(mask)
	}
	// Saving the mask is cheaper than proving it dead, unless that takes a borrowed register.
	saved, err := s.sgprCounted(belowVCC)
	if err != nil {
		if !s.scratch.liveness().at(s.in.End()).live.Has(mask) {
			return s.clearDeadMask(mask)
		}
		if saved, err = s.borrowSGPR(); err != nil {
			return err
		}
	}
	if s.log != nil {
		s.log.printf("tensor_load_to_lds: %v live, save/restore via %v", mask, saved)
	}
	s.emit(move(saved, mask), clearMask(mask), s.in, move(mask, saved))
	return nil
}

func (s *site) clearDeadMask(mask isa.Reg) error {
	if s.log != nil {
		s.log.printf("tensor_load_to_lds: %v dead, no save/restore needed", mask)
	}
	s.emit(clearMask(mask), s.in)
	return nil
}
