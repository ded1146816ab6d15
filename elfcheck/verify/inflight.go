package verify

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// counters is a set of the hardware's counters of outstanding loads.
type counters uint8

const (
	vectorLoads counters = 1 << iota
	ldsLoads
	scalarLoads
)

// countersOf returns the counters that must be waited for before in's result is there.
func countersOf(in *isa.Inst) counters {
	switch in.Family {
	case isa.SMEM:
		return scalarLoads
	case isa.DS:
		return ldsLoads
	case isa.Flat:
		return vectorLoads | ldsLoads
	case isa.Scratch, isa.Global, isa.Buffer:
		return vectorLoads
	}
	return 0
}

// drains returns the counters that in waits down to zero.
func drains(in *isa.Inst) (c counters) {
	if n, ok := ldsCount(in); ok && n == 0 {
		c = ldsLoads
	}
	switch {
	case in.Op == isa.S_WAIT_IDLE:
		return vectorLoads | ldsLoads | scalarLoads
	case in.Op == isa.S_WAIT_LOADCNT && in.Imm() == 0, in.Op == isa.S_WAIT_LOADCNT_DSCNT && in.Imm()>>8 == 0:
		return c | vectorLoads
	case in.Op == isa.S_WAIT_KMCNT && in.Imm() == 0:
		return scalarLoads
	}
	return c
}

// checkInFlight looks a little way back from the window for a load into a register
// that the rewriter takes. Dead or saved, such a register can change under it.
func (r *replay) checkInFlight(reg isa.Reg) {
	const reach = 128
	m := r.p.in
	if _, most := m.registers(m.name(r.start)); r.stub || reg >= isa.M0 || !most.covers(reg) || !r.p.live.summary(r.start, reg).loads.Has(reg) {
		return
	}
	type position struct {
		addr    isa.Addr
		drained counters
	}
	relevant := vectorLoads | ldsLoads
	if !reg.IsVGPR() {
		relevant = scalarLoads
	}
	var before []isa.Inst
	todo := []position{{r.start, r.drained}}
	for i := 0; i < min(len(todo), reach); i++ {
		if todo[i].drained&relevant == relevant {
			continue
		}
		before, _ = m.predecessors(before[:0], todo[i].addr)
		for n := range before {
			in := &before[n]
			switch reads, writes := in.Regs(m.mode(in.Addr)); {
			case in.Op != isa.Unknown && writes.Has(reg) && countersOf(in)&^todo[i].drained != 0:
				r.add(waits.unproven(r.subject(), "the replacement uses %v, which %v may still be filling", reg, stepText{*in, m.mode(in.Addr)}))
				return
			case in.Op == isa.Unknown || !reads.Has(reg) && !writes.Has(reg): // any other use shows that it had arrived
				todo = append(todo, position{in.Addr, todo[i].drained | drains(in)})
			}
		}
	}
}
