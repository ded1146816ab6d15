package isa_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func TestFit(t *testing.T) {
	v := func(n isa.Reg) isa.Operand { return (isa.V0 + n).Operand() }
	s := func(n isa.Reg) isa.Operand { return (isa.S0 + n).Operand() }
	negated, high, wide := v(2), v(2), v(2)
	negated.Neg, high.Hi, wide.Width = true, true, 2
	for _, c := range []struct {
		op       isa.Op
		operands []isa.Operand
		// want is the text in the mode that Fit returns, or part of the error.
		want string
	}{
		{isa.V_ADD_F32_E64, []isa.Operand{v(0), s(1), v(2)}, "v_add_f32_e32 v0, s1, v2"},
		{isa.V_ADD_F32, []isa.Operand{v(0), v(1), s(2)}, "v_add_f32_e64 v0, v1, s2"},
		{isa.V_ADD_F32, []isa.Operand{v(0), v(1), negated}, "v_add_f32_e64 v0, v1, -v2"},
		{isa.V_ADD_F32, []isa.Operand{v(256), v(513), v(2)}, "v_add_f32_e32 v0 /*v256*/, v1 /*v513*/, v2"},
		{isa.V_ADD_F16, []isa.Operand{v(0), v(1), high}, "op_sel:[0,1,0]"},
		{isa.V_CNDMASK_B32, []isa.Operand{v(0), v(1), v(2), isa.VCCLo.Operand()}, "v_cndmask_b32_e32"},
		{isa.V_CNDMASK_B32, []isa.Operand{v(0), v(1), v(2), s(3)}, "v_cndmask_b32_e64 v0, v1, v2, s3"},
		{isa.GLOBAL_LOAD_B32, []isa.Operand{v(0), v(2), {}}, "global_load_b32 v0, v[2:3], off"},

		{isa.V_ADD_F32, []isa.Operand{v(0), v(1)}, "takes 3 operands, not 2"},
		{isa.V_ADD_F32, []isa.Operand{s(0), v(1), v(2)}, "its operand 1"},
		{isa.V_ADD_F32, []isa.Operand{v(0), v(1), wide}, "its operand 3"},
		{isa.V_ADD_F32, []isa.Operand{v(0), isa.Const(100), isa.Const(101)}, "its operand 2"},
		{isa.V_AND_B32, []isa.Operand{v(0), v(1), negated}, "its operand 3"},
		{isa.V_MOV_B32, []isa.Operand{v(0), high}, "its operand 2"},
		{isa.V_MOV_B64, []isa.Operand{v(1), v(2)}, "its operand 1"},
		{isa.S_MOV_B64, []isa.Operand{s(0), s(3)}, "its operand 2"},
		{isa.DS_STORE_B32, []isa.Operand{v(0), isa.Const(100)}, "its operand 2"},
		{isa.V_FMA_F32, []isa.Operand{v(0), s(1), s(2), isa.Const(100)}, "so many scalar values"},
	} {
		in, mode, err := isa.Fit(c.op, 0, c.operands...)
		got := in.Text(mode)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%v gives %q, want %q", c.op, got, c.want)
		}
	}
	if _, _, err := isa.Fit(isa.V_MOV_B32, isa.UnknownMode, v(0), v(1)); !errors.Is(err, isa.ErrUnknownMode) {
		t.Errorf("in an unknown mode the error is %v", err)
	}
}

func TestWithOffset(t *testing.T) {
	for _, c := range []struct {
		op     isa.Op
		offset int
		fits   bool
	}{
		{isa.DS_LOAD_B32, 65535, true}, {isa.DS_LOAD_B32, 65536, false}, {isa.DS_LOAD_B32, -4, false},
		{isa.GLOBAL_LOAD_B32, -1 << 23, true}, {isa.GLOBAL_LOAD_B32, 1 << 23, false},
		{isa.S_LOAD_B32, 8, true}, {isa.V_NOP, 8, false},
	} {
		if _, fits := isa.Encode(c.op).WithOffset(c.offset); fits != c.fits {
			t.Errorf("%v holds the offset %d: %v, want %v", c.op, c.offset, fits, c.fits)
		}
	}
}
