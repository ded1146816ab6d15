package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
)

// A shape is the size of a generated object.
type shape struct {
	kernels, total int
	// rarity is how many ordinary instructions there are for each trigger, on average.
	rarity int
	// sgprs is how many each kernel declares. All but one pair of them are live throughout.
	sgprs int
}

func (s shape) String() string {
	return fmt.Sprintf("insts=%d/kernels=%d/rarity=%d/sgprs=%d", s.total, s.kernels, s.rarity, s.sgprs)
}

// A generator writes kernels in the manner of a hand-tuned GEMM: they declare
// every VGPR, use all four banks, and have loops and calls but no padding.
// Nothing waits for the loads, so nothing reads what they write.
type generator struct {
	strings.Builder
	rng    *rand.Rand
	insts  int
	labels int
	shape
}

func (g *generator) line(format string, args ...any) {
	fmt.Fprintf(g, format+"\n", args...)
	if format[0] != '.' {
		g.insts++
	}
}

func (g *generator) label() string {
	g.labels++
	return fmt.Sprintf(".L%d", g.labels)
}

func (g *generator) place(label string) { g.WriteString(label + ":\n") }

// tuple returns n VGPRs among the 64 that start at base, so that roles keep apart in any mode.
func (g *generator) tuple(base, n int) string {
	first := base + g.rng.IntN(3)*16
	return fmt.Sprintf("v[%d:%d]", first, first+n-1)
}

func (g *generator) ordinary() {
	switch v, s := 200+g.rng.IntN(40), 24+g.rng.IntN(70); g.rng.IntN(12) {
	case 0:
		g.line("s_add_co_u32 s%d, s%[1]d, 0x%x", s, g.rng.Uint32())
	case 1:
		g.line("ds_load_b128 v[248:251], v%d offset:%d", v, 16*s)
	case 2:
		g.line("s_wait_dscnt %d", g.rng.IntN(8))
	case 3:
		g.line("s_set_vgpr_msb %#x", g.rng.IntN(256))
	case 4: // the only scalar temporaries
		g.line("s_lshl_b64 s[20:21], s[%d:%d], 2", s&^1, s|1)
		g.line("s_add_nc_u64 s[%d:%d], s[20:21], 8", s&^1, s|1)
	case 5:
		g.line("v_wmma_f32_16x16x32_bf16 %s, %s, %s, %[1]s", g.tuple(0, 8), g.tuple(64, 8), g.tuple(128, 8))
	case 6:
		g.line("v_dual_mov_b32 v240, v%d :: v_dual_add_f32 v243, s%d, v242", v, s)
	case 7:
		g.line("buffer_load_b128 v[252:255], v%d, s[12:15], s%d offen", v, s)
	default:
		g.line("v_fmac_f32 v%d, s%d, v%d", v, s, v+1)
	}
}

func (g *generator) trigger() {
	switch g.rng.IntN(12) {
	case 0:
		g.line("tensor_load_to_lds s[0:3], s[4:11]")
	case 1: // an old encoding, with no room around it
		skip := g.label()
		g.line("s_cbranch_scc1 %s", skip)
		g.line(".long 0xd0310000, 0x00100000, 0x7c7c0400")
		g.place(skip)
	case 2: // a scaled WMMA whose src2 names s0
		g.line(".long 0xcc350000, 0x0003e9f5, 0xcc330000, 0x04030140")
	case 3:
		g.line("ds_load_2addr_b64 v[248:251], v200 offset0:3 offset1:200")
	case 4:
		g.line("ds_store_2addr_stride64_b32 v200, v201, v202 offset1:7")
	case 5:
		g.line("s_clause 1")
		g.line("cluster_load_b64 v[252:253], v200, s[16:17]")
		g.line("cluster_load_b64 v[254:255], v[200:201], off")
	case 6:
		g.line("v_wmma_f32_32x16x128_f4 %s, %s, %s, %[1]s", g.tuple(0, 16), g.tuple(64, 16), g.tuple(128, 8))
	case 7:
		g.line("v_wmma_i32_16x16x64_iu8 v[0:7], %s, %s, v[0:7]", g.tuple(64, 8), g.tuple(128, 8))
		g.line("v_add_nc_u32 v1, 1, v210")
	default:
		g.line("v_wmma_f32_16x16x128_fp8_bf8 %s, %s, %s, %[1]s", g.tuple(0, 8), g.tuple(64, 16), g.tuple(128, 16))
	}
}

func (g *generator) kernel(name string, insts int) {
	g.line(".kernel %s", name)
	g.line(".amdhsa_next_free_vgpr 1024")
	g.line(".amdhsa_next_free_sgpr %d", g.sgprs)
	helper := g.label()
	for end := g.insts + insts; g.insts < end; {
		loop := g.label()
		g.place(loop)
		g.line("s_set_vgpr_msb %#x", g.rng.IntN(256))
		for stop := min(end, g.insts+g.rng.IntN(1500)); g.insts < stop; {
			if g.rng.IntN(g.rarity+1) == 0 {
				g.trigger()
			} else {
				g.ordinary()
			}
		}
		g.line("s_cmp_lt_u32 s18, s19")
		g.line("s_cbranch_scc1 %s", loop)
		if g.rng.IntN(4) == 0 {
			g.line("s_get_pc_i64 s[22:23]")
			pc := g.label()
			g.place(pc)
			g.line("s_add_nc_u64 s[22:23], s[22:23], %s-%s", helper, pc)
			g.line("s_swap_pc_i64 s[22:23], s[22:23]")
		}
	}
	for s := 0; s < g.sgprs; s += 2 {
		if s != 20 {
			g.line("s_cmp_eq_u64 s[%d:%d], 0", s, s+1)
		}
	}
	g.line("s_endpgm")
	g.place(helper)
	g.line("s_mov_b64 s[20:21], 0")
	g.line("s_set_pc_i64 s[22:23]")
}

func generate(t testing.TB, seed uint64, s shape) []byte {
	t.Helper()
	g := generator{rng: rand.New(rand.NewPCG(seed, 4)), shape: s}
	for i := range s.kernels {
		g.kernel(fmt.Sprintf("gemm%d", i), s.total/s.kernels)
	}
	return assemble(t, g.Builder.String())
}

// withoutSizes zeroes the size of every function symbol, as hand-written assembly often leaves it.
func withoutSizes(t testing.TB, object []byte) []byte {
	t.Helper()
	for sym := range parse(t, object).AllSymbols {
		if !strings.HasSuffix(sym.Name, ".kd") {
			clear(object[sym.Offset+16:][:8])
		}
	}
	return object
}

func TestProductionKernels(t *testing.T) {
	t.Parallel()
	for seed, c := range sample(2, []struct {
		shape
		sized bool
		flags hotswap.Flags
	}{
		{shape{1, 40000, 60, 106}, false, hotswap.EntryTrampolines},
		{shape{12, 24000, 10, 106}, false, 0},
		{shape{3, 50000, 300, 96}, true, hotswap.EntryTrampolines},
		{shape{1, 30000, 3, 106}, true, 0},
	}) {
		t.Run(c.String(), func(t *testing.T) {
			t.Parallel()
			object := generate(t, uint64(seed), c.shape)
			if !c.sized {
				object = withoutSizes(t, object)
			}
			out := rewrite(t, request(object, c.flags))
			if _, far := trace(t, out, parse(t, object).Kernels[0].Entry); far == 0 {
				t.Error("no far jump, so the kernel is too small to test them")
			}
			strict := request(object, c.flags|hotswap.StrictMode)
			strict.Target = b0
			rewrite(t, strict)
		})
	}
}
