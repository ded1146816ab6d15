package align

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/finding"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// onlyTarget returns where an instruction of the input jumps or calls, if that is one known place.
func (w *walker) onlyTarget(in *isa.Inst) (isa.Addr, bool) {
	if _, to, direct := w.in.Transfer(in); direct {
		return to, true
	}
	if jump := w.indirect(in); jump != nil && len(jump.Targets) == 1 && !jump.Open && !jump.Returns {
		return jump.Targets[0].Addr, true
	}
	return 0, false
}

func (w *walker) indirect(in *isa.Inst) *image.Indirect {
	if id := w.in.BlockAt(in.Addr); id != image.NoBlock {
		return w.in.Indirect(id)
	}
	return nil
}

func isJump(in *isa.Inst) bool { return in.Flow() == isa.Branch || in.Flow() == isa.IndirectJump }
func isCall(in *isa.Inst) bool { return in.Flow() == isa.Call || in.Flow() == isa.IndirectCall }

// opposite returns the branch that is taken when op is not.
func opposite(op isa.Op) isa.Op {
	for _, both := range [...][2]isa.Op{
		{isa.S_CBRANCH_SCC0, isa.S_CBRANCH_SCC1}, {isa.S_CBRANCH_VCCZ, isa.S_CBRANCH_VCCNZ}, {isa.S_CBRANCH_EXECZ, isa.S_CBRANCH_EXECNZ},
	} {
		if op == both[0] {
			return both[1]
		}
		if op == both[1] {
			return both[0]
		}
	}
	return op
}

// sameTransfer reports whether is, in the output, can stand for control flow of the input. Where
// they lead is checked by walking on. computed says that the rewriter has made the address in is.
func (w *walker) sameTransfer(was, is *isa.Inst, computed bool) bool {
	switch {
	case is.Size == 0:
		return false
	case was.Flow() == isa.CondBranch:
		return is.Op == was.Op || is.Op == opposite(was.Op)
	case was.Flow() == isa.Branch:
		return is.Flow() == isa.Branch
	case isCall(was) && isCall(is) && (is.Flow() == isa.Call || computed):
		return was.Operand(isa.Dst, 0) == is.Operand(isa.Dst, 0) && !w.isGatewayCall(is)
	}
	return was.Words == is.Words && !computed
}

// isGatewayCall reports whether a call of the output leads to code that at once makes a jump of its return address.
func (w *walker) isGatewayCall(call *isa.Inst) bool {
	const maxHops = 1 << 12
	in := *call
	for range maxHops {
		to, direct := in.Target()
		if !direct || in.Flow() == isa.CondBranch || !w.out.Decode(&in, to) {
			break
		}
	}
	link := call.Operand(isa.Dst, 0).Reg
	return in.Op == isa.S_ADD_NC_U64 && in.Operand(isa.Dst, 0).Reg == link && in.Operand(isa.Src0, 0).Reg == link
}

// passTransfer passes control flow of the input, and reports whether the straight line goes on.
func (w *walker) passTransfer(was, is *isa.Inst) bool {
	computed := w.computed
	w.computed = 0
	to, single := w.onlyTarget(was)
	outTo, direct := is.Target()
	switch {
	case was.Op == isa.S_CODE_END || was.Op == isa.V_ILLEGAL:
		return false // the input runs off its end, so the output may do anything
	case w.sameTransfer(was, is, computed != 0):
	case isJump(was) && single && is.Flow() == isa.Branch:
	case isJump(was) && single && to != was.Addr && !w.atEntry():
		// The output gets there by a long jump, or has the target next.
		w.in.MarkPaired(was.Addr)
		e := newEdge(pair{to, is.Addr}, Control, finding.At(w.in, was.Addr))
		e.home, e.owesAddPC = w.home, w.owesAddPCAfter(was, is)
		w.push(e)
		return false
	case was.Flow() == is.Flow() && was.Flow() == isa.CondBranch && !w.isTrigger(was.Addr):
		w.fault(changedBranch, "it has become %v", *is)
	default:
		return w.passRegion()
	}
	if computed != 0 {
		outTo, direct = computed, true
	}
	switch {
	case was.Flow() == isa.CondBranch:
		w.passConditional(was, is)
		return true
	case direct && single && isJump(was):
		e := w.branchEdge(to, outTo)
		e.owesAddPC = w.owesAddPCAfter(was, is)
		if next, _ := w.out.Fetch(outTo); next.Flow() == isa.Branch && w.at.shift() != w.home {
			e.home = w.home // this is a detour's way back, and the input's jump comes next
		}
		w.push(e)
	case direct && single:
		w.branchTo(to, outTo)
	case direct:
		jump := w.indirect(was)
		known := jump != nil && !jump.Open
		w.lose(finding.WrongUnless(!known), changedBranch, was.Addr, "it has become %v, but is not known to have only one target", *is)
	default:
		if jump := w.indirect(was); jump != nil {
			w.followTables(jump)
		}
	}
	w.keep(was, is)
	w.suspect, w.previous.Size = false, 0
	return was.Flow().FallsThrough() && !w.isLastCall(was)
}

// isLastCall reports whether in ends its function by calling one that never returns. Anything may be laid out after it.
func (w *walker) isLastCall(in *isa.Inst) bool {
	return isCall(in) && !w.in.CallReturns(in.Addr) && w.in.EndsFunction(in)
}

// owesAddPCAfter reports whether the input has run an s_add_pc_i64 that the output has yet to come to, once a jump is passed.
func (w *walker) owesAddPCAfter(was, is *isa.Inst) bool {
	owed := was.Op == isa.S_ADD_PC_I64 || w.owesAddPC && w.at == w.to
	return owed && is.Op != isa.S_ADD_PC_I64
}

func (w *walker) fault(kind finding.Kind, format string, args ...any) {
	is, _ := w.out.Fetch(w.at.out)
	f := finding.New(finding.Wrong, kind, finding.At(w.in, w.at.in), format, args...)
	w.Faults = append(w.Faults, Fault{Finding: f, Trail: []isa.Inst{is}})
}

// passConditional passes a conditional branch. The output may have turned it round, as it must to skip a long jump.
func (w *walker) passConditional(was, is *isa.Inst) {
	to, _ := was.Target()
	outTo, _ := is.Target()
	// Each has the pair for when the input's branch is taken, and then for when it is not.
	straight, turned := [2]pair{{to, outTo}, {was.End(), is.End()}}, [2]pair{{to, is.End()}, {was.End(), outTo}}
	likeness := func(arms [2]pair) int { return w.likeness(arms[0]) + w.likeness(arms[1]) }
	isTurned := is.Op == opposite(was.Op)
	switch {
	case isTurned && likeness(straight) > likeness(turned):
		w.fault(invertedBranch, "it has become %v, with the same target", *is)
		isTurned = false
	case is.Op == was.Op && w.skipsJump(is) && likeness(straight) == 0 && likeness(turned) > 0:
		w.fault(invertedBranch, "%v skips a jump to the old target, but has the old condition", *is)
		isTurned = true
	}
	arms, from := straight, finding.At(w.in, was.Addr)
	if isTurned {
		arms = turned
	}
	w.branchTo(arms[0].in, arms[0].out)
	w.keep(was, is)
	w.suspect, w.previous.Size = false, 0
	if next := arms[1]; next != w.at {
		w.advance(next)
		w.edge, w.suspect = edge{to: next, from: from, source: is.Addr, home: w.home}, w.out.Paired(next.out)
	}
}

// branchesAlike reports whether a conditional branch of the output seems to lead where one of the input does, either way round.
func (w *walker) branchesAlike(was, is *isa.Inst) bool {
	to, _ := was.Target()
	outTo, _ := is.Target()
	if is.Op != was.Op {
		return w.seemsInStep(pair{to, is.End()}) && w.seemsInStep(pair{was.End(), outTo})
	}
	return w.seemsInStep(pair{to, outTo}) && w.seemsInStep(pair{was.End(), is.End()})
}

func (w *walker) seemsInStep(at pair) bool {
	was, _ := w.in.Fetch(at.in)
	return w.likeness(at) > 0 || was.Flow() != isa.Next || w.isTrigger(at.in)
}

// skipsJump reports whether a branch of the output leads just past an unconditional jump that is not the input's.
func (w *walker) skipsJump(branch *isa.Inst) bool {
	const longestJump = 40 // bytes, with a marker
	to, _ := branch.Target()
	if to <= branch.End() || to-branch.End() > longestJump {
		return false
	}
	last, _ := w.out.Fetch(to - dword)
	return isJump(&last) && w.Moved
}

// likeness counts the instructions, up to a few, that are the same from a pair on. Jumps of the output are followed.
func (w *walker) likeness(at pair) int {
	const enough, reach = 8, 64
	t := &w.other
	t.start(at.out, choices{})
	var was isa.Inst
	alike := 0
	for n := 0; n < reach && alike < enough && t.fetch() && w.in.Decode(&was, at.in); n++ {
		is := &t.next
		switch {
		case was.Flow() != isa.Next && was.Op == is.Op:
			return alike + 1
		case was.Words == is.Words:
			alike, at.in = alike+1, was.End()
		case !IsPadding(is) && !isJump(is) && !beginsJump(w.out, is.Addr) && !t.routing:
			return alike
		}
		if !t.pass() {
			break
		}
	}
	return alike
}
