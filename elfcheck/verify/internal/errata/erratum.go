// Package errata says what a stepping cannot run, and so what a rewrite may and must change.
//
// An erratum is one value in one file of this package, and a line in a profile.
// Users add their own with an errata file, which Parse reads.
package errata

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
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

	// Meaning, if set, says what a replacement has to achieve. Without it, that is to do just what the instruction does.
	Meaning *equivalence.Meaning
	// Remains, if set, looks at an instruction where it stands, and returns the ways in which
	// it is at fault there, if any. Without it, the instruction is at fault wherever it can run.
	Remains func(m *image.Image, in *isa.Inst) []Fault
	// Stays says that the instruction itself may not change: the cure lies in what is around it.
	Stays bool
	// Custom says that a user wrote the erratum, so that nothing is known of the patches for it.
	Custom bool
	// ClearsMask says that the cure changes what the instruction does, by clearing its multicast mask.
	ClearsMask bool
}

// A Fault is one way in which an erratum applies to an instruction.
type Fault struct {
	// Certain is Yes, or Maybe if code that cannot be followed decides.
	Certain image.Answer
	// Form tells the erratum's faults apart in a word or two, and Detail says more in a clause. Either may be empty.
	Form, Detail string
	// Site is the instruction to patch, if that is another one.
	Site isa.Addr
}

// Faults returns the ways in which the erratum applies to an instruction that it matches.
func (e *Erratum) Faults(m *image.Image, in *isa.Inst) []Fault {
	if e.Remains == nil {
		return []Fault{{Certain: image.Yes}}
	}
	return e.Remains(m, in)
}

// Matches reports whether the erratum is about an instruction, judging by its bits alone.
func (e *Erratum) Matches(in *isa.Inst) bool {
	return (e.Ops == nil || hasOp(in, e.Ops)) && (e.Where == nil || e.Where(in))
}

func hasOp(in *isa.Inst, ops []isa.Op) bool {
	if in.Op == isa.V_DUAL {
		x, y, _ := in.Halves()
		return slices.Contains(ops, x.Op) || slices.Contains(ops, y.Op)
	}
	return slices.Contains(ops, in.Op)
}
