package equivalence

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/align"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A Pair is straight-line code of the input, and what one path of the output runs in its place.
type Pair struct {
	// Start and Next are the addresses in the input at which it begins, and at which the input goes on.
	Start, Next isa.Addr
	// Mode is the bank mode in which both sides begin.
	Mode   isa.Mode
	Input  []align.Original
	Output []align.Step
	// Stub says that the pair starts a kernel with the entry workaround.
	Stub bool
}

// Subject returns the address of the instruction that a finding about the whole pair names.
func (p *Pair) Subject() isa.Addr {
	subject := p.Start
	for i := len(p.Input) - 1; i >= 0; i-- {
		// A wait may change, but it is seldom what the change is about.
		if in := &p.Input[i]; !in.Kept && !doesNothing(&in.Inst) {
			subject = in.Addr
		}
	}
	return subject
}

// InputMode returns the bank mode in which Input[i] runs, and OutputMode the same for Output[i].
// The index may be the length, for the mode at the end.
func (p *Pair) InputMode(i int) isa.Mode {
	mode := p.Mode
	for n := range i {
		mode = nextMode(&p.Input[n].Inst, mode)
	}
	return mode
}

// OutputMode is InputMode for the output.
func (p *Pair) OutputMode(i int) isa.Mode {
	mode := p.Mode
	for n := range i {
		mode = nextMode(&p.Output[n].Inst, mode)
	}
	return mode
}

// mixedBanks gives each slot another bank, so that an operand that changes its slot is noticed.
const mixedBanks isa.Mode = 0xe4

// nextMode stands in mixedBanks for a mode that is not known.
func nextMode(in *isa.Inst, mode isa.Mode) isa.Mode {
	mode = in.NextMode(mode)
	if mode == isa.UnknownMode {
		return mixedBanks
	}
	return mode
}

func (p *Pair) forks() bool {
	return slices.ContainsFunc(p.Output, func(s align.Step) bool { return s.Role == align.Fork })
}

// cut appends the pairs that lie between the moved instructions that at selects.
// It cuts only where both sides have the same bank mode, and leaves out empty pairs.
func (p *Pair) cut(list []Pair, at func(*isa.Inst) bool) []Pair {
	piece := *p
	inMode, outMode := p.Mode, p.Mode
	firstIn, firstOut, i := 0, 0, 0
	for o := range p.Output {
		step := &p.Output[o]
		before := outMode
		outMode = nextMode(&step.Inst, outMode)
		if step.Role != align.Moved {
			continue
		}
		for ; i < len(p.Input) && !p.Input[i].Kept; i++ {
			inMode = nextMode(&p.Input[i].Inst, inMode)
		}
		if i == len(p.Input) || p.Input[i].Op != step.Op {
			break // The output has them in another order, so the rest stays in one piece.
		}
		moved := &p.Input[i].Inst
		if before == inMode && at(moved) {
			piece.Input, piece.Output, piece.Next = p.Input[firstIn:i], p.Output[firstOut:o], moved.Addr
			list = appendUnlessEmpty(list, piece)
			piece = Pair{Start: p.after(i), Mode: outMode}
			firstIn, firstOut = i+1, o+1
		}
		inMode = nextMode(moved, inMode)
		i++
	}
	piece.Input, piece.Output, piece.Next = p.Input[firstIn:], p.Output[firstOut:], p.Next
	return appendUnlessEmpty(list, piece)
}

// after returns the address of what the input runs after Input[i].
func (p *Pair) after(i int) isa.Addr {
	if i+1 < len(p.Input) {
		return p.Input[i+1].Addr
	}
	return p.Next
}

func appendUnlessEmpty(list []Pair, p Pair) []Pair {
	if len(p.Input)+len(p.Output) == 0 {
		return list
	}
	return append(list, p)
}

// doesNothing reports whether an instruction matters only to timing.
func doesNothing(in *isa.Inst) bool { return align.IsPadding(in) || in.Op == isa.S_CLAUSE }

// isEntryAccess reports whether an opcode can be the memory instruction that the entry workaround needs. These change no data.
func isEntryAccess(op isa.Op) bool { return op == isa.GLOBAL_PREFETCH_B8 || op == isa.GLOBAL_WB }
