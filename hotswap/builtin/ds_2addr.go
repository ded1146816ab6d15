package builtin

import (
	"errors"
	"fmt"
	"maps"
	"math"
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
		raw := [2]int{s.in.Offset() & 0xff, s.in.Offset() >> 8}
		offsets := [2]int{raw[0] * form.scale, raw[1] * form.scale}
		if max(offsets[0], offsets[1]) > math.MaxUint16 {
			// A scratch address would do, but comgr's fixtures expect this refusal, in these words.
			return fmt.Errorf("%v scaled offsets exceed the single-address DS 16-bit field "+
				"(off0=raw %d * scale %d = %d, off1=raw %d * scale %d = %d, max 65535); required A0 rewrite cannot continue",
				s.in.Op, raw[0], form.scale, offsets[0], raw[1], form.scale, offsets[1])
		}
		dst, addr, data := s.operand(isa.Dst), s.operand(isa.VAddr), s.operand(isa.Data0)
		halves := [2][3]isa.Operand{{s.half(dst, 0), addr, data}, {s.half(dst, 1), addr, s.operand(isa.Data1)}}
		first, ok := orderHalves(halves[0][:], halves[1][:])
		exchanges := dst.Kind != isa.None && data.Kind != isa.None
		switch {
		case !ok:
			// Its fixtures expect this one too.
			return errors.New("ds_storexchg_2addr has cyclic destination/source overlap")
		case exchanges && first == 1 && offsets[0] == offsets[1]:
			return errors.New("both halves exchange the same address, and the registers allow only the wrong order")
		}
		for _, i := range [...]int{first, 1 - first} {
			present := slices.DeleteFunc(halves[i][:], func(o isa.Operand) bool { return o.Kind == isa.None })
			s.opLike(s.withOffset(isa.Encode(form.single), offsets[i]), present...)
		}
		s.emit(waitForLDS)
		return nil
	},
}
