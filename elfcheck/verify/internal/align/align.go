// Package align is the verifier's second stage. It walks the input and the
// output side by side from each entry, and pairs every instruction of the input
// with its copy, or a run of them with what runs in its place: a Region.
//
// Jumps that only serve the layout are followed and forgotten. So a sled, a
// pool, a gateway, an island, an inline replacement, dropped dead code and a
// copied function all come out alike, and no later stage knows which it was.
package align

import (
	"context"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Judge is told about each region. The walk knows neither errata nor what instructions mean.
type Judge interface {
	// MayChange reports whether an instruction of the input is a trigger.
	MayChange(*isa.Inst) bool
	// Try judges a region. Where one ends can be a guess, so one that has faults is tried with later ends too.
	Try(*Region) Score
	// Accept says that the region which was tried last stands.
	Accept(*Region)
}

// A Score counts what a Judge has against a region.
type Score struct {
	// Harmful counts the faults that change what the program does, and Needless the changes that have no reason.
	Harmful, Needless int
	Doubts            int
}

func (s Score) faulty() bool { return s.Harmful+s.Needless > 0 }

// Walk aligns an input that has been explored with an output that has not, and then explores the output.
// Its only error is that of ctx.
func Walk(ctx context.Context, in, out *image.Image, judge Judge) (*Alignment, error) {
	// In a sound output each instruction is walked about once. This is far more.
	const walksPerByte, least = 4, 1 << 22
	w := &walker{
		Alignment: newAlignment(in, out), ctx: ctx, judge: judge,
		pointers: map[isa.Addr]isa.Addr{}, jumpsByPointer: map[isa.Addr]isa.Addr{}, pointedTo: map[isa.Addr]bool{},
		budget: least + walksPerByte*int64(in.CodeSize()+out.CodeSize()),
	}
	w.run.walker, w.trace.walker, w.other.walker = w, w, w
	w.walkKernels()
	w.walkRelocations()
	functions := w.walkFunctions()
	w.walkDeadCode()
	w.doubtDerivedTargets()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	w.sort()
	out.Explore(functions)
	return w.Alignment, nil
}
