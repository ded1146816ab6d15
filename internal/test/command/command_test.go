package command

import (
	"context"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/evidence"
	"github.com/hotlit/hotlit/internal/test/session"
	"github.com/hotlit/hotlit/internal/testkit"
)

func newCall(t *testing.T, args ...string) *session.Call {
	t.Helper()
	s, err := session.Open(config.Tools{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s.NewTest("t", &config.Config{}, s.Root).NewCall(args...)
}

func TestEveryCommandRefusesBadUsage(t *testing.T) {
	for _, cmd := range All {
		if cmd.Name == "" {
			continue
		}
		// Without arguments the driver passes null ones, which is a test.
		err := cmd.Call(t.Context(), newCall(t, map[string][]string{driverCommand.Name: {"a", "b"}}[cmd.Name]...))
		if err == nil || session.IsFailure(err) || err.Error() != "usage: "+cmd.Name+" "+cmd.Usage {
			t.Errorf("%s: got %v", cmd.Name, err)
		}
	}
}

func TestOneFunctionServesAsAProgram(t *testing.T) {
	cmd := Command{Name: "same", Program: "same", Asserts: true, Flags: func(fs *pflag.FlagSet) Func {
		want := fs.String("as", "", "")
		return func(_ context.Context, c *session.Call) error {
			switch {
			case len(c.Args) != 1:
				return ErrUsage
			case c.Args[0] != *want:
				return session.Failuref("it differs")
			}
			return nil
		}
	}}
	for line, want := range map[string]string{"a --as a": "<nil>", "a --as b": "exit status 1", "--as b": "usage: same "} {
		c := newCall(t, strings.Fields(line)...)
		if err := cmd.asProgram(t.Context(), c); fmt.Sprint(err) != want || !c.Asserted() {
			t.Errorf("%s: got %v, want %s", line, err, want)
		}
	}
}

func TestDriver(t *testing.T) {
	object := testkit.Compile(t, "k.s", "ds_load_2addr_b32 v[0:1], v2 offset1:3\n")
	for flags, want := range map[string]string{
		"--output out.co":    "RESULT: SUCCESS\n<nil>",
		"--check-idempotent": "REWRITE: SUCCESS\nIDEMPOTENT: YES\n<nil>",
		"--zero-size":        "RESULT: INVALID_ARGUMENT\n<nil>",
		"--bad-options-flags --expect-status INVALID_ARGUMENT": "RESULT: INVALID_ARGUMENT\n<nil>",
		"--expect-status ERROR":                                "RESULT: SUCCESS\nFAILED: expected status ERROR, saw SUCCESS\nexit status 1",
		"--nonsense":                                           "exit status 1",
	} {
		var stdout strings.Builder
		c := newCall(t, append([]string{"hotswap-rewrite", "in.co", hotswap.GFX1250, hotswap.GFX1250}, strings.Fields(flags)...)...)
		c.Stdout = &stdout
		testkit.Write(t, c.Dir, "in.co", object)
		err := Program(t.Context(), c)
		if got := stdout.String() + fmt.Sprint(err); got != want {
			t.Errorf("%s: got %q, want %q", flags, got, want)
		}
	}
}

// Evidence follows the stream that a text came through, and not what the text says.
func TestFileCheckKnowsWhereItsInputCameFrom(t *testing.T) {
	driver := newCall(t, "hotswap-rewrite", "in.co", hotswap.GFX1250, hotswap.GFX1250)
	testkit.Write(t, driver.Dir, "in.co", testkit.Compile(t, "k.s", "s_nop 0\n"))
	testkit.Write(t, driver.Dir, "checks", "CHECK: ERROR\n")
	var printed, other strings.Builder
	driver.Stdout = &printed
	if err := Program(t.Context(), driver); err != nil {
		t.Fatal(err)
	}
	for from, want := range map[io.Writer]string{&printed: evidence.ViewStdout, &other: ""} {
		c := driver.NewCall("checks")
		c.Stdin, c.StdinFrom = strings.NewReader(printed.String()), from
		if got := c.EvidenceOf(fileCheckCommand.Call(t.Context(), c)); got.View != want {
			t.Errorf("got the view %q, want %q", got.View, want)
		}
	}
}
