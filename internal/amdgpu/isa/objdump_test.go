package isa_test

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	. "github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// A line is an instruction as llvm-objdump sees it.
type line struct {
	text  string
	addr  Addr
	words []uint32
}

var objdumpLine = regexp.MustCompile(`(?m)^\t(.*?) *// ([0-9A-F]+):((?: [0-9A-F]{8})+)`)

func parseObjdump(text string) []line {
	var lines []line
	for _, m := range objdumpLine.FindAllStringSubmatch(text, -1) {
		addr, _ := strconv.ParseUint(m[2], 16, 64)
		l := line{text: m[1], addr: Addr(addr)}
		for word := range strings.FieldsSeq(m[3]) {
			w, _ := strconv.ParseUint(word, 16, 32)
			l.words = append(l.words, uint32(w))
		}
		lines = append(lines, l)
	}
	return lines
}

var printedRegister = regexp.MustCompile(`\b(?:[sv]|ttmp)(?:\d+\b|\[\d+:\d+\])|\b(?:vcc|exec)(?:_lo|_hi)?\b|\bm0\b`)

// compare checks the size, the mnemonic and the registers.
func compare(t *testing.T, in Inst, m Mode, want line) {
	t.Helper()
	got := in.Text(m)
	gotName, _, _ := strings.Cut(got, " ")
	wantName, _, _ := strings.Cut(want.text, " ")
	if int(in.Size) != 4*len(want.words) {
		t.Errorf("%08X: size %d, want %d for %s", want.words, in.Size, 4*len(want.words), want.text)
	} else if gotName != wantName || !slices.Equal(printedRegister.FindAllString(got, -1), printedRegister.FindAllString(want.text, -1)) {
		t.Errorf("%08X:\n got %s\nwant %s", want.words, got, want.text)
	}
}

// assemble returns our decoding of each line of source, beside llvm-objdump's.
func assemble(t *testing.T, source string) ([]Inst, []line) {
	t.Helper()
	object := testkit.Compile(t, "k.s", ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\n.text\n"+source+"\n")
	code, base := textOf(t, object)
	lines := parseObjdump(testkit.Objdump(t, object))
	insts := make([]Inst, len(lines))
	for i, l := range lines {
		insts[i], _ = Decode(code[l.addr-base:], l.addr)
	}
	return insts, lines
}

func TestTextIsExact(t *testing.T) {
	t.Parallel()
	insts, lines := assemble(t, string(testkit.Read(t, "testdata/exact.s")))
	if len(insts) < 80 {
		t.Fatalf("only %d instructions", len(insts))
	}
	var mode Mode
	for i, in := range insts {
		if got := in.Text(mode); got != lines[i].text {
			t.Errorf("\n got %s\nwant %s", got, lines[i].text)
		}
		mode = in.NextMode(mode)
	}
}

const kernels = `
#define KERNEL extern "C" __attribute__((global)) void
typedef float f8 __attribute__((ext_vector_type(8)));
typedef int i16 __attribute__((ext_vector_type(16)));
__attribute__((device, noinline)) double slow(double x, long n) { return x / (x * 1.7 + n % 77); }
KERNEL mixed(float *f, double *d, _Float16 *h, unsigned char *c, long n) {
	__attribute__((shared)) float lds[512];
	int i = __builtin_amdgcn_workitem_id_x();
	volatile int stack[8];
	for (long k = 0; k < n; k++) {
		lds[i] = __builtin_sqrtf(f[i + k]) / f[k] + stack[k & 7];
		__builtin_amdgcn_s_barrier();
		if (c[i] > 3) h[i] = h[i] * h[k] + (_Float16)(lds[i ^ 1] + lds[(i ^ 1) + 64]);
		d[i] += slow(d[k], k);
		c[k] = __atomic_fetch_add((int *)f, __builtin_amdgcn_mov_dpp(i, 0x101, 15, 15, true), __ATOMIC_SEQ_CST);
	}
}
KERNEL __attribute__((amdgpu_flat_work_group_size(32, 32))) banks(f8 *c, i16 *a, int n) {
	f8 sum[48] = {};
	for (int k = 0; k < n; k++)
		_Pragma("unroll") for (int j = 0; j < 48; j++)
			sum[j] = __builtin_amdgcn_wmma_f32_16x16x128_fp8_fp8(a[k], a[k + j], 0, sum[j], false, false);
	_Pragma("unroll") for (int j = 0; j < 48; j++) c[j] = sum[j] * 3.0f;
}
`

func textOf(t *testing.T, object []byte) ([]byte, Addr) {
	t.Helper()
	f, err := elf.NewFile(bytes.NewReader(object))
	if err != nil {
		t.Fatal(err)
	}
	s := f.Section(".text")
	return object[s.Offset:][:s.Size], Addr(s.Addr)
}

func TestCompiledKernelsAgreeWithObjdump(t *testing.T) {
	t.Parallel()
	object := testkit.Compile(t, "k.hip", kernels, "-O2")
	code, base := textOf(t, object)
	var mode Mode
	banked, calls := 0, 0
	next := base
	for _, want := range parseObjdump(testkit.Objdump(t, object)) {
		in, err := Decode(code[next-base:], next)
		if err != nil || want.addr != next {
			t.Fatalf("at %v: %v; llvm-objdump has %s at %v", next, err, want.text, want.addr)
		}
		compare(t, in, mode, want)
		if mode != 0 {
			banked++
		}
		if ref, ok := MatchPCRel(code[next-base:], next); ok && ref.Value == base {
			calls++
		}
		mode, next = in.NextMode(mode), in.End()
	}
	if banked == 0 || calls != 1 {
		t.Errorf("saw %d instructions outside mode 0 and %d references to the first function, want some and 1", banked, calls)
	}
}

func accepted(in Inst, text string) bool {
	prefixAlone := in.Family == VOP3PX2 && strings.HasPrefix(text, "v_wmma_ld_scale")
	// LLVM 22 falls back on gfx9's encoding of v_fma_mix, which lies in the tensor family.
	stray := in.Family == Tensor && strings.HasPrefix(text, "v_fma_mix")
	return !prefixAlone && !stray && !strings.HasPrefix(text, ".long") && !strings.Contains(text, "nvalid")
}

func TestRandomEncodingsAgreeWithObjdump(t *testing.T) {
	t.Parallel()
	rng := rand.New(rand.NewPCG(1, 2))
	var src strings.Builder
	var encodings [][4]uint32
	for op := V_DUAL + 1; op < Op(NumOps); op++ {
		for range 16 {
			encodings = append(encodings, RandomEncoding(rng, op).Words)
		}
	}
	for range 5000 {
		encodings = append(encodings, [4]uint32{rng.Uint32(), rng.Uint32() & rng.Uint32(), rng.Uint32() & rng.Uint32()})
	}
	for i, w := range encodings {
		in := FromWords(w[:]...)
		if MisplacesLiteral(in) {
			continue
		}
		// The label puts llvm-objdump back in step after an encoding that it rejects.
		fmt.Fprintf(&src, "i%d: .long %#x", i, w[0])
		for _, word := range w[1 : in.Size/4] {
			fmt.Fprintf(&src, ", %#x", word)
		}
		src.WriteString("\n.p2align 4\n")
	}
	insts, lines := assemble(t, src.String())
	seen := map[Op]bool{}
	for i, in := range insts {
		if want := lines[i]; (in.Addr-insts[0].Addr)%16 == 0 && accepted(in, want.text) {
			compare(t, in, 0, want)
			x, y, _ := in.Halves()
			seen[in.Op], seen[x.Op], seen[y.Op] = true, true, true
		}
	}
	for op := V_DUAL; op < Op(NumOps); op++ {
		// By default LLVM 22 rejects these two, which need the generator's true-16 mode.
		if !seen[op] && op.Base() != V_MOV_B16 && op != V_SWAP_B16 {
			t.Errorf("llvm-objdump accepted no encoding of %v", op)
		}
	}
}
