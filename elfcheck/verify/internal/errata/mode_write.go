package errata

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

var modeWrite = Erratum{
	Name: "mode-write",
	Why:  "on A0 a write of MODE can overtake VALU work, unless two v_nop come directly before it",
	Ops:  []isa.Op{isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32},
	Where: func(in *isa.Inst) bool {
		const registerField, modeRegister = 63, 1
		return in.Imm()&registerField == modeRegister
	},
}
