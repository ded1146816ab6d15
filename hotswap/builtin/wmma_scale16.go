package builtin

import (
	"errors"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var refuseScale16 = patch{
	name: "wmma_scale16",
	ops:  []isa.Op{isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_32X16X128_F4},
	apply: func(*site) error {
		return errors.New("A0 has no scale16, and the built-in rewriter does not emulate it")
	},
}
