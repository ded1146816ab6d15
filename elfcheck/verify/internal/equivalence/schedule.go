package equivalence

import (
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// A schedule says which samples a program gets. The plain ones come first, then those at
// the program's constants, then those with any edge values, and last the directed ones.
type schedule struct {
	// general counts all but the directed ones.
	general, atConstants int
	// directed counts those that go through the edges of a Conversion, each lane standing for stride of them.
	directed, stride int
	// thin enables fewer lanes after the plain samples, since an access costs time for each.
	thin bool
}

// A care is how hard to look at a program.
type care uint8

const (
	usual care = iota
	// brief is for one of many that are nearly alike.
	brief
	// closer is for new arithmetic, where a fault in rounding or in a carry may show at one value in thousands.
	closer
)

// careFor takes the number of programs that differ from p only in constants and modifiers, and have been right.
func (c *Comparer) careFor(p *program, timesSeen int) care {
	const timesToKnow, mostCloserLooks = 4, 16
	switch {
	case timesSeen >= timesToKnow:
		return brief
	case timesSeen == 0 && p.replacesArithmetic() && c.closerLooks < mostCloserLooks:
		c.closerLooks++
		return closer
	}
	return usual
}

// scheduleFor spends few samples on code that only moves data, and most on
// scalar arithmetic, where a sample tries one value and not one for each lane.
func scheduleFor(p *program, how care) schedule {
	s := schedule{general: 16, stride: 1}
	switch {
	case p.computes && len(p.matrices) > 0:
		s.general = 32
	case p.computes && p.usesLanes:
		s.general = 128
	case p.computes:
		s.general = 1024
	}
	switch how {
	case usual:
	case brief:
		s.shorten(p)
	case closer:
		s.general *= 16
	}
	if p.computes {
		lanes := 1
		if p.usesLanes {
			lanes = machine.NumLanes
		}
		s.atConstants = min((waysAtConstant*len(p.constants)+lanes-1)/lanes, s.general/2)
	}
	for _, c := range p.conversions {
		s.directed = max(s.directed, c.NumEdges()/(machine.NumLanes*s.stride)+1)
	}
	return s
}

// replacesArithmetic reports whether the output computes in place of an instruction of the ALU.
// WMMAs and Conversions have samples of their own.
func (p *program) replacesArithmetic() bool {
	isALU := func(op operation) bool { return op.role == own && !AccessesMemory(op.inst) }
	return p.computes && len(p.matrices)+len(p.conversions) == 0 && slices.ContainsFunc(p.in.operations, isALU)
}

func (s *schedule) shorten(p *program) {
	const share, most = 8, 64
	lines := slices.Concat(p.in.operations, p.out.operations)
	s.general, s.stride = min(max(s.general/share, numPlainSamples), most), share
	s.thin = slices.ContainsFunc(lines, func(op operation) bool { return AccessesMemory(op.inst) })
	if !slices.ContainsFunc(lines, mayTreatLanesApart) {
		s.general = 1
	}
}

// mayTreatLanesApart is false for a line of which one lane shows all that its constants and modifiers do.
func mayTreatLanesApart(op operation) bool {
	name := op.inst.Mnemonic()
	isTransfer := strings.Contains(name, "_load_") || strings.Contains(name, "_store_")
	isPlain := AccessesMemory(op.inst) && isTransfer && !op.opaque && op.meaning.allowsAnyState()
	return op.role != idle && op.role != route && !isPlain
}
