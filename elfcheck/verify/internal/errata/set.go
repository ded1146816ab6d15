package errata

import (
	"fmt"
	"iter"
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Task is what a rewriter was asked to do, and by which account.
type Task struct {
	// ToA0 asks for the cure of every erratum of the Profile, and StrictB0 for that of B0's tensor mask.
	ToA0, StrictB0 bool
	Profile        *Profile
	// Triggers names more instructions that may change, as forName takes them.
	Triggers []string
}

// Declared is the name of the errata that stand for a Task's Triggers.
const Declared = "declared"

// A Set is the errata that apply to one rewrite.
type Set struct {
	// required has the errata that have to be cured, and optional those whose instructions may just as well stay.
	required, optional index
	// masks is nil unless tensor masks have to be cleared for good.
	masks *ClearedMasks
}

// NewSet fails only for a trigger that names no instruction.
func NewSet(t Task) (*Set, error) {
	s := &Set{}
	switch {
	case t.ToA0:
		s.required.add(t.Profile.Errata...)
		// Without its erratum, nothing excuses a cure that changes what an instruction does.
		s.optional.add(slices.DeleteFunc(slices.Clone(t.Profile.Dropped), func(e *Erratum) bool { return e.ClearsMask })...)
	case t.StrictB0:
		s.required.add(&tensorMaskB0)
		s.optional.add(&sClause) // A clause cannot hold the branch to a replacement.
	}
	for _, name := range t.Triggers {
		e, err := forName(name)
		if err != nil {
			return nil, fmt.Errorf("trigger %w", err)
		}
		e.Name = Declared
		s.optional.add(e)
	}
	if slices.Contains(s.required.all, &tensorMask) {
		s.masks = &ClearedMasks{harmless: map[maskAt]bool{}}
	}
	return s, nil
}

// Required yields the errata that are about an instruction, and have to be cured.
func (s *Set) Required(in *isa.Inst) iter.Seq[*Erratum] { return s.required.matching(in) }

// IsDeclared reports whether an instruction is one of the Task's Triggers.
func (s *Set) IsDeclared(in *isa.Inst) bool {
	for e := range s.optional.matching(in) {
		if e.Name == Declared {
			return true
		}
	}
	return false
}

// Trigger returns the first erratum that lets an instruction be replaced, or nil.
func (s *Set) Trigger(in *isa.Inst) *Erratum {
	for _, errata := range [...]*index{&s.required, &s.optional} {
		for e := range errata.matching(in) {
			if !e.Stays {
				return e
			}
		}
	}
	return nil
}

// MayChange reports whether an instruction of the input is a trigger, or can be edited to cure one.
func (s *Set) MayChange(input *image.Image, in *isa.Inst) bool {
	return s.Trigger(in) != nil || s.masks != nil && s.ClearedMasks(input).mayEdit(in)
}

// Meaning returns what the replacement of an instruction has to achieve, or nil if that is to do the same.
func (s *Set) Meaning(in *isa.Inst) *equivalence.Meaning {
	if e := s.Trigger(in); e != nil {
		return e.Meaning
	}
	return nil
}

// ClearedMasks returns nil unless a rewrite of the input may leave tensor masks cleared.
func (s *Set) ClearedMasks(input *image.Image) *ClearedMasks {
	if s.masks != nil {
		s.masks.in = input
	}
	return s.masks
}

// An index finds the errata that are about an instruction without asking each.
type index struct {
	all []*Erratum
	// mayMatch has an entry for each opcode up to the last that an erratum names.
	mayMatch []bool
	// matchesAny says that some erratum names no opcodes.
	matchesAny bool
}

func (x *index) add(errata ...*Erratum) {
	for _, e := range errata {
		x.all = append(x.all, e)
		x.matchesAny = x.matchesAny || e.Ops == nil
		for _, op := range e.Ops {
			x.mayMatch = append(x.mayMatch, make([]bool, max(0, int(op)+1-len(x.mayMatch)))...)
			x.mayMatch[op] = true
		}
	}
}

func (x *index) matching(in *isa.Inst) iter.Seq[*Erratum] {
	return func(yield func(*Erratum) bool) {
		isNamed := in.Op == isa.V_DUAL || int(in.Op) < len(x.mayMatch) && x.mayMatch[in.Op]
		if !isNamed && !x.matchesAny {
			return
		}
		for _, e := range x.all {
			if (isNamed || e.Ops == nil) && e.Matches(in) && !yield(e) {
				return
			}
		}
	}
}
