package isa_test

import (
	"strings"
	"testing"
)

func TestShapeForgetsOnlyRegisterNumbers(t *testing.T) {
	t.Parallel()
	// The instructions of one group share a shape, and no two groups do.
	groups := [][]string{
		{"v_add_f32 v1, v2, v3", "v_add_f32 v200, v255, v0"},
		{"v_add_f32 v1, s2, v3", "v_add_f32 v1, s105, v9"},
		{"v_add_f32 v1, vcc_lo, v3"},
		{"v_add_f32 v1, 1, v3"},
		{"v_add_f32 v1, 0x1234, v3"},
		{"v_add_f32 v1, 0x1235, v3"},
		{"v_add_f32 v1, v2, v3 row_shl:1", "v_add_f32 v4, v250, v6 row_shl:1"},
		{"v_add_f32 v1, v2, v3 row_shl:2"},
		{"v_cvt_f16_f32 v0, v1", "v_cvt_f16_f32 v127, v200"},
		{".long 0x7f001501"}, // v_cvt_f16_f32 v0.h, v1
		{"v_dual_mov_b32 v0, v1 :: v_dual_mov_b32 v3, v2", "v_dual_mov_b32 v9, v6 :: v_dual_mov_b32 v200, v7"},
		{"global_load_b32 v1, v2, s[4:5]", "global_load_b32 v7, v9, s[0:1]"},
		{"global_load_b32 v1, v[2:3], off"},
		{"s_load_b32 s1, s[2:3], 0x4", "s_load_b32 s9, s[100:101], 0x4"},
		{"s_load_b32 s1, vcc, 0x4"},
	}
	var source []string
	var groupOf []int
	for n, group := range groups {
		for _, text := range group {
			source, groupOf = append(source, text), append(groupOf, n)
		}
	}
	insts, _ := assemble(t, strings.Join(source, "\n"))
	for i := range source {
		for j := range i {
			if same := insts[i].Shape() == insts[j].Shape(); same != (groupOf[i] == groupOf[j]) {
				t.Errorf("%s and %s: same shape is %v", source[i], source[j], same)
			}
		}
	}
}
