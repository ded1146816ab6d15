package main

import (
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// Copies leaves each of these triggers, and so breaks one rule in two ways.
const twoTriggers = "s_barrier_signal_isfirst -1\nv_nop\n" + dsLoad

func TestReduceKeepsToOneOfSeveralCauses(t *testing.T) {
	u, copies := parallelUser(t), testkit.Library(t, testkit.Copies)
	reduce := func(flags ...string) outcome {
		return u.hotlit(append([]string{"reduce", "in.co", "--rewriter", copies}, flags...)...)
	}
	u.object("in.co", twoTriggers)
	reduce("-o", "first.txtar").want(0, "^failure: +wrong: residue s_barrier_signal_isfirst", "^other causes.*\n  wrong: residue ds_load_2addr")
	u.exec("cat", "first.txtar").want(0, "^s_barrier_signal_isfirst").lacks("ds_load")
	reduce("-o", "second.txtar", "--cause", "residue ds_load").want(0, "^failure: +wrong: residue ds_load_2addr").lacks("other causes")
	u.exec("cat", "second.txtar").want(0, "^ds_load_2addr").lacks("s_barrier")

	reduce("-o", "none.txtar", "--cause", "residue").want(2, "fits 2 causes", "^  wrong: residue ds_load_2addr")
	reduce("-o", "none.txtar", "--cause", "crash").want(1, `does not fail with --cause "crash"`, "^  wrong: residue s_barrier")
	reduce("-o", "none.txtar", "--lit").want(2, `ends in \.s`)
}

func TestReducedFixturesFailUnderLitUntilMended(t *testing.T) {
	u := parallelUser(t).with("AMD_COMGR_X=1")
	u.write("t/.keep", "")
	u.write("errata.toml", "base = 'comgr'\n[[erratum]]\nname = 'sqrt'\nmatch = 'v_sqrt_f32'\nwhere = '100%s'\n")
	// Each fault is set off by an instruction of its own, and the triggers are left.
	faulty := testkit.Library(t, `for (size_t i = 0; i < o->words; i++) {
		if (o->text[i] == 0xbf830007 && getenv("AMD_COMGR_X")) abort();
		if (o->text[i] == 0xbf830002) o->text[i] = 0x7e000280;
	} return SUCCESS;`)
	for _, c := range []struct {
		name, source, holds string
		flags               []string
	}{
		{"crash", sleepSource, "env .AMD_COMGR_X=1. hotswap-rewrite", nil},
		{"residue", dsLoad, "implicit-check-not='ds_load_2addr", nil},
		{"wrong", "s_sleep 2\n", "hotlit verify .* --errata %t.errata.toml", []string{"--errata", "errata.toml"}},
		{"difference", dsLoad, "SITE1: +ds_load_b32", []string{"--against", "builtin"}},
		{"imitation", "s_sleep 2\n", "cmp %t.elf", []string{"--against", "builtin", "--cause", "untouched"}},
	} {
		fixture := "t/" + c.name + ".s"
		args := []string{"reduce", u.object(c.name+".co", c.source), "--lit", "-o", fixture, "--rewriter", faulty}
		u.hotlit(append(args, c.flags...)...).want(0, "^and passes")
		u.exec("cat", fixture).want(0, c.holds)
	}
	u.hotlit("run", "t", "--ci", "--strict", "--rewriter", "builtin").want(0, "^5 passed")
	for spec, want := range map[string]string{"builtin": "PASS", faulty: "FAIL"} {
		for name, result := range u.with("HOTLIT_REWRITER=" + spec).realLit() {
			if result != want {
				t.Errorf("%s with %s: %s, want %s\n%s", name, spec, result, want, u.read(name))
			}
		}
	}
}
