package hazard

import "github.com/hotlit/hotlit/internal/amdgpu/isa"

// These hazards are about an instruction's direct neighbours. A branch is a
// neighbour too, so a detour can both make and mend them.

// after returns the instruction that ran n steps before in, as far as its first word tells.
func (in *inst) after(n int) *isa.Inst {
	earlier := isa.FromWords(in.previous[n-1])
	return &earlier
}

var statusRead = Hazard{
	Kind:    "status-read-without-wait",
	Problem: "reads a status register that earlier instructions may still change",
	Remedy:  "s_wait_alu 0 directly before",
	starts:  getRegister,
	step: func(p *pending, in *inst) {
		switch in.HwregField().Reg {
		case isa.HwregStatus, hwregStatePriv, hwregExcpFlagPriv, hwregExcpFlagUser:
			before := in.after(1)
			waited := before.Op == isa.S_WAIT_ALU && before.Imm() == 0 || before.Op == isa.S_WAIT_IDLE
			if !waited {
				p.reportAt(in.Addr, Certain)
			}
		}
	},
}

var asyncBarrierArrive = Hazard{
	Kind:    "async-barrier-arrive-without-wait",
	Problem: "is not enclosed by waits",
	Remedy:  "s_wait_alu 0xff83 directly before and after",
	starts:  asyncArrive,
	step: func(p *pending, in *inst) {
		if p.has(firstToken) && !in.Drains(isa.VMVsrc) {
			p.reportAt(p.find(firstToken).by, Certain)
		}
		p.dropAll()
		if !in.is(asyncArrive) {
			return
		}
		if !in.after(1).Drains(isa.VMVsrc) {
			p.reportAt(in.Addr, Certain)
		}
		p.mark(token)
	},
}

var modeWrite = Hazard{
	Kind:    "mode-write-without-nops",
	Problem: "changes MODE under the VALU instructions before it",
	Remedy:  "two v_nop directly before",
	starts:  setRegister,
	step: func(p *pending, in *inst) {
		padded := in.after(1).Op.Base() == isa.V_NOP && in.after(2).Op.Base() == isa.V_NOP
		if !in.setsMode() || padded {
			return
		}
		// LLVM 22 pads a write of the lowest bit alone, and AMD's rocjitsu pads them all.
		doubt := LLVM22Misses
		if field := in.HwregField(); field.Offset == 0 && field.Size == 1 {
			doubt = Certain
		}
		p.reportAt(in.Addr, doubt)
	},
}

var bankSwitchLost = Hazard{
	Kind:    "bank-switch-after-mode-write",
	Problem: "is lost, because it directly follows {first}",
	Remedy:  "s_nop 0 between the two",
	starts:  setRegister,
	step: func(p *pending, in *inst) {
		if in.Op == isa.S_SET_VGPR_MSB {
			p.forbid(Certain, token)
		}
		p.dropAll()
		if in.Op == isa.S_SETREG_IMM32_B32 && in.setsMode() {
			p.mark(token)
		}
	},
}
