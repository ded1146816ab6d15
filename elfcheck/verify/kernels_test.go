package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/testkit"
)

// blockSize is the number of instructions in a block of gemm.
const blockSize = 100

// gemm returns kernels that loop over blocks like those of a tuned matrix
// multiply: four triggers in each, every bank, and an opcode that LLVM lacks.
func gemm(kernels, blocks int) string {
	var b strings.Builder
	for k := range kernels {
		fmt.Fprintf(&b, `.kernel k%d
.amdhsa_next_free_vgpr 1024
.rept %d
1:
s_set_vgpr_msb 0xe4
.rept 20
v_fma_f32 v40, v41, v42, v43
v_add_nc_u32 v50, s20, v50
s_add_co_u32 s20, s20, 0x1234
global_load_b128 v[60:63], v50, s[22:23]
.endr
ds_load_2addr_b64 v[0:3], v100 offset1:8
.rept 5
v_mov_b32 v51, v52
.endr
v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], v[32:39]
s_set_vgpr_msb 0xe400
s_clause 1
global_load_b32 v64, v50, s[22:23]
global_load_b32 v65, v50, s[22:23] offset:4
s_wait_loadcnt 0
.long 0xd7ff0000, 0x00020100
s_wait_tensorcnt 0
tensor_load_to_lds s[0:3], s[4:11]
s_add_co_u32 s4, s4, s21
s_cmp_lt_u32 s20, s24
s_wait_dscnt 0
s_cbranch_scc1 1b
.endr
`, k, blocks)
	}
	return b.String()
}

func TestTunedKernels(t *testing.T) {
	t.Parallel()
	in := testkit.Compile(t, "k.s", gemm(2, 200))
	expect(t, judge(t, in, rewriteWithBuiltin(t, in, entry), entry), "", "")
	expect(t, judge(t, in, in, verify.Options{}), "residue", "and 1580 more")
}

func TestEveryOpcode(t *testing.T) {
	t.Parallel()
	var lines []string
	for _, stride := range []string{"", "_stride64"} {
		for bits, regs := range map[int][3]string{32: {"v[0:1]", "v4", "v6"}, 64: {"v[0:3]", "v[4:5]", "v[6:7]"}} {
			lines = append(lines, fmt.Sprintf("ds_load_2addr%[1]s_b%[2]d %[3]s, v8 offset1:3\nds_store_2addr%[1]s_b%[2]d v8, %[4]s, %[5]s offset1:3\n"+
				"ds_storexchg_2addr%[1]s_rtn_b%[2]d %[3]s, v8, %[4]s, %[5]s offset1:3", stride, bits, regs[0], regs[1], regs[2]))
		}
	}
	for _, form := range []string{"b32 v0", "b64 v[0:1]", "b128 v[0:3]", "async_to_lds_b8 v0", "async_to_lds_b32 v0", "async_to_lds_b64 v0", "async_to_lds_b128 v0"} {
		lines = append(lines, "cluster_load_"+form+", v[8:9], off", "cluster_load_"+form+", v8, s[0:1]")
	}
	for _, formats := range []string{"fp8_fp8", "fp8_bf8", "bf8_fp8", "bf8_bf8"} {
		lines = append(lines, "v_wmma_f32_16x16x128_"+formats+" v[32:39], v[0:15], v[16:31], 0", "v_wmma_f16_16x16x128_"+formats+" v[32:35], v[0:15], v[16:31], 0")
	}
	lines = append(lines, "v_wmma_scale_f32_32x16x128_f4 v[32:47], v[0:15], v[16:23], v[32:47], s1, v50")
	in := testkit.Compile(t, "k.s", strings.Join(lines, "\n"))
	expect(t, judge(t, in, rewriteWithBuiltin(t, in, verify.Options{}), verify.Options{}), "", "")
	if sites, err := verify.Sites(in, verify.Options{}); len(sites) != 12+14+9 {
		t.Errorf("%d sites: %v", len(sites), err)
	}
}

func TestCompiledKernels(t *testing.T) {
	t.Parallel()
	in := testkit.Compile(t, "k.hip", `
__attribute__((device)) float scale = 2;
__attribute__((device, noinline)) float pair(float *p) { return p[0] * p[9] * scale; }
extern "C" __attribute__((global)) void sum(float *p, int n) {
  __attribute__((shared)) float s[512];
  unsigned t = __builtin_amdgcn_workitem_id_x();
  s[t] = p[t], s[t + 64] = p[t + 1];
  __builtin_amdgcn_s_barrier();
  for (int i = 0; i < n; i++) p[t] += s[t + i] * s[t + i + 5] + pair(p + i);
}`, "-O2", "-g")
	if sites, err := verify.Sites(in, verify.Options{}); len(sites) < 2 {
		t.Fatalf("clang emitted the sites %v: %v", sites, err)
	}
	expect(t, judge(t, in, rewriteWithBuiltin(t, in, entry), entry), "", "")
}

func BenchmarkObjects(b *testing.B) {
	for _, c := range []struct{ kernels, blocks int }{{1, 1000}, {1, 10000}, {50, 200}} {
		b.Run(fmt.Sprintf("%dx%d", c.kernels, c.blocks*blockSize), func(b *testing.B) {
			in := testkit.Compile(b, "k.s", gemm(c.kernels, c.blocks))
			out := rewriteWithBuiltin(b, in, verify.Options{})
			b.ReportAllocs()
			for b.Loop() {
				if report := judge(b, in, out, verify.Options{}); report.Count(verify.OK) != len(report.Rules) {
					b.Fatal(report)
				}
			}
			b.ReportMetric(float64(b.N*c.kernels*c.blocks*blockSize)/b.Elapsed().Seconds(), "instructions/s")
		})
	}
}
