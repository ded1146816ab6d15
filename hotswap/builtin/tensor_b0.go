package builtin

import (
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// B0 needs a tensor load's mask cleared only when the kernel runs outside a cluster.
var maskTensorOutsideCluster = patch{
	name:    "tensor_mask_b0",
	ops:     []isa.Op{isa.TENSOR_LOAD_TO_LDS},
	carries: allModifiers,
	apply: func(s *site) error {
		if s.scratch.scope(s.in.Addr).unclustered {
			return s.withTensorMask(s.clearTensorMask)
		}
		return s.withTensorMask(s.guardTensorMask)
	},
}

// neverClustered reports whether the metadata fixes a kernel's cluster at no more than one workgroup.
func neverClustered(k *codeobj.Kernel) bool {
	dims := k.Metadata.Get(".cluster_dims").Items()
	var seen [2]bool
	for _, dim := range dims {
		n, ok := dim.Uint()
		if !ok || n > 1 {
			return false
		}
		seen[n] = true
	}
	return seen[0] != seen[1]
}

// clusterID is hwreg(HW_REG_IB_STS2, 6, 4), which is zero outside a cluster.
const clusterID = 28 | 6<<6 | (4-1)<<11

// tensorGuard clears the mask if there is no cluster. It keeps the mask in saved,
// and SCC in savedSCC unless that is Null.
func tensorGuard(mask, saved, savedSCC isa.Reg) []isa.Inst {
	guard, restore := []isa.Inst{move(saved, mask)}, []isa.Inst{move(mask, saved)}
	if savedSCC != isa.Null {
		guard = append(guard, isa.Encode(isa.S_CSELECT_B32, savedSCC.Operand(), isa.Const(1), isa.Const(0)))
		restore = append(restore, isa.Encode(isa.S_CMP_LG_U32, savedSCC.Operand(), isa.Const(0)))
	}
	arm := uint16(len(restore) + 1)
	return slices.Concat(guard,
		[]isa.Inst{
			isa.Encode(isa.S_GETREG_B32, mask.Operand()).WithImm(clusterID),
			isa.Encode(isa.S_CMP_EQ_U32, mask.Operand(), isa.Const(0)),
			isa.Encode(isa.S_CBRANCH_SCC1).WithImm(arm),
		},
		restore, []isa.Inst{isa.Encode(isa.S_BRANCH).WithImm(arm)},
		restore, []isa.Inst{clearMask(mask)})
}

func (s *site) guardTensorMask(mask isa.Reg) error {
	if s.followsGuard(mask) {
		return nil
	}
	saved, err := s.sgpr()
	savedSCC := isa.Null
	if err == nil && !s.plainlyDead(s.in.End(), isa.SCC) {
		savedSCC, err = s.sgpr()
	}
	if err != nil {
		return err
	}
	s.emit(append(tensorGuard(mask, saved, savedSCC), s.in)...)
	if !s.plainlyDead(s.in.End(), mask) {
		s.emit(move(mask, saved))
	}
	return nil
}

// followsGuard reports whether a tensorGuard, all of whose instructions are one word, ends at the site.
func (s *site) followsGuard(mask isa.Reg) bool {
	for _, savedSCC := range []isa.Reg{isa.Null, isa.S0} {
		start := s.in.Addr - isa.Addr(4*len(tensorGuard(mask, isa.S0, savedSCC)))
		if !s.has(start, isInst) || !s.has(start+4, isInst) {
			continue
		}
		saved := s.destinationAt(start)
		if savedSCC != isa.Null {
			savedSCC = s.destinationAt(start + 4)
		}
		if saved.IsVGPR() || savedSCC.IsVGPR() {
			continue
		}
		addr := start - 4
		if !slices.ContainsFunc(tensorGuard(mask, saved, savedSCC), func(want isa.Inst) bool {
			addr += 4
			return !s.has(addr, isInst) || s.inst(addr).Words != want.Words
		}) {
			s.markRange(start, s.in.End(), isPinned)
			return true
		}
	}
	return false
}

func (p *program) destinationAt(addr isa.Addr) isa.Reg {
	in := p.inst(addr)
	return in.Operand(isa.Dst, 0).Reg
}
