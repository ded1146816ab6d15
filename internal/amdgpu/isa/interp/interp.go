// Package interp runs gfx1250 arithmetic on one lane of a wave32.
//
// It has the 32-bit integer, bit, compare, select, convert and float opcodes
// that patches are made of, and no memory or control flow. Floats round to
// nearest even and keep denormals, and every NaN that they produce is the default one.
package interp

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// ErrUnsupported is wrapped by the error for an opcode, operand or modifier that is not modelled.
var ErrUnsupported = errors.New("not interpreted")

// A Machine is the scalar registers of a wave and the VGPRs of one of its lanes.
// Vector instructions do nothing unless bit Lane of Regs[isa.ExecLo] is set.
type Machine struct {
	// Regs is indexed by isa.Reg. SCC is 0 or 1.
	Regs [isa.NumRegs]uint32
	// Lane is from 0 to 31.
	Lane uint
	// Mode is the bank mode of the next instruction that Run executes.
	Mode isa.Mode
	// Others stands for the other lanes: a compare or carry takes their bits from it.
	Others uint32
}

// Run executes straight-line code, following s_set_vgpr_msb.
func (m *Machine) Run(code ...isa.Inst) error {
	steps, err := CompileAll(code, m.Mode)
	if err != nil {
		return err
	}
	for i := range steps {
		steps[i].Run(m)
		m.Mode = code[i].NextMode(m.Mode)
	}
	return nil
}

// CompileAll compiles straight-line code that starts in the given mode.
// Running the steps is much faster than Machine.Run.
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

// args are an instruction's inputs.
type args struct {
	a, b, c uint64 // the sources; a SOPK immediate is b
	d       uint64 // the destination's old value
	flag    bool   // SCC, or the lane's bit of a mask
	lane    uint
}

// An operation returns a result and a flag: SCC, a carry or a comparison.
type operation func(args) (uint64, bool)

// A Step is an instruction that is ready to run.
type Step struct {
	op        operation // nil for an instruction with no effect on registers
	src       [3]isa.Operand
	dst, mask isa.Operand // mask receives the flag: SCC or a lane mask
	vector    bool
	saveExec  bool
	dual      *Step
}

// Compile prepares an instruction that runs in the given mode.
func Compile(in isa.Inst, mode isa.Mode) (Step, error) {
	s, ok := compile(in, mode)
	if !ok {
		return Step{}, fmt.Errorf("%s: %w", in.Text(mode), ErrUnsupported)
	}
	return s, nil
}

func compile(in isa.Inst, mode isa.Mode) (s Step, ok bool) {
	switch in.Op.Base() {
	case isa.S_NOP, isa.V_NOP, isa.S_DELAY_ALU, isa.S_WAIT_ALU, isa.S_WAIT_XCNT, isa.S_SET_VGPR_MSB:
		return Step{}, true
	case isa.V_DUAL:
		x, y, _ := in.Halves()
		s, ok = compile(x, mode)
		second, also := compile(y, mode)
		s.dual = &second
		return s, ok && also
	}
	s.dst = in.Operand(isa.Dst, mode)
	for i := range s.src {
		s.src[i] = in.Operand(isa.Src0+isa.Role(i), mode)
	}
	for _, o := range [...]isa.Operand{s.dst, s.src[0], s.src[1], s.src[2]} {
		if o.Kind == isa.Special || o.Kind == isa.Register && (o.Width > 2 || o.Width == 2 && o.Reg%2 != 0) {
			return s, false
		}
	}
	if in.Family.IsVALU() {
		_, dpp := in.DPP()
		ok = !dpp && mode != isa.UnknownMode && s.compileVector(in, mode)
	} else {
		ok = s.compileScalar(in)
	}
	return s, ok
}

// Run executes the step. It neither reads nor changes m.Mode.
func (s *Step) Run(m *Machine) {
	if s.op == nil {
		return
	}
	result, flag := s.evaluate(m)
	if s.dual != nil {
		s.dual.Run(m)
	}
	if !s.vector {
		if s.saveExec {
			m.Regs[isa.ExecLo], result = uint32(result), uint64(m.Regs[isa.ExecLo])
		}
		m.write(&s.dst, result)
		m.write(&s.mask, bit(flag))
		return
	}
	exec := m.Regs[isa.ExecLo]
	if exec>>m.Lane&1 != 0 {
		m.write(&s.dst, result)
	}
	if s.mask.Kind != isa.None {
		m.write(&s.mask, uint64((m.Others&^(1<<m.Lane)|uint32(bit(flag))<<m.Lane)&exec))
		m.Others = bits.RotateLeft32(m.Others, 7)
	}
}

func (s *Step) evaluate(m *Machine) (uint64, bool) {
	x := args{a: m.read(&s.src[0]), b: m.read(&s.src[1]), c: m.read(&s.src[2]), lane: m.Lane}
	if s.vector {
		x.flag = x.c>>m.Lane&1 != 0
	} else {
		x.flag = m.Regs[isa.SCC] != 0
	}
	if s.dst.Kind == isa.Register {
		x.d = uint64(m.Regs[s.dst.Reg])
	}
	return s.op(x)
}

func (m *Machine) read(o *isa.Operand) uint64 {
	v := o.Value
	if o.Kind == isa.Register && o.Reg != isa.Null {
		if v = uint64(m.Regs[o.Reg]); o.Width == 2 {
			v |= uint64(m.Regs[o.Reg+1]) << 32
		}
	}
	sign := uint64(1) << 31
	if o.Half {
		if o.Hi {
			v >>= 16
		}
		v, sign = v&0xffff, 1<<15
	}
	if o.Abs {
		v &^= sign
	}
	if o.Neg {
		v ^= sign
	}
	return v
}

func (m *Machine) write(o *isa.Operand, v uint64) {
	if o.Kind != isa.Register || o.Reg == isa.Null {
		return
	}
	switch r := &m.Regs[o.Reg]; {
	case o.Hi:
		*r = *r&0xffff | uint32(v)<<16
	case o.Half:
		*r = *r&^0xffff | uint32(v)&0xffff
	default:
		if *r = uint32(v); o.Width == 2 {
			m.Regs[o.Reg+1] = uint32(v >> 32)
		}
	}
}

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func choose(flag bool, yes, no uint64) uint64 {
	if flag {
		return yes
	}
	return no
}
