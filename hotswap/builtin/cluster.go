package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// The loads of these two lists correspond.
var (
	clusterLoads = []isa.Op{
		isa.CLUSTER_LOAD_B32, isa.CLUSTER_LOAD_B64, isa.CLUSTER_LOAD_B128, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B8,
		isa.CLUSTER_LOAD_ASYNC_TO_LDS_B32, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B64, isa.CLUSTER_LOAD_ASYNC_TO_LDS_B128,
	}
	globalLoads = []isa.Op{
		isa.GLOBAL_LOAD_B32, isa.GLOBAL_LOAD_B64, isa.GLOBAL_LOAD_B128, isa.GLOBAL_LOAD_ASYNC_TO_LDS_B8,
		isa.GLOBAL_LOAD_ASYNC_TO_LDS_B32, isa.GLOBAL_LOAD_ASYNC_TO_LDS_B64, isa.GLOBAL_LOAD_ASYNC_TO_LDS_B128,
	}
)

// A0 must not multicast. A cluster load with no scalar base becomes a global one;
// with a base it runs with its mask, the low half of M0, cleared.
var clusterLoad = patch{
	name:    "cluster_load",
	ops:     clusterLoads,
	carries: allModifiers,
	apply: func(s *site) error {
		if s.operand(isa.SAddr).Kind == isa.None {
			s.emit(s.in.WithOp(globalLoads[slices.Index(clusterLoads, s.in.Op)]))
			return nil
		}
		if s.maskIsClear(isa.M0) {
			return nil
		}
		saved, err := s.sgpr()
		if err != nil {
			return err
		}
		s.emit(move(saved, isa.M0), clearMask(isa.M0), s.in, move(isa.M0, saved))
		return nil
	},
}
