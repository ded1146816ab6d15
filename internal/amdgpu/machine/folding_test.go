package machine

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A folding pairs instructions with LLVM IR that means the same.
//
// The instructions take a, b and c from registers 2, 4 and 6, scalar or vector,
// and leave the result in register 0. In the IR, "&" separates instructions,
// "@" stands for "@llvm.", and the last value is the result.
type folding struct{ code, operands, result, ir string }

var foldings = []folding{
	{"v_bfe_u32 v0, v2, v4, v6", "i32", "i32", "%w = and i32 %c, 31 & %o = and i32 %b, 31 & call i32 @amdgcn.ubfe(i32 %a, i32 %o, i32 %w)"},
	{"v_bfe_i32 v0, v2, v4, v6", "i32", "i32", "%w = and i32 %c, 31 & %o = and i32 %b, 31 & call i32 @amdgcn.sbfe(i32 %a, i32 %o, i32 %w)"},
	{"s_bfe_i64 s[0:1], s[2:3], 0x290011", "i64", "i64", "call i64 @amdgcn.sbfe(i64 %a, i32 17, i32 41)"},
	{"s_bfe_u64 s[0:1], s[2:3], 0x290021", "i64", "i64", "call i64 @amdgcn.ubfe(i64 %a, i32 33, i32 41)"},
	{"v_perm_b32 v0, v2, v4, v6", "i32", "i32", "call i32 @amdgcn.perm(i32 %a, i32 %b, i32 %c)"},
	{"v_and_b32 v6, 0x0f0f0f0f, v6 & v_perm_b32 v0, v2, v4, v6", "i32", "i32", "%s = and i32 %c, u0x0f0f0f0f & call i32 @amdgcn.perm(i32 %a, i32 %b, i32 %s)"},
	{"v_alignbit_b32 v0, v2, v4, v6", "i32", "i32", "call i32 @fshr(i32 %a, i32 %b, i32 %c)"},
	{"v_alignbyte_b32 v0, v2, v4, v6", "i32", "i32", "%n = shl i32 %c, 3 & call i32 @fshr(i32 %a, i32 %b, i32 %n)"},
	{"s_wqm_b32 s0, s2", "i32", "i32", "call i32 @amdgcn.s.wqm(i32 %a)"},
	{"s_wqm_b64 s[0:1], s[2:3]", "i64", "i64", "call i64 @amdgcn.s.wqm(i64 %a)"},
	{"s_quadmask_b32 s0, s2", "i32", "i32", "call i32 @amdgcn.s.quadmask(i32 %a)"},
	{"s_quadmask_b64 s[0:1], s[2:3]", "i64", "i64", "call i64 @amdgcn.s.quadmask(i64 %a)"},
	{"s_bitreplicate_b64_b32 s[0:1], s2", "i32", "i64", "call i64 @amdgcn.s.bitreplicate(i32 %a)"},
	{"s_bcnt0_i32_b64 s0, s[2:3]", "i64", "i32", "%n = xor i64 %a, -1 & %p = call i64 @ctpop(i64 %n) & trunc i64 %p to i32"},
	{"s_sub_co_i32 s0, s2, s4 & s_cselect_b32 s0, 1, 0", "i32", "i32", "%r = call {i32, i1} @ssub.with.overflow(i32 %a, i32 %b) & %o = extractvalue {i32, i1} %r, 1 & zext i1 %o to i32"},
	{"v_subrev_co_u32 v0, s0, v2, v4 & v_cndmask_b32 v0, 0, 1, s0", "i32", "i32", "%r = call {i32, i1} @usub.with.overflow(i32 %b, i32 %a) & %o = extractvalue {i32, i1} %r, 1 & zext i1 %o to i32"},
	{"v_add_co_u32 v0, s0, v2, v4 clamp", "i32", "i32", "call i32 @uadd.sat(i32 %a, i32 %b)"},
	{"v_mad_u16 v0, v2, v4, v6 clamp", "i16", "i16", "%x = zext i16 %a to i64 & %y = zext i16 %b to i64 & %z = zext i16 %c to i64 & %p = mul i64 %x, %y & %s = add i64 %p, %z & %m = call i64 @umin(i64 %s, i64 65535) & trunc i64 %m to i16"},
	{"v_mul_i32_i24 v0, v2, v4 clamp", "i24", "i32", "%x = sext i24 %a to i32 & %y = sext i24 %b to i32 & call i32 @smul.fix.sat(i32 %x, i32 %y, i32 0)"},
	{"v_mul_hi_u32_u24 v0, v2, v4", "i24", "i32", "%x = zext i24 %a to i64 & %y = zext i24 %b to i64 & %p = mul i64 %x, %y & %h = lshr i64 %p, 32 & trunc i64 %h to i32"},
	{"v_pk_sub_i16 v0, v2, v4 op_sel:[1,0] op_sel_hi:[0,1] clamp", "<2 x i16>", "<2 x i16>", "%s = shufflevector <2 x i16> %a, <2 x i16> %a, <2 x i32> <i32 1, i32 0> & call <2 x i16> @ssub.sat(<2 x i16> %s, <2 x i16> %b)"},

	{"v_cvt_i32_f32 v0, v2", "float", "i32", "call i32 @fptosi.sat(float %a)"},
	{"s_cvt_u32_f32 s0, s2", "float", "i32", "call i32 @fptoui.sat(float %a)"},
	{"v_cvt_u32_f64 v0, -v[2:3]", "double", "i32", "%n = fneg double %a & call i32 @fptoui.sat(double %n)"},
	{"v_cvt_i16_f16 v0, v2", "half", "i16", "call i16 @fptosi.sat(half %a)"},
	{"v_cvt_floor_i32_f32 v0, v2", "float", "i32", "%f = call float @floor(float %a) & call i32 @fptosi.sat(float %f)"},
	{"v_cvt_pk_rtz_f16_f32 v0, v2, v4", "float", "<2 x half>", "call <2 x half> @amdgcn.cvt.pkrtz(float %a, float %b)"},
	{"v_cvt_pk_bf16_f32 v0, v2, v4", "float", "bfloat", "fptrunc float %a to bfloat"},
	{"v_cvt_f32_bf16 v0, v2", "bfloat", "float", "fpext bfloat %a to float"},
	{"v_cvt_off_f32_i4 v0, v2", "i32", "float", "call float @amdgcn.cvt.off.f32.i4(i32 %a)"},
	{"v_fma_f16 v0, v2, -v4, |v6|", "half", "half", "%n = fneg half %b & %m = call half @fabs(half %c) & call half @fma(half %a, half %n, half %m)"},
	{"s_fmac_f16 s6, s2, s4 & s_mov_b32 s0, s6", "half", "half", "call half @fma(half %a, half %b, half %c)"},
	{"v_pk_fma_f16 v0, v2, v4, v6", "<2 x half>", "<2 x half>", "call <2 x half> @fma(<2 x half> %a, <2 x half> %b, <2 x half> %c)"},
	{"v_pk_fmac_f16 v6, v2, v4 & v_mov_b32 v0, v6", "<2 x half>", "<2 x half>", "call <2 x half> @fma(<2 x half> %a, <2 x half> %b, <2 x half> %c)"},
	{"v_pk_fma_bf16 v0, v2, v4, v6", "<2 x bfloat>", "<2 x bfloat>", "call <2 x bfloat> @fma(<2 x bfloat> %a, <2 x bfloat> %b, <2 x bfloat> %c)"},
	{"v_pk_add_bf16 v0, v2, v4 neg_lo:[0,1] neg_hi:[0,1]", "<2 x bfloat>", "<2 x bfloat>", "fsub <2 x bfloat> %a, %b"},
	{"v_mul_dx9_zero_f32 v0, v2, v4", "float", "float", "call float @amdgcn.fmul.legacy(float %a, float %b)"},
	{"v_fma_dx9_zero_f32 v0, v2, v4, v6", "float", "float", "call float @amdgcn.fma.legacy(float %a, float %b, float %c)"},
	{"v_fract_f32 v0, v2", "float", "float", "call float @amdgcn.fract(float %a)"},
	{"v_fract_f16 v0, v2", "half", "half", "call half @amdgcn.fract(half %a)"},
	{"v_fract_f64 v[0:1], v[2:3]", "double", "double", "call double @amdgcn.fract(double %a)"},
	{"v_frexp_mant_f32 v0, v2", "float", "float", "call float @amdgcn.frexp.mant(float %a)"},
	{"v_frexp_exp_i32_f64 v0, v[2:3]", "double", "i32", "call i32 @amdgcn.frexp.exp(double %a)"},
	{"v_frexp_exp_i16_f16 v0, v2", "half", "i16", "call i16 @amdgcn.frexp.exp(half %a)"},
	{"v_ldexp_f16 v0, v2, v4", "half", "half", "%n = bitcast half %b to i16 & %w = sext i16 %n to i32 & call half @ldexp(half %a, i32 %w)"},
	{"v_min_num_f32 v0, v2, v4", "float", "float", "call float @minimumnum(float %a, float %b)"},
	{"v_max_num_f64 v[0:1], v[2:3], v[4:5]", "double", "double", "call double @maximumnum(double %a, double %b)"},
	{"v_maxmin_num_f16 v0, v2, v4, v6", "half", "half", "%m = call half @maximumnum(half %a, half %b) & call half @minimumnum(half %m, half %c)"},
	{"v_minimummaximum_f32 v0, v2, v4, v6", "float", "float", "%m = call float @minimum(float %a, float %b) & call float @maximum(float %m, float %c)"},
	{"v_add_f32 v0, v2, v4 div:2", "float", "float", "%s = fadd float %a, %b & fmul float %s, 0.5"},
	{"v_mul_f16 v0, v2, v4 clamp mul:4", "half", "half", "%p = fmul half %a, %b & %s = fmul half %p, 4.0 & %m = call half @maximumnum(half %s, half 0.0) & call half @minimumnum(half %m, half 1.0)"},
}

// An irType is a type of LLVM IR: how many bits it has, and the format of its elements.
type irType struct {
	bits    uint8
	element format
}

var irTypes = map[string]irType{
	"i16": {16, unsigned(16)}, "i24": {24, unsigned(24)}, "i32": {32, unsigned(32)}, "i64": {64, unsigned(64)},
	"half": {16, f16}, "bfloat": {16, bf16}, "float": {32, f32}, "double": {64, f64},
	"<2 x i16>": {32, unsigned(16)}, "<2 x half>": {32, f16}, "<2 x bfloat>": {32, bf16},
}

// writeFunction writes IR that returns the bits of f's result on some inputs.
func (f folding) writeFunction(ir *strings.Builder, name string, inputs [3]uint64) {
	in, out := irTypes[f.operands].bits, irTypes[f.result].bits
	fmt.Fprintf(ir, "define i%d @%s() {\n", out, name)
	for k, input := range inputs {
		fmt.Fprintf(ir, "%%%c = bitcast i%d %d to %s\n", 'a'+k, in, input&lowBits(in), f.operands)
	}
	lines := strings.Split(strings.ReplaceAll(f.ir, "@", "@llvm."), " & ")
	lines[len(lines)-1] = "%result = " + lines[len(lines)-1]
	fmt.Fprintf(ir, "%s\n%%bits = bitcast %s %%result to i%d\nret i%[3]d %%bits\n}\n", strings.Join(lines, "\n"), f.result, out)
}

func TestOperationsAgreeWithConstantFolding(t *testing.T) {
	t.Parallel()
	inputs := someInputs(3 * NumLanes)
	var ir strings.Builder
	var lines []string
	for i, f := range foldings {
		lines = append(lines, f.code)
		for n := range inputs {
			f.writeFunction(&ir, fmt.Sprintf("f%d.%d", i, n), inputs[n])
		}
	}
	folded := command(t, []byte(ir.String()), testkit.Tool(t, "opt"), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-passes=instcombine", "-S")
	results := map[string]uint64{}
	for _, match := range regexp.MustCompile(`@(f[\d.]+)\(\).*\n +ret i\d+ (-?\d+)\n`).FindAllSubmatch(folded, -1) {
		value, _ := strconv.ParseInt(string(match[2]), 10, 64)
		results[string(match[1])] = uint64(value)
	}

	m := new(Machine)
	for i, code := range assemble(t, lines) {
		f, result := foldings[i], irTypes[foldings[i].result]
		first := isa.V0
		if strings.HasPrefix(f.code, "s_") {
			first = isa.S0
		}
		for n := range inputs {
			reset(m, 1)
			for k, input := range inputs[n] {
				r := isa.Reg(2 + 2*k)
				fillPair(m, isa.V0+r, func(int) uint64 { return input })
				m.SetScalar(isa.S0+r, uint32(input))
				m.SetScalar(isa.S0+r+1, uint32(input>>32))
			}
			run(t, m, code)
			want, ok := results[fmt.Sprintf("f%d.%d", i, n)]
			got, want := m.pair(first, 0)&lowBits(result.bits), want&lowBits(result.bits)
			if !ok || !sameValue(result.element, got, want) {
				t.Errorf("%s on %#x: got %#x, and LLVM %#x (folded: %v)", f.code, inputs[n], got, want, ok)
				break
			}
		}
	}
}
