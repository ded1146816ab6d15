package verify

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var waitsRule = rule{
	name: "waits",
	doc:  "no wait is weaker, clauses are whole, and WMMA spacing holds across branches",
	run: func(p *pass) {
		for in := range p.out.marked(notable) {
			switch {
			case in.Op == isa.S_CLAUSE:
				p.checkClause(in)
			case in.Op.IsMatrix() && p.toA0:
				p.checkSpacing(in)
			}
		}
	},
}

func isWait(op isa.Op) bool { return strings.HasPrefix(op.Mnemonic(), "s_wait_") }

// ldsCount returns how many LDS operations a wait leaves outstanding.
func ldsCount(in *isa.Inst) (n uint16, ok bool) {
	switch in.Op {
	case isa.S_WAIT_DSCNT:
		return in.Imm(), true
	case isa.S_WAIT_LOADCNT_DSCNT, isa.S_WAIT_STORECNT_DSCNT:
		return in.Imm() & 0xff, true
	}
	return 0, in.Op == isa.S_WAIT_IDLE
}

// noteWait follows the waits for LDS in a window. own marks one that the rewriter inserted.
func (r *replay) noteWait(in *isa.Inst, own bool) {
	r.drained |= drains(in)
	n, ok := ldsCount(in)
	if !ok || own && n > 0 {
		return
	}
	if n > 0 && r.unwaited {
		r.countsDifferently(in)
	}
	r.unwaited, r.waited = false, term(len(r.nodes))
}

func (r *replay) countsDifferently(in *isa.Inst) {
	r.add(waits.unproven(r.subject(), "no full wait follows the split, so %v may count one operation more than it was meant to", stepText{*in, 0}))
}

// checkLaterWait accepts a split without a wait of its own if the input's next one is full.
func (r *replay) checkLaterWait() {
	const reach = 256
	in, ok := r.p.in.fetch(r.end)
	for n := 0; r.unwaited && ok; n++ {
		count, isWait := ldsCount(&in)
		if isWait && count == 0 || in.Flow() == isa.Stop {
			return
		}
		if isWait || in.Flow() != isa.Next || n == reach {
			r.add(waits.unproven(r.subject(), "no full wait follows the split, so a later one may count one operation more than it was meant to"))
			return
		}
		in, ok = r.p.in.fetch(in.End())
	}
}

// checkLoaded checks that the rewriter's own instruction does not use a temporary that is still being loaded.
func (r *replay) checkLoaded(s *step, accesses []isa.Access) {
	for _, a := range accesses {
		for reg := a.Reg; reg < a.Reg+isa.Reg(a.Count); reg++ {
			if t := r.have[reg]; t >= r.waited && r.nodes[t].origin == loaded && t != r.want[reg] {
				r.add(waits.wrong(r.subject(), "%v uses %v before the load into it has been waited for", r.describe(s), reg))
				return
			}
		}
	}
}

// checkDroppedWait checks that a wait that the output lacks has become a stronger one.
func (r *replay) checkDroppedWait(in *isa.Inst) {
	if !isWait(in.Op) {
		return
	}
	for i := len(r.path.steps) - 1; i >= 0; i-- {
		s := &r.path.steps[i]
		was, is := in.Imm(), s.Imm()
		if s.Op == in.Op && (is&^was == 0 || in.Op != isa.S_WAIT_ALU && is>>8 <= was>>8 && is&0xff <= was&0xff) {
			return
		}
		if s.Op == in.Op {
			r.add(waits.wrong(r.p.in.at(in.Addr), "it has become %v, which waits for less", r.describe(s)))
			return
		}
	}
	r.add(waits.wrong(r.p.in.at(in.Addr), "the output does not have this wait"))
}

// clauseKind groups the instructions that may share a clause.
func clauseKind(in *isa.Inst) isa.Family {
	switch {
	case in.Family.IsVALU():
		return isa.VOP3
	case in.Family == isa.Scratch || in.Family == isa.Buffer:
		return isa.Global
	}
	return in.Family
}

// checkClause checks that the rewriter has put nothing into a clause that cannot be in one.
func (p *pass) checkClause(clause *isa.Inst) {
	in := *clause
	var kind isa.Family
	touched := p.out.has(clause.Addr, inserted)
	for n := range clause.Imm()&63 + 1 {
		in, _ = p.out.fetch(in.End())
		touched = touched || p.out.has(in.Addr, inserted)
		if in.Op == isa.S_NOP || in.Op == isa.S_SET_VGPR_MSB {
			continue
		}
		if kind == isa.NoFamily {
			kind = clauseKind(&in)
		}
		if kind != clauseKind(&in) || kind <= isa.SOPP {
			if touched {
				p.add(waits.wrong(p.out.at(clause.Addr), "member %d of this clause is now %v", n+1, stepText{in, 0}))
			}
			return
		}
	}
}

func (p *pass) checkSpacing(wmma *isa.Inst) {
	need := slotsAfter(wmma.Op)
	// The compiler is trusted to have spaced its own code, except after the integer WMMAs.
	integer := need == integerSlots && (p.out.has(wmma.Addr, inserted) || p.owesA0(p.out.name(wmma.Addr)))
	if !integer && len(p.bodies) == 0 && !p.relaid {
		return
	}
	complete := p.out.hazards(wmma, func(in *isa.Inst, slots int, v Verdict) {
		if !integer && !p.out.has(in.Addr, inserted) {
			return
		}
		const format = "A0 needs %d VALU slots between this and %v, which %s its registers, and has %d"
		verb := [...]string{Unproven: "may use", Wrong: "uses"}[v]
		text := stepText{*in, p.out.mode(in.Addr)}
		if p.add(waits.finding(v, p.out.at(wmma.Addr), format, need, text, verb, slots)); integer {
			p.add(residue.finding(v, p.out.at(wmma.Addr), format, need, text, verb, slots))
		}
	})
	if integer && !complete {
		p.add(waits.unproven(p.out.at(wmma.Addr), "the code that follows this cannot be seen for %d VALU slots", need))
	}
}
