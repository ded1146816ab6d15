package builtin

import "github.com/hotlit/hotlit/internal/isa"

// A clause is invalid once a member is rewritten, and is only a hint, so all go.
var dropClause = patch{
	name: "s_clause",
	ops:  []isa.Op{isa.S_CLAUSE},
	apply: func(s *site) error {
		s.emit(isa.Nop(0))
		return nil
	},
}

// dropClauseOver removes the clause that the instruction at addr belongs to, if any.
func (p *plan) dropClauseOver(out []byte, addr isa.Addr) {
	const longest = 64
	for before := range longest {
		in, ok := p.previous(addr)
		if !ok {
			return
		}
		if addr = in.Addr; in.Op == isa.S_CLAUSE {
			if before <= int(in.Imm()%longest) {
				isa.Nop(0).Append(p.span(out, addr, in.End())[:0])
			}
			return
		}
	}
}
