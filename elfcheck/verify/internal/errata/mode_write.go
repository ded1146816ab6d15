package errata

import (
	"slices"

	"github.com/hotlit/hotlit/elfcheck/verify/internal/image"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

var modeWrite = Erratum{
	Name:    "mode-write",
	Why:     "on A0 a write of MODE can overtake VALU work, unless two v_nop come directly before it",
	Ops:     []isa.Op{isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32},
	Where:   func(in *isa.Inst) bool { return in.HwregField().Reg == isa.HwregMode },
	Remains: lacksNopsBefore,
	Stays:   true,
}

func lacksNopsBefore(m *image.Image, write *isa.Inst) []Fault {
	const nopsNeeded = 2
	if followsNops(m, write.Addr, nopsNeeded) {
		return nil
	}
	return []Fault{{Certain: image.Yes}}
}

// followsNops reports whether every way to addr ends with n v_nop, jumps aside.
func followsNops(m *image.Image, addr isa.Addr, n int) bool {
	if n == 0 {
		return true
	}
	before, open := m.Predecessors(nil, addr)
	return !open && !slices.ContainsFunc(before, func(in isa.Inst) bool {
		if in.Op == isa.S_BRANCH && !m.IsTarget(in.Addr) {
			return !followsNops(m, in.Addr, n)
		}
		return in.Op.Base() != isa.V_NOP || !followsNops(m, in.Addr, n-1)
	})
}
