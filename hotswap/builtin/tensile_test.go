package builtin_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// A gemm writes a kernel as a generator of tuned GEMMs does. It names every register, has no
// padding, goes far by way of the PC, and calls its activation function through a pointer.
type gemm struct {
	generator
	mode int
	// product is the WMMA of the main loop, with D, A, B and C to be filled in.
	product matrixForm
}

type matrixForm struct {
	text    string
	d, a, b int // the widths
}

var matrixForms = []matrixForm{
	{"v_wmma_f32_16x16x128_fp8_fp8 %s, %s, %s, %s", 8, 16, 16},
	{"v_wmma_scale16_f32_32x16x128_f4 %s, %s, %s, %s, v[8:9], v[10:11]", 16, 16, 8},
	{"v_wmma_f32_32x16x128_f4 %s, %s, %s, %s", 16, 16, 8},
	{"v_wmma_scale_f32_32x16x128_f4 %s, %s, %s, %s, v8, v10", 16, 16, 8},
	{"v_wmma_scale16_f32_16x16x128_f8f6f4 %s, %s, %s, %s, v[8:9], v[10:11]", 8, 16, 16},
	{"v_wmma_i32_16x16x64_iu8 %s, %s, %s, %s", 8, 8, 8},
	{"v_wmma_f32_16x16x32_bf16 %s, %s, %s, %s", 8, 8, 8},
}

// The VGPRs. Those below temporaries hold addresses and scales.
const (
	temporaries  = 16
	firstA       = 64
	firstB       = 160
	accumulators = 256
)

// banks sets the mode for operands in these physical registers.
func (g *gemm) banks(dst, src0, src1, src2 int) {
	if mode := dst/256<<6 | src2/256<<4 | src1/256<<2 | src0/256; mode != g.mode {
		g.line("s_set_vgpr_msb %#x", g.mode<<8|mode)
		g.mode = mode
	}
}

func vgprs(first, n int) string { return fmt.Sprintf("v[%d:%d]", first%256, first%256+n-1) }

// address puts the address of a label in a pair, by way of s104.
func (g *gemm) address(pair int, label string) {
	g.line("s_get_pc_i64 s[%d:%d]", pair, pair+1)
	g.line("s_add_co_i32 s104, %s, 4", label)
	g.line("s_add_co_u32 s%d, s%[1]d, s104", pair)
	g.line("s_add_co_ci_u32 s%d, s%[1]d, 0", pair+1)
}

// longBranch goes to a label in either direction if SCC is set.
func (g *gemm) longBranch(label string) {
	g.banks(0, 0, 0, 0)
	skip, forward := g.label(), g.label()
	g.line("s_cbranch_scc0 %s", skip)
	g.line("s_get_pc_i64 s[100:101]")
	g.line("s_add_co_i32 s104, %s, 4", label)
	g.line("s_cmp_ge_i32 s104, 0; s_cbranch_scc1 %s", forward)
	g.line("s_abs_i32 s104, s104; s_sub_co_u32 s100, s100, s104; s_sub_co_ci_u32 s101, s101, 0; s_set_pc_i64 s[100:101]")
	g.place(forward)
	g.line("s_add_co_u32 s100, s100, s104; s_add_co_ci_u32 s101, s101, 0; s_set_pc_i64 s[100:101]")
	g.place(skip)
}

func (g *gemm) prologue(activations [2]string) {
	g.line("s_setreg_imm32_b32 hwreg(1, 25, 1), 1")
	if g.rng.IntN(2) == 0 {
		g.line("s_setreg_imm32_b32 hwreg(26, 0, 2), 2")
	}
	for s := 16; s < 96; s += 16 {
		g.line("s_load_b512 s[%d:%d], s[0:1], %d", s, s+15, 4*s)
	}
	g.line("s_get_pc_i64 s[102:103]; s_prefetch_inst s[102:103], 0x1000, null, 31; s_wait_kmcnt 0")
	// One descriptor is built from zero, and the other comes from the arguments.
	g.line("s_mov_b32 s36, 0; s_and_b32 s36, s36, 0xfffcffff; s_or_b32 s36, s36, 0x10000")
	chosen := g.label()
	g.address(96, activations[0])
	g.line("s_cmp_eq_u32 s16, 0; s_cbranch_scc1 %s", chosen)
	g.address(96, activations[1])
	g.place(chosen)
	for v := 1; v < temporaries; v++ {
		g.line("v_add_nc_u32 v%d, s%d, v0", v, 16+v)
	}
}

func (g *gemm) mainLoop() {
	loop := g.label()
	g.banks(0, 0, 0, 0)
	g.place(loop)
	for v := firstA; v < accumulators; v += 4 {
		g.line("ds_load_b128 %s, v1 offset:%d", vgprs(v, 4), 16*v)
	}
	g.line("ds_load_2addr_b64 v[8:11], v2 offset1:9; s_wait_dscnt 0")
	for d := accumulators; d < 1024; d += g.product.d {
		a, b := firstA+16*g.rng.IntN(6), firstB+16*g.rng.IntN(6)
		g.banks(d, a, b, d)
		g.line(g.product.text, vgprs(d, g.product.d), vgprs(a, g.product.a), vgprs(b, g.product.b), vgprs(d, g.product.d))
		switch skip := g.label(); g.rng.IntN(24) {
		case 0:
			g.line("tensor_load_to_lds s[32:35], s[36:43]")
		case 1:
			g.line("s_cbranch_scc1 %s; tensor_load_to_lds s[44:47], s[48:55]", skip)
			g.place(skip)
		case 2:
			g.line("s_mul_i32 s105, s17, s18; s_add_co_u32 s34, s34, s105")
		}
	}
	g.banks(0, 0, 0, 0)
	g.line("s_wait_tensorcnt 0; s_barrier_signal -1; s_barrier_wait -1")
	g.line("s_sub_co_u32 s19, s19, 1; s_cbranch_scc0 %s", loop)
}

// epilogue scales the accumulators, activates them and stores them.
func (g *gemm) epilogue() {
	g.line("%s", nops(9))
	for d := accumulators; d < 1024; d += 8 {
		g.banks(0, 0, d, 0)
		for i := range 8 {
			g.line("v_mul_f32 v%d, s%d, v%d", temporaries+i, 56+g.rng.IntN(40), (d+i)%256)
		}
		g.banks(0, 0, 0, 0)
		g.line("s_swap_pc_i64 s[98:99], s[96:97]")
		if g.rng.IntN(16) == 0 {
			g.line("v_cvt_pk_fp8_f32 v16, v16, v17 clamp; ds_store_2addr_b32 v3, v18, v19 offset1:1")
		}
		g.line("v_cmpx_lt_u32 s20, v4; buffer_store_b128 v[16:19], v5, s[24:27], s%d offen", 2+g.rng.IntN(14))
		g.line("s_wait_xcnt 0; s_mov_b32 exec_lo, -1")
	}
}

func (g *gemm) kernel(name string) {
	g.line(".kernel %s; .amdhsa_next_free_vgpr 1024; .amdhsa_next_free_sgpr 106", name)
	activations, tile, end := [2]string{g.label(), g.label()}, g.label(), g.label()
	g.prologue(activations)
	g.place(tile)
	for v := temporaries; v < firstA; v++ {
		g.line("v_mov_b32 v%d, 0", v)
	}
	g.line("s_cmp_eq_u32 s21, 0")
	g.longBranch(end)
	for range 3 {
		g.mainLoop()
	}
	// The many variants of the epilogue make most of the size.
	for range 29 {
		g.epilogue()
	}
	g.line("s_sub_co_u32 s22, s22, 1")
	g.longBranch(tile)
	g.place(end)
	g.line("s_endpgm")
	for _, activation := range activations {
		g.place(activation)
		g.line("v_exp_f32 v24, v16; v_nop; v_max_num_f32 v16, v24, v17; s_set_pc_i64 s[98:99]")
	}
}

func TestTunedGEMMs(t *testing.T) {
	t.Parallel()
	for seed, product := range sample(1, matrixForms) {
		t.Run(strings.Fields(product.text)[0], func(t *testing.T) {
			t.Parallel()
			g := gemm{generator: generator{rng: rand.New(rand.NewPCG(uint64(seed), 6))}, product: product}
			g.kernel("gemm")
			object := assemble(t, g.Builder.String())
			if size := len(parse(t, object).Section(".text").Data); size < 180<<10 {
				t.Errorf("%d bytes of code are too few to need far jumps", size)
			}
			rewrite(t, request(object, 0))
		})
	}
}
