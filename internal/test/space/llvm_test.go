package space

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

var (
	programs     = flag.Uint64("programs", 12, "how many programs to compare with the linker's")
	everyOpcode  = flag.Bool("every-opcode", false, "give the assembler the forms of every mnemonic as a trigger")
	encodingLine = regexp.MustCompile(`encoding: \[(.*)\]`)
	errorLine    = regexp.MustCompile(`(?m)^<stdin>:(\d+):\d+: error: (.*)`)
)

func TestTheAssemblerAgreesOnEveryForm(t *testing.T) {
	triggers := strings.Fields(`global_store_b96 v_add_f32 v_fma_f32 v_mul_lo_u32 s_and_b32 s_load_b64 buffer_load_b64
		scratch_store_b32 flat_load_b64 global_atomic_add_u32 ds_load_b128 v_cmp_eq_u32 v_pk_add_f32 v_add_co_u32 v_rcp_f32`)
	if *everyOpcode {
		triggers = isa.Mnemonics()
	}
	rng := rand.New(rand.NewPCG(1, 2))
	var all []isa.Inst
	var source strings.Builder
	for _, s := range []*Space{spaceOf("comgr"), spaceOf("rocjitsu"), spaceOf("none", triggers...)} {
		for _, f := range allForms(s) {
			for _, in := range []isa.Inst{s.Example(f), s.Instance(f, rng)} {
				if !Unspellable(in) {
					all = append(all, in)
					fmt.Fprintln(&source, in)
				}
			}
		}
	}
	var complaints bytes.Buffer
	mc := exec.Command(testkit.Tool(t, "llvm-mc"), "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx1250", "-show-encoding")
	mc.Stdin, mc.Stderr = strings.NewReader(source.String()), &complaints
	listing, _ := mc.Output() // Its complaints are read below.
	refused := map[string]string{}
	for _, m := range errorLine.FindAllStringSubmatch(complaints.String(), -1) {
		refused[m[1]] = m[2]
	}
	encodings := encodingLine.FindAllSubmatch(listing, -1)
	t.Logf("%d instructions", len(all))
	for i, in := range all {
		if why, isRefused := refused[fmt.Sprint(i+1)]; isRefused {
			t.Errorf("%v: %s", in, why)
			continue
		}
		want := strings.ReplaceAll(fmt.Sprintf("% #x", in.Append(nil)), " ", ",")
		if got := string(encodings[0][1]); got != want {
			t.Errorf("%v: the assembler makes %s, and we %s", in, got, want)
		}
		encodings = encodings[1:]
	}
}

func TestObjectsAreTheLinkers(t *testing.T) {
	s := spaceOf("comgr")
	q := must(s.Sequence(1))
	for i := range *programs {
		scene, _ := q.Scene(i)
		if i == 0 {
			scene = s.Surround(scene.Body, scene.Site, scene.rng, Surroundings...)
		}
		program := scene.Program()
		source := program.Source(Unspellable)
		ours, theirs := program.Object(), testkit.Compile(t, "kernel.s", source)
		if !bytes.Equal(loadedPart(t, ours), loadedPart(t, theirs)) {
			t.Errorf("scene %d differs from the linker's object:\n%s", i, source)
		}
	}
}

// loadedPart leaves out the file's header, and all from the linker's name on.
func loadedPart(t *testing.T, object []byte) []byte {
	const headerSize = 64
	if _, err := codeobj.Parse(object); err != nil {
		t.Fatal(err)
	}
	return object[headerSize:bytes.Index(object, []byte("Linker: "))]
}
