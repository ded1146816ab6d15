package builtin

import (
	"strings"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// This file has the facts about hazards: what the hardware leaves to the code to wait for.

// The fields of s_wait_alu. All ones waits for nothing.
const (
	waitALUNothing       = 0xff9f
	waitALUVectorResults = 0xf000 // va_vdst
	waitALUMemorySources = 0x001c // vm_vsrc
)

var (
	scalarNop          = isa.Nop(0)
	vectorNop          = isa.Encode(isa.V_NOP)
	waitForReplay      = isa.Encode(isa.S_WAIT_XCNT)
	waitForVectorLoads = isa.Encode(isa.S_WAIT_LOADCNT_DSCNT)
	waitForScalarLoads = isa.Encode(isa.S_WAIT_KMCNT)
	waitForALU         = isa.Encode(isa.S_WAIT_ALU)
	waitForSources     = waitForALU.WithImm(waitALUNothing &^ waitALUMemorySources)
	waitInExpertMode   = waitForALU.WithImm(waitALUNothing &^ waitALUMemorySources &^ waitALUVectorResults)
)

// The hardware registers that hazards depend on.
const (
	hwregStatePrivate     isa.Hwreg = 4
	hwregExceptionsPriv   isa.Hwreg = 17
	hwregExceptionsUser   isa.Hwreg = 18
	hwregFlatScratchLow   isa.Hwreg = 20
	hwregFlatScratchHigh  isa.Hwreg = 21
	hwregSchedulingPolicy isa.Hwreg = 26 // selects expert mode
)

// A unit is the part of the hardware that runs an instruction.
type unit uint8

const (
	scalarALU unit = iota // and all that has no hazards of its own
	vectorALU
	transcendental
	matrixUnit
	localMemory
	vectorMemory
	scalarMemory
)

func unitOf(in *isa.Inst) unit {
	switch in.Family {
	case isa.DS:
		return localMemory
	case isa.Flat, isa.Scratch, isa.Global, isa.Buffer:
		return vectorMemory
	case isa.SMEM:
		return scalarMemory
	}
	switch {
	case !in.Family.IsVALU():
		return scalarALU
	case in.Op.IsMatrix():
		return matrixUnit
	case isTranscendental(in.Op):
		return transcendental
	}
	return vectorALU
}

// takesSlot reports whether an instruction counts towards the spacing after a WMMA or a transcendental.
func (u unit) takesSlot() bool { return u == vectorALU || u == transcendental || u == matrixUnit }

// replays reports whether a failed address translation makes an instruction read its registers again.
func (u unit) replays() bool { return u == vectorMemory || u == scalarMemory }

func (u unit) isMemory() bool { return u == localMemory || u.replays() }

func isTranscendental(op isa.Op) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(op.Mnemonic(), "v_"), "s_")
	switch name[:min(4, len(name))] {
	case "rcp_", "rsq_", "sqrt", "exp_", "log_", "sin_", "cos_", "tanh":
		return true
	}
	return false
}

// The slots that must lie between a WMMA and a vector instruction that depends
// on it. Another WMMA that takes its result as a factor needs one more.
const (
	slowWMMASlots  = 8
	otherWMMASlots = 4 // a few need less
)

func slotsAfter(wmma *isa.Inst) int {
	switch wmma.Op {
	case isa.V_WMMA_I32_16X16X64_IU8:
		return slowWMMASlots
	case isa.V_WMMA_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE_F32_16X16X128_F8F6F4, isa.V_WMMA_SCALE16_F32_16X16X128_F8F6F4:
		if a, b := wmma.MatrixFormats(); a <= isa.BF8 || b <= isa.BF8 {
			return slowWMMASlots
		}
	}
	return otherWMMASlots
}

// escort returns what must run directly before and after an instruction, with no branch between.
func escort(in *isa.Inst) (before, after []isa.Inst) {
	switch in.Op {
	case isa.S_GETREG_B32:
		switch in.HwregField().Reg {
		case isa.HwregStatus, hwregStatePrivate, hwregExceptionsPriv, hwregExceptionsUser:
			return []isa.Inst{waitForALU}, nil
		}
	case isa.S_SETREG_B32, isa.S_SETREG_IMM32_B32:
		if in.HwregField().Reg == isa.HwregMode {
			return []isa.Inst{vectorNop, vectorNop}, nil
		}
	case isa.DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64:
		return []isa.Inst{waitForSources}, []isa.Inst{waitForSources}
	}
	return nil, nil
}

// flatScratchSGPRs must not be written shortly before the flat scratch base is read.
var flatScratchSGPRs = isa.ScalarRun(isa.S0+102, 2)

func readsFlatScratchBase(in *isa.Inst) bool {
	if in.Op == isa.S_GETREG_B32 {
		reg := in.HwregField().Reg
		return reg == hwregFlatScratchLow || reg == hwregFlatScratchHigh
	}
	if x, y, dual := in.Halves(); dual && in.Op == isa.V_DUAL {
		return readsFlatScratchBase(&x) || readsFlatScratchBase(&y)
	}
	for _, role := range [...]isa.Role{isa.Src0, isa.Src1, isa.Src2} {
		o := in.Operand(role, 0)
		if o.Kind == isa.Special && (o.Value == isa.SrcFlatScratchBaseLo || o.Value == isa.SrcFlatScratchBaseHi) {
			return true
		}
	}
	return false
}

func isPermlane(in *isa.Inst) bool { return strings.HasPrefix(in.Mnemonic(), "v_permlane") }

func isAtomic(in *isa.Inst) bool { return strings.Contains(in.Mnemonic(), "_atomic_") }
