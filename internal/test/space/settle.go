package space

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// settle does for a function what a compiler's last passes do: it adds bank switches,
// waits, spacing and clauses. Labels and branches that have lost each other are dropped.
func settle(lines []Line) []Line {
	lines = withoutLooseEnds(lines)
	s := settler{modes: map[string]isa.Mode{}, arriving: map[string][]risk{}}
	for _, l := range lines {
		s.modes[l.Label] = l.Mode
	}
	// A backward branch tells its label of risks only after that has been passed.
	for s.learnt = true; s.learnt; {
		s.out, s.risks, s.mode, s.learnt = nil, nil, 0, false
		for _, l := range lines {
			s.take(l)
		}
	}
	return withClauses(s.out)
}

func withoutLooseEnds(lines []Line) []Line {
	labels, targets := map[string]bool{}, map[string]bool{}
	for _, l := range lines {
		labels[l.Label], targets[l.Target] = true, true
	}
	return slices.DeleteFunc(slices.Clone(lines), func(l Line) bool {
		isLostBranch := l.Target != "" && l.Inst.Flow() != isa.Call && !labels[l.Target]
		return isLostBranch || l.Label != "" && !targets[l.Label]
	})
}

type settler struct {
	out   []Line
	mode  isa.Mode
	risks []risk
	// modes and arriving hold, for each label, the banks in force and the risks that branches bring.
	modes    map[string]isa.Mode
	arriving map[string][]risk
	learnt   bool
}

func (s *settler) take(l Line) {
	if l.Label != "" {
		s.switchTo(l.Mode)
		s.risks, _ = merge(s.risks, s.arriving[l.Label])
		s.out = append(s.out, l)
		return
	}
	reads, writes := l.Inst.Regs(l.Mode)
	flow := l.Inst.Flow()
	leavesFunction := flow == isa.Call || flow == isa.IndirectCall || flow == isa.IndirectJump
	// Each remedy brings a risk nearer to its end, so this stops.
	for {
		i := slices.IndexFunc(s.risks, func(r risk) bool { return leavesFunction || r.threatens(l, &reads, &writes) })
		if i < 0 {
			break
		}
		s.emit(Line{Inst: s.risks[i].remedy()})
	}
	switch {
	case leavesFunction:
		s.switchTo(0)
	case l.Target != "":
		s.switchTo(s.modes[l.Target])
	case namesVGPR(l.Inst):
		s.switchTo(l.Mode)
	}
	s.emit(l)
	if l.Target != "" && !leavesFunction {
		var grew bool
		s.arriving[l.Target], grew = merge(s.arriving[l.Target], s.risks)
		s.learnt = s.learnt || grew
	}
	if l.Inst.NextMode(s.mode) != s.mode { // A write of MODE has disturbed the banks.
		s.setMode(0, s.mode)
	}
}

func (s *settler) emit(l Line) {
	s.out = append(s.out, l)
	s.risks = append(outlast(s.risks, l.Inst), risksOf(l)...)
}

func (s *settler) switchTo(mode isa.Mode) {
	if mode != s.mode {
		s.setMode(s.mode, mode)
	}
}

func (s *settler) setMode(from, to isa.Mode) {
	// Directly after a write of MODE, the switch would be lost.
	for _, l := range slices.Backward(s.out) {
		if l.Label != "" {
			continue
		}
		if l.Inst.Op == isa.S_SETREG_IMM32_B32 || l.Inst.Op == isa.S_SETREG_B32 {
			s.emit(Line{Inst: isa.Nop(0)})
		}
		break
	}
	s.emit(Line{Inst: isa.SetMode(from, to)})
	s.mode = to
}

func merge(risks, more []risk) (all []risk, grew bool) {
	all = slices.Clone(risks)
	for _, r := range more {
		if !slices.Contains(all, r) {
			all, grew = append(all, r), true
		}
	}
	return all, grew
}

func namesVGPR(in isa.Inst) bool {
	var buffer [12]isa.Access
	return slices.ContainsFunc(in.AppendAccesses(buffer[:0], 0), func(a isa.Access) bool { return a.Reg.IsVGPR() })
}

// fitsInClause reports whether LLVM would put an instruction in a clause.
func fitsInClause(in isa.Inst) bool {
	return (in.Family == isa.SMEM || in.Family > isa.DS) && len(in.Op.Fields()) > 0 && !in.Op.IsAtomic()
}

func withClauses(lines []Line) (out []Line) {
	const longest = 63
	remaining := 0
	for i, l := range lines {
		if l.OpensClause && remaining == 0 {
			for remaining < longest && i+remaining < len(lines) && sharesClause(l, lines[i+remaining]) {
				remaining++
			}
			if remaining > 1 {
				out = append(out, Line{Inst: isa.Encode(isa.S_CLAUSE).WithImm(uint16(remaining - 1))})
			}
		}
		out, remaining = append(out, l), max(remaining-1, 0)
	}
	return out
}

func sharesClause(first, next Line) bool {
	return next.Label == "" && next.Inst.Family == first.Inst.Family && fitsInClause(next.Inst)
}
