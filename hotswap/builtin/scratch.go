package builtin

import (
	"github.com/hotlit/hotlit/internal/codeobj"
	"github.com/hotlit/hotlit/internal/isa"
)

// counts are a kernel's registers as its metadata gives them.
type counts struct{ sgprs, vgprs int }

func (c counts) max(d counts) counts { return counts{max(c.sgprs, d.sgprs), max(c.vgprs, d.vgprs)} }

// usage is what some code does with registers.
type usage struct {
	named isa.RegSet
	// inFlight holds the VGPRs that a load writes, and matrix those that a WMMA uses.
	inFlight, matrix isa.RegSet
	// The wild flags mean that registers may be reached that named leaves out.
	wildSGPRs, wildVGPRs bool
}

// A scope is the kernels that can run some code, and all the code that can share a wave with it.
type scope struct {
	*usage
	kernels []*codeobj.Kernel
	// declared is the most that any of the kernels declares; complete is whether all have metadata.
	declared counts
	complete bool
	// wave64 is whether any of the kernels is; unclustered, whether none can run in a cluster.
	wave64, unclustered bool
	// namedSGPRs is one more than the highest SGPR that is named.
	namedSGPRs int
	// needs is what the patches have added up to.
	needs   counts
	vectors *vectorRoom
}

// scratch finds registers for patches to use.
type scratch struct {
	*program
	scopes map[*function]*scope
	// shared is the scope of code that any kernel may run.
	shared *scope
	whole  *usage
	flow   *liveness
}

func newScratch(p *program) *scratch { return &scratch{program: p, scopes: map[*function]*scope{}} }

// liveness is worked out only for a program that needs it.
func (s *scratch) liveness() *liveness {
	if s.flow == nil {
		s.flow = newLiveness(s.program)
	}
	return s.flow
}

func (s *scratch) scope(addr isa.Addr) *scope {
	f := s.function(addr)
	if f.kernels == nil || f.entered {
		if s.shared == nil {
			s.shared = newScope(s.wholeUsage())
			for i := range s.file.Kernels {
				s.shared.add(&s.file.Kernels[i])
			}
		}
		return s.shared
	}
	sc := s.scopes[f]
	if sc == nil {
		if f.leaves {
			sc = newScope(s.wholeUsage())
		} else {
			sc = newScope(s.usageOf(s.blockAt(f.start), f.end))
		}
		for _, k := range f.kernels {
			sc.add(&s.file.Kernels[k])
		}
		s.scopes[f] = sc
	}
	return sc
}

func newScope(u *usage) *scope {
	return &scope{usage: u, complete: true, namedSGPRs: u.countNamed(isa.S0, isa.NumSGPRs)}
}

func (sc *scope) add(k *codeobj.Kernel) {
	sc.unclustered = (sc.unclustered || sc.kernels == nil) && neverClustered(k)
	sc.wave64 = sc.wave64 || k.Descriptor.Get(codeobj.Wave32) == 0
	sc.kernels = append(sc.kernels, k)
	sc.declared = sc.declared.max(declaredCounts(k))
	sc.complete = sc.complete && k.Metadata.Get(sgprCountKey).Exists()
}

// countNamed returns one more than the highest of n registers that is named.
func (u *usage) countNamed(first isa.Reg, n int) int {
	for n > 0 && !u.named.Has(first+isa.Reg(n-1)) {
		n--
	}
	return n
}

func (s *scratch) wholeUsage() *usage {
	if s.whole == nil {
		s.whole = s.usageOf(0, s.blocks[s.hub].start)
	}
	return s.whole
}

// usageOf covers the blocks from first up to the address end.
func (s *scratch) usageOf(first int32, end isa.Addr) *usage {
	u := new(usage)
	var in isa.Inst
	var buf [12]isa.Access
	for i := first; s.blocks[i].start < end; i++ {
		b := &s.blocks[i]
		mode := s.modeAt(b.start)
		for addr := range s.within(b, isInst) {
			s.decode(&in, addr)
			for _, a := range in.AppendAccesses(buf[:0], mode) {
				u.add(&in, a)
			}
			if s.banked && s.has(addr, setsMode) && s.has(in.End(), isInst) {
				mode = s.modeAt(in.End())
			}
		}
	}
	return u
}

func (u *usage) add(in *isa.Inst, a isa.Access) {
	switch {
	case a.Count == isa.NumVGPRs:
		u.wildVGPRs = true
		return
	case a.Count >= isa.NumSGPRs:
		u.wildSGPRs = true
		return
	case !a.Reg.IsVGPR():
	case in.Op.IsMatrix():
		u.matrix.Add(a.Reg, int(a.Count))
	case a.Write && !in.Family.IsVALU() && in.Op != isa.DS_LOAD_ADDTID_B32:
		u.inFlight.Add(a.Reg, int(a.Count))
	}
	u.named.Add(a.Reg, int(a.Count))
}
