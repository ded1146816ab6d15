package space

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/testkit"
)

// seenIn returns the names of the forms and surroundings of all of an object's sites.
func seenIn(s *Space, object []byte) (names []string) {
	for _, sighting := range must(s.Survey(object, verify.Options{})) {
		names = append(names, namesOf(sighting.Forms)...)
		for _, surrounding := range sighting.Surroundings {
			names = append(names, surrounding.Name)
		}
	}
	return names
}

func TestSurveyRecognisesWhatScenesMake(t *testing.T) {
	// A scene's details are drawn by chance, and a few draws miss: a look-alike may be a true cure.
	const draws = 24
	s, rng := must(Of(verify.Options{})), rand.New(rand.NewPCG(1, 2))
	for _, erratum := range s.Errata() {
		for _, surrounding := range s.SurroundingsOf(erratum) {
			forms := slices.DeleteFunc(slices.Clone(s.Forms(erratum)), func(f Form) bool { return !surrounding.AppliesTo(s.Example(f)) })
			site, seen := s.Example(forms[0]), false
			for draw := 0; draw < draws && !seen; draw++ {
				scene := s.Surround(Lines(site, 0), site, rng, surrounding)
				switch {
				case erratum == "wmma-hazard" && surrounding.group != "next": // A WMMA alone needs no patch.
					_, result := site.Regs(scene.mode)
					scene.Body = append(scene.Body, scene.fit(isa.V_MOV_B32, scene.spareVGPR().Operand(), vectorsOf(result)[0].Operand()))
				case erratum == "s-clause": // In a loop the waits for the last round would break the clause up.
					scene.Body = append(scene.Body, Line{Inst: isa.Encode(isa.S_WAIT_LOADCNT)})
				}
				names := seenIn(s, scene.Program().Object())
				seen = slices.Contains(names, surrounding.Name) && slices.Contains(names, forms[0].String())
			}
			if !seen {
				t.Errorf("%v is never seen in %s", site, surrounding.Name)
			}
		}
	}
}

func TestSurveyOfWrittenCode(t *testing.T) {
	const load = "ds_load_2addr_b32 v[4:5], v2 offset1:1\n"
	for source, want := range map[string][]string{
		load: {"pool"},
		// Each of these comes near to a surrounding, and is in none.
		"global_load_b32 v9, v0, s[0:1]\ns_wait_loadcnt 0\n" + load + "s_cmp_eq_u32 s0, 0\ns_cselect_b32 s1, 1, 0\n": {"pool"},
		"s_set_vgpr_msb 0x44\n" + load + "s_cbranch_execz 1f\n1: s_nop 0\n":                                          {"full-vgprs", "pool"},
		"s_set_vgpr_msb 0x40\n" + load + "s_endpgm\ns_nop 0\ns_nop 0\n":                                              {"dst-bank-apart", "full-vgprs", "sled"},
		"1: " + load + "s_wait_dscnt 0\nv_mov_b32 v6, v5\ns_cbranch_scc1 1b\n": {
			"result-read", "live-scc", "live-operands", "branch-target", "loop", "pool"},
	} {
		names := seenIn(must(Of(verify.Options{})), testkit.Compile(t, "k.s", source))
		if want = slices.Insert(want, 0, "ds_load_2addr_b32"); !slices.Equal(names, want) {
			t.Errorf("%s: got %q, want %q", source, names, want)
		}
	}
}

func TestVariantsAreInTheirSurroundings(t *testing.T) {
	s := must(Of(verify.Options{}))
	object := testkit.Compile(t, "k.s", "s_cbranch_scc1 1f\ns_endpgm\n1: s_set_vgpr_msb 4\nds_store_2addr_b32 v0, v1, v2 offset1:1\n")
	var names []string
	for _, v := range must(s.Variants(object, verify.Options{})) {
		names = append(names, v.Name)
		_, isSurrounding := recognisers[v.Name]
		if seen := seenIn(s, v.Program.Object()); isSurrounding && !slices.Contains(seen, v.Name) {
			t.Errorf("the variant %s has only %q:\n%s", v.Name, seen, v.Program.Source(Unspellable))
		}
	}
	for _, want := range []string{"no-sled", "sled", "far-pool", "high-bank", "mixed-banks", "branch-target", "all-live", "second-kernel", "dst-bank-apart"} {
		if !slices.Contains(names, want) {
			t.Errorf("there is no variant %s among %q", want, names)
		}
	}
}
