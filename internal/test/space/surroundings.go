package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Surrounding is a situation in which a patch can go wrong that is right elsewhere.
type Surrounding struct {
	Name string
	// Doc says what holds of the instruction under test.
	Doc string

	// group names the surroundings that exclude each other.
	group string
	// applies, if set, says which instructions can be in it.
	applies func(isa.Inst) bool
	// suits, if set, says for which instructions it matters so much that they get it more often.
	suits func(isa.Inst) bool
	add   func(*Scene)
	// isCostly is set if its kernels take many times longer to rewrite and verify.
	isCostly bool
}

// AppliesTo reports whether an instruction can be in the surrounding.
func (s *Surrounding) AppliesTo(in isa.Inst) bool { return s.applies == nil || s.applies(in) }

// Surroundings has them all, in the order in which they are put around an instruction.
var Surroundings = []*Surrounding{
	{Name: "high-bank", Doc: "every slot is in one bank other than 0", group: "banks", applies: namesVGPR, add: highBank},
	bankApart("src0", isa.SlotSrc0),
	bankApart("src1", isa.SlotSrc1),
	bankApart("src2", isa.SlotSrc2),
	bankApart("dst", isa.SlotDst),
	{Name: "clause", Doc: "it is in an s_clause", applies: fitsInClause, add: inClause},
	{Name: "look-alike", Doc: "the instruction before it sets its mask register, as an earlier patch would", applies: hasMask, suits: hasMask, add: lookAlike},
	{Name: "result-read", Doc: "the next vector instruction but for v_nop reads its result", group: "next", applies: writesVGPR, suits: needsSpacing, add: resultRead},
	{Name: "operand-overwritten", Doc: "the next vector instruction but for v_nop, maybe past a branch, writes one of its VGPRs", group: "next", applies: namesVGPR, suits: needsSpacing, add: operandOverwritten},
	{Name: "neighbour", Doc: "another trigger comes just before or after it", add: neighbour},
	{Name: "live-scc", Doc: "SCC is read after it", add: liveSCC},
	{Name: "live-vcc", Doc: "VCC is read after it", add: liveVCC},
	{Name: "live-operands", Doc: "the registers that it reads are read again after it", add: liveOperands},
	{Name: "loads-in-flight", Doc: "an earlier load is waited for only after it", add: loadsInFlight},
	{Name: "branch-target", Doc: "a branch leads straight to it", add: branchTarget},
	{Name: "loop", Doc: "it is in a loop", add: loop},
	{Name: "device-function", Doc: "it is in a function that is no kernel", add: func(s *Scene) { s.InFunction = true }},
	{Name: "second-kernel", Doc: "another kernel of the object has a trigger too", add: func(s *Scene) { s.Twice = true }},
	{Name: "tight-vgprs", Doc: "the largest workgroup would not fit with more VGPRs", group: "vgprs", add: tightVGPRs},
	{Name: "full-vgprs", Doc: "its kernel has at least 256 VGPRs", group: "vgprs", add: fullVGPRs},
	{Name: "full-sgprs", Doc: "its kernel has at least 102 SGPRs", add: fullSGPRs},
	{Name: "pool", Doc: "its function has no run of s_nop, and the end of the code is near", group: "room", add: func(*Scene) {}},
	{Name: "sled", Doc: "its function has a run of s_nop that cannot be reached", group: "room", add: sled},
	{Name: "live-nops", Doc: "its function has a run of s_nop that is executed", group: "room", add: liveNops},
	{Name: "far-pool", Doc: "the end of the code is beyond the reach of s_branch", group: "room", add: farPool, isCostly: true},
}

// SurroundingsOf returns those that apply to some form of an erratum.
func (s *Space) SurroundingsOf(erratum string) []*Surrounding {
	return slices.DeleteFunc(slices.Clone(Surroundings), func(surrounding *Surrounding) bool {
		return !slices.ContainsFunc(s.Forms(erratum), func(f Form) bool { return surrounding.AppliesTo(s.Example(f)) })
	})
}

// needsSpacing reports whether an instruction needs a patch only for what follows it.
func needsSpacing(in isa.Inst) bool { return isInteger(in.Op) }

const numBanks = isa.NumVGPRs / isa.BankSize

// allSlots returns the mode that has every slot in one bank.
func allSlots(bank int) isa.Mode { return isa.Mode(bank * 0b01010101) }

// moveBanks draws modes until the body is valid in one. Operands that cross a bank can make that impossible.
func (s *Scene) moveBanks(draw func() isa.Mode) {
	const tries = 8
	for range tries {
		mode := draw()
		if slices.ContainsFunc(s.Body, func(l Line) bool { return l.Label == "" && namesVGPR(l.Inst) && !isValid(l.Inst, mode) }) {
			continue
		}
		s.mode = mode
		for i := range s.Body {
			s.Body[i].Mode = mode
		}
		return
	}
}

func highBank(s *Scene) { s.moveBanks(func() isa.Mode { return allSlots(1 + s.rng.IntN(numBanks-1)) }) }

func bankApart(name string, slot isa.Slot) *Surrounding {
	add := func(s *Scene) {
		s.moveBanks(func() isa.Mode {
			banks := s.rng.Perm(numBanks)
			mode := allSlots(banks[1])
			if oneIn(s.rng, 3) { // The others then differ among themselves too.
				for other := range isa.NoSlot {
					mode = mode.WithBank(other, pick(s.rng, banks[1:]...))
				}
			}
			return mode.WithBank(slot, banks[0])
		})
	}
	return &Surrounding{Name: name + "-bank-apart", Doc: "no other slot has the bank of " + name, group: "banks", applies: namesVGPR, add: add}
}

func inClause(s *Scene) {
	other := s.Site
	if other.Operand(isa.Dst, 0).IsVGPR() && other.Family == isa.Global {
		other = globalLoad(s.spareVGPR(), s.spareVGPR())
	}
	if oneIn(s.rng, 2) {
		s.Body = slices.Insert(s.Body, 0, s.line(other))
	} else {
		s.Body = append(s.Body, s.line(other))
	}
	s.Body[0].OpensClause = true
}

func branchTarget(s *Scene) {
	target := s.newLabel("site")
	if len(s.Before) == 0 {
		s.prepend(s.filler())
	}
	s.Before = append(s.Before, target)
	s.prepend(branch(pick(s.rng, isa.S_CBRANCH_SCC0, isa.S_CBRANCH_SCC1, isa.S_CBRANCH_EXECZ), target))
}

func loop(s *Scene) {
	top, counter := s.newLabel("loop"), s.spareSGPR().Operand()
	s.prepend(Line{Inst: isa.Encode(isa.S_MOV_B32, counter, isa.Const(4))}, top)
	s.append(
		Line{Inst: isa.Encode(isa.S_SUB_CO_U32, counter, counter, isa.Const(1))},
		branch(isa.S_CBRANCH_SCC0, top))
}

// sledLength is too short for any replacement, or just about enough for one, or enough for the longest.
func (s *Scene) sledLength() int { return pick(s.rng, 2+s.rng.IntN(14), 8+s.rng.IntN(56), 256) }

func sled(s *Scene) { s.Sled = s.sledLength() }

func liveNops(s *Scene) {
	nops := Line{Inst: isa.Nop(0), Copies: s.sledLength()}
	if oneIn(s.rng, 3) {
		s.prepend(nops)
	} else {
		s.append(nops)
	}
}

func farPool(s *Scene) {
	s.Far = true
	// Padding within reach can hold a long jump, for which a short instruction has no room.
	if oneIn(s.rng, 2) {
		past := s.newLabel("past")
		s.append(branch(isa.S_BRANCH, past), Line{Inst: isa.Nop(0), Copies: 8 + s.rng.IntN(32)}, past)
	}
}
