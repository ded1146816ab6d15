package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A clause holds one sort of memory instruction. While it lasts, the token of each sort that it can still hold is marked.
const (
	scalarClause = firstToken + iota
	flatClause
	vectorClause
	ldsClause
	tensorClause
	// openClause is marked throughout, by the s_clause.
	openClause
)

const longestClause = 64

var clauseBroken = Hazard{
	Kind:     "clause-broken",
	Problem:  "may not be in the clause of {first}",
	Remedy:   "s_nop 0 in place of the s_clause",
	starts:   clauseStart,
	lifetime: longestClause,
	step: func(p *pending, in *inst) {
		if p.anyMarks() {
			p.followClause(in)
		}
		if in.is(clauseStart) {
			length := int(in.Imm())%longestClause + 1
			p.markAged(run{firstToken, uint16(openClause - firstToken + 1)}, longestClause-length)
		}
	},
}

func (p *pending) followClause(in *inst) {
	isFiller := in.Op == isa.S_NOP || in.Op == isa.S_SET_VGPR_MSB
	sort, isMemory := clauseOf(in)
	switch {
	case isFiller && in.after(1).Op != isa.S_CLAUSE:
	case isMemory && p.has(sort):
		for other := scalarClause; other < openClause; other++ {
			if other != sort {
				p.drop(other)
			}
		}
	default:
		p.report(p.find(openClause), Certain)
		p.dropAll()
	}
	p.tick()
}

func clauseOf(in *inst) (sort isa.Reg, ok bool) {
	switch in.Family {
	case isa.SMEM:
		return scalarClause, true
	case isa.Flat:
		return flatClause, true
	case isa.Global, isa.Scratch, isa.Buffer:
		return vectorClause, true
	case isa.Tensor:
		return tensorClause, true
	case isa.DS:
		return ldsClause, !in.is(asyncArrive)
	}
	return 0, false
}
