package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

var clusterMask = Erratum{
	Name: "cluster-mask",
	Why:  "A0 must not multicast, and the mask in m0[15:0] may be set",
	Ops: []isa.Op{
		isa.CLUSTER_LOAD_B32, isa.CLUSTER_LOAD_B64, isa.CLUSTER_LOAD_B128, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B8,
		isa.CLUSTER_LOAD_ASYNC_TO_LDS_B32, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B64, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B128,
	},
	Where:      hasScalarBase,
	Meaning:    &equivalence.Meaning{Accepts: loadsAlone},
	Remains:    func(m *image.Image, in *isa.Inst) []Fault { return maskMayBeSet(m, in, isa.M0) },
	ClearsMask: true,
}

func hasScalarBase(in *isa.Inst) bool { return in.Operand(isa.SAddr, 0).Kind != isa.None }

// loadsAlone accepts a global load in place of a cluster load, or one whose M0 differs in the mask or is all zero.
// That the mask is then zero is for Remains to check.
func loadsAlone(want, got machine.Manner) bool {
	const clusterVariant = "cluster"
	keepsM0 := got.Control == 0 || got.Control&^maskBits == want.Control&^maskBits
	isGlobalOrCluster := got.Variant == "" || got.Variant == clusterVariant
	if want.Variant != clusterVariant || !isGlobalOrCluster || !keepsM0 {
		return false
	}
	got.Variant, got.Control = want.Variant, want.Control
	return got == want
}
