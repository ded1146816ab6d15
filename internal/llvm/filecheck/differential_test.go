package filecheck

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/testkit"
)

var (
	caseCount = flag.Int("filecheck.cases", 400, "number of generated cases to compare with LLVM's FileCheck")
	caseSeed  = flag.Uint64("filecheck.seed", 1, "seed of the first generated case; each later one adds 1")
)

// A trial is one run of FileCheck.
type trial struct {
	args          []string
	checks, input string
}

func (c trial) ours(t testing.TB) error {
	opts, err := ParseArgs(append([]string{"checks"}, c.args...))
	if err != nil {
		return err
	}
	checks, err := Compile(Source{Name: opts.CheckFile, Text: []byte(c.checks)}, opts)
	if err != nil {
		return err
	}
	return checks.Match(t.Context(), Input{Text: []byte(c.input)})
}

// theirs returns the exit status and messages of LLVM's FileCheck.
func (c trial) theirs(t testing.TB, dir string) (int, string) {
	t.Helper()
	path := testkit.Write(t, dir, "checks", c.checks)
	cmd := exec.CommandContext(t.Context(), testkit.Tool(t, "FileCheck"), append([]string{path}, c.args...)...)
	cmd.Env = []string{"LLVM_DISABLE_SYMBOLIZATION=1"} // and no FILECHECK_OPTS
	cmd.Stdin = strings.NewReader(c.input)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	out, _, _ = bytes.Cut(out, []byte("\nInput file:"))
	return cmd.ProcessState.ExitCode(), string(out)
}

var firstError = regexp.MustCompile(`(?m)^(?:.*checks(:\d+)|command line:\d+):\d+: error:`)

// samePlace reports whether both blame the same line of the check file.
func samePlace(err error, messages string) bool {
	m := firstError.FindStringSubmatch(messages)
	return err == nil || m == nil || strings.HasPrefix(err.Error(), "checks"+m[1]+": ")
}

const kernels = `
#define KERNEL extern "C" __attribute__((global)) void
KERNEL scale(float *p, float k, int n) {
  for (int i = __builtin_amdgcn_workitem_id_x(); i < n; i += 32) p[i] = p[i] * k + 1.0f;
}
KERNEL shuffle(double *p, long n) {
  __attribute__((shared)) double tile[512];
  int i = __builtin_amdgcn_workitem_id_x();
  tile[i] = p[i - 5];
  __builtin_amdgcn_s_barrier();
  p[i] = tile[i + 32] / tile[i + 96] + p[n % 7];
}
`

func disassembly(t testing.TB) []string {
	text := testkit.Objdump(t, testkit.Compile(t, "k.hip", kernels, "-O2"))
	var lines []string
	for line := range strings.SplitSeq(text, "\n") {
		if !strings.Contains(line, "s_code_end") && !strings.Contains(line, "s_nop") { // padding
			lines = append(lines, line)
		}
	}
	return lines
}

func TestAgreesWithFileCheck(t *testing.T) {
	lines, dir := disassembly(t), t.TempDir()
	var statuses [3]int
	differences := 0
	for i := range uint64(*caseCount) {
		seed := *caseSeed + i
		c := generate(rand.New(rand.NewPCG(seed, 0)), lines)
		want, messages := c.theirs(t, dir)
		err := c.ours(t)
		if want < 0 {
			t.Logf("-filecheck.seed=%d: FileCheck crashes, so there is no verdict to compare", seed)
			continue
		}
		if ExitCode(err) != want || !samePlace(err, messages) {
			t.Errorf("-filecheck.seed=%d: exit %d, FileCheck's is %d\nflags: %q\nchecks:\n%s\ninput: %q\nours: %v\nFileCheck's: %s",
				seed, ExitCode(err), want, c.args, c.checks, c.input, err, messages)
			if differences++; differences == 20 {
				t.FailNow()
			}
			continue
		}
		statuses[want]++
	}
	t.Logf("agreed on exit 0, 1 and 2: %v", statuses)
	for status, n := range statuses {
		if n < *caseCount/25 {
			t.Errorf("only %d cases exit with %d: the generator no longer tests that", n, status)
		}
	}
}
