package align

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Region is a run of the input's instructions, and what the output runs in its place.
// Both programs are in step before it and after it. Its slices are reused for the next region.
type Region struct {
	// Start is the address in the input at which the region begins, and Next that of the
	// input's instruction that runs after it. Ask what is known at Start, and what is live at Next.
	Start, Next isa.Addr
	// OutStart and OutNext are the same two points in the output.
	OutStart, OutNext isa.Addr
	// Modes has the bank modes in which the region can begin, on both sides.
	Modes image.Modes
	// Input is straight-line code, in the order in which it runs. It is empty where the
	// output only adds something, and may have several triggers and their neighbours.
	Input []Original
	// Paths has every way through the output. There is one, unless the replacement branches.
	Paths []Path
	// Entry says that the region is the first thing that a kernel runs.
	Entry bool
	// Landing says that a branch, a call, a pointer or a symbol has led straight to the region.
	Landing bool
	// Dead says that nothing is known to lead to the region.
	Dead bool

	// traced is the first path with its jumps.
	traced []traced
}

// An Original is an instruction of the input.
type Original struct {
	isa.Inst
	// Trigger says that the instruction may change.
	Trigger bool
	// Kept says that the first path has the same instruction. It is false for a trigger.
	Kept bool
}

// A Path is one way through a replacement. Jumps that only serve the layout are left out.
type Path struct{ Steps []Step }

// A Step is an instruction that the output runs in a region.
type Step struct {
	isa.Inst
	Role Role
	// Taken says, of a Fork, that this path takes the branch.
	Taken bool
}

// A Role is what a step is for.
type Role uint8

// The roles.
const (
	// Own is the rewriter's work. A trigger that the replacement repeats counts as that.
	Own Role = iota
	// Moved is an instruction of Region.Input that is no trigger, unchanged.
	Moved
	// Route computes or tests the address of a long jump. All that matters
	// of it is that the registers that it writes lose their values.
	Route
	// Fork is a conditional branch whose two sides both stay in the region.
	Fork
)

// Trail returns every instruction that the output runs in the region, the jumps too, for showing it.
func (r *Region) Trail() []isa.Inst {
	trail := instructions(r.traced)
	for _, path := range r.Paths[1:] {
		for _, step := range path.Steps {
			if !slices.Contains(trail, step.Inst) {
				trail = append(trail, step.Inst)
			}
		}
	}
	return trail
}

func instructions(passed []traced) []isa.Inst {
	list := make([]isa.Inst, len(passed))
	for i := range passed {
		list[i] = passed[i].Inst
	}
	return list
}

// Subject returns the address of the input's instruction that a finding about the
// whole region names: its first trigger, or else the first that is gone, or else its start.
func (r *Region) Subject() isa.Addr {
	for i := range r.Input {
		if r.Input[i].Trigger {
			return r.Input[i].Addr
		}
	}
	if lost := r.Lost(); lost != nil {
		return lost.Addr
	}
	return r.Start
}

// Lost returns the first instruction that is no trigger and that the output does not run, or nil.
func (r *Region) Lost() *Original {
	for i := range r.Input {
		if in := &r.Input[i]; !in.Trigger && !in.Kept {
			return in
		}
	}
	return nil
}

// losesCode reports whether the output lacks more of the region than waits.
func (r *Region) losesCode() bool {
	return slices.ContainsFunc(r.Input, func(in Original) bool { return !in.Trigger && !in.Kept && !in.Op.IsWait() })
}

// HasTrigger reports whether the region has an instruction that may change.
func (r *Region) HasTrigger() bool {
	for i := range r.Input {
		if r.Input[i].Trigger {
			return true
		}
	}
	return false
}
