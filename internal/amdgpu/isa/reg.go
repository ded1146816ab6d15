package isa

import "strconv"

// A Reg is a physical 32-bit register, or SCC. VGPR n is V0+n and SGPR n is S0+n.
type Reg uint16

// How many there are of each.
const (
	NumVGPRs = 1024
	NumSGPRs = 106
	BankSize = 256
	NumRegs  = int(SCC) + 1
)

// The scalar registers follow S0 in the order of their operand codes.
const (
	V0     Reg = 0
	S0     Reg = NumVGPRs
	VCCLo      = S0 + 106
	VCCHi      = S0 + 107
	TTMP0      = S0 + 108
	Null       = S0 + 124 // reads as zero and drops writes; never in a RegSet
	M0         = S0 + 125
	ExecLo     = S0 + 126
	ExecHi     = S0 + 127
	SCC        = S0 + 128
)

// IsVGPR reports whether r is a vector register.
func (r Reg) IsVGPR() bool { return r < S0 }

// IsSGPR reports whether r is one of s0 to s105.
func (r Reg) IsSGPR() bool { return S0 <= r && r < VCCLo }

// Bank returns the bank of a VGPR.
func (r Reg) Bank() int { return int(r / BankSize) }

func (r Reg) String() string {
	if prefix, n := r.numbered(); prefix != "" {
		return prefix + strconv.Itoa(n)
	}
	if r <= VCCHi {
		return [...]string{"vcc_lo", "vcc_hi"}[r-VCCLo]
	}
	return [...]string{"null", "m0", "exec_lo", "exec_hi", "scc"}[r-Null]
}

// numbered splits the name of a register that has a number.
func (r Reg) numbered() (prefix string, n int) {
	switch {
	case r.IsVGPR():
		return "v", int(r)
	case r.IsSGPR():
		return "s", int(r - S0)
	case TTMP0 <= r && r < Null:
		return "ttmp", int(r - TTMP0)
	}
	return "", 0
}
