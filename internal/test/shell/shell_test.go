package shell

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/host/proc"
)

func TestTheFixturesGrammarStaysInProcess(t *testing.T) {
	for _, text := range []string{
		`clang --target=amdgcn-amd-amdhsa -mcpu=gfx1250 /a/b.s -o /t.elf`,
		`env A=1 hotswap-rewrite x a--b:c+ a--b:c- 2>&1 | FileCheck --check-prefixes=A,B b.s`,
		`(echo A; tool x; echo B) | FileCheck b.s`,
		`sed -e 's/^\.set a, 0$/b/' -e "/c/d" b.s > t.s 2>/dev/null && cmp a b`,
		`printf '\x7fELF\000\n' >> t`,
		`! a < b || test ! -e c`,
	} {
		if _, err := Parse(text); err != nil {
			t.Errorf("%s: goes to bash for %v", text, err)
		}
	}
}

func TestAllElseGoesToBash(t *testing.T) {
	for text, reason := range map[string]string{
		`cat *.txt`:              "a glob",
		`echo $HOME`:             "an expansion",
		`echo "$HOME"`:           "an expansion",
		`for i in 1; do :; done`: "bash's for",
		`cd x`:                   "bash's cd",
		`'cd' x`:                 "bash's cd",
		`A=1 x`:                  "assignment",
		`echo -n a`:              "bash's echo",
		`printf '%s' a`:          "bash's printf",
		`printf '\u00e9'`:        "bash's printf",
		`printf '\x1'`:           "bash's printf",
		`test 1 -eq 1`:           "bash's test",
		`echo a > /dev/full`:     "special file",
		`x --in=/dev/stdin`:      "special file",
		`echo a 3>f`:             "unquoted >",
		`echo a 2>&1x`:           "joined",
		`a &`:                    "unquoted &",
		`a |& b`:                 "unquoted &",
		`a << b`:                 "unexpected <",
		`a >| b`:                 "unexpected |",
		`a;`:                     "unfinished",
		`((a))`:                  "unexpected (",
		`(a) 2>&1`:               "unexpected 2>&1",
		`a # b`:                  "unquoted #",
		`a ~`:                    "unquoted ~",
		`a {b,c}`:                "unquoted {",
		`a 'b`:                   "not closed",
		"a '\x00'":               "control",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: got %v, want %s", text, err, reason)
		}
	}
}

func TestEveryWordOfBashsOwnIsListed(t *testing.T) {
	out, err := exec.Command("bash", "-c", "compgen -b -k").Output()
	if err != nil {
		t.Fatal(err)
	}
	for name := range strings.FieldsSeq(string(out)) {
		if !slices.Contains(bashOwn, name) {
			t.Errorf("%s would be taken for a program", name)
		}
	}
}

func system(ctx context.Context, c Command) error {
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = c.Dir, c.Env, c.Stdin, c.Stdout, c.Stderr
	return proc.Run(ctx, cmd)
}

func inProcess(t *testing.T, text string) (output string, err error) {
	t.Helper()
	line, err := Parse(text)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	var out proc.Capture
	s := Shell{Dir: t.TempDir(), Env: os.Environ(), Program: WithUtilities(system), Opens: func(string) {}, Builtin: func(string) {}}
	s.TakeTurns = func(writer, _ string) bool { return writer == "seq" }
	err = s.Run(t.Context(), line, &out)
	return out.String(), err
}

func inBash(t *testing.T, lines ...string) Outcome {
	var sources []Source
	for i, text := range lines {
		sources = append(sources, Source{i + 1, text})
	}
	return Bash{Dir: t.TempDir(), Env: os.Environ(), Files: t.TempDir(), LineFile: os.DevNull}.Run(t.Context(), sources)
}

func TestNoNegationAcceptsAProgramThatDidNotStartOrCrashed(t *testing.T) {
	const crashes = `sh -c 'kill -SEGV $$'`
	notStarted := func(err error) bool { return errors.Is(err, ErrNotStarted) }
	crashed := func(err error) bool { return errors.As(err, new(*proc.Crash)) }
	passed := func(err error) bool { return err == nil }
	for text, want := range map[string]func(error) bool{
		`! sh -c 'exit 125'`:        passed,
		`! sh -c 'exit 126'`:        notStarted,
		`! sh -c 'exit 127' | true`: notStarted,
		`! ` + crashes:              crashed,
	} {
		if _, err := inProcess(t, text); !want(err) {
			t.Errorf("%s in process: %v", text, err)
		}
		for _, lines := range [][]string{{text}, {text, "true"}} {
			if o := inBash(t, lines...); !want(o.Err) || o.Err != nil && o.Last != 0 {
				t.Errorf("%q in bash: %+v", lines, o)
			}
		}
	}
	for text, want := range map[string]func(error) bool{
		`not sh -c 'exit 125'`:           passed,
		`not sh -c 'exit 127' || true`:   notStarted,
		`not not sh -c 'exit 126'`:       notStarted,
		`not --crash env A=1 ` + crashes: passed,
		`not --crash not ` + crashes:     crashed,
	} {
		if _, err := inProcess(t, text); !want(err) {
			t.Errorf("%s: %v", text, err)
		}
	}
	if o := inBash(t, "true", "no-such-program || true", "true"); !notStarted(o.Err) || o.Last != 1 {
		t.Errorf("a missing program in bash: %+v", o)
	}
}

func TestALiteralIsOneWordInAnyQuotes(t *testing.T) {
	const path = "/a b/it's \"$x\" `y` \\*\xff%"
	for _, form := range []string{`echo %s`, `echo '%s'`, `echo "%s"`} {
		if got, err := inProcess(t, fmt.Sprintf(form, Literal(path))); got != path+"\n" || err != nil {
			t.Errorf("%s in process: %q, %v", form, got, err)
		}
	}
	valid := strings.ToValidUTF8(path, "")
	for _, form := range []string{`echo %s`, `echo '%s'`, `echo "%s"`, `echo "$(echo %s)"`, `A=%s; echo "$A"`} {
		if o := inBash(t, fmt.Sprintf(form, Literal(valid))); o.Output[0] != valid+"\n" || o.Err != nil {
			t.Errorf("%s in bash: %+v", form, o)
		}
	}
}

func TestBashNamesTheLineThatFailed(t *testing.T) {
	many := slices.Repeat([]string{"test a = a"}, 3000)
	o := inBash(t, append(many, "echo why; cd /absent", "true")...)
	if o.Last != len(many) || !errors.Is(o.Err, proc.Exit(1)) || !strings.HasPrefix(o.Output[o.Last], "why\nbash: cd: /absent") {
		t.Errorf("line %d: %v\n%s", o.Last, o.Err, o.Output[o.Last])
	}
	if o := inBash(t, "exit 0", "echo (", "true"); o.Last != 1 || !errors.Is(o.Err, ErrSyntax) {
		t.Errorf("a syntax error: %+v", o)
	}
}

func TestStagesThatTakeTurnsActAsInBash(t *testing.T) {
	for _, text := range []string{
		`seq 3 | cksum`,
		`seq 0 | cksum`,
		`seq 200000 | cksum`,
		`seq --wrong 2>&1 | cksum`,
		`seq 3 | false`,
		`seq 3 > f | cksum`,
		`! seq 3 | grep 4`,
	} {
		got, err := inProcess(t, text)
		if want := inBash(t, text); got != want.Output[0] || !errors.Is(err, want.Err) {
			t.Errorf("%s: got %q and %v, want %q and %v", text, got, err, want.Output[0], want.Err)
		}
	}
	if got, err := inProcess(t, "seq inf | head -1"); got != "1\n" || err == nil {
		t.Errorf("a writer whose reader has left: got %q and %v", got, err)
	}
}
