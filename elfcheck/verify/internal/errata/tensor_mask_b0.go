package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

// tensorMaskB0 is in no profile: it is all that strict mode asks for on B0.
var tensorMaskB0 = Erratum{
	Name: tensorMask.Name,
	Why:  "outside a cluster B0 needs the multicast mask cleared, and it may be set",
	Ops:  tensorMask.Ops,
	Meaning: &equivalence.Meaning{Input: func(m *machine.Machine, in *isa.Inst, plain machine.Step) {
		if equivalence.InCluster(m) {
			m.Run(plain)
		} else {
			loadWithoutMask(m, in, plain)
		}
	}},
	Remains: func(m *image.Image, in *isa.Inst) []Fault {
		if followsClusterTest(m, in) {
			return nil
		}
		return tensorMask.Remains(m, in)
	},
	ClearsMask: true,
}

// followsClusterTest reports whether the code just before a load reads the cluster's id, as the test at run time does.
func followsClusterTest(m *image.Image, load *isa.Inst) bool {
	const reach = 24
	todo := []isa.Inst{*load}
	for i := 0; i < min(len(todo), reach); i++ {
		in := todo[i]
		if in.Op == isa.S_GETREG_B32 && in.HwregField() == equivalence.ClusterID {
			return true
		}
		if i == 0 || in.Family != isa.Tensor {
			todo, _ = m.Predecessors(todo, in.Addr)
		}
	}
	return false
}
