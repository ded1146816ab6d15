package image

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// lanes has the registers of a bundle that are live in the lanes that EXEC has on, and in the others.
// A scalar register is only ever on.
type lanes struct{ on, off uint64 }

func (l *lanes) add(more lanes) { l.on, l.off = l.on|more.on, l.off|more.off }

// A liveSet has the registers that some path surely reads before it writes them, and those that it may.
type liveSet struct{ sure, maybe lanes }

func (s *liveSet) add(more liveSet) {
	s.sure.add(more.sure)
	s.maybe.add(more.maybe)
}

// within returns the part of s that a callee leaves alone. It restores EXEC, so it cannot touch the other lanes.
func (s liveSet) within(kept liveSet) liveSet {
	s.sure.on &= kept.sure.on
	s.maybe.on &= kept.maybe.on
	return s
}

// acrossUnknownCall returns what is live before a call of unknown code for being live after it.
func (s liveSet) acrossUnknownCall(of bundle) liveSet {
	const resultVGPRs = 1<<32 - 1 // v0 to v31, which the callee may set
	if of == 0 {
		s.sure.on &^= resultVGPRs
	}
	return s
}

// An effect is what one instruction does to the registers of a bundle.
type effect struct {
	overwrites uint64
	reads      liveSet
	exec       execChange
}

// An execChange is how an instruction changes the set of active lanes.
type execChange uint8

const (
	execKept execChange = iota
	execNarrowed
	execWidened
	execFlipped // the active lanes go off, as at an else
	execJoined  // it is widened, only to be flipped next
	execReplaced
)

func execChangeOf(in *isa.Inst) execChange {
	isExec := func(role isa.Role) bool {
		o := in.Operand(role, 0)
		return o.Kind == isa.Register && o.Reg == isa.ExecLo
	}
	fromExec, constant := isExec(isa.Src0) || isExec(isa.Src1), IsConstant(in.Operand(isa.Src0, 0))
	allLanes := constant && uint32(in.Operand(isa.Src0, 0).Value) == ^uint32(0)
	switch op := in.Op; {
	case in.Family.IsVALU() && in.Op != isa.Unknown && !isExec(isa.SDst) && strings.HasPrefix(in.Mnemonic(), "v_cmpx"),
		op == isa.S_AND_SAVEEXEC_B32, op == isa.S_AND_B32 && fromExec, op == isa.S_AND_NOT1_B32 && isExec(isa.Src0):
		return execNarrowed
	case op == isa.S_OR_B32 && fromExec, allLanes && (op == isa.S_MOV_B32 || op == isa.S_MOV_B64 || op == isa.S_OR_SAVEEXEC_B32):
		return execWidened
	case op == isa.S_OR_SAVEEXEC_B32:
		return execJoined
	case op == isa.S_XOR_B32 && fromExec, op == isa.S_XOR_SAVEEXEC_B32, op == isa.S_AND_NOT1_SAVEEXEC_B32:
		return execFlipped
	}
	return execReplaced
}

// before turns the registers that are live after an instruction into those before it.
//
// A write ends a value's life only in the active lanes. Which lanes a change of EXEC brings
// back is not followed. So maybe takes it for any, and sure only for those that the last change put off.
func (e *effect) before(s *liveSet) {
	sure, maybe := s.sure, s.maybe
	either := maybe.on | maybe.off
	switch e.exec {
	case execKept:
	case execNarrowed:
		sure, maybe.on = lanes{on: sure.on | sure.off}, either
	case execWidened:
		sure.off, maybe.off = sure.on|sure.off, either
	case execJoined:
		sure, maybe.off = lanes{on: sure.on, off: sure.off}, either
	case execFlipped:
		sure, maybe = lanes{on: sure.off, off: sure.on}, lanes{either, either}
	case execReplaced:
		sure, maybe = lanes{on: sure.on | sure.off, off: sure.on}, lanes{either, either}
	}
	sure.on &^= e.overwrites
	maybe.on &^= e.overwrites
	*s = liveSet{sure, maybe}
	s.add(e.reads)
}

// passBack returns what is live at start, given what is live at end in the same block.
func (m *Image) passBack(of bundle, live liveSet, start, end isa.Addr) liveSet {
	effects := m.liveness.effects[:0]
	modes := m.Modes(start)
	var in isa.Inst
	for addr := start; addr < end; addr = in.End() {
		m.Decode(&in, addr)
		var e effect
		if of >= firstScalarBundle && m.liveness.traitsOf(in.Op)&vagueOperands == 0 {
			reads, writes := in.Scalars()
			if of > firstScalarBundle {
				reads.Lo, writes.Lo = reads.Hi, writes.Hi
			}
			e.overwrites, e.reads.sure.on, e.reads.maybe.on = writes.Lo, reads.Lo, reads.Lo
		} else {
			e = m.effectOf(&in, modes, of)
			modes = nextModes(&in, modes)
		}
		if e != (effect{}) {
			effects = append(effects, e)
		}
	}
	for i := len(effects) - 1; i >= 0; i-- {
		effects[i].before(&live)
	}
	m.liveness.effects = effects
	return live
}

func nextModes(in *isa.Inst, modes Modes) Modes {
	if in.Family <= isa.SOPP && in.NextMode(0) == in.NextMode(1) {
		return OnlyMode(in.NextMode(0))
	}
	return modes
}

func (m *Image) effectOf(in *isa.Inst, modes Modes, of bundle) effect {
	e := effect{overwrites: ^uint64(0)}
	traits := m.liveness.traitsOf(in.Op)
	var buf [16]isa.Access
	for mode := range modes.All() {
		accesses, exact := m.accesses(buf[:0], in, mode)
		var overwrites uint64
		for _, a := range accesses {
			if a.Write && a.Reg == isa.ExecLo && of < firstScalarBundle {
				e.exec = execChangeOf(in)
			}
			regs := of.part(a)
			switch {
			case !a.Read:
				overwrites |= regs
			case !exact || mode == isa.UnknownMode && a.Reg.IsVGPR():
				e.reads.maybe.on |= regs
			case a.Write && in.Op == isa.V_WRITELANE_B32: // the other lanes stay as live as they were
			default:
				e.reads.sure.on |= regs
			}
		}
		e.overwrites &= overwrites
	}
	e.reads.maybe.on |= e.reads.sure.on
	dpp, _ := in.DPPFields()
	if (traits&crossesLanes != 0 || dpp.FetchInactive) && of < firstScalarBundle {
		e.reads.maybe.off = e.reads.maybe.on
	}
	if in.Op == isa.V_READLANE_B32 {
		e.reads.sure.off = e.reads.sure.on
	}
	return e
}

// part returns the registers of an access that are in the bundle.
func (of bundle) part(a isa.Access) uint64 {
	first, end := int(a.Reg)-64*int(of), int(a.Reg)+int(a.Count)-64*int(of)
	var regs uint64
	if first, end = max(first, 0), min(end, 64); first < end {
		regs = ^uint64(0) >> (64 - (end - first)) << first
	}
	if scc, bit := bundleOf(isa.SCC); of == scc && a.Reg+isa.Reg(a.Count) > isa.SCC {
		regs |= bit
	}
	return regs
}

// accesses appends the registers that in uses. They are not exact if they are only all that it could use.
func (m *Image) accesses(list []isa.Access, in *isa.Inst, mode isa.Mode) (_ []isa.Access, exact bool) {
	if m.liveness.traitsOf(in.Op)&vagueOperands == 0 {
		return in.AppendAccesses(list, mode), true
	}
	var sourceMoves, dstMoves bool
	switch in.Op.Base() {
	case isa.S_MOVRELS_B32, isa.S_MOVRELS_B64, isa.V_MOVRELS_B32:
		sourceMoves = true
	case isa.S_MOVRELD_B32, isa.S_MOVRELD_B64, isa.V_MOVRELD_B32:
		dstMoves = true
	case isa.V_MOVRELSD_B32:
		sourceMoves, dstMoves = true, true
	}
	if !sourceMoves && !dstMoves || mode == isa.UnknownMode {
		return in.AppendAccesses(list, mode), false
	}
	index, constant := m.Constant(in.Addr, isa.M0)
	source, dst := in.Operand(isa.Src0, mode), in.Operand(isa.Dst, mode)
	if !constant || sourceMoves && !moveWithinFile(&source, index) || dstMoves && !moveWithinFile(&dst, index) {
		return in.AppendAccesses(list, mode), false
	}
	if source.Kind == isa.Register && source.Reg != isa.Null {
		list = append(list, isa.Access{Reg: source.Reg, Count: uint16(source.Width), Read: true})
	}
	if dst.Reg != isa.Null {
		list = append(list, isa.Access{Reg: dst.Reg, Count: uint16(dst.Width), Write: true})
	}
	return append(list, isa.Access{Reg: isa.M0, Count: 1, Read: true}), true
}

// moveWithinFile adds an index to an operand's register, and reports whether that stays a register of its kind.
func moveWithinFile(o *isa.Operand, index uint32) bool {
	end := uint64(isa.VCCLo)
	if o.IsVGPR() {
		end = isa.NumVGPRs
	}
	fits := o.Kind == isa.Register && uint64(o.Reg)+uint64(index)+uint64(o.Width) <= end
	o.Reg += isa.Reg(index)
	return fits
}

// opTraits is what liveness needs to know of an opcode beyond its operands.
type opTraits uint8

const (
	// vagueOperands marks an opcode that is unknown, or that adds M0 to a register number.
	vagueOperands opTraits = 1 << iota
	// crossesLanes marks one that can read lanes that are not active.
	crossesLanes
	// classified marks an entry of liveness.traits that has been worked out.
	classified
)

func (l *liveness) traitsOf(op isa.Op) opTraits {
	if int(op) < len(l.traits) && l.traits[op] != 0 {
		return l.traits[op]
	}
	name, traits := op.Mnemonic(), classified
	if op == isa.Unknown || strings.Contains(name, "movrel") || strings.Contains(name, "swaprel") {
		traits |= vagueOperands
	}
	if op == isa.Unknown || op.IsMatrix() || strings.Contains(name, "lane") || strings.Contains(name, "_fi_") {
		traits |= crossesLanes
	}
	l.traits = append(l.traits, make([]opTraits, max(0, int(op)+1-len(l.traits)))...)
	l.traits[op] = traits
	return traits
}
