package errata

import (
	"github.com/hotlit/hotlit/elfcheck/verify/internal/equivalence"
	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/machine"
)

var tensorMask = Erratum{
	Name:       "tensor-mask",
	Why:        "the multicast mask in the descriptor's low 16 bits may be set, which hangs A0",
	Ops:        []isa.Op{isa.TENSOR_LOAD_TO_LDS},
	Meaning:    &equivalence.Meaning{Input: loadWithoutMask, Output: loadWithoutMask},
	Remains:    func(m *image.Image, in *isa.Inst) []Fault { return maskMayBeSet(m, in, tensorMaskRegister(in)) },
	ClearsMask: true,
}

// tensorMaskRegister returns the first SGPR of the descriptor's second group.
func tensorMaskRegister(in *isa.Inst) isa.Reg { return in.Operand(isa.Src1, 0).Reg }

// loadWithoutMask runs a tensor load as if its mask were zero. That it is zero is for Remains to check.
func loadWithoutMask(m *machine.Machine, in *isa.Inst, plain machine.Step) {
	reg := tensorMaskRegister(in)
	value := m.Scalar(reg)
	m.SetScalar(reg, value&^maskBits)
	m.Run(plain)
	m.SetScalar(reg, value)
}
