package main

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

func (u *user) coverage(report string) result.Coverage {
	u.Helper()
	r, err := result.Read(u.path(report))
	if err != nil {
		u.Fatal(err)
	}
	return r.Coverage
}

// reached returns the names of the forms and surroundings of an erratum that have a site.
func reached(all result.Coverage, erratum string) (names []string) {
	for _, e := range all {
		for _, r := range slices.Concat(e.Forms, e.Surroundings) {
			if e.Name == erratum && r.Sites > 0 {
				names = append(names, r.Name)
			}
		}
	}
	return names
}

func (u *user) wantEveryForm(report string) {
	u.Helper()
	for _, e := range u.coverage(report) {
		for _, form := range result.Missed(e.Forms) {
			u.Errorf("no stanza of %s has %s, such as: %s", e.Name, form.Name, form.Example)
		}
	}
}

func TestCoverageIsTheSameHoweverTheRunIsCut(t *testing.T) {
	u := parallelUser(t)
	u.write("t/hotlit.toml", "errata = 'errata.toml'\n")
	u.write("t/errata.toml", "[[erratum]]\nname = 'store-b96'\nmatch = 'global_store_b96'\n")
	u.write("t/stanza.txtar", "stanza k.s\n-- k.s --\nds_load_2addr_b32 v[0:1], v0 offset1:255\ns_endpgm\n.fill 8, 4, 0xbf800000\n")
	u.write("t/trigger.txtar", "compile k.s in.co\nhotswap-rewrite in.co --output out.co\nverify in.co out.co --trigger v_sqrt_f32\n-- k.s --\nv_sqrt_f32 v0, s1\n")
	u.write("t/to-b0.txtar", "stanza k.s --may-keep --strict-mode --to amdgcn-amd-amdhsa--gfx1250:gfx1250-b0-specific+\n-- k.s --\ntensor_load_to_lds s[0:3], s[4:11]\n")
	// Only the second refusal tells which site the rewriter met.
	const tooFar = "ds_store_2addr_stride64_b64 v0, v[2:3], v[4:5] offset1:255\n"
	u.write("t/refused.txtar", "stanza two.s --may-refuse\nstanza one.s --may-refuse\n-- two.s --\n"+tooFar+"ds_load_addtid_b32 v0\n-- one.s --\n"+tooFar)
	// One rewrites in process and the other from bash, and neither verifies.
	rewrite := func(source string) string {
		return "hotswap-rewrite " + u.object(source[:9]+".co", source) + " amdgcn-amd-amdhsa--gfx1250 amdgcn-amd-amdhsa--gfx1250 --output %t | grep SUCCESS"
	}
	u.write("t/plain.s", runLines(rewrite("s_barrier_signal_isfirst -3\n")))
	u.write("t/bash.s", runLines("cd .; "+rewrite("cluster_load_b32 v0, v1, vcc\n")))

	u.hotlit("run", "t", "--coverage", "--json", "whole.json", "--state", "state").
		want(0, `^ds-two-address +2 +5/\d+ +2/\d+`, "^    no ds_load_2addr_b32 with: ", "^    never in: high-bank", `^store-b96 +0 +0/\d+ +0/\d+\n +never reached; try global_store_b96`)
	whole := u.coverage("whole.json")
	for erratum, want := range map[string][]string{
		"ds-two-address": {"ds_load_2addr_b32", "ds_load_2addr_b32 offset1=255", "ds_load_2addr_b32 vaddr=dst",
			"ds_store_2addr_stride64_b64", "ds_store_2addr_stride64_b64 offset1=255", "pool", "sled"},
		"v_sqrt_f32":      {"v_sqrt_f32_e32", "v_sqrt_f32_e32 src0=sgpr", "pool"},
		"barrier-isfirst": {"s_barrier_signal_isfirst", "s_barrier_signal_isfirst src0=-3", "live-operands", "pool"},
		"cluster-mask":    {"cluster_load_b32", "cluster_load_b32 saddr=vcc", "pool"},
		"tensor-mask":     nil,
		"ds-addtid":       nil,
	} {
		if diff := cmp.Diff(want, reached(whole, erratum)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", erratum, diff)
		}
	}

	u.hotlit("run", "t", "--coverage", "--json", "resumed.json", "--state", "state", "-v").
		want(0, "from the state file", "^    no ds_load_addtid_b32: ds_load_addtid_b32 v0", "^    only refused: ds_store_2addr_stride64_b64$")
	u.hotlit("run", "t", "--coverage", "--json", "1.json", "--shard", "1/2").want(0)
	u.hotlit("run", "t", "--coverage", "--json", "2.json", "--shard", "2/2").want(0)
	u.hotlit("merge", "2.json", "1.json", "--json", "merged.json").want(0, `^ds-two-address +2 `)
	for _, report := range []string{"resumed.json", "merged.json"} {
		if diff := cmp.Diff(whole, u.coverage(report)); diff != "" {
			t.Errorf("%s (-whole +this):\n%s", report, diff)
		}
	}
	u.hotlit("run", "t", "--json", "2.json", "--shard", "2/2").want(0).lacks("surroundings")
	u.hotlit("merge", "1.json", "2.json").want(1, "flags differ")
	// It only watches: a wrong rewrite that no test checks still passes.
	u.hotlit("run", "t/plain.s", "t/bash.s", "--coverage", "--rewriter", "cmd:cp {in} {out}").want(0, `^cluster-mask +1 `)
}

func TestVaryAppliesToEveryStanza(t *testing.T) {
	u := parallelUser(t)
	u.write("k.txtar", "stanza k.s\n-- k.s --\ncluster_load_b32 v4, v[2:3], off\n")
	// It swaps the opcode as it should, but not under a mode that has only the destination in its bank.
	swaps := testkit.Library(t, `unsigned m = 0;
	for (size_t i = 0; i < o->words; i++) {
		if (o->text[i] >> 16 == 0xbf86) m = o->text[i] & 0xff;
		int apart = m >> 6 != (m & 3) && m >> 6 != (m >> 2 & 3) && m >> 6 != (m >> 4 & 3);
		if (o->text[i] >> 14 == (0xee000000 >> 14 | 0x67) && !apart) o->text[i] -= (0x67 - 0x14) << 14;
	}`+testkit.PatchesInPlace)
	u.hotlit("run", "k.txtar", "--rewriter", swaps).want(0)
	u.hotlit("run", "k.txtar", "--rewriter", swaps, "--vary").want(1, "wrong: residue cluster_load_b32", "variant.*dst-bank-apart", "rerun: .*--vary")

	// Compiled code is varied too, and a line that expects a failure is not.
	u.write("hip.txtar", `stanza k.hip --may-keep
! stanza k.hip --check-prefix ABSENT
-- k.hip --
// ABSENT: v_illegal
extern "C" __attribute__((global)) void k(int *p) { __builtin_amdgcn_s_barrier_signal_isfirst(-1); p[0] = p[1] + p[20]; }
`)
	u.hotlit("run", "k.txtar", "hip.txtar", "--vary", "--coverage").want(0, `^barrier-isfirst +\d\d `)
}
