package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var tensorMask = Erratum{
	Name: "tensor-mask",
	Why:  "the multicast mask in the descriptor's low 16 bits may be set, which hangs A0",
	Ops:  []isa.Op{isa.TENSOR_LOAD_TO_LDS},
}
