package verify_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A shape is a kernel that repeats one kind of control flow. In its parts, SITE is an erratum and N the repetition.
type shape struct{ name, body, functions string }

const (
	someWork = `global_load_b32 v10, v[20:21], off
v_fma_f32 v11, v12, v13, v11
s_add_co_u32 s20, s20, 0x1234
SITE
s_wait_loadcnt_dscnt 0
v_add_nc_u32 v14, v10, v0
v_mul_f32 v15, v14, v1
global_store_b32 v[22:23], v15, off
s_wait_xcnt 0
s_cmp_lt_u32 s20, s24
`
	callOfN = "s_get_pc_i64 s[4:5]\n1:\ns_add_nc_u64 s[4:5], s[4:5], fN-1b\ns_swap_pc_i64 s[30:31], s[4:5]\n"
)

var shapes = []shape{
	{"blocks", "s_cbranch_scc1 2f\n" + someWork + "2:\nv_add_nc_u32 v16, v16, v14\n", ""},
	{"loops", "2:\n" + someWork + "s_cbranch_scc1 2b\n", ""},
	{"calls", callOfN, ".type fN,@function\nfN:\n" + someWork + "s_set_pc_i64 s[30:31]\n.size fN, .-fN\n"},
	{"calls-of-one", someWork + strings.ReplaceAll(callOfN, "fN", "shared"), ""},
}

// source returns n repetitions, with site for each SITE.
func (s shape) source(n int, site string) string {
	repeat := func(part string) string {
		var text strings.Builder
		for i := range n {
			text.WriteString(strings.NewReplacer("SITE", site, "N", fmt.Sprint(i)).Replace(part))
		}
		return text.String()
	}
	const shared = ".type shared,@function\nshared:\nv_add_nc_u32 v16, v16, v14\ns_set_pc_i64 s[30:31]\n.size shared, .-shared\n"
	const padding = ".p2alignl 7, 0xbf9f0000\n.fill 96, 4, 0xbf9f0000\n"
	return (&rewrite{}).source(repeat(s.body)+"\n--\n"+repeat(s.functions)+shared+padding, registers{})
}

// The speed must be the same for both sizes, in place and with every site replaced inline.
func BenchmarkControlFlow(b *testing.B) {
	const (
		site        = "ds_load_2addr_b32 v[0:1], v4 offset1:8"
		replacement = "ds_load_b32 v0, v4\nds_load_b32 v1, v4 offset:32\ns_wait_dscnt 0"
	)
	for _, s := range shapes {
		for _, layout := range []string{"in-place", "inline"} {
			for _, n := range []int{4000, 40000} {
				b.Run(fmt.Sprintf("%s/%s/%d", s.name, layout, n), func(b *testing.B) {
					in := testkit.Compile(b, "k.s", s.source(n, site))
					var out []byte
					if layout == "inline" {
						out = testkit.Compile(b, "k.s", s.source(n, replacement))
					} else {
						out = rewriteWithBuiltin(b, in, verify.Options{})
					}
					b.ReportAllocs()
					for b.Loop() {
						if report := judge(b, in, out, verify.Options{}); summary(report) != "" {
							b.Fatal(report)
						}
					}
					instructions := len(victims(parse(b, in), nil))
					b.ReportMetric(float64(b.N*instructions)/b.Elapsed().Seconds(), "instructions/s")
				})
			}
		}
	}
}
