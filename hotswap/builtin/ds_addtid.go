package builtin

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// These address M0 + 4*lane. A0 reads 16 bits of M0 where B0 reads 20, so the
// address is computed in a VGPR: a load's own destination, or scratch for a store.
var expandAddTID = patch{
	name:    "ds_addtid",
	ops:     []isa.Op{isa.DS_LOAD_ADDTID_B32, isa.DS_STORE_ADDTID_B32},
	carries: offset,
	apply: func(s *site) error {
		if s.in.Op == isa.DS_LOAD_ADDTID_B32 {
			dst := s.operand(isa.Dst)
			s.laneAddress(dst)
			s.opLike(s.withOffset(isa.Encode(isa.DS_LOAD_B32), s.in.Offset()), dst, dst)
			return nil
		}
		addr, err := s.vgprs(1)
		if err != nil {
			return err
		}
		s.laneAddress(addr[0])
		s.opLike(s.withOffset(isa.Encode(isa.DS_STORE_B32), s.in.Offset()), addr[0], s.operand(isa.Data0))
		return nil
	},
}

func (s *site) laneAddress(v isa.Operand) {
	const allLanes, addressBits = 0xffffffff, 1<<20 - 1
	s.op(isa.V_MBCNT_LO_U32_B32, v, imm(allLanes), imm(0))
	s.op(isa.V_MBCNT_HI_U32_B32, v, imm(allLanes), v)
	s.op(isa.V_LSHLREV_B32, v, imm(2), v)
	s.op(isa.V_ADD_NC_U32, v, isa.M0.Operand(), v)
	s.op(isa.V_AND_B32, v, imm(addressBits), v)
}
