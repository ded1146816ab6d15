package space

import (
	"crypto/sha256"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/codeobj"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func spaceOf(profile string, triggers ...string) *Space {
	return must(New(must(verify.LoadErrata(profile)), triggers))
}

func allForms(s *Space) (forms []Form) {
	for _, name := range s.Errata() {
		forms = append(forms, s.Forms(name)...)
	}
	return forms
}

func namesOf(forms []Form) (names []string) {
	for _, f := range forms {
		names = append(names, f.String())
	}
	return names
}

func TestEveryErratumHasForms(t *testing.T) {
	for _, profile := range []string{"comgr", "rocjitsu"} {
		s := spaceOf(profile)
		for _, name := range s.Errata() {
			t.Log(profile, name, len(s.Forms(name)))
			// No rewriter claims to mend an input's own s_add_pc_i64.
			if isEmpty := len(s.Forms(name)) == 0; isEmpty != (name == "add-pc") {
				t.Errorf("%s of %s has %d forms", name, profile, len(s.Forms(name)))
			}
		}
	}
}

func TestFormsThatHaveHiddenFaults(t *testing.T) {
	have := namesOf(allForms(spaceOf("comgr")))
	for _, want := range []string{
		"ds_load_2addr_b64 vaddr=dst+1", "ds_storexchg_2addr_rtn_b64 data1=dst", "ds_load_2addr_stride64_b64 offset1=128",
		"ds_load_2addr_b64 dst:across-banks", "ds_store_addtid_b32 offset=65535", "cluster_load_b32 saddr=vcc",
		"cluster_load_b64 offset=-8388608", "tensor_load_to_lds two-groups", "s_barrier_signal_isfirst src0=-3",
		"v_cvt_sr_fp8_f32 src1=constant", "v_cvt_pk_fp8_f32 src0=literal", "v_cvt_pk_fp8_f32 op_sel", "v_cvt_f32_fp8_e64 byte_sel",
		"v_wmma_scale16_f32_16x16x128_f8f6f4 neg(src2)", "v_wmma_scale16_f32_16x16x128_f8f6f4 src0=fp6",
		"v_wmma_f32_16x16x128_fp8_fp8 src2=dst", "v_wmma_scale_f32_16x16x128_f8f6f4",
	} {
		if !slices.Contains(have, want) {
			t.Errorf("there is no form %q", want)
		}
	}
}

func TestInstancesHaveTheirForm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, s := range []*Space{spaceOf("comgr", "v_add_f32", "global_atomic_add_u32"), spaceOf("rocjitsu")} {
		for _, f := range allForms(s) {
			for _, in := range []isa.Inst{s.Example(f), s.Instance(f, rng)} {
				if !slices.Contains(s.FormsOf(in, 0), f) {
					t.Errorf("%v was made for %q, and has the forms %q", in, f, namesOf(s.FormsOf(in, 0)))
				}
			}
		}
	}
}

func TestOverlapIsOfPhysicalRegisters(t *testing.T) {
	s := spaceOf("comgr")
	form := Form{"ds-two-address", isa.DS_LOAD_2ADDR_B32, "vaddr=dst"}
	if slices.Contains(s.FormsOf(s.Example(form), isa.Mode(0).WithBank(isa.SlotDst, 1)), form) {
		t.Error("registers of two banks overlap")
	}
}

func TestAUsersErratumJoinsTheSpace(t *testing.T) {
	errata := must(verify.ParseErrata("mine.toml", "base = 'none'\n[[erratum]]\nname = 'mine'\nmatch = 'global_store_b96'\nwhere = 'scope:SCOPE_SYS'\n"))
	s := must(New(errata, nil))
	if forms := namesOf(s.Forms("mine")); !slices.Contains(forms, "global_store_b96 saddr=off") || !slices.Contains(forms, "global_store_b96 data0=vaddr") {
		t.Errorf("the forms are %q", forms)
	}
	q := must(s.Sequence(1))
	for i := range uint64(50) {
		if scene, _ := q.Scene(i); !strings.Contains(scene.Site.String(), "scope:SCOPE_SYS") {
			t.Errorf("scene %d is about %v", i, scene.Site)
		}
	}
}

func TestOnly(t *testing.T) {
	s := spaceOf("comgr")
	for _, f := range allForms(must(s.Only([]string{"v_cvt_f32_fp8"}))) {
		if f.Op.Mnemonic() != "v_cvt_f32_fp8" {
			t.Errorf("%v is left", f)
		}
	}
	if _, err := s.Only([]string{"v_add_f32"}); err == nil {
		t.Error("an instruction that no erratum is about was accepted")
	}
}

func TestNoFormIsRepeatedBeforeAllAreTried(t *testing.T) {
	s := must(spaceOf("comgr").Only([]string{"ds_storexchg_2addr_rtn_b64"}))
	q, untried := must(s.Sequence(7)), allForms(s)
	for i := range uint64(len(untried) + len(q.wheel)) {
		_, form := q.Scene(i)
		untried = slices.DeleteFunc(untried, func(f Form) bool { return f == form })
	}
	if len(untried) > 0 {
		t.Errorf("not tried: %q", namesOf(untried))
	}
}

// A change to the generator changes this hash, which is fine. It must not differ between machines.
func TestASeedGivesTheSameKernelsEverywhere(t *testing.T) {
	q, hash := must(spaceOf("comgr").Sequence(1)), sha256.New()
	for i := range uint64(200) {
		scene, _ := q.Scene(i)
		hash.Write(scene.Program().Object())
	}
	if got, want := fmt.Sprintf("%.8x", hash.Sum(nil)), "197d966dc4b85cd9"; got != want {
		t.Errorf("the kernels have the hash %s, want %s", got, want)
	}
}

func TestShrinkKeepsOnlyWhatIsWanted(t *testing.T) {
	s := spaceOf("comgr")
	site := s.Example(Form{"ds-two-address", isa.DS_STORE_2ADDR_B32, "offset1=255"})
	scene := s.Surround(Lines(site, 0), site, rand.New(rand.NewPCG(1, 1)), Surroundings...)
	small := scene.Shrink(func(candidate *Scene) bool {
		return strings.Contains(candidate.Program().Source(Unspellable), "ds_store_2addr_b32 v0, v1, v2")
	})
	if got, want := small.Program().Source(Unspellable), "ds_store_2addr_b32 v0, v1, v2\ns_endpgm\n"; got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAnyMnemonicCanBeATrigger(t *testing.T) {
	const step = 23 // It spreads a few over the whole table.
	mnemonics := isa.Mnemonics()
	for i, mnemonic := range mnemonics {
		if i%step != 0 && !*everyOpcode {
			continue
		}
		q, err := spaceOf("none", mnemonic).Sequence(uint64(i))
		if err != nil {
			if canStandAlone(isa.Lookup(mnemonic)[0]) {
				t.Errorf("%s: %v", mnemonic, err)
			}
			continue
		}
		for number := range uint64(len(Surroundings)) {
			scene, _ := q.Scene(number)
			if _, err := codeobj.Parse(scene.Program().Object()); err != nil {
				t.Errorf("%s, scene %d: %v", mnemonic, number, err)
			}
		}
	}
}
