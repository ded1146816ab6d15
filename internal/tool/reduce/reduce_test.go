package reduce

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

func lifted(t *testing.T, object []byte) (*codeobj.File, program) {
	t.Helper()
	f, err := codeobj.Parse(object)
	if err != nil {
		t.Fatal(err)
	}
	p, err := lift(f, func(code []isa.Inst) (spellings, error) { return spell(t.Context(), testkit.LLVM(), code) })
	if err != nil {
		t.Fatal(err)
	}
	return f, p
}

const twoKernels = `.kernel first
.amdhsa_next_free_vgpr 200
.amdhsa_group_segment_fixed_size 64
.metadata .gfx1250_revision: B0
1: v_add_f32 v1, 0x12345, v3
.long 0xbfff0001
s_cbranch_scc1 1b
s_get_pc_i64 s[0:1]
2: .long 0xa980fe00
.quad 3f - 2b
s_swap_pc_i64 s[30:31], s[0:1]
.kernel second
v_nop
3: s_sleep 1
`

func TestLiftedCodeAssemblesToTheSameBytes(t *testing.T) {
	t.Parallel()
	before, p := lifted(t, testkit.Compile(t, "k.s", twoKernels))
	after, again := lifted(t, testkit.Compile(t, "k.s", string(p.source())))
	if !bytes.Equal(after.Section(".text").Data, before.Section(".text").Data) || after.Kernels[0].Descriptor.VGPRs() != 208 {
		t.Errorf("the object changed:\n%s\nbecame\n%s", p.source(), again.source())
	}
	for _, want := range []string{".kernel second\n", "v_add_f32_e32 v1, 0x12345, v3\n", ".long 0xbfff0001\n", "s_cbranch_scc1 .L0\n",
		".amdhsa_group_segment_fixed_size 64\n", ".metadata .gfx1250_revision: B0\n"} {
		if !strings.Contains(string(p.source()), want) {
			t.Errorf("no %q in\n%s", want, p.source())
		}
	}
}

func TestACallFollowsItsTarget(t *testing.T) {
	t.Parallel()
	_, p := lifted(t, testkit.Compile(t, "k.s", twoKernels))
	p = slices.DeleteFunc(p, func(l line) bool { return strings.HasPrefix(l.text, "v_") })
	f, _ := lifted(t, testkit.Compile(t, "k.s", string(p.source())))
	first := bodiesOf(f)[0]
	i := slices.IndexFunc(first.instructions(), func(in isa.Inst) bool { return in.Op == isa.S_GET_PC_I64 })
	addr := first.instructions()[i].Addr
	if call, _ := isa.MatchPCRel(first.code[addr-first.addr:], addr); call.Value != bodiesOf(f)[1].addr {
		t.Errorf("the call goes to %v in\n%s", call.Value, p.source())
	}
	testkit.Compile(t, "k.s", string(p.groups(byKernel)[0].source())) // its target is gone
}

func TestTextThatAssemblesDifferentlyStaysRaw(t *testing.T) {
	t.Parallel()
	// A literal that could have been inline, among instructions that need no help.
	code := []isa.Inst{isa.Nop(1), isa.FromWords(0xbe8000ff, 1), isa.FromWords(0xbfff0001), isa.Nop(2)}
	texts, err := spell(t.Context(), testkit.LLVM(), code)
	if err != nil {
		t.Fatal(err)
	}
	var source string
	var want []byte
	for _, in := range code {
		source, want = source+texts.of(in)+"\n", in.Append(want)
	}
	f, _ := lifted(t, testkit.Compile(t, "k.s", source))
	if !bytes.HasPrefix(f.Section(".text").Data, want) || !strings.HasSuffix(source, "s_nop 2\n") {
		t.Errorf("wrong text:\n%s", source)
	}
}

// shrunk reduces n instructions, whose text is "a" or "b" at the given places.
func shrunk(t *testing.T, n, a, b, workers int, interesting func(distance int) bool) (source string, tries int64) {
	s := &shrinker{workers: workers, progress: func(string, bool) {}}
	for i := range n {
		s.best = append(s.best, line{kind: instruction, block: i / 10, addr: isa.Addr(4 * i), size: 4, text: map[int]string{a: "a", b: "b"}[i]})
	}
	var count atomic.Int64
	s.try = func(_ context.Context, p program) (func(), bool) {
		count.Add(1)
		at, found := 0, map[string]int{}
		for _, l := range p {
			if at += l.size / 4; l.kind == instruction && l.text != "" {
				found[l.text] = at
			}
		}
		return func() {}, len(found) == 2 && interesting(found["b"]-found["a"])
	}
	s.run(t.Context())
	return string(s.best.source()), count.Load()
}

func TestShrinkFindsTwoDistantInstructions(t *testing.T) {
	for _, workers := range []int{1, 3} {
		if got, tries := shrunk(t, 20000, 1111, 18888, workers, func(int) bool { return true }); got != "a\nb\n" || tries > 200 {
			t.Errorf("%d workers: %q after %d tries", workers, got, tries)
		}
	}
}

func TestShrinkKeepsADistanceAsFiller(t *testing.T) {
	got, tries := shrunk(t, 5000, 111, 4888, 2, func(distance int) bool { return distance > 4000 })
	if !strings.HasPrefix(got, "a\n.fill 4") || strings.Count(got, "\n") != 3 || tries > 400 {
		t.Errorf("%.200q after %d tries", got, tries)
	}
}
