package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
)

// benchmarkSites verifies inline replacements among other instructions. Each N in a patch becomes
// the site's own number, so that no two sites are alike and every one has to be run.
func benchmarkSites(b *testing.B, p patch, opts verify.Options, adjacent, others int) {
	const instructions = 200_000
	var in, out strings.Builder
	for n := range instructions / (adjacent + others) * adjacent {
		numbers := strings.NewReplacer(" | ", "\n", "N", fmt.Sprint(n))
		fmt.Fprintln(&in, numbers.Replace(p.original))
		fmt.Fprintln(&out, numbers.Replace(p.right))
		if (n+1)%adjacent == 0 {
			filler := fmt.Sprintf(".rept %d\nv_fma_f32 v40, v41, v42, v43\n.endr\n", others)
			in.WriteString(filler)
			out.WriteString(filler)
		}
	}
	var frame rewrite
	before, after := compileOnce(b, frame.source(in.String(), registers{})), compileOnce(b, frame.source(out.String(), registers{}))
	for b.Loop() {
		if report := judge(b, before, after, opts); summary(report) != "" {
			b.Fatal(report)
		}
	}
	b.ReportMetric(float64(b.N*instructions)/b.Elapsed().Seconds(), "instructions/s")
}

// BenchmarkDeclared has one declared trigger in 100 instructions.
func BenchmarkDeclared(b *testing.B) {
	for name, p := range map[string]patch{
		"store": {
			original: "global_store_b96 v[0:1], v[4:6], off offset:N",
			right:    "global_store_b64 v[0:1], v[4:5], off offset:N | global_store_b32 v[0:1], v6, off offset:N+8",
		},
		"address": {
			original: "global_store_b32 v[2:3], v0, off offset:N",
			right:    "s_wait_xcnt 0 | v_add_co_u32 v60, s30, N, v2 | v_add_co_ci_u32 v61, null, 0, v3, s30 | global_store_b32 v[60:61], v0, off",
		},
		"vector": {original: "v_mad_u32_u24 v10, v1, v2, N", right: "v_mul_u32_u24 v60, v1, v2 | v_add_nc_u32 v10, N, v60"},
		"scalar": {original: "s_add_nc_u64 s[0:1], s[2:3], N", right: "s_add_co_u32 s0, s2, N | s_add_co_ci_u32 s1, s3, 0"},
	} {
		b.Run(name, func(b *testing.B) { benchmarkSites(b, p, declared(&p), 1, 99) })
	}
}

// BenchmarkTwoAddress has four two-address loads in 100 instructions, alone or in runs of 64.
func BenchmarkTwoAddress(b *testing.B) {
	p := patch{
		original: "ds_load_2addr_b32 v[0:1], v2 offset0:(N%256) offset1:(N/256)",
		right:    "ds_load_b32 v0, v2 offset:N%256*4 | ds_load_b32 v1, v2 offset:N/256*4 | s_wait_dscnt 0",
	}
	b.Run("alone", func(b *testing.B) { benchmarkSites(b, p, verify.Options{}, 1, 24) })
	b.Run("adjacent", func(b *testing.B) { benchmarkSites(b, p, verify.Options{}, 64, 64*24) })
}
