package builtin

import (
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// splitDual is in force when some patch names a mnemonic that can be half of a
// dual instruction. The halves become two instructions, which are patched like any other.
var splitDual = patch{name: "dual", carries: allModifiers, apply: func(s *site) error {
	dual := s.in
	first, second, _ := dual.Halves()
	if s.index.of(first.Op) == nil && s.index.of(second.Op) == nil {
		return nil
	}
	firstReads, firstWrites := first.Regs(s.mode)
	secondReads, secondWrites := second.Regs(s.mode)
	if firstWrites.Overlaps(&secondReads) {
		if secondWrites.Overlaps(&firstReads) {
			return errors.New("each half overwrites a source of the other")
		}
		first, second = second, first
	}
	start, patched := len(s.steps), false
	for _, half := range [...]isa.Inst{first, second} {
		var err error
		if s.in, err = half.Unpair(s.mode); err != nil {
			return err
		}
		emitted, err := s.applyPatch()
		if err != nil {
			return fmt.Errorf("%s: %w", s.index.of(s.in.Op).name, err)
		}
		if !emitted {
			s.emit(s.in)
		}
		patched = patched || emitted
	}
	if s.in = dual; !patched {
		s.steps = s.steps[:start]
	}
	return nil
}}
