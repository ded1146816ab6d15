package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// assemble encodes the replacement with the waits that it needs, of which there
// are three kinds: for the code before it, between its own steps, and for the code after it.
func (s *site) assemble() error {
	if len(s.steps) == 1 && s.isOriginalAgain(&s.steps[0]) {
		s.out.add(s.steps[0].Inst)
		return nil
	}
	var original use
	original.set(&s.original, s.mode)
	uses := s.out.usesOf(s.steps)
	s.out.addFence(s.fenceBefore(&original, uses))
	var left pending
	if err := s.assembleSteps(uses, &left); err != nil {
		return err
	}
	s.out.switchMode(s.mode)
	s.out.addFence(s.fenceAfter(&original, &left))
	return nil
}

// isOriginalAgain reports whether a step has the hazards of the original, all of which the input has waited for.
func (s *site) isOriginalAgain(st *step) bool {
	if st.Op != s.original.Op || st.mode != s.mode {
		return false
	}
	reads, writes := st.Regs(st.mode)
	oldReads, oldWrites := s.original.Regs(s.mode)
	return reads == oldReads && writes == oldWrites
}

// fenceBefore covers each use of a register that the original does not make in the
// same way. It assumes that any instruction which can share the wave has only just been issued.
func (s *site) fenceBefore(original *use, uses []use) (f fence) {
	// No load is still writing what the original reads or computes.
	landed := original.reads
	if !original.unit.isMemory() {
		landed.Union(&original.writes)
	}
	for i := range uses {
		u := uses[i]
		if u.unit == original.unit {
			u.reads.Subtract(&original.reads)
			u.reads.Subtract(&original.writes)
			u.writes.Subtract(&original.writes)
		}
		if u.reads.IsEmpty() && u.writes.IsEmpty() {
			continue
		}
		f = f.and(s.scalarFenceBefore(&u))
		if u.touches(&allVGPRs) {
			f = f.and(s.vectorFenceBefore(&u, &landed))
		}
		if u.unit == vectorMemory && isAtomic(&s.steps[i].Inst) && !isAtomic(&s.original) {
			f.replay = true
		}
	}
	return f
}

func (s *site) scalarFenceBefore(u *use) (f fence) {
	for r := range without(u.writes, &allVGPRs).All() {
		f.replay = f.replay || s.scratch.scope(s.original.Addr).replayed.Has(r)
	}
	// s_barrier_signal_isfirst writes SCC late.
	f.scalarLoads = s.electsWave && (u.reads.Has(isa.SCC) || u.writes.Has(isa.SCC))
	return f
}

func (s *site) vectorFenceBefore(u *use, landed *isa.RegSet) fence {
	u.reads.Intersect(&allVGPRs)
	u.writes.Intersect(&allVGPRs)
	around := s.scratch.vectorRoom(s.scratch.scope(s.original.Addr)).pending
	f := around.fenceFor(u, s.expertMode)
	f.vectorLoads = u.touches(without(around.loading, landed))
	return f
}

// assembleSteps leaves in left what is still pending after the last step.
func (s *site) assembleSteps(uses []use, left *pending) error {
	branched := false
	// A v_cmpx may have been the last vector instruction, unless the original has had to rule that out.
	afterCmpx := !isPermlane(&s.original)
	for i := range s.steps {
		st, u := &s.steps[i], &uses[i]
		f := left.fenceFor(u, s.expertMode)
		if u.unit == vectorMemory && isAtomic(&st.Inst) && !left.replayed.IsEmpty() {
			f.replay = true
		}
		count := s.out.count
		s.out.addFence(f)
		left.pass(f)
		if afterCmpx && isPermlane(&st.Inst) {
			if err := s.out.touchSource(st); err != nil {
				return err
			}
		}
		s.out.addStep(st, u.unit)
		if branched && s.out.count != count+1 {
			return errors.New("a wait or a bank switch is needed after a branch of the replacement, and would move its target")
		}
		branched = branched || st.Flow() != isa.Next
		if u.unit.takesSlot() {
			left.pass(fence{slots: 1})
			afterCmpx = u.writes.Has(isa.ExecLo) || afterCmpx && st.Op == isa.V_NOP
		}
		left.issue(&st.Inst, u)
	}
	return nil
}

// fenceAfter waits for whatever the replacement leaves pending and the original did not.
func (s *site) fenceAfter(original *use, left *pending) (f fence) {
	if original.unit.replays() {
		left.replayed.Subtract(&original.reads)
	}
	f.replay = !left.replayed.IsEmpty()
	if original.unit.isMemory() {
		left.loading.Subtract(&original.writes)
	}
	f.vectorLoads = left.loading.Overlaps(&allVGPRs)
	f.scalarLoads = !without(left.loading, &allVGPRs).IsEmpty()
	// Later waits of expert mode count instructions, and know nothing of these.
	usesVGPRs := !left.inALU.IsEmpty() || !left.memorySources.IsEmpty()
	f.expert = s.expertMode && len(s.steps) > 1 && usesVGPRs
	f.slots = max(left.trans.slots, s.matrixSlotsAfter(original, &left.matrix))
	return f
}

func (s *site) matrixSlotsAfter(original *use, busy *busyUnit) int {
	if busy.slots == 0 || s.steps[0].Op == s.original.Op {
		return 0
	}
	strangers := without(busy.sources, &original.reads)
	strangers.Union(&busy.results)
	strangers.Subtract(&original.writes)
	if !strangers.IsEmpty() {
		return busy.slots
	}
	// Code for B0 may leave fewer slots than A0 needs.
	return s.missingSlots(&s.original, original, busy.slots-1)
}
