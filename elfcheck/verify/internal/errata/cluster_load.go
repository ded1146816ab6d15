package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var clusterLoad = Erratum{
	Name:       "cluster-load",
	Why:        "A0 must not multicast, so this must be a global load or have no mask in m0[15:0]",
	Ops:        clusterMask.Ops,
	Where:      func(in *isa.Inst) bool { return !hasScalarBase(in) },
	Meaning:    clusterMask.Meaning,
	Remains:    clusterMask.Remains,
	ClearsMask: true,
}
