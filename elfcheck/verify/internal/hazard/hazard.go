// Package hazard finds the gfx1250 hazards that a rewrite has introduced.
//
// A hazard is a pair of instructions that the hardware does not keep apart by
// itself. The first leaves something pending, and the second may not run until
// a wait, or enough other instructions, have come between. Each [Hazard] is a
// small state machine that puts marks on registers, and one walk runs them all
// along every path. docs/hazards.md describes them.
package hazard

import (
	"math/bits"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Hazard is one way in which an instruction can come too soon after another.
type Hazard struct {
	// Kind names the hazard in reports. Users store it, so it never changes.
	Kind string
	// Problem says what the second instruction does. In it, {reg} stands for
	// the register and {first} for the instruction that came before.
	Problem string
	// Remedy says what removes the hazard.
	Remedy string

	// starts has the instructions that step must see even if nothing is pending.
	starts class
	// heeds, if set, saves time while something is pending. Then step sees only the instructions
	// that it has, and those that use a marked register, or if guardsWrites is set, write one.
	heeds        class
	guardsWrites bool
	// lifetime is the age at which a mark is gone, or zero if only a wait ends it.
	lifetime int
	// step reports what in does too soon, and then updates the marks.
	step func(p *pending, in *inst)

	// number is its place in all, and kindNumber that of the first hazard there with the same Kind.
	number, kindNumber uint8
}

// A set has a bit for each hazard, by its place in all.
type set uint32

const mostHazards = 32

// first returns the place of the first hazard in s.
func (s set) first() int { return bits.TrailingZeros32(uint32(s)) % mostHazards }

const everyHazard set = 1<<len(all) - 1

// all lists every hazard.
var all = [...]*Hazard{
	&vectorLoadInFlight, &ldsLoadInFlight, &scalarLoadInFlight, &barrierResultInFlight,
	&vectorSourceOverwritten, &scalarSourceOverwritten, &atomicAfterAccess, &scalarRunOverwritesSource,
	&matrixResultUsed, &matrixResultIntoF32Matrix, &matrixSourceOverwritten, &matrixAddendOverwritten,
	&transcendentalResultRead, &transcendentalSourceOverwritten, &permlaneAfterCmpx,
	&scratchBaseRead, &scratchBaseHighHalf,
	&statusRead, &asyncBarrierArrive, &modeWrite, &bankSwitchLost, &clauseBroken,
	&expertVectorResult, &expertTranscendentalResult, &expertVectorSource, &expertLDSSource, &expertMemorySource,
}

func init() {
	for i, h := range all {
		h.number = uint8(i)
		h.kindNumber = uint8(slices.IndexFunc(all[:], func(other *Hazard) bool { return other.Kind == h.Kind }))
	}
}

// A Doubt is a reason why a hazard may not be real. Lesser doubts come first.
type Doubt uint8

// The doubts.
const (
	Certain Doubt = iota
	// acrossBranch is a replay hazard with a branch in it. LLVM 22 sees it and
	// later versions do not. Every detour has a branch, so it counts as certain,
	// and matters only when a rewrite removes the branch.
	acrossBranch
	LaterLLVMClears
	LLVM22Misses
	RewritersOmit
	WaitsForALU
	UnknownBank
	UnknownOpcode
	OtherCaller
	InputWasCloseToo
)

func (d Doubt) String() string {
	return [...]string{
		LaterLLVMClears:  "LLVM 22 waits here, but later versions take an instruction between the two for a wait",
		LLVM22Misses:     "LLVM 22 allows this, though later work by AMD does not",
		RewritersOmit:    "LLVM waits here, but AMD's rewriters do not",
		WaitsForALU:      "a wait for the ALU lies between the two, which LLVM does not count",
		UnknownBank:      "the VGPR banks are not known",
		UnknownOpcode:    "an unknown instruction lies between the two",
		OtherCaller:      "the two may belong to different calls of one function",
		InputWasCloseToo: "the input may have had this hazard too",
	}[d]
}

// A Finding is one hazard at one instruction.
type Finding struct {
	*Hazard
	// First is the instruction that left Reg pending, and Second the one that comes too soon.
	First, Second isa.Addr
	// Reg has a meaning only if the hazard's Problem names it.
	Reg   isa.Reg
	Doubt Doubt
}
