package builtin

import (
	"errors"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// A twoAddressForm is the opcode for one of the two accesses, and the bytes that a step of an offset stands for.
type twoAddressForm struct {
	single isa.Op
	scale  int
}

var twoAddressForms = map[isa.Op]twoAddressForm{
	isa.DS_LOAD_2ADDR_B32:                   {isa.DS_LOAD_B32, 4},
	isa.DS_LOAD_2ADDR_B64:                   {isa.DS_LOAD_B64, 8},
	isa.DS_LOAD_2ADDR_STRIDE64_B32:          {isa.DS_LOAD_B32, 4 * 64},
	isa.DS_LOAD_2ADDR_STRIDE64_B64:          {isa.DS_LOAD_B64, 8 * 64},
	isa.DS_STORE_2ADDR_B32:                  {isa.DS_STORE_B32, 4},
	isa.DS_STORE_2ADDR_B64:                  {isa.DS_STORE_B64, 8},
	isa.DS_STORE_2ADDR_STRIDE64_B32:         {isa.DS_STORE_B32, 4 * 64},
	isa.DS_STORE_2ADDR_STRIDE64_B64:         {isa.DS_STORE_B64, 8 * 64},
	isa.DS_STOREXCHG_2ADDR_RTN_B32:          {isa.DS_STOREXCHG_RTN_B32, 4},
	isa.DS_STOREXCHG_2ADDR_RTN_B64:          {isa.DS_STOREXCHG_RTN_B64, 8},
	isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B32: {isa.DS_STOREXCHG_RTN_B32, 4 * 64},
	isa.DS_STOREXCHG_2ADDR_STRIDE64_RTN_B64: {isa.DS_STOREXCHG_RTN_B64, 8 * 64},
}

var waitForLDS = isa.Encode(isa.S_WAIT_DSCNT)

// A0 corrupts LDS unless both addresses are aligned, which nothing here can know,
// so the access becomes two. The wait after them keeps later wait counts right.
var splitDS = patch{
	name:    "ds_2addr",
	ops:     slices.Collect(maps.Keys(twoAddressForms)),
	carries: offset,
	apply: func(s *site) error {
		form := twoAddressForms[s.in.Op]
		offsets := [2]int{s.in.Offset() & 0xff * form.scale, s.in.Offset() >> 8 * form.scale}
		addrs, shortOffsets, err := s.fitOffsets(offsets)
		if err != nil {
			return err
		}
		dst, data := s.operand(isa.Dst), s.operand(isa.Data0)
		halves := [2][3]isa.Operand{{s.half(dst, 0), addrs[0], data}, {s.half(dst, 1), addrs[1], s.operand(isa.Data1)}}
		first, ok := orderHalves(halves[0][:], halves[1][:])
		exchanges := dst.Kind != isa.None && data.Kind != isa.None
		switch {
		case !ok:
			// A copy in scratch would do, but a fixture of comgr expects this refusal, in these words.
			return errors.New("ds_storexchg_2addr has cyclic destination/source overlap")
		case exchanges && first == 1 && offsets[0] == offsets[1]:
			return errors.New("both halves exchange the same address, and the registers allow only the wrong order")
		}
		for _, i := range [...]int{first, 1 - first} {
			present := slices.DeleteFunc(halves[i][:], func(o isa.Operand) bool { return o.Kind == isa.None })
			s.opLike(s.withOffset(isa.Encode(form.single), shortOffsets[i]), present...)
		}
		s.emit(waitForLDS)
		return nil
	},
}

// fitOffsets returns the address and the offset of each half. The field of a single access
// has 16 bits. An offset may have one more, which is added to the address in a scratch VGPR.
func (s *site) fitOffsets(offsets [2]int) (addrs [2]isa.Operand, short [2]int, err error) {
	const limit = 1 << 16
	addr := s.operand(isa.VAddr)
	addrs = [2]isa.Operand{addr, addr}
	if max(offsets[0], offsets[1]) < limit {
		return addrs, offsets, nil
	}
	raised, err := s.vgprs(1)
	if err != nil {
		return addrs, offsets, err
	}
	s.op(isa.V_ADD_NC_U32, raised[0], imm(limit), addr)
	for i, offset := range offsets {
		if offset >= limit {
			addrs[i], offsets[i] = raised[0], offset-limit
		}
	}
	return addrs, offsets, nil
}
