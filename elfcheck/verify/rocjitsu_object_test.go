package verify_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

const modeWriteAtEntry = `s_setreg_imm32_b32 hwreg\(HW_REG_WAVE_MODE.*`

// translateTriggers replaces the triggers of testdata/rocjitsu.hip as rocjitsu does.
func translateTriggers(a *assembly) {
	replaceInline(a)
	const scaled = "v_wmma_scale_f32_16x16x128_f8f6f4 "
	a.replace(`v_wmma_f32_32x16x128_f4 (\S+), (\S+), (\S+), (\S+)`, func(_ *textFunction, match []string) string {
		half := func(n int) string {
			return fmt.Sprintf("%s%s, %s, %s, %s, 0, 0%s", scaled, halfOfTuple(match[1], n), halfOfTuple(match[2], n), match[3], halfOfTuple(match[4], n), fp4)
		}
		return half(0) + "\n" + half(1) + " matrix_a_scale:MATRIX_SCALE_ROW1\ns_wait_alu 0xf9f"
	})
	for _, rule := range [][2]string{
		{modeWriteAtEntry, "v_nop | v_nop | $0"},
		{`(v_add_nc_u64)_e32 (\S+) src_flat_scratch_base_lo, (.*)`, "s_wait_alu 0 | s_mov_b64 s[98:99], src_flat_scratch_base_lo | $1 $2 s[98:99], $3"},
		{`v_wmma_i32.*`, "$0" + vectorNops(9)},
		{`v_wmma_f32_16x16x64.*`, "$0" + completion},
		{`v_wmma_f32_16x16x128_fp8_bf8 (.*)`, scaled + "$1, 0, 0 matrix_b_fmt:MATRIX_FMT_BF8" + completion},
		{`v_wmma_f32_16x16x128_f8f6f4 (.*\])(.*)`, scaled + "$1, 0, 0$2" + completion},
	} {
		a.expand(rule[0], strings.ReplaceAll(rule[1], " | ", "\n"))
	}
}

// A whole object is laid out again with rocjitsu's patches and habits, and then given one fault at a time.
func TestRocjitsuObject(t *testing.T) {
	t.Parallel()
	source := clangAssembly(t, "rocjitsu.hip")
	in, rocjitsu := source.assemble(t), verify.Options{Errata: loadErrata(t, "rocjitsu")}
	right := source.with(1, translateTriggers, dropDeadCode, callDirectly, jumpFar)
	right.padding = 0 // Where the code has grown, only zeros follow it.

	out := right.assemble(t)
	// The scaled WMMA needs more slots than LLVM has given the one with k = 128, and rocjitsu waits for the ALU instead.
	expect(t, judge(t, in, out, rocjitsu), "hazards?", "a wait for the ALU lies between the two")
	expect(t, judge(t, in, out, verify.Options{}), "untouched hazards?", "not wrong under --errata rocjitsu")

	for _, b := range []bug{
		{`s_wait_alu 0xf9f`, "", "residue wmma-completion"},
		{`(v_wmma_i32.*)`, "$1\nv_mov_b32 v61, 0", "residue wmma-spacing"},
		{modeWriteAtEntry, "s_nop 1\n$0", "residue mode-write"},
		{`(v_wmma_scale.*) matrix_b_fmt:MATRIX_FMT_BF8`, "$1", "effects matrix-formats"},
		{`(v_wmma_scale.*), 0, 0(.*)`, "$1, s0, 0$2", "effects matrix-scales"},
		{`s_mov_b64 s\[98:99\], .*`, "s_mov_b32 s98, src_flat_scratch_base_lo", wrongResult},
	} {
		faulty := right.with(1, func(a *assembly) { a.editOnce(b.old, b.new) })
		if report := judge(t, in, faulty.assemble(t), rocjitsu); !slices.Contains(wrongCauses(report), b.cause) {
			t.Errorf("with %q for %q, got %q, want %q:\n%v", b.new, b.old, wrongCauses(report), b.cause, report)
		}
	}
}
