package machine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func describeLog(log []Access) string {
	var entries []string
	for _, a := range log {
		text := fmt.Sprintf("%v %v %s %d@%#x", a.Space, a.Kind, a.Variant, a.Size, a.Address)
		if a.Kind != Load {
			text += fmt.Sprintf(" =%x", a.Data[:a.Size])
		}
		if a.Policy != (isa.CachePolicy{}) {
			text += fmt.Sprint(" ", a.Policy)
		}
		entries = append(entries, strings.Join(strings.Fields(text), " "))
	}
	return strings.Join(entries, "; ")
}

func TestAccessesAreLogged(t *testing.T) {
	// Only lane 3 runs. v0 and v1 hold 0x100 and 1, v2 holds -2, and v4 to v7 hold bytes that count up.
	// s[0:3] is a resource with base 0x5000 and stride 0x20. s4 is 0x30, and M0 is 0x300005.
	cases := []struct{ code, want string }{
		{"global_store_b96 v[0:1], v[4:6], off offset:-4 scope:SCOPE_SYS", "global store 12@0x1000000fc =000102030405060708090a0b {0 3 false}"},
		{"global_load_b64 v[4:5], v2, s[0:1] offset:1 scale_offset th:TH_LOAD_NT nv", "global load 8@0x4ff1 {1 0 true}"},
		{"global_store_addtid_b32 v4, s[0:1] offset:64", "global store 4@0x504c =00010203"},
		{"flat_store_d16_hi_b8 v[0:1], v4", "flat store 1@0x100000100 =02"},
		{"flat_load_monitor_b32 v4, v[0:1]", "flat load monitor 4@0x100000100"},
		{"cluster_load_b32 v4, v0, s[0:1]", "global load cluster 4@0x5100"},
		{"global_atomic_add_u32 v0, v4, s[0:1]", "global atomic add_u32 4@0x5100 =00010203"},
		{"global_atomic_pk_add_f16 v4, v0, v4, s[0:1] th:TH_ATOMIC_RETURN", "global atomic pk_add_f16 4@0x5100 =00010203 {1 0 false}"},
		{"scratch_load_u16 v4, v2, s4 offset:8", "scratch load 2@0x36"},
		{"scratch_store_block off, v[4:35], s4", "scratch store 4@0x30 =00010203; scratch store 4@0x38 =08090a0b; " +
			"scratch store 4@0x80 =50515253; scratch store 4@0x84 =54555657"},
		{"buffer_store_b16 v4, v[0:1], s[0:3], s4 idxen offen offset:2", "buffer store 2@0x7033 =0001"},
		{"s_load_b96 s[8:10], s[0:1], s4 offset:4 scope:SCOPE_DEV", "global load 12@0x5034 {0 2 false}"},
		{"s_buffer_load_u8 s8, s[0:3], 0x7", "buffer load 1@0x5007"},
		{"ds_load_addtid_b32 v4 offset:16", "LDS load 4@0x21"},
		{"ds_load_2addr_stride64_b64 v[0:3], v0 offset0:1 offset1:2", "LDS load 8@0x300; LDS load 8@0x500"},
		{"ds_storexchg_2addr_rtn_b32 v[4:5], v0, v5, v4 offset1:3", "LDS atomic swap_b32 4@0x100 =04050607; LDS atomic swap_b32 4@0x10c =00010203"},
		{"ds_store_b8 v1, v5 offset:8 & global_store_async_from_lds_b8 v0, v1, s[0:1] offset:8",
			"LDS store 1@0x9 =04; LDS load 1@0x9; global store 1@0x5108 =04"},
		{"global_store_b8 v0, v5, s[0:1] & global_load_async_to_lds_b8 v1, v0, s[0:1]",
			"global store 1@0x5100 =04; global load 1@0x5100; LDS store 1@0x1 =04"},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.code)
	}
	m := new(Machine)
	for i, code := range assemble(t, lines) {
		reset(m, 1<<3)
		for r, value := range []uint32{0x100, 1, 0xfffffffe} {
			m.Vector(isa.Reg(r))[3] = value
		}
		for n := range uint32(32) {
			m.Vector(isa.Reg(4 + n))[3] = 0x03020100 + 0x04040404*n
		}
		for r, value := range []uint32{0x5000, 0, 0, 0x20 << 12, 0x30} {
			m.SetScalar(isa.S0+isa.Reg(r), value)
		}
		m.SetScalar(isa.M0, 0x300005)
		run(t, m, code)
		if got := describeLog(m.Log()); got != cases[i].want {
			t.Errorf("%s:\n got %s\nwant %s", lines[i], got, cases[i].want)
		}
	}
}

func TestLoadsSeeStores(t *testing.T) {
	// v0 starts as 0xaaaabbbb, v1 is the address 0x101, v2 is 0x80017ffe, and v3 is 3.
	cases := []struct {
		code string
		want uint32
	}{
		{"ds_store_b32 v1, v2 & ds_load_i8_d16_hi v0, v1", 0xfffebbbb},
		{"ds_store_b32 v1, v2 & ds_load_u16_d16 v0, v1 offset:1", 0xaaaa017f},
		{"scratch_store_b32 v1, v2, off & ds_store_b32 v1, v3 & scratch_load_d16_u8 v0, v1, off offset:3", 0xaaaa0080},
		{"global_store_b32 v1, v2, s[0:1] & flat_load_i16 v0, v1, s[0:1] offset:2", 0xffff8001},
		{"ds_store_b32 v1, v2 & ds_storexchg_2addr_rtn_b32 v[2:3], v1, v3, v2 & v_lshl_add_u32 v0, v3, 4, v2", 0x8001802e},
		{"ds_store_b32 v1, v3 & ds_inc_u32 v1, v3 & ds_dec_u32 v1, v2 & ds_load_b32 v0, v1", 0x80017ffe},
		{"ds_store_b32 v1, v3 & ds_cond_sub_u32 v1, v2 & ds_rsub_u32 v1, v2 & ds_load_b32 v0, v1", 0x80017ffb},
		{"ds_store_b32 v1, v0 & ds_mskor_b32 v1, v2, v3 & ds_load_b32 v0, v1", 0x2aaa8003},
		{"ds_store_b32 v1, v0 & ds_pk_add_f16 v1, v0 & ds_load_b32 v0, v1", 0xaeaabfbb},
		{"s_mov_b32 m0, 2 & scratch_store_b32 off, v3, off offset:4 & scratch_load_block v[0:31], off, off & v_add_nc_u32 v0, v0, v1", 0xaaaabbbe},
	}
	var lines []string
	for _, c := range cases {
		lines = append(lines, c.code)
	}
	m := new(Machine)
	for i, code := range assemble(t, lines) {
		reset(m, 1)
		for r, value := range []uint32{0xaaaabbbb, 0x101, 0x80017ffe, 3} {
			m.Vector(isa.Reg(r))[0] = value
		}
		run(t, m, code)
		if got := m.Lane(isa.V0, 0); got != cases[i].want {
			t.Errorf("%s: got %#x, want %#x", lines[i], got, cases[i].want)
		}
	}
}
