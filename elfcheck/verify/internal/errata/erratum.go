// Package errata says what a stepping cannot run, and so what a rewrite may and must change.
//
// An erratum is one value in one file of this package, and a line in a profile.
// Users add their own with an errata file, which Parse reads.
package errata

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// An Erratum is a kind of instruction that must not stay as it is.
type Erratum struct {
	// Name is one word. Users store it, as the kind of the finding that the instruction is still there.
	Name string
	// Why says what goes wrong if it stays.
	Why string

	// Ops has the opcodes that it is about; a dual instruction counts as both its halves. Nil means any.
	Ops []isa.Op
	// Where, if set, narrows that to some forms.
	Where func(in *isa.Inst) bool
}

// Matches reports whether the erratum is about an instruction, judging by its bits alone.
func (e *Erratum) Matches(in *isa.Inst) bool {
	return (e.Ops == nil || hasOp(in, e.Ops)) && (e.Where == nil || e.Where(in))
}

func hasOp(in *isa.Inst, ops []isa.Op) bool {
	if x, y, dual := in.Halves(); dual {
		return slices.Contains(ops, x.Op) || slices.Contains(ops, y.Op)
	}
	return slices.Contains(ops, in.Op)
}
