package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// liveTransfer is backward.
func liveTransfer(in *isa.Inst) transfer {
	reads, writes := in.Scalars()
	return transfer{gen: reads, kill: writes}
}

// loadTransfer is forward. A load can land long after its result has died.
func loadTransfer(in *isa.Inst, writes scalars) transfer {
	switch {
	case in.Family == isa.SMEM || in.Op == isa.S_SENDMSG_RTN_B32 || in.Op == isa.S_SENDMSG_RTN_B64 || in.Op == isa.S_GET_BARRIER_STATE:
		return transfer{gen: writes}
	case in.Op == isa.S_WAIT_IDLE || in.Op == isa.S_WAIT_KMCNT && in.Imm() == 0:
		return transfer{kill: allScalars}
	}
	return transfer{}
}

// A summary is what one pass over the scalar registers of a program gives.
type summary struct {
	// live and loads have a transfer for each block.
	live, loads []transfer
	functions   map[*function]*scalarUsage
	whole       scalarUsage
}

// scalarUsage is the scalar registers that some code names. If it is wild, an
// unknown or indexed instruction could reach any other too.
type scalarUsage struct {
	named scalars
	wild  bool
	// replayed are those that a memory instruction may read again, long after it was issued.
	replayed scalars
}

func (u *scalarUsage) add(v scalarUsage) {
	*u = scalarUsage{named: u.named.Or(v.named), wild: u.wild || v.wild, replayed: u.replayed.Or(v.replayed)}
}

func summarize(p *program) *summary {
	s := &summary{live: make([]transfer, len(p.blocks)), loads: make([]transfer, len(p.blocks)), functions: map[*function]*scalarUsage{}}
	for i := range p.hub {
		var live, loads transfer
		var usage scalarUsage
		for in := range p.decoded(&p.blocks[i]) {
			t := liveTransfer(in)
			live, loads = t.then(live), loads.then(loadTransfer(in, t.kill))
			if !in.Family.IsVALU() && unitOf(in).replays() {
				usage.replayed = usage.replayed.Or(t.gen)
			}
			if allSGPRs.Minus(t.gen) == (scalars{}) {
				usage.wild = true
			} else {
				usage.named = usage.named.Or(t.gen).Or(t.kill)
			}
		}
		s.live[i], s.loads[i] = live, loads
		s.of(p.function(p.blocks[i].start)).add(usage)
		s.whole.add(usage)
	}
	s.live[p.hub].gen = allScalars
	return s
}

func (s *summary) of(f *function) *scalarUsage {
	u := s.functions[f]
	if u == nil {
		u = new(scalarUsage)
		s.functions[f] = u
	}
	return u
}
