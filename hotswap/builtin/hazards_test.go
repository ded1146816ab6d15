package builtin_test

import (
	"bytes"
	"testing"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

// Each rule has a case that needs the wait, and most a twin that must do without.
func TestHazards(t *testing.T) {
	t.Parallel()
	const (
		addtid   = "ds_load_addtid_b32 v5;"
		store    = "ds_store_addtid_b32 v1;"
		unpack   = "v_cvt_f32_fp8 v0, v1 clamp;"
		k128     = "v_wmma_f32_16x16x128_fp8_fp8 v[32:39], v[0:15], v[16:31], v[32:39];"
		expert   = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2;"
		setMode  = "s_setreg_imm32_b32 hwreg(1, 25, 1), 1;"
		useMask  = "s_mov_b32 s0, s4;"
		flatBase = "s_mov_b32 s20, src_flat_scratch_base_lo;"
	)
	// With this after them, v7 is the only VGPR that the sites can have.
	onlyV7 := allVGPRs + "s_wait_xcnt 0; v_mov_b32 v7, 0;" + useVGPRs(1024)
	expectRuns(t, []runCase{
		{"M0 after a cluster load", "cluster_load_b32 v0, v1, s[2:3]", "s[2:3]; s_wait_xcnt 0x0; s_mov_b32 m0, s4"},
		{"the source of a store", "global_store_b32 v[0:1], v7, off;" + store + onlyV7, "off; s_wait_xcnt 0x0; v_mbcnt_lo_u32_b32 v7,"},
		{"the source of no store", "v_mov_b32 v2, v7;" + store + onlyV7, "v7; v_mbcnt_lo_u32_b32 v7,"},
		{"a mask that is an address too", "s_load_b32 s20, s[4:5], 0;" + tensor, "s_wait_xcnt 0x0; s_pack_hh"},
		{"a load in flight", "ds_load_b32 v5, v0;" + addtid, "v0; s_wait_loadcnt_dscnt 0x0; v_mbcnt_lo"},
		{"the source of a transcendental", "v_rcp_f32 v2, v7;" + store + onlyV7, "v7; v_nop; v_mbcnt_lo_u32_b32 v7,"},
		{"a result that the original reads too", "v_rcp_f32 v1, v2; v_mov_b32 v3, 0;" + unpack, "v3, 0; v_bfe_u32"},
		{"a WMMA that leaves too few slots for A0", k128 + "v_nop; v_mov_b32 v0, 0", "v[32:39]; " + nops(4) + "v_mov_b32"},
		{"a WMMA that leaves enough", k128 + nops(4) + "v_mov_b32 v0, 0", "v[32:39]; " + nops(4) + "v_mov_b32"},
		{"a chain of WMMAs", k128 + k128, "v[24:31], v[32:39]; v_wmma"},
		{"a WMMA that reads scratch", scale16 + "v[48:49], v[50:51]", "v67; " + nops(9) + "end"},
		{"s102 before the flat scratch base", "s_mov_b32 s101, 0;" + tensor + flatBase + useMask, "s_mov_b32 s104, s4"},
		{"s102 with no such read", "s_mov_b32 s101, 0;" + tensor + useMask, "s_mov_b32 s102, s4"},
		{"a bank switch after a write of MODE", setMode + "ds_load_2addr_b64 v[254:257], v254 offset1:2", "s_nop 0; s_set_vgpr_msb 64"},
		{"an address in the usual mode", store, "v16; ds_store_b32 v16, v1; end"},
	})
	// Expert mode anywhere counts for the whole object.
	expectRuns(t, []runCase{
		{"an address in expert mode", expert + store, "s_wait_alu 0xf83; ds_store_b32 v16, v1; s_wait_alu 0xf83"},
		{"a half that overwrites the address in expert mode", expert + "ds_load_2addr_b32 v[0:1], v1 offset1:1", "v0, v1; s_wait_alu 0xf83; ds_load_b32 v1"},
	})
}

func TestFarJumpWaitsForReplay(t *testing.T) {
	t.Parallel()
	source := allSGPRs + "global_store_b32 v0, v1, s[20:21];" + load2 + nops(3) + "s_cmp_eq_u64 vcc, 0;" + readSGPRs(20) + distance
	expectRun(t, source, "s[20:21]; s_wait_xcnt 0x0; "+split2)
}

func TestEscortsStayTogether(t *testing.T) {
	t.Parallel()
	const sources = "s_wait_alu 0xff83;"
	for _, together := range []string{
		"s_wait_alu 0; s_getreg_b32 s0, hwreg(2);",
		"v_nop; v_nop; s_setreg_imm32_b32 hwreg(1, 0, 1), 0;",
		sources + "ds_atomic_async_barrier_arrive_b64 v1;" + sources,
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			object := assemble(t, together+load2+together+nops(2)+load2+nops(16)+distance)
			in, out := parse(t, object), rewrite(t, request(object, 0))
			alone := parse(t, assemble(t, together))
			insts, _ := trace(t, alone, alone.Kernels[0].Entry)
			size, entry := insts[len(insts)-1].End()-insts[0].Addr, in.Kernels[0].Entry
			for _, at := range []isa.Addr{entry, entry + size + 8} {
				if !bytes.Equal(codeAt(t, in, at)[:size], codeAt(t, out, at)[:size]) {
					t.Errorf("%s has changed at %v", together, at)
				}
			}
		})
	}
}

func TestGuardTouchesSCCAfterAnElection(t *testing.T) {
	t.Parallel()
	req := request(assemble(t, "s_barrier_signal_isfirst -1;"+tensor+"s_barrier_wait -1; s_cselect_b32 s0, 1, 0"), hotswap.StrictMode)
	req.Target = b0
	out := rewrite(t, req)
	if insts, _ := trace(t, out, out.Kernels[0].Entry); insts[1].Op != isa.S_WAIT_KMCNT {
		t.Errorf("no wait for SCC in %s", listing(insts))
	}
}

func TestPoolEndsWithPadding(t *testing.T) {
	t.Parallel()
	const line, readAhead = 128, 384
	out := rewrite(t, request(assemble(t, load2), 0))
	pool := out.Sections[len(out.Sections)-1].Data
	padding := bytes.Repeat(isa.Encode(isa.S_CODE_END).Append(nil), readAhead/4)
	if len(pool) != line+readAhead || !bytes.HasSuffix(pool, padding) {
		t.Errorf("the pool has %d bytes and ends with %x", len(pool), pool[len(pool)-4:])
	}
}
