package main

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

// wrongOnPair drops an s_sleep 2 that comes after an s_sleep 1.
const wrongOnPair = `int armed = 0;
	for (size_t i = 0; i < o->words; i++) {
		if (o->text[i] == 0xbf830001) armed = 1;
		if (o->text[i] == 0xbf830002 && armed) o->text[i] = 0x7e000280;
	} return SUCCESS;`

// haystack returns n varied instructions in kernels of blocks, with needles at the given places.
func haystack(n, perKernel int, needles map[int]string) string {
	var b strings.Builder
	random := rand.New(rand.NewPCG(1, 2))
	for i := range n {
		if i%perKernel == 0 {
			fmt.Fprintf(&b, ".kernel k%d\n", i/perKernel)
		}
		switch reg := random.IntN(60); {
		case needles[i] != "":
			b.WriteString(needles[i])
		case i%20 == 4:
			b.WriteString("s_cbranch_scc1 1f")
		case i%20 == 19:
			b.WriteString("1: s_wait_loadcnt 0x0")
		default:
			fmt.Fprintf(&b, []string{"v_add_f32 v%d, v%d, v1", "s_add_co_u32 s%d, s%d, 0x1234", "v_fma_f32 v%d, v%d, v2, v3", "global_load_b32 v%d, v%d, s[0:1]"}[i%4], reg, random.IntN(60))
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// reduces checks that the test which reduce writes fails with the rewriter and passes with a correct one, and returns its source.
func (u *user) reduces(input, rewriter, signature string, flags ...string) string {
	u.Helper()
	u.hotlit(append([]string{"reduce", input, "-o", "out.txtar", "--rewriter", rewriter}, flags...)...).want(0, "^failure: +"+signature, "^and passes with").lacks("warning")
	u.hotlit("run", "out.txtar", "--rewriter", rewriter).want(1)
	u.hotlit("run", "out.txtar", "--ci", "--rewriter", "builtin").want(0)
	_, source, _ := strings.Cut(u.read("out.txtar"), " --\n")
	return source
}

func TestReduce(t *testing.T) {
	t.Parallel()
	const each = `for (size_t i = 0; i < o->words; i++) `
	const sleeps = each + `if (o->text[i] == 0xbf830007) `
	for name, c := range map[string]struct{ body, source, signature, want string }{
		"a pair":           {wrongOnPair, ".kernel a\nv_nop\n.kernel b\ns_sleep 1\ns_cbranch_scc1 1f\nv_nop\n1: s_sleep 2\n", "wrong: ", "s_sleep 1\ns_sleep 2\n"},
		"a refusal":        {sleeps + `{` + testkit.Refuses + `}` + each + `if (o->text[i] == 0xbf830001) return 3; return SUCCESS;`, "s_sleep 7\ns_sleep 1\n", "refused: ERROR: no room at _", sleepSource},
		"a second rewrite": {`static int calls; ` + sleeps + `if (calls++ % 2) return ERROR; return SUCCESS;`, "v_nop\ns_sleep 7\n", "unstable", sleepSource},
		"raw words":        {each + `if (o->text[i] == 0xbfff0001) abort(); return SUCCESS;`, "v_nop\n.long 0xbfff0001\n", "crash: SIGABRT", ".long 0xbfff0001\n"},
		"a loop":           {each + `if (o->text[i] >> 15 == 0xbfa28000 >> 15) abort(); return SUCCESS;`, "v_nop\n1: v_nop\ns_cbranch_scc1 1b\n", "crash: SIGABRT", ".L0:\ns_cbranch_scc1 .L0\n"},
		"metadata":         {`if (memmem(o->bytes, o->size, "revision", 8)) abort(); return SUCCESS;`, "v_nop\n.metadata .gfx1250_revision: B0\n", "crash: SIGABRT", ".metadata .gfx1250_revision: B0\n"},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			if got := u.reduces(u.object("in.co", c.source), testkit.Library(t, c.body, "-D_GNU_SOURCE"), c.signature); got != c.want {
				t.Errorf("reduced to\n%swant\n%s", got, c.want)
			}
		})
	}
}

func TestReduceTakesEachKindOfInput(t *testing.T) {
	t.Parallel()
	crashes := testkit.Library(t, testkit.CrashOnSleep)
	t.Run("HIP", func(t *testing.T) {
		u := parallelUser(t)
		u.write("k.hip", `extern "C" __attribute__((global)) void k() { __builtin_amdgcn_s_sleep(7); }`)
		if got := u.reduces("k.hip", crashes, "crash: SIGSEGV"); got != sleepSource {
			t.Errorf("reduced to\n%s", got)
		}
		u.hotlit("reduce", "k.hip", "-o", "out.txtar", "--rewriter", crashes).want(2, "never overwritten")
	})
	t.Run("a bundle, with its variables and flags", func(t *testing.T) {
		u, steered := parallelUser(t), testkit.Library(t, `if (getenv("AMD_COMGR_X")) {`+testkit.CrashOnSleep+`} return SUCCESS;`)
		path := u.bundleOf("t.txtar", "env AMD_COMGR_X=1\nstanza k.s --unchanged --strict-mode\n-- k.s --\nv_nop\n"+sleepSource, "--rewriter", steered)
		u.reduces(path, steered, "crash")
		u.exec("cat", "out.txtar").want(0, "^env AMD_COMGR_X=1$", "^hotswap-rewrite in.co --strict-mode")
	})
	t.Run("a source whose sections matter", func(t *testing.T) {
		u, picky := parallelUser(t), testkit.Library(t, `if (memmem(o->bytes, o->size, ".odd", 4)) abort(); return SUCCESS;`, "-D_GNU_SOURCE")
		const source = ".text\ns_endpgm\n.section .odd\n.byte 1\n"
		u.hotlit("reduce", u.object("in.co", source), "-o", "out.txtar", "--rewriter", picky).want(2, "ELF structure")
		if got := u.reduces(u.write("k.s", source), picky, "crash"); strings.Contains(got, ".byte") || !strings.Contains(got, ".odd") {
			t.Errorf("reduced to\n%s", got)
		}
	})
}

func TestReduceAgainst(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ body, source, want string }{
		"a missing patch":  {testkit.Copies, "v_nop\n" + dsLoad, "CHECK: +ds_load_b32"},
		"a changed header": {`o->bytes[15] = 1; return SUCCESS;`, "v_nop\n", "^cmp in.co out.co"},
		"an extra patch":   {addsToSleep, "v_nop\n" + sleepSource, "^stanza reduced.s --unchanged"},
	} {
		t.Run(name, func(t *testing.T) {
			u := parallelUser(t)
			u.reduces(u.object("in.co", c.source), testkit.Library(t, c.body), "check: the output differs", "--against", "builtin")
			u.exec("cat", "out.txtar").want(0, c.want).lacks("v_nop")
		})
	}
}

func TestReduceADifferenceOutsideTheCode(t *testing.T) {
	u, marks := parallelUser(t), testkit.Library(t, `o->bytes[15] = 1; return SUCCESS;`)
	u.hotlit("reduce", u.object("in.co", "v_nop\n"), "-o", "out.txtar", "--against", marks).want(0, "^readelf --all out.co", "^and passes")
	u.hotlit("run", "out.txtar").want(1)
	u.hotlit("run", "out.txtar", "--rewriter", marks).want(0)
}

func TestReduceAHang(t *testing.T) {
	u, hangs := parallelUser(t), testkit.Library(t, `if (o->words > 1) {`+testkit.Hangs+`} return SUCCESS;`)
	in := u.object("in.co", ".text\ns_sleep 7\ns_endpgm\n")
	u.hotlit("reduce", in, "-o", "out.txtar", "--rewriter", hangs, "--timeout", "1").want(0, "^failure: +timeout", `wrote out.txtar \(1 instruction`)
}

func TestReduceWritesNothingWithoutAFailure(t *testing.T) {
	u := parallelUser(t)
	in := u.object("in.co", dsLoad)
	u.hotlit("reduce", in, "-o", "out.txtar").want(1, "does not fail")
	u.hotlit("reduce", in, "-o", "out.txtar", "--against", "builtin").want(1, "does not fail: the output is the same")
	u.hotlit("reduce", in, "-o", "out.txtar", "--to", "gfx9").want(2, "gfx9")
	u.hotlit("reduce", in).want(2, "-o must name")
	u.hotlit("reduce", in, "-o", "out.txtar", "-j", "0").want(2, "at least one worker")
	u.hotlit("reduce", u.write("junk.co", "junk"), "-o", "out.txtar").want(2, "junk.co is not a source, a bundle or a sound code object")
	u.hotlit("reduce", u.write("bad.s", "s_bogus\n"), "-o", "out.txtar").want(2, "bad.s does not compile")
	if u.exists("out.txtar") {
		t.Error("a file was written")
	}
}

func TestReduceWarnsOfAFailureThatComesAndGoes(t *testing.T) {
	u := parallelUser(t)
	// Every fifth call with an s_sleep crashes, counted in a file.
	flaky := testkit.Library(t, `if (o->text[0] >> 16 != 0xbf83) return SUCCESS;
		FILE *f = fopen("`+u.path("calls")+`", "a"); fputc('.', f); long n = ftell(f); fclose(f);
		if (n % 5 == 0) abort(); return SUCCESS;`)
	u.hotlit("reduce", u.object("in.co", sleepSource), "-o", "out.txtar", "--rewriter", flaky, "-j", "1").want(0, `warning: the failure comes and goes \(\d of 5`, "^wrote")
}

func TestReduceWarnsIfNoRewriterPasses(t *testing.T) {
	u := parallelUser(t)
	u.hotlit("reduce", u.object("in.co", sleepSource), "-o", "out.txtar", "--rewriter", testkit.Library(t, testkit.CrashOnSleep), "--against", testkit.Library(t, testkit.Refuses)).
		want(0, "^failure: +crash", "warning: it also fails with")
}

func TestReduceKeepsTheBestOnInterrupt(t *testing.T) {
	u, crashes := parallelUser(t), testkit.Library(t, testkit.CrashOnSleep)
	cmd := u.command("hotlit", "reduce", u.object("in.co", haystack(400, 200, map[int]string{210: "s_sleep 7"})), "-o", "out.txtar", "--rewriter", crashes)
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	var printed strings.Builder
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if fmt.Fprintln(&printed, lines.Text()); strings.Contains(lines.Text(), "s  kernels") {
			_ = cmd.Process.Signal(os.Interrupt)
		}
	}
	_ = cmd.Wait()
	outcome{t, "hotlit reduce", printed.String(), cmd.ProcessState.ExitCode()}.want(130, "^interrupted", `^wrote out.txtar \(\d+ instructions? in 1 kernel`)
	u.hotlit("run", "out.txtar", "--rewriter", crashes).want(1, "SIGSEGV")
}

// BenchmarkReduce times the whole command on an object of 20,000 instructions.
func BenchmarkReduce(b *testing.B) {
	for _, c := range []struct {
		name, body string
		perKernel  int
		needles    map[int]string
	}{
		{"crash", testkit.CrashOnSleep, 20000, map[int]string{13331: "s_sleep 7"}},
		{"wrong", wrongOnPair, 20000, map[int]string{1111: "s_sleep 1", 18888: "s_sleep 2"}},
		{"wrong across kernels", wrongOnPair, 1000, map[int]string{1111: "s_sleep 1", 18888: "s_sleep 2"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			u, library := newUser(b), testkit.Library(b, c.body)
			in := u.object("in.co", haystack(20000, c.perKernel, c.needles))
			left := 0
			for b.Loop() {
				_ = os.Remove(u.path("out.txtar"))
				_, end, _ := strings.Cut(u.hotlit("reduce", in, "-o", "out.txtar", "--rewriter", library).want(0, "^and passes").text, "wrote out.txtar (")
				if _, err := fmt.Sscan(end, &left); err != nil || left > 5 {
					b.Fatalf("wrote (%s", end)
				}
			}
			b.ReportMetric(float64(left), "instructions")
		})
	}
}
