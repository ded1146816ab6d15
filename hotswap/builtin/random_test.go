package builtin_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Every trigger, with operands and bank modes drawn at random, is patched so
// that the verifier agrees, or else refused.
func TestRandomOperands(t *testing.T) {
	t.Parallel()
	object := assemble(t, "s_set_vgpr_msb 0; .fill 4, 4, 0xbf800000; v_mov_b32 v0, v9; s_cmp_eq_u64 s[4:5], 0;"+allVGPRs)
	text := parse(t, object).Section(".text").Offset
	// Each is an encoding, and the bits of it that may change.
	templates := [][2][4]uint32{
		{{0xd8dc0000}, {0x0100ffff, 0x82000083}},
		{{0xd8e00000}, {0x01007f7f, 0xfe0000ff}},
		{{0xd8380000}, {0x0104ffff, 0x00fefeff}},
		{{0xd8b80000}, {0x01040303, 0x06060607}},
		{{0xd8b80000, 0xf8f8f8f8}, {0x01040303, 0x06060607}},
		{{0xdac00000}, {0x0004ffff, 0xff00ff00}},
		{{0xee19c000}, {0x7e, 0x001d00ff, 0xfffffffe}},
		{{0xd0310000, 0, 0x7c7c0000}, {0x00400001, 0x7c100000, 0x00003c3c}},
		{{0xcc800000, 0x1c020100}, {0x000764f8, 0x83e1f0f8}},
		{{0xcc884000, 0x1c020100}, {0x000004fe, 0x83f9fcfe}},
		{{0xcc350000, 0, 0xcc884000, 0x1c020100}, {0x6300, 0x6ffeff7f, 0x04fe, 0x83f9fcfe}},
		{{0xcc3a0000, 0x04020100, 0xcc884000, 0x1c020100}, {0x6300, 0x68fdfcfe, 0x04fe, 0x83f9fcfe}},
		{{0xcc3a0000, 0x04020100, 0xcc330000, 0x04020100}, {0x6b00, 0x68fdfcfe, 0x1cfe, 0x9bf9fcfe}},
		{{0xcc720000, 0x1c020100}, {0x60f8, 0x63e1f0f8}},
		{{0xd7698000}, {0x43ff, 0x6003ff7f}},
		{{0xd76b8000, 0x00020100}, {0x61ff, 0x2001feff}},
		{{0xd5ec8000}, {0x18ff, 0x17f}},
	}
	rng, mutants := rand.New(rand.NewPCG(7, 7)), effort(10)
	for _, template := range templates {
		patched := 0
		for range mutants {
			words := template[0]
			for i, free := range template[1] {
				words[i] ^= rng.Uint32() & free
			}
			in, mutant := isa.FromWords(words[:]...), bytes.Clone(object)
			mutant[text] = byte(rng.Uint32())
			in.Append(mutant[text+4:][:0])
			req := request(mutant, 0)
			if answer(t, req).Status != hotswap.Success {
				continue
			}
			patched++
			t.Run(in.Text(isa.Mode(binary.LittleEndian.Uint16(mutant[text:]))), func(t *testing.T) { rewrite(t, req) })
		}
		if patched < mutants/4 {
			t.Errorf("only %d of the mutants of %v were patched", patched, isa.FromWords(template[0][:]...))
		}
	}
}

// pieces are what TestRandomPrograms builds its programs from.
const pieces = tensor + load2 + iu8 + `
	ds_store_2addr_b32 v0, v1, v2 offset1:1; ds_load_addtid_b32 v3; ds_store_addtid_b32 v17; cluster_load_b32 v0, v1, s[2:3]
	v_cvt_f32_fp8 v0, v16 clamp; v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], v[32:39]; s_barrier_signal_isfirst -1
	s_set_vgpr_msb 0; s_set_vgpr_msb 0; s_set_vgpr_msb 0x44; v_nop; v_nop; v_mov_b32 v16, v1; v_mov_b32 v40, 0x12345; v_mov_b32 v1, v40
	s_mov_b64 s[104:105], 0; s_cmp_eq_u64 s[104:105], 0; s_mov_b32 s4, s103; s_load_b64 s[102:103], s[0:1], 0; s_wait_kmcnt 0
	s_and_saveexec_b32 s100, vcc_lo; s_pack_hh_b32_b16 s4, 0, s4; s_nop 0; s_nop 0; s_nop 0
	global_store_b32 v1, v40, s[104:105]; global_load_b32 v3, v[0:1], off; s_wait_xcnt 0; s_wait_loadcnt 0; v_rcp_f32 v3, v17
	s_mov_b32 s20, src_flat_scratch_base_lo; s_setreg_imm32_b32 hwreg(1, 25, 1), 1; s_setreg_imm32_b32 hwreg(26, 0, 2), 2
	s_mov_b32 s4, 0; s_mov_b32 m0, 0; v_cmpx_eq_u32 v0, v1; v_permlane64_b32 v2, v3; v_cvt_pk_fp8_f32 v3, s4, v40 clamp
	v_wmma_scale16_f32_16x16x128_f8f6f4 v[32:39], v[0:7], v[16:31], v[32:39], v[40:41], v[2:3] matrix_a_fmt:MATRIX_FMT_FP4
	v_wmma_f32_32x16x128_f4 v[16:31], v[0:15], v[32:39], 0
	s_cbranch_scc1 0; s_cbranch_vccz 0`

// randomProgram fills code with pieces, whose branches lead to one another, and an s_endpgm.
func randomProgram(rng *rand.Rand, code []byte, pieces []isa.Inst) []isa.Inst {
	var program []isa.Inst
	addr := isa.Addr(0)
	for end := isa.Addr(rng.IntN(len(code) - 20)); addr <= end; addr = program[len(program)-1].End() {
		program = append(program, pieces[rng.IntN(len(pieces))])
		program[len(program)-1].Addr = addr
	}
	code = code[:0]
	for i, in := range program {
		if _, direct := in.Target(); direct {
			target := program[rng.IntN(len(program))].Addr
			// Every loop has a way out. The verifier can lose its place in one that has none.
			if in.Op == isa.S_BRANCH {
				target = max(target, in.End())
			}
			program[i] = in.WithImm(uint16((target - in.End()) / 4))
		}
		code = program[i].Append(code)
	}
	isa.Encode(isa.S_ENDPGM).Append(code)
	return program
}

func TestRandomPrograms(t *testing.T) {
	t.Parallel()
	source := parse(t, assemble(t, pieces))
	insts, _ := trace(t, source, source.Kernels[0].Entry)
	insts = append(insts, isa.Encode(isa.S_BRANCH), isa.Encode(isa.S_ENDPGM))
	programs := effort(24)
	const room = ".fill 64, 4, 0xbf800000;"
	rng := rand.New(rand.NewPCG(9, 9))
	for _, kernel := range []string{room + ".amdhsa_next_free_vgpr 512; .amdhsa_next_free_sgpr 106", room + allVGPRs + allSGPRs + distance} {
		object, patched := assemble(t, kernel), 0
		text := parse(t, object).Section(".text")
		for i := range programs {
			req := request(bytes.Clone(object), hotswap.Flags(i%4))
			if i%8 == 2 {
				req.Target = b0
			}
			program := randomProgram(rng, req.Object[text.Offset:][:256], insts)
			if answer(t, req).Status == hotswap.Success {
				patched++
				t.Run("", func(t *testing.T) {
					t.Log(listing(program))
					rewrite(t, req)
				})
			}
		}
		if patched < programs/2 {
			t.Errorf("only %d of %d programs were patched", patched, programs)
		}
	}
}
