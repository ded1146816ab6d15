package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// pcValues are the registers that may hold something that came from the PC.
type pcValues struct {
	// labels hold the address of a known label, and derived hold any other such value.
	labels, derived scalars
}

func (v pcValues) Or(w pcValues) pcValues {
	return pcValues{v.labels.Or(w.labels), v.derived.Or(w.derived)}
}

// findComputedJumps marks a function opaque if it jumps to an address that it has
// derived from the PC in an unknown way, as with a jump table. It reports whether it marked any.
func (p *program) findComputedJumps(jumps []int32) (found bool) {
	// Only the functions that both read the PC and jump through a register are worth decoding again.
	suspects := map[*function]bool{}
	for _, i := range jumps {
		if f := p.function(p.blocks[i].start); (f.hasLabelPointers || f.hasLoosePC) && !f.opaque {
			suspects[f] = true
		}
	}
	if len(suspects) == 0 {
		return false
	}
	labelEnds := map[isa.Addr]isa.Reg{}
	for _, seq := range p.labelPointers {
		labelEnds[seq.End] = seq.Pair
	}
	var in isa.Inst
	solveForward(&p.graph, func(i int32, values pcValues) pcValues {
		b := &p.blocks[i]
		if i >= p.hub || !suspects[p.function(b.start)] || values == (pcValues{}) && !p.holds(b, isPinned) {
			return values
		}
		for addr := range p.within(b, isInst) {
			p.decode(&in, addr)
			if reads, _ := in.Scalars(); in.Op.Flow() != isa.Next && in.Family == isa.SOP1 && reads.Meets(values.derived) {
				p.function(addr).opaque, found = true, true
			}
			values = p.pcValuesAfter(&in, values)
			if pair, ok := labelEnds[in.End()]; ok {
				values.labels = values.labels.Or(isa.ScalarRun(pair, 2))
			}
		}
		return values
	})
	return found
}

func (p *program) pcValuesAfter(in *isa.Inst, before pcValues) pcValues {
	reads, writes := in.Scalars()
	writes = writes.Minus(isa.ScalarRun(isa.SCC, 1))
	after := pcValues{before.labels.Minus(writes), before.derived.Minus(writes)}
	copies := in.Op == isa.S_MOV_B32 || in.Op == isa.S_MOV_B64 || selects(in)
	switch {
	case p.has(in.Addr, inSequence), in.Op.Flow() != isa.Next:
	case in.Family == isa.SMEM: // which gives data, wherever from
	case in.Op == isa.S_GET_PC_I64, reads.Meets(before.derived), reads.Meets(before.labels) && !copies:
		after.derived = after.derived.Or(writes)
	case reads.Meets(before.labels):
		after.labels = after.labels.Or(writes)
	}
	return after
}
