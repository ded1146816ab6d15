package isa_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func bytesOf(insts ...Inst) (code []byte) {
	for _, in := range insts {
		code = in.Append(code)
	}
	return code
}

func TestDecodeWhatLLVMCannot(t *testing.T) {
	for _, c := range []struct {
		words []uint32
		want  string
		err   error
	}{
		{[]uint32{0xd0310000, 0x00100000, 0x7c7c0400}, "tensor_load_to_lds s[0:3], s[4:11] th:TH_LOAD_NT", nil},
		{
			[]uint32{0xcc350000, 0x02020501, 0xcc330000, 0x04024110},
			"v_wmma_scale_f32_16x16x128_f8f6f4 v[0:7], v[16:31], v[32:47], v[0:7], v1, v2", nil,
		},
		{[]uint32{0xd7ff0000, 0x000000ff, 0xbfb00000}, ".long 0xd7ff0000, 0x000000ff, 0xbfb00000", ErrUnknown},
		{[]uint32{0xffffffff}, ".long 0xffffffff", ErrUnknown},
	} {
		code := bytesOf(FromWords(c.words...))
		in, err := Decode(code, 0x100)
		if in.String() != c.want || !errors.Is(err, c.err) || in.End() != Addr(0x100+4*len(c.words)) {
			t.Errorf("%08X: %v, ending at %v, with error %v; want %s, %v", c.words, in, in.End(), err, c.want, c.err)
		}
		if _, err := Decode(code[:len(code)-1], 0); !errors.Is(err, ErrTruncated) {
			t.Errorf("%08X less a byte: error %v", c.words, err)
		}
	}
}

func names(s RegSet) string {
	var list []string
	for r := range s.All() {
		list = append(list, r.String())
	}
	return strings.Join(list, " ")
}

func TestRegs(t *testing.T) {
	t.Parallel()
	cases := []struct {
		text          string
		mode          Mode
		reads, writes string
	}{
		{"s_add_co_ci_u32 s1, s2, 7", 0, "s2 scc", "s1 scc"},
		{"s_add_nc_u64 vcc, s[2:3], 7", 0, "s2 s3", "vcc_lo vcc_hi"},
		{"s_pack_hh_b32_b16 m0, 0, m0", 0, "m0", "m0"},
		{"s_cmov_b32 s1, s2", 0, "s1 s2 scc", "s1"},
		{"s_bitset1_b32 s1, 3", 0, "s1", "s1"},
		{"s_and_saveexec_b32 s1, vcc_lo", 0, "vcc_lo exec_lo", "s1 exec_lo scc"},
		{"s_setreg_b32 hwreg(1), s3", 0, "s3", ""},
		{"s_mov_b64 null, s[2:3]", 0, "s2 s3", ""},
		{"s_barrier_signal_isfirst m0", 0, "m0", "scc"},
		{"s_cbranch_vccz 0", 0, "vcc_lo", ""},
		{"v_cmp_lt_u32 1, v2", 0x04, "v258 exec_lo", "vcc_lo"},
		{"v_cmpx_lt_u32 1, v2", 0, "v2 exec_lo", "exec_lo"},
		{"v_add_co_ci_u32 v1, vcc_lo, s0, v2, vcc_lo", 0x80, "v2 s0 vcc_lo exec_lo", "v513 vcc_lo"},
		{"v_fmac_f32 v1, v2, v3", 0x40, "v2 v3 v257 exec_lo", "v257"},
		{"v_cvt_f16_f32 v1, v2", 0, "v1 v2 exec_lo", "v1"},
		{"v_cvt_sr_fp8_f32 v1, v2, v3", 0, "v1 v2 v3 exec_lo", "v1"},
		{"v_mov_b32_dpp v1, v2 row_shl:1", 0, "v1 v2 exec_lo", "v1"},
		{"v_swap_b32 v1, v2", 0, "v1 v2 exec_lo", "v1 v2"},
		{"v_readlane_b32 s1, v2, 3", 0, "v2", "s1"},
		{"v_mov_b32 v1, 0", UnknownMode, "v1 v257 v513 v769 exec_lo", "v1 v257 v513 v769"},
		{"v_dual_mov_b32 v1, v2 :: v_dual_cndmask_b32 v4, v5, v8", 0, "v2 v5 v8 vcc_lo exec_lo", "v1 v4"},
		{"ds_load_2addr_b64 v[254:257], v2", 0x41, "v258 exec_lo", "v510 v511 v512 v513"},
		{"ds_store_addtid_b32 v1", 0x04, "v257 m0 exec_lo", ""},
		{"global_load_d16_b16 v1, v[2:3], off", 0, "v1 v2 v3 exec_lo", "v1"},
		{"global_atomic_add_u32 v2, v3, s[0:1]", 0, "v2 v3 s0 s1 exec_lo", ""},
		{"cluster_load_async_to_lds_b8 v1, v2, s[0:1]", 0, "v1 v2 s0 s1 m0 exec_lo", ""},
		{"buffer_atomic_cmpswap_b32 v[2:3], off, s[0:3], null th:TH_ATOMIC_RETURN", 0, "v2 v3 s0 s1 s2 s3 exec_lo", "v2"},
		{"scratch_load_b32 v1, off, s3", 0, "s3 exec_lo", "v1"},
	}
	var source strings.Builder
	for _, c := range cases {
		source.WriteString(c.text + "\n")
	}
	insts, _ := assemble(t, source.String())
	for i, c := range cases {
		if reads, writes := insts[i].Regs(c.mode); names(reads) != c.reads || names(writes) != c.writes {
			t.Errorf("%s reads %q and writes %q, want %q and %q", c.text, names(reads), names(writes), c.reads, c.writes)
		}
	}
}

func TestUnknownTouchesAllItCould(t *testing.T) {
	for _, c := range []struct {
		in               Inst
		anyVGPR, anySGPR bool
	}{
		{FromWords(0xd7ff0000, 8), true, false},
		{FromWords(0xbe80ff00), false, true},
		{FromWords(0xffffffff), true, true},
	} {
		reads, writes := c.in.Regs(0)
		named := reads.Has(S0+8) && reads.Has(S0+9) && reads.Has(VCCLo) && reads.Has(SCC) && reads.Has(M0)
		if reads != writes || !named || reads.Has(S0+105) != c.anySGPR || reads.Has(V0+1023) != c.anyVGPR {
			t.Errorf("%v reads %s and writes %s", c.in, names(reads), names(writes))
		}
	}
}

func TestNextMode(t *testing.T) {
	for _, c := range []struct {
		in   Inst
		want Mode
	}{
		{SetMode(0x12, 0x41), 0x41},
		{FromWords(0xb9800641, 1), 0},
		{FromWords(0xb9800641, 0x05000), 0x41},
		{FromWords(0xb9800642, 1), 0x12},
		{Encode(S_SETREG_B32, S0.Operand()).WithImm(1), UnknownMode},
		{FromWords(0xffffffff), UnknownMode},
		{FromWords(0xd7ff0000), 0x12},
	} {
		if got := c.in.NextMode(0x12); got != c.want {
			t.Errorf("%v gives mode %v, want %v", c.in, got, c.want)
		}
	}
}

func TestBranchRange(t *testing.T) {
	const from = 0x40000
	for to, fits := range map[Addr]bool{from + 4 + 131068: true, from + 4 + 131072: false, from + 4 - 131072: true, from - 131072: false} {
		in, ok := BranchTo(from, to)
		if target, _ := in.Target(); ok != fits || fits && target != to {
			t.Errorf("BranchTo(%v) = %v, %v", to, target, ok)
		}
	}
}

func TestMatchPCRel(t *testing.T) {
	t.Parallel()
	cases := []struct{ text, want string }{
		{"s_add_nc_u64 s[8:9], s[8:9], 0x28000; s_set_pc_i64 s[8:9]", "0x29004 after 16, flow 4"},
		{"s_add_nc_u64 s[8:9], s[8:9], -0x800; s_wait_alu 0xfffe; s_swap_pc_i64 s[30:31], s[8:9]", "0x804 after 24, flow 5"},
		{"s_add_co_u32 s8, s8, 0xfffffffc; s_add_co_ci_u32 s9, s9, -1; s_set_pc_i64 s[8:9]", "0x1000 after 16, flow 4"},
		{"s_sext_i32_i16 s9, s9; s_add_co_u32 s8, s8, 0x100; s_add_co_ci_u32 s9, s9, 0; s_set_pc_i64 s[2:3]", "0x1104 after 20, flow 0"},
		{
			"s_add_co_i32 s10, -0x104, 4; s_abs_i32 s10, s10; s_sub_co_u32 s8, s8, s10; s_sub_co_ci_u32 s9, s9, 0; s_set_pc_i64 s[8:9]",
			"0xf04 after 28, flow 4",
		},
		{"s_add_co_u32 s8, s8, 0x100; s_set_pc_i64 s[8:9]", ""},
		{"s_add_co_u32 s8, s8, 0x100; s_cmp_eq_u32 s0, 0; s_add_co_ci_u32 s9, s9, 0", ""},
		{"s_add_nc_u64 s[8:9], s[8:9], s[2:3]; s_set_pc_i64 s[8:9]", ""},
	}
	for _, c := range cases {
		insts, _ := assemble(t, "s_get_pc_i64 s[8:9]\n"+strings.ReplaceAll(c.text, ";", "\n"))
		got := ""
		if ref, ok := MatchPCRel(bytesOf(insts...), 0x1000); ok {
			got = fmt.Sprintf("%v after %d, flow %d", ref.Value, ref.End-ref.Start, ref.Flow)
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.text, got, c.want)
		}
	}
}

func TestEncodeAgreesWithAssembler(t *testing.T) {
	t.Parallel()
	v1, v2, s8 := (V0 + 1).Operand(), (V0 + 258).Operand(), (S0 + 8).Operand()
	negAbs := v2
	negAbs.Neg, negAbs.Abs = true, true
	ours := []Inst{
		Encode(S_ADD_NC_U64, s8, s8, Const(0x28000)),
		Encode(S_ADD_NC_U64, s8, s8, Const(1<<64-0x28000)),
		Encode(S_MOV_B32, M0.Operand(), Const(0xfffffff0)),
		Encode(V_MUL_F32, v1, Const(0x3f800000), v2),
		Encode(V_FMAMK_F32, v1, v2, Const(0x41200000), v1),
		Encode(V_CMP_LT_U32, Const(65), v2),
		Encode(V_MAX_NUM_F32_E64, v1, Const(0x12345), negAbs),
		Encode(DS_STORE_B32, v1, v2).WithImm(260),
		Encode(GLOBAL_LOAD_B32, v1, v2, Operand{}),
		Encode(S_LOAD_B32, s8, s8, s8),
	}
	var source strings.Builder
	for _, in := range ours {
		source.WriteString(in.String() + "\n")
	}
	theirs, _ := assemble(t, source.String())
	for i, in := range ours {
		if in.Words != theirs[i].Words {
			t.Errorf("%v is %08X, want %08X", in, in.Words, theirs[i].Words)
		}
	}
}

func TestLookup(t *testing.T) {
	for name, want := range map[string][]Op{
		"v_add_f32": {V_ADD_F32, V_ADD_F32_E64}, "v_add_f32_e64": {V_ADD_F32_E64}, "s_clause": {S_CLAUSE}, "s_claus": nil, "": nil,
	} {
		if got := Lookup(name); !slices.Equal(got, want) {
			t.Errorf("Lookup(%q) = %v, want %v", name, got, want)
		}
	}
	if half := Lookup("v_dual_add_f32"); len(half) == 0 || half[0].Base() != V_ADD_F32 {
		t.Errorf("Lookup(v_dual_add_f32) = %v, want halves whose base is v_add_f32", half)
	}
}

func checkScalars(t *testing.T, in Inst) {
	t.Helper()
	reads, writes := in.Regs(0)
	fastReads, fastWrites := in.Scalars()
	for r := S0; r <= SCC; r++ {
		if r != Null && (reads.Has(r) != fastReads.Has(r) || writes.Has(r) != fastWrites.Has(r)) {
			t.Fatalf("%08X, %v: Scalars and Regs differ on %v", in.Words, in, r)
		}
	}
}

func TestScalarsAgreeWithRegs(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 100_000 {
		checkScalars(t, FromWords(rng.Uint32(), rng.Uint32(), rng.Uint32(), rng.Uint32()))
		w := RandomEncoding(rng, V_DUAL+1+Op(rng.IntN(NumOps-int(V_DUAL)-1))).Words
		checkScalars(t, FromWords(w[:]...))
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(bytesOf(FromWords(0xcc350000, 0x02020501, 0xcc330000, 0x04024110)), uint8(0xff))
	f.Add(bytesOf(FromWords(0xbe884700), FromWords(0xa988ff08, 0x28000), FromWords(0xbe804808)), uint8(0))
	f.Add(bytesOf(FromWords(0xcf4c9102, 0x07032305, 0x04060801)), uint8(0x41))
	f.Fuzz(func(t *testing.T, code []byte, mode uint8) {
		in, err := Decode(code, 0)
		if errors.Is(err, ErrTruncated) {
			return
		}
		if again := in.Append(nil); !slices.Equal(again, code[:in.Size]) || in.Text(Mode(mode)) == "" {
			t.Fatalf("% x decodes to %q, which encodes as % x", code, in.Text(Mode(mode)), again)
		}
		reads, writes := in.Regs(Mode(mode))
		checkScalars(t, in)
		anyReads, anyWrites := in.Regs(UnknownMode)
		reads.Subtract(&anyReads)
		writes.Subtract(&anyWrites)
		if !reads.IsEmpty() || !writes.IsEmpty() {
			t.Fatalf("%v: the unknown mode leaves out %s and %s", in, names(reads), names(writes))
		}
		if ref, ok := MatchPCRel(code, 0); ok && int(ref.End) > len(code) {
			t.Fatalf("% x: a sequence ends at %v", code, ref.End)
		}
	})
}

func BenchmarkSweep(b *testing.B) {
	code := bytesOf(
		FromWords(0x56020501), FromWords(0xd8e00301, 2), FromWords(0xcc800020, 0x1ca22100), FromWords(0x9a040480),
		FromWords(0xee05007c, 1, 2), FromWords(0xc8c80702, 0x01041105), FromWords(0xbfc60000), FromWords(0xd7200005, 0x00020ac1),
	)
	for _, use := range []string{"decode", "scalars", "accesses", "regs"} {
		b.Run(use, func(b *testing.B) {
			b.ReportAllocs()
			var in Inst
			list, at := make([]Access, 0, 16), 0
			for b.Loop() {
				_ = in.Decode(code[at:], 0)
				switch use {
				case "scalars":
					in.Scalars()
				case "accesses":
					in.AppendAccesses(list, 0x41)
				case "regs":
					in.Regs(0x41)
				}
				if at += int(in.Size); at == len(code) {
					at = 0
				}
			}
		})
	}
}

func TestIndexedMoveTouchesItsWholeFile(t *testing.T) {
	for in, last := range map[Inst]Reg{
		Encode(S_MOVRELD_B32, S0.Operand(), S0.Operand()): S0 + 105,
		Encode(V_MOVRELS_B32, V0.Operand(), V0.Operand()): V0 + 1023,
	} {
		reads, writes := in.Regs(0)
		touchesOthers := writes.Has(M0) || writes.Has(SCC) || writes.Has(S0) && writes.Has(V0)
		if !reads.Has(last) || !writes.Has(last) || !reads.Has(M0) || touchesOthers {
			t.Errorf("%v reads %s and writes %s", in, names(reads), names(writes))
		}
	}
}

func TestIsWaitGoesByTheName(t *testing.T) {
	for op := range Op(NumOps) {
		if op.IsWait() != strings.HasPrefix(op.Mnemonic(), "s_wait_") {
			t.Errorf("%v: IsWait is %v", op, op.IsWait())
		}
	}
}

func TestRegistersAgreeWithOperands(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for op := V_DUAL + 1; op < Op(NumOps); op++ {
		words := RandomEncoding(rng, op).Words
		in, mode := FromWords(words[:]...), Mode(rng.IntN(256))
		for role := range NumRoles {
			first, count := in.Registers(role, mode)
			o := in.Operand(role, mode)
			if isRegister := o.Kind == Register; isRegister != (count > 0) || isRegister && (first != o.Reg || count != o.Width) {
				t.Errorf("%v: operand %d is %+v, and its registers %d from %v", in, role, o, count, first)
			}
		}
	}
}
