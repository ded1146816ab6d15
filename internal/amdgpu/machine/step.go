package machine

import (
	"errors"
	"fmt"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// ErrUndescribed is wrapped by the error for an opcode, operand or modifier that is not modelled.
var ErrUndescribed = errors.New("no description")

// The reasons for which an instruction is undescribed.
var (
	errOpcode   = fmt.Errorf("%w of this opcode", ErrUndescribed)
	errOperand  = fmt.Errorf("%w of this opcode with these operands", ErrUndescribed)
	errModifier = fmt.Errorf("%w of this opcode with these modifiers", ErrUndescribed)
	errBanks    = fmt.Errorf("%w while the VGPR banks are unknown", ErrUndescribed)
)

// A Step is an instruction that is ready to run, on any machine and from any goroutine.
type Step struct {
	run    func(*Machine)
	floats []Float
	// knowsOperands is set only by Opaque.
	knowsOperands bool
}

// KnowsOperands reports whether a step from Opaque gives its operands and modifiers their meaning, in any encoding.
func (s Step) KnowsOperands() bool { return s.knowsOperands }

// Compile prepares an instruction that runs in the given bank mode.
func Compile(in isa.Inst, mode isa.Mode) (Step, error) {
	step, err := compile(in, mode)
	if err != nil {
		return Step{}, fmt.Errorf("%s: %w", in.Text(mode), err)
	}
	return step, nil
}

// CompileAll compiles straight-line code that starts in the given mode, and follows its changes of mode.
func CompileAll(code []isa.Inst, mode isa.Mode) ([]Step, error) {
	steps := make([]Step, len(code))
	for i, in := range code {
		var err error
		if steps[i], err = Compile(in, mode); err != nil {
			return nil, err
		}
		mode = in.NextMode(mode)
	}
	return steps, nil
}

// A compiler prepares the instructions of one kind.
type compiler func(in isa.Inst, mode isa.Mode) (Step, error)

func compile(in isa.Inst, mode isa.Mode) (Step, error) {
	if err := checkOperands(in, mode); err != nil {
		return Step{}, err
	}
	return compilerFor(in)(in, mode)
}

func compilerFor(in isa.Inst) compiler {
	switch in.Op.Base() {
	case isa.S_NOP, isa.V_NOP, isa.S_CLAUSE, isa.S_DELAY_ALU, isa.S_SET_VGPR_MSB,
		isa.S_WAIT_ALU, isa.S_WAIT_ASYNCCNT, isa.S_WAIT_DSCNT, isa.S_WAIT_IDLE, isa.S_WAIT_KMCNT,
		isa.S_WAIT_LOADCNT, isa.S_WAIT_LOADCNT_DSCNT, isa.S_WAIT_STORECNT, isa.S_WAIT_STORECNT_DSCNT,
		isa.S_WAIT_TENSORCNT, isa.S_WAIT_XCNT:
		return compileNothing
	case isa.S_GET_PC_I64:
		return compileGetPC
	case isa.S_GETREG_B32:
		return compileGetReg
	case isa.V_READLANE_B32, isa.V_READFIRSTLANE_B32, isa.V_WRITELANE_B32:
		return compileOneLane
	case isa.V_PERMLANE16_B32, isa.V_PERMLANEX16_B32, isa.V_PERMLANE16_VAR_B32, isa.V_PERMLANEX16_VAR_B32:
		return compilePermlane16
	case isa.V_PERMLANE16_SWAP_B32:
		return compileRowSwap
	case isa.DS_BPERMUTE_B32, isa.DS_BPERMUTE_FI_B32:
		return compileGather
	case isa.DS_PERMUTE_B32:
		return compileScatter
	case isa.DS_SWIZZLE_B32:
		return compileSwizzle
	}
	if _, ok := spacesByFamily[in.Family]; ok {
		return compileTransfer
	}
	return compileALU
}

// compileNothing serves the instructions that matter only to timing, or to how later ones are compiled.
func compileNothing(isa.Inst, isa.Mode) (Step, error) { return Step{run: func(*Machine) {}}, nil }

func compileGetPC(in isa.Inst, mode isa.Mode) (Step, error) {
	dst, next := targetOf(in.Operand(isa.Dst, mode)), uint64(in.End())
	return Step{run: func(m *Machine) { dst.writeScalar(m, next) }}, nil
}

func compileGetReg(in isa.Inst, mode isa.Mode) (Step, error) {
	field, dst := in.HwregField(), in.Operand(isa.Dst, mode).Reg
	if field.Reg != isa.HwregMode && field.Reg != isa.HwregIBStatus2 {
		// Others, such as STATUS and the clocks, change as the wave runs.
		return Step{}, errOperand
	}
	wanted := uint32(lowBits(field.Size) << field.Offset)
	var bankBits uint32
	if field.Reg == isa.HwregMode {
		bankBits = 0xff << isa.ModeBanksShift
	}
	if wanted&bankBits != 0 && mode == isa.UnknownMode {
		return Step{}, errBanks
	}
	return Step{run: func(m *Machine) {
		value := m.Hardware(field.Reg)&^bankBits | mode.HwregBits()&bankBits
		m.writeScalar(dst, value&wanted>>field.Offset)
	}}, nil
}

// halves returns the two halves of a dual instruction, or else the instruction alone.
func halves(in isa.Inst) []isa.Inst {
	if in.Op != isa.V_DUAL {
		return []isa.Inst{in}
	}
	x, y, _ := in.Halves()
	return []isa.Inst{x, y}
}
