package builtin

import (
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// counts are a kernel's registers as its metadata gives them.
type counts struct{ sgprs, vgprs int }

func (c counts) max(d counts) counts { return counts{max(c.sgprs, d.sgprs), max(c.vgprs, d.vgprs)} }

// A scope is the kernels that can run some code, and all the code that can share a wave with it.
type scope struct {
	// only is that code if it is one function. Nil means the whole program.
	only *function
	scalarUsage
	kernels []*codeobj.Kernel
	// declared is the most that any of the kernels declares; complete is whether all have metadata.
	declared counts
	complete bool
	// wave64 is whether any of the kernels is; unclustered, whether none can run in a cluster.
	wave64, unclustered bool
	// needs is what the patches have added up to.
	needs   counts
	vectors *vectorRoom
}

// scratch finds registers for patches to use. It works out each of its
// analyses when that is first needed, since most objects need few.
type scratch struct {
	*program
	scopes map[*function]*scope
	// shared is the scope of code that any kernel may run.
	shared       *scope
	summary      *summary
	flow         *liveness
	maskFlow     *maskFlow
	wholeVectors *vectorUsage
	vectorFlow   [trusting + 1]*vectorLiveness
	// flatScratch says whether a function, or for nil any code, reads the flat scratch base.
	flatScratch map[*function]bool
}

func newScratch(p *program) *scratch {
	return &scratch{program: p, scopes: map[*function]*scope{}, flatScratch: map[*function]bool{}}
}

func (s *scratch) masks() *maskFlow {
	if s.maskFlow == nil {
		s.maskFlow = newMaskFlow(s.program, s.summarized())
	}
	return s.maskFlow
}

func (s *scratch) summarized() *summary {
	if s.summary == nil {
		s.summary = summarize(s.program)
	}
	return s.summary
}

func (s *scratch) liveness() *liveness {
	if s.flow == nil {
		s.flow = newLiveness(s.program, s.summarized())
	}
	return s.flow
}

func (s *scratch) scope(addr isa.Addr) *scope {
	f := s.function(addr)
	if f.kernels == nil || f.entered {
		if s.shared == nil {
			s.shared = &scope{scalarUsage: s.summarized().whole}
			for i := range s.file.Kernels {
				s.shared.addKernel(&s.file.Kernels[i])
			}
		}
		return s.shared
	}
	sc := s.scopes[f]
	if sc == nil {
		if sc = (&scope{scalarUsage: s.summarized().whole}); !f.leaves {
			sc.only, sc.scalarUsage = f, *s.summary.of(f)
		}
		for _, k := range f.kernels {
			sc.addKernel(&s.file.Kernels[k])
		}
		s.scopes[f] = sc
	}
	return sc
}

func (sc *scope) addKernel(k *codeobj.Kernel) {
	declared, first := declaredCounts(k), sc.kernels == nil
	sc.kernels = append(sc.kernels, k)
	sc.declared = sc.declared.max(declared)
	sc.complete = (first || sc.complete) && declared.sgprs > 0
	sc.unclustered = (first || sc.unclustered) && neverClustered(k)
	sc.wave64 = sc.wave64 || k.Descriptor.Get(codeobj.Wave32) == 0
}
