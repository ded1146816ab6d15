package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// rocjitsu bars only the cluster's barrier, whose id cannot come from M0.
var clusterBarrier = Erratum{
	Name: barrierIsFirst.Name,
	Why:  "on A0 its SCC result can be stale for the cluster's barrier",
	Ops:  barrierIsFirst.Ops,
	Where: func(in *isa.Inst) bool {
		const clusterBarrierID = -3
		id := in.Operand(isa.Src0, 0)
		return id.Kind != isa.Register && int32(id.Value) == clusterBarrierID
	},
	Meaning: barrierIsFirst.Meaning,
}
