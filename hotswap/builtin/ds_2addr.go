package builtin

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// twoAddressOps has each plain form before its stride64 form, and a pair for each of singleOps.
var (
	twoAddressOps = []isa.Op{
		isa.DS_LOAD_2ADDR_B32, isa.DS_LOAD_2ADDR_STRIDE64_B32, isa.DS_LOAD_2ADDR_B64, isa.DS_LOAD_2ADDR_STRIDE64_B64,
		isa.DS_STORE_2ADDR_B32, isa.DS_STORE_2ADDR_STRIDE64_B32, isa.DS_STORE_2ADDR_B64, isa.DS_STORE_2ADDR_STRIDE64_B64,
		isa.DS_STOREXCHG_2ADDR_RTN_B32, isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B32,
		isa.DS_STOREXCHG_2ADDR_RTN_B64, isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B64,
	}
	singleOps = []isa.Op{
		isa.DS_LOAD_B32, isa.DS_LOAD_B64, isa.DS_STORE_B32, isa.DS_STORE_B64, isa.DS_STOREXCHG_RTN_B32, isa.DS_STOREXCHG_RTN_B64,
	}
)

// A0 corrupts LDS unless both addresses are aligned, which nothing here can know,
// so the access becomes two. The wait after them keeps later wait counts right.
var splitDS = patch{name: "ds_2addr", ops: twoAddressOps, carries: offset, apply: func(s *site) error {
	form := slices.Index(twoAddressOps, s.in.Op)
	scale := 4 << (form / 2 % 2) << (6 * (form % 2))
	raw := [2]int{s.in.Offset() & 0xff, s.in.Offset() >> 8}
	if max(raw[0], raw[1])*scale > math.MaxUint16 {
		return fmt.Errorf("%v scaled offsets exceed the single-address DS 16-bit field "+
			"(off0=raw %d * scale %d = %d, off1=raw %d * scale %[3]d = %[6]d, max 65535); required A0 rewrite cannot continue",
			s.in.Op, raw[0], scale, raw[0]*scale, raw[1], raw[1]*scale)
	}
	dst, addr := s.operand(isa.Dst), s.operand(isa.VAddr)
	halves := [2][3]isa.Operand{{s.half(dst, 0), addr, s.operand(isa.Data0)}, {s.half(dst, 1), addr, s.operand(isa.Data1)}}
	first, ok := orderHalves(halves[0][:], halves[1][:])
	exchange := dst.Kind != isa.None && halves[0][2].Kind != isa.None
	switch {
	case !ok:
		return errors.New("ds_storexchg_2addr has cyclic destination/source overlap")
	case exchange && first == 1 && raw[0] == raw[1]:
		return errors.New("both halves exchange the same address, and the registers allow only the wrong order")
	}
	for _, i := range [...]int{first, 1 - first} {
		present := slices.DeleteFunc(halves[i][:], func(o isa.Operand) bool { return o.Kind == isa.None })
		s.opLike(s.withOffset(isa.Encode(singleOps[form/2]), raw[i]*scale), present...)
	}
	s.emit(isa.Encode(isa.S_WAIT_DSCNT))
	return nil
}}
