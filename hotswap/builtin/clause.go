package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// A clause is invalid once a member is rewritten, and is only a hint, so all go.
var dropClause = patch{
	name: "s_clause",
	ops:  []isa.Op{isa.S_CLAUSE},
	apply: func(s *site) error {
		s.emit(scalarNop)
		return nil
	},
}

const longestClause = 64

func clauseLength(in isa.Inst) int { return int(in.Imm()%longestClause) + 1 }

// dropClauseOver removes the clause that the instruction at addr belongs to, if any.
func (p *plan) dropClauseOver(out []byte, addr isa.Addr) {
	for before := range longestClause {
		in, ok := p.previous(addr)
		if !ok {
			return
		}
		if addr = in.Addr; in.Op == isa.S_CLAUSE {
			if before < clauseLength(in) {
				fill(p.span(out, extent{addr, in.End()}), scalarNop)
			}
			return
		}
	}
}
