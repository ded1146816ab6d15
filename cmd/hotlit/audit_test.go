package main

import (
	"bytes"
	"debug/elf"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/testkit"
)

// sleeps is an object that needs no patch, and tells faultyLibrary what to do.
func sleeps(n int) string { return fmt.Sprintf("s_sleep %d\n", n) }

const (
	clauseOfLoads = "s_clause 1\nglobal_load_b32 v0, v[2:3], off\nglobal_load_b32 v1, v[2:3], off offset:4\n"

	// faultyLibrary injects the fault whose number an object's s_sleep has, plus $AMD_COMGR_SHIFT.
	faultyLibrary = `char *shift = getenv("AMD_COMGR_SHIFT");
	if (o->text[0] >> 16 == 0xbf83) switch ((o->text[0] & 0xff) + (shift ? atoi(shift) : 0)) {
	case 1: case 2: ` + testkit.Refuses + `
	case 3: return INVALID_ARGUMENT;
	case 4: ` + testkit.ChangesMach + `
	case 5: o->text[1] = 0xbf800000; return SUCCESS;
	case 6: ` + testkit.Crashes + `
	case 7: o->bytes[15]++; return SUCCESS;
	case 8: for (int i = 0; i < 300; i++) memset(malloc(1 << 20), 1, 1 << 20); return SUCCESS;
	case 9: ` + testkit.Hangs + `
	case 10: o->size = 0; return SUCCESS;
	} ` + testkit.PatchesInPlace
)

// bundled writes a compressed bundle of one gfx1250 object with the real tool.
func (u *user) bundled(name, object string) {
	u.Helper()
	u.exec(testkit.Tool(u, "clang-offload-bundler"), "--type=o", "--compress", "--targets=host-x86_64-unknown-linux-gnu,hipv4-amdgcn-amd-amdhsa--gfx1250",
		"--input="+os.DevNull, "--input="+object, "--output="+name).want(0)
}

// sleepers writes DIR/N.co for each number, from one compilation.
func (u *user) sleepers(dir string, numbers ...int) {
	object := testkit.Compile(u, "k.s", sleeps(99))
	for _, n := range numbers {
		u.write(fmt.Sprintf("%s/%d.co", dir, n), strings.Replace(string(object), "\x63\x00\x83\xbf", string([]byte{byte(n), 0, 0x83, 0xbf}), 1))
	}
}

func (u *user) link(name, target string) {
	u.Helper()
	if err := os.Symlink(target, u.path(name)); err != nil {
		u.Fatal(err)
	}
}

func (o outcome) wantResults(want map[string]string) {
	o.Helper()
	if diff := cmp.Diff(want, o.results()); diff != "" {
		o.Errorf("%s:\n%s\n%s", o.line, diff, o.text)
	}
}

func TestAuditTriesEachDistinctObjectOnce(t *testing.T) {
	u := parallelUser(t)
	u.object("lib/ds.co", dsLoad)
	u.bundled("lib/packed.bin", u.object("clause.co", clauseOfLoads))
	u.bundled("lib/z-copy.bin", "lib/ds.co")
	plain := testkit.Compile(t, "k.s", "s_nop 0")
	u.write("lib/plain.hsaco", string(plain))
	plain[48] = 0x4c
	u.write("lib/other-target.co", string(plain))
	u.write("lib/README", "text")
	u.link("lib/a-link.co", "ds.co")

	u.hotlit("audit", "lib", "lib/ds.co", "--json", "r.json", "--stats").want(0, `objects +3 distinct`, `further copies +1$`, `patched +2$`, `unchanged +1$`,
		`passed over +1 gfx942, 1 other file$`, `1 +1 +ds-two-address`, `Slowest, by CPU time\n.*\n +[\d.]+ ms +[\d.]+ MiB`).
		wantResults(map[string]string{"lib/ds.co": "PASS", "lib/packed.bin#1": "PASS", "lib/plain.hsaco": "PASS"})
	u.hotlit("merge", "r.json").want(0, `patched +2$`, `\(\d+% rewriting\)`).lacks("Slowest|Largest")
	if e := u.report("r.json").Objects[0]; e.Copies != 1 || e.Outcome != result.Patched || e.PeakMemory == 0 || len(e.SHA256) != 64 {
		t.Errorf("lib/ds.co is reported as %+v", e.Object)
	}
	u.typing("\ufefflib/packed.bin#1\r\n\r\n").hotlit("audit", "-").want(0).wantResults(map[string]string{"lib/packed.bin#1": "PASS"})
	u.hotlit("audit", "lib", "--filter", "z-copy", "--list").want(0, `\Alib/z-copy.bin#1\n\z`)

	for _, args := range [][]string{{"inspect"}, {"rewrite"}, {"verify", "clause.co"}, {"diff", "clause.co"}} {
		u.hotlit(append(args, "lib/packed.bin")...).want(2, `is a container`, `lib/packed.bin#1 +gfx1250`, `pick one`)
	}
	u.hotlit("rewrite", "lib/packed.bin#1", "-o", "lib/packed.bin").want(2, "never overwritten")
	u.hotlit("rewrite", "lib/packed.bin#1").want(0, "wrote lib/packed.bin.1.rewritten.co")
	u.hotlit("verify", "lib/packed.bin#1", "lib/packed.bin.1.rewritten.co").want(0)
}

func TestAuditFindsEachFault(t *testing.T) {
	u := parallelUser(t)
	library := testkit.Library(t, faultyLibrary)
	u.sleepers("c", 0, 1, 2, 3, 4, 5, 6, 7, 8, 10)
	u.hotlit("audit", "c", "--rewriter", library, "--memory-limit", "100", "--junit", "r.xml", "--bundles", "failures").want(1,
		`c/1.co\n  the rewriter refused with ERROR: no room at \S+\n +in all, 2 objects have this cause`, `c/2.co +refused: ERROR: no room at _`,
		`c/3.co +refused: INVALID_ARGUMENT`, `c/4.co +wrong: identity`, `crashed in the rewrite: SIGSEGV`,
		`c/8.co +crash: it passed the memory limit`, `c/10.co +.*output of _ bytes`, `to rerun one: hotlit audit .* OBJECT`,
		`last words`, `rerun: hotlit audit --memory-limit 100 --rewriter \S+ c/6.co`, `bundle: failures/`).
		wantResults(map[string]string{"c/0.co": "PASS", "c/1.co": "FAIL", "c/2.co": "FAIL", "c/3.co": "FAIL", "c/4.co": "FAIL",
			"c/5.co": "FAIL", "c/6.co": "CRASH", "c/7.co": "FAIL", "c/8.co": "CRASH", "c/10.co": "FAIL"})
	if bundles, _ := os.ReadDir(u.path("failures")); len(bundles) != 9 || !strings.Contains(u.read("r.xml"), `failures="9"`) {
		t.Errorf("want 9 bundles and 9 failures in JUnit, got %v and\n%s", bundles, u.read("r.xml"))
	}

	u.sleepers("hang", 9)
	u.hotlit("audit", "hang", "--rewriter", library, "--timeout", "0.5").want(1, "^TIMEOUT", `timed out +1$`)
	u.object("ds.co", dsLoad)
	u.hotlit("audit", "ds.co", "--rewriter", library).want(1, `wrong +1$`, `verify: wrong: residue`)
	u.hotlit("audit", "ds.co", "--rewriter", library, "--allow", "residue").want(0, `flags +--allow residue`)
	u.hotlit("audit", "ds.co", "--memory-limit", "1").want(1, "builtin crashed: it passed the memory limit")

	// Each is right the first time.
	u.object("clause.co", clauseOfLoads)
	for body, want := range map[string]string{
		`if (o->text[0] == 0xbf800000) o->text[0]++;`: `a second rewrite does not leave`,
		`if (o->text[0] == 0xbf800000) abort();`:      `in the second rewrite: SIGABRT`,
		fmt.Sprintf(`FILE *f = fopen(%q, "a"); fputc(0, f); if (ftell(f) > 3) o->text[0] = 0xbf800001; fclose(f);`, u.path("calls")): `^FLAKY(?s:.*)run 2 gave SUCCESS, and other bytes`,
	} {
		u.hotlit("audit", "clause.co", "--repeat", "2", "--rewriter", testkit.Library(t, body+testkit.PatchesInPlace)).want(1, want)
	}
}

func TestAuditFailsOnUnprovenOnlyIfStrict(t *testing.T) {
	u := parallelUser(t)
	u.object("k.co", sleeps(1))
	args := []string{"audit", "k.co", "--trigger", "s_sleep", "--rewriter", testkit.SharedObject(t, string(testkit.Read(t, testkit.Repo("examples", "sleep.c"))))}
	u.hotlit(args...).want(0, `unproven +1$`, `Unproven, by cause\n.*\n +1 object: k.co`)
	u.hotlit(append(args, "--strict")...).want(1, `unproven +1$`)
}

func TestBaselineExcusesOnlyWhatItHolds(t *testing.T) {
	u := parallelUser(t).with("HOTLIT_REWRITER=" + testkit.Library(t, faultyLibrary))
	u.sleepers("old", 0, 1, 2, 3, 4, 5, 6, 10)
	u.hotlit("audit", "old", "--json", "base.json").want(1)

	u.sleepers("moved", 0, 1, 4, 6)
	u.hotlit("audit", "moved", "--baseline", "base.json", "--junit", "r.xml").want(0, `excused by the baseline +3$`, `only there +4$`, `new refusals +0$`).
		wantResults(map[string]string{"moved/0.co": "PASS", "moved/1.co": "XFAIL", "moved/4.co": "XFAIL", "moved/6.co": "XFAIL"})
	if strings.Contains(u.read("r.xml"), "<failure") {
		t.Errorf("an excused object fails in JUnit:\n%s", u.read("r.xml"))
	}
	// Every object gets the next one's fault: a new one, the same, another reason, another kind, another rule.
	u.with("AMD_COMGR_SHIFT=1").hotlit("audit", "old", "--filter", "/[0-5].co", "--baseline", "base.json").want(1, `new refusals +2$`, `old/0.co +unchanged +refused: ERROR: no room`).
		wantResults(map[string]string{"old/0.co": "FAIL", "old/1.co": "XFAIL", "old/2.co": "FAIL", "old/3.co": "FAIL", "old/4.co": "FAIL", "old/5.co": "CRASH"})
	u.hotlit("audit", "old/10.co", "--baseline", "base.json").want(1, `unanswered +1$`)
	u.object("moved/1.co", sleeps(1)+"s_nop 0")
	u.hotlit("audit", "moved/1.co", "--baseline", "base.json").want(1, `only here +1$`)
	u.hotlit("audit", "old/1.co", "--baseline", "base.json", "--rewriter", "builtin").want(0, `mended +1$`)

	u.write("tests.json", `{"version": 1, "tests": []}`)
	for flags, want := range map[string]string{
		"--baseline base.json --json base.json":     "would be overwritten",
		"--baseline base.json --markdown base.json": "would be overwritten",
		"--json old/0.co":                           "would be overwritten",
		"--baseline base.json --entry-trampolines":  "was asked for",
		"--baseline tests.json":                     "holds no audited object",
		"--baseline absent.json":                    "no such file",
		"--baseline=":                               "is empty",
		"--against absent":                          "--against: .*no such file",
		"--memory-limit -1":                         "want a number",
		"--markdown r --json r":                     "named for both",
		"--markdown old":                            "is a directory",
		"--allow nothing":                           "nothing",
	} {
		u.hotlit(append([]string{"audit", "old"}, strings.Fields(flags)...)...).want(2, want)
	}
}

func TestAuditComparesTwoRewriters(t *testing.T) {
	u := parallelUser(t)
	u.object("c/clause.co", clauseOfLoads)
	u.sleepers("c", 0)
	old := testkit.Library(t, testkit.PatchesInPlace)
	slow := testkit.Library(t, `for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 20;) {}
		memset(malloc(40 << 20), 1, 40 << 20);
		if (o->text[0] >> 16 == 0xbf85) o->text[0] = 0xbf800001;
		return SUCCESS;`, "-include", "time.h")
	changed := []string{`changed bytes +1$`, `s_clause 0x1\n.* s_nop 0 +\|> .* s_nop 1$`, `More memory\n.*\n +[\d.]+x`}
	// Whether the times differ beyond the noise depends on the machine's load, so package summary tests that.
	u.hotlit("audit", "c", "--rewriter", slow, "--against", old, "--repeat", "3").want(0, append(changed, `CPU time .*the noise`)...)
	u.hotlit("audit", "c", "--rewriter", old, "--json", "base.json").want(0)
	u.hotlit("audit", "c", "--rewriter", slow, "--baseline", "base.json", "--json", "r.json").want(0, append(changed, "CPU time +not judged")...).lacks("noise")
	u.hotlit("merge", "r.json", "--stats").want(0, `CPU time +[\d.]+x .*not judged`, "may be noise").lacks("beyond the noise")

	// The other rewriter's faults are shown, and neither fail nor excuse.
	refuses := testkit.Library(t, testkit.Refuses)
	u.hotlit("audit", "c", "--rewriter", old, "--against", refuses).want(0, `mended +2$`)
	u.hotlit("audit", "c", "--rewriter", refuses, "--against", refuses).want(1, `new refusals +0$`)
	u.hotlit("audit", "c", "--rewriter", refuses, "--against", old).want(1, `new refusals +2$`)
	u.hotlit("audit", "c", "--against", testkit.Library(t, testkit.IsStub)).want(2, "stub")
}

func TestAuditReportsBadInputAndGoesOn(t *testing.T) {
	u := parallelUser(t)
	u.write("empty/README", "text")
	u.hotlit("audit", "empty").want(2, "found no gfx1250 code object; passed over: 1 other file")
	u.hotlit("audit", "absent").want(2, "absent: no such file")

	u.bundled("whole.bin", u.object("c/good.co", dsLoad))
	u.write("c/cut.bin", u.read("whole.bin")[:100])
	u.write("c/cut.co", u.read("c/good.co")[:1000])
	u.write("c/pointer.hsaco", "version 1\n")
	u.link("c/loop", "loop")
	u.link("c/up", ".")
	u.link("c/dangling", "gone")
	args := []string{"audit", "c", "absent", "whole.bin#2", os.DevNull}
	want := map[string]string{"c/good.co": "PASS"}
	for _, name := range append(strings.Fields("c/cut.bin#1 c/cut.co c/pointer.hsaco c/loop c/up c/dangling"), args[2:]...) {
		want[name] = "UNRESOLVED"
	}
	u.hotlit(append(args, "--json", "r.json")...).want(1, `unreadable +9$`, "c/up: a link loop", "c/loop: too many levels", "link to gone", "has no member #2").wantResults(want)
	u.hotlit(append(args, "--baseline", "r.json")...).want(1).wantResults(want)
}

func TestAuditShardsAndStateFollowTheHash(t *testing.T) {
	u := parallelUser(t).with("HOTLIT_REWRITER=" + testkit.Library(t, faultyLibrary))
	numbers := []int{0, 1, 2, 20, 21, 22, 23, 24}
	u.sleepers("here", numbers...)
	u.sleepers("there", numbers...)
	u.hotlit("audit", "here", "--shard", "1/2", "--json", "1.json")
	u.hotlit("audit", "there", "--shard", "2/2", "--json", "2.json")
	u.hotlit("merge", "1.json", "2.json", "-o", "all.json", "--markdown", "all.md").want(1, `objects +8 distinct`, `refused +2$`, "6 passed, 2 failed")
	if text := u.read("all.md"); !strings.HasPrefix(text, "## hotlit audit: failed\n") || !strings.Contains(text, "- refused: 2\n") {
		t.Errorf("the Markdown is\n%s", text)
	}
	for flags, want := range map[string]string{"--baseline=all.json": "the baselines differ", "--strict": "the flags differ", "--against=builtin": "compared against differ"} {
		u.hotlit("audit", "there", "--shard", "2/2", "--json", "2.json", flags)
		u.hotlit("merge", "1.json", "2.json").want(1, want)
	}

	u.hotlit("audit", "here", "--state", "s", "--baseline", "all.json").want(0).lacks("state file")
	u.hotlit("audit", "there", "--state", "s", "--baseline", "all.json").want(0, "8 from the state file", `refused +2$`)
	u.hotlit("audit", "there", "--state", "s").want(1).lacks("state file")
	u.hotlit("audit", "there", "--state", "s", "--retry-failed").want(1, "2 failed, 6 from the state file")
}

func TestAuditKeepsNamesAsText(t *testing.T) {
	u := parallelUser(t)
	u.object("c/a|b`<img>\n# \x1b[31m.co", "s_nop 0")
	u.hotlit("audit", "c", "--markdown", "r.md", "--stats").want(0).lacks("\x1b|^# ")
	if text := u.read("r.md"); !strings.Contains(text, "| `c/a\\x7cb\\x60<img>\\x0a# \\x1b[31m.co` |\n") {
		t.Errorf("the name is not one code span in\n%s", text)
	}
	u.hotlit("audit", "c", "--markdown", "r.md", "--rewriter", testkit.Library(t, testkit.IsStub)).want(2)
	if text := u.read("r.md"); strings.Contains(text, "passed") {
		t.Errorf("an earlier summary stands for a run that did not finish:\n%s", text)
	}
}

// benchmarkCode returns about 100 KB of a kernel's assembly, with a site in every hundred instructions.
func benchmarkCode() string {
	var b strings.Builder
	rng := rand.New(rand.NewPCG(1, 1))
	b.WriteString("s_mov_b32 s20, 0x600df00d\n")
	for i := range 16000 {
		switch v := 8 + rng.IntN(100); {
		case i%200 == 0:
			b.WriteString(dsLoad)
		case i%200 == 100:
			b.WriteString(clauseOfLoads)
		case i%50 == 1:
			b.WriteString("s_cbranch_scc1 1\ns_add_co_u32 s4, s4, 1\n")
		default:
			fmt.Fprintf(&b, []string{"v_fmac_f32 v%d, v6, v7\n", "v_add_nc_u32 v%d, s4, v7\n", "ds_load_b32 v%d, v2 offset:16\n", "v_fma_f32 v%d, v5, v6, v7\n"}[rng.IntN(4)], v)
		}
	}
	return b.String()
}

// residentKB returns the size of a live process with its descendants, and that of the largest among them.
func residentKB(pid string) (total, largest int) {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	_, _ = fmt.Sscan(rest, &total)
	largest = total
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			all, one := residentKB(child)
			total, largest = total+all, max(largest, one)
		}
	}
	return total, largest
}

// benchmarkAudit wants every object patched, and samples the memory.
func benchmarkAudit(b *testing.B, u *user, objects int, every time.Duration) {
	var together, alone int
	var cpu time.Duration
	for b.Loop() {
		cmd := u.command("hotlit", "audit", "c", "-j2", "--timeout", "0", "--json", "r.json")
		var out bytes.Buffer
		cmd.Stdout, cmd.Stderr = &out, &out
		if err := cmd.Start(); err != nil {
			b.Fatal(err)
		}
		for running := true; running; time.Sleep(every) {
			total, largest := residentKB(strconv.Itoa(cmd.Process.Pid))
			together, alone = max(together, total), max(alone, largest)
			running = total > 0 // a process that has ended has no size
		}
		_ = cmd.Wait()
		outcome{b, "hotlit audit", out.String(), cmd.ProcessState.ExitCode()}.want(0, fmt.Sprintf(`patched +%d$`, objects))
		cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	b.ReportMetric(float64(together)*1024/1e6, "all-processes-MB")
	b.ReportMetric(float64(alone)*1024/1e6, "largest-process-MB")
	b.ReportMetric(cpu.Seconds()/float64(b.N), "cpu-s/op")
}

func BenchmarkAuditManyObjects(b *testing.B) {
	object := string(testkit.Compile(b, "k.s", benchmarkCode()))
	for _, objects := range []int{300, 3000} {
		b.Run(fmt.Sprint(objects), func(b *testing.B) {
			u := releaseUser(b)
			for i := range objects {
				u.write(fmt.Sprintf("c/%d.co", i), strings.Replace(object, "\x0d\xf0\x0d\x60", fmt.Sprintf("%04d", i), 1))
			}
			benchmarkAudit(b, u, objects, 100*time.Millisecond)
			b.ReportMetric(float64(len(object)), "B/object")
		})
	}
}

func BenchmarkAuditLargeObject(b *testing.B) {
	u := releaseUser(b)
	one, err := elf.NewFile(bytes.NewReader(testkit.Compile(b, "k.s", benchmarkCode())))
	if err != nil {
		b.Fatal(err)
	}
	code, err := one.Section(".text").Data()
	if err != nil {
		b.Fatal(err)
	}
	code, _, _ = bytes.Cut(code, []byte("\x00\x00\xb0\xbf")) // s_endpgm
	body := u.write("body.bin", string(code))
	var source strings.Builder
	for i := range 200_000_000/len(code) + 1 {
		fmt.Fprintf(&source, ".kernel k%d\nv_mov_b32 v120, s20\n.incbin %q\ns_endpgm\n", i, body)
	}
	u.object("c/large.co", source.String())
	benchmarkAudit(b, u, 1, 10*time.Millisecond)
	b.ReportMetric(float64(u.report("r.json").Objects[0].Size), "B/object")
}
