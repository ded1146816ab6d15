package machine

import (
	"slices"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// compileAny compiles code, as an unknown function where it must.
func compileAny(code []isa.Inst) (steps []Step) {
	for _, in := range code {
		step, err := Compile(in, 0)
		if err != nil {
			step = Opaque(in, 0)
		}
		steps = append(steps, step)
	}
	return steps
}

func TestOpaqueEqualsOnlyItself(t *testing.T) {
	const wmma = "v_wmma_f32_16x16x4_f32 v[0:7], v[8:9], v[10:11], "
	cases := []struct {
		a, b  string
		equal bool
	}{
		{"v_sin_f32 v0, -v1", "v_xor_b32 v9, 0x80000000, v1 & v_sin_f32_e32 v0, v9", true},
		{"v_sin_f32 v0, v1", "v_cos_f32 v0, v1", false},
		{"v_sin_f32 v0, v1", "v_sin_f32 v0, v1 mul:2", false},
		{"v_sin_f32 v0, v1", "v_sin_f32 v0, v1 row_shl:1", false},
		{"v_div_fixup_f32 v0, v1, v2, v3", "v_mov_b32 v9, v2 & v_div_fixup_f32 v8, v1, v9, v3 & v_mov_b32 v0, v8", true},
		{"v_div_fixup_f32 v0, v1, v2, v3", "v_div_fixup_f32 v0, v2, v1, v3", false},
		{"v_div_fixup_f32 v0, v1, v2, v3", "v_div_fixup_f32 v0, v1, v2, -v3", false},
		{"v_div_fixup_f32 v0, s1, v2, v3", "v_div_fixup_f32 v0, v2, s1, v3", false},
		{"v_div_fixup_f32 v0, v1, v2, 0x1234", "v_div_fixup_f32 v0, v1, v2, 0x1235", false},
		{"v_div_fmas_f32 v0, v1, v2, v3", "s_not_b32 vcc_lo, vcc_lo & v_div_fmas_f32 v0, v1, v2, v3", false},
		{wmma + "0", wmma + "1.0", false},
		// The move leaves out the lanes that EXEC disables, which these read.
		{"v_permlane_xor_b32 v0, v1, s0, s1", "v_mov_b32 v9, v1 & v_permlane_xor_b32 v0, v9, s0, s1", false},
		{"ds_load_tr8_b64 v[0:1], v2 offset:8", "v_add_nc_u32 v9, 8, v2 & ds_load_tr8_b64 v[0:1], v9", true},
		{"ds_load_tr8_b64 v[0:1], v2", "ds_load_tr4_b64 v[0:1], v2", false},
		{"ds_load_tr8_b64 v[0:1], v2", "ds_load_b64 v[0:1], v2", false},
		{"global_prefetch_b8 v1, s[0:1]", "s_mov_b64 s[4:5], s[0:1] & v_mov_b32 v9, v1 & global_prefetch_b8 v9, s[4:5]", true},
		{"global_inv scope:SCOPE_SYS", "global_inv scope:SCOPE_DEV", false},
		{"s_sleep 1", "s_sleep 2", false},
		{"s_sleep 1", "s_nop 0", false},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.a, c.b)
	}
	code, a, b := assemble(t, lines), new(Machine), new(Machine)
	for i, c := range cases {
		reset(a, 0x0ff0f0f0)
		reset(b, 0x0ff0f0f0)
		a.Run(compileAny(code[2*i])...)
		b.Run(compileAny(code[2*i+1])...)
		if equal := sameRegister(a, b, isa.V0) && slices.Equal(a.Log(), b.Log()); equal != c.equal {
			t.Errorf("%s and %s: equal is %v", c.a, c.b, equal)
		}
	}
}

func TestTaken(t *testing.T) {
	m := new(Machine)
	reset(m, 0)
	m.SetScalar(isa.SCC, 1)
	m.SetScalar(isa.VCCLo, 0)
	m.SetScalar(isa.VCCHi, 1) // a wave32 ignores it
	for op, want := range map[isa.Op]bool{
		isa.S_BRANCH: true, isa.S_CBRANCH_SCC0: false, isa.S_CBRANCH_SCC1: true, isa.S_CBRANCH_VCCZ: true,
		isa.S_CBRANCH_VCCNZ: false, isa.S_CBRANCH_EXECZ: true, isa.S_CBRANCH_EXECNZ: false,
	} {
		if taken, ok := m.Taken(isa.Encode(op)); taken != want || !ok {
			t.Errorf("%v: got %v, %v", op, taken, ok)
		}
	}
	if _, ok := m.Taken(isa.Encode(isa.S_SET_PC_I64)); ok {
		t.Error("an indirect jump counts as a direct branch")
	}
}

// A patch that splits a store, with some arithmetic of each kind around it.
const typicalCode = "v_add_nc_u32 v9, 8, v0 & s_add_co_u32 s0, s1, s2 & v_fma_f32 v4, v4, v5, v6 & " +
	"ds_store_b64 v0, v[4:5] & ds_store_b32 v9, v6 & global_load_b64 v[2:3], v[0:1], off & v_rcp_f32 v7, v2 & s_sleep 1"

func TestStateFollowsFromTheSeed(t *testing.T) {
	steps := compileAny(assemble(t, []string{typicalCode})[0])
	same := func(a, b *Machine) bool {
		var x, y [8]byte
		a.Peek(LDS, 0, a.Log()[0].Address, x[:])
		b.Peek(LDS, 0, a.Log()[0].Address, y[:])
		registers := slices.Collect(a.Written().All())
		differs := func(r isa.Reg) bool { return !sameRegister(a, b, r) }
		return x == y && slices.Equal(a.Log(), b.Log()) && !slices.ContainsFunc(registers, differs)
	}
	fresh, used := new(Machine), new(Machine)
	fresh.Reset(7, Random)
	fresh.Run(steps...)
	used.Reset(8, Random)
	used.Run(steps...)
	if same(fresh, used) {
		t.Error("two seeds give one result")
	}
	used.Reset(7, Random)
	used.Run(steps...)
	if !same(fresh, used) {
		t.Error("a machine keeps something of its earlier use")
	}
}

func TestRunningDoesNotAllocate(t *testing.T) {
	var steps []Step
	for _, list := range samples() {
		steps = append(steps, compileAny(list[:min(len(list), 1)])...)
	}
	m := new(Machine)
	allocations := testing.AllocsPerRun(3, func() {
		for _, step := range steps {
			m.Reset(1, Edges)
			m.Run(step)
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

// BenchmarkTrial resets a machine and runs eight instructions on all lanes.
func BenchmarkTrial(b *testing.B) {
	steps, m := compileAny(assemble(b, []string{typicalCode})[0]), new(Machine)
	for seed := uint64(0); b.Loop(); seed++ {
		m.Reset(seed, Values(seed%2))
		m.SetScalar(isa.ExecLo, uint32(allLanes))
		m.Run(steps...)
	}
}

// BenchmarkCompile compiles the same eight.
func BenchmarkCompile(b *testing.B) {
	code := assemble(b, []string{typicalCode})[0]
	for b.Loop() {
		compileAny(code)
	}
}
