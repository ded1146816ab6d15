package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var clusterMask = Erratum{
	Name: "cluster-mask",
	Why:  "A0 must not multicast, and the mask in m0[15:0] may be set",
	Ops: []isa.Op{
		isa.CLUSTER_LOAD_B32, isa.CLUSTER_LOAD_B64, isa.CLUSTER_LOAD_B128, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B8,
		isa.CLUSTER_LOAD_ASYNC_TO_LDS_B32, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B64, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B128,
	},
	Where: hasScalarBase,
}

func hasScalarBase(in *isa.Inst) bool { return in.Operand(isa.SAddr, 0).Kind != isa.None }
