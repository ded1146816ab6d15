package main

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/tempdir"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/testkit"
)

// bin holds links named hotlit and hotswap-rewrite to the test binary, which then is that program.
var bin string

func TestMain(m *testing.M) {
	switch filepath.Base(os.Args[0]) {
	case "hotlit", "llvm-lit":
		main()
	case "hotswap-rewrite":
		os.Exit(command.DriverMain(os.Args[1:]))
	}
	var err error
	if bin, err = os.MkdirTemp("", "hotlit-test-"); err != nil {
		panic(err)
	}
	defer tempdir.RemoveAll(bin)
	self, _ := os.Executable()
	if err := errors.Join(os.Symlink(self, filepath.Join(bin, "hotlit")), os.Symlink(self, filepath.Join(bin, "hotswap-rewrite"))); err != nil {
		panic(err)
	}
	m.Run()
}

// A user works in a directory of their own.
type user struct {
	testing.TB
	dir   string
	env   proc.Env
	stdin string
}

func newUser(t testing.TB) *user {
	// The machine that runs these tests may itself be a CI job or a shard.
	env := proc.Env(os.Environ()).Only(func(key string) bool {
		return key == "PATH" || key == "HOME" || key == "TMPDIR" || key == "HOTLIT_LLVM" || strings.HasPrefix(key, "GO")
	})
	return &user{TB: t, dir: t.TempDir(), env: env.Prepend("PATH", bin).With("HOTLIT_CACHE="+filepath.Join(bin, "cache"), "GORACE=atexit_sleep_ms=0")}
}

// parallelUser is newUser for a test that may run beside others.
func parallelUser(t *testing.T) *user {
	t.Parallel()
	return newUser(t)
}

// with returns the same user with more variables.
func (u *user) with(env ...string) *user {
	other := *u
	other.env = u.env.With(env...)
	return &other
}

// typing returns the same user with text on standard input.
func (u *user) typing(stdin string) *user {
	other := *u
	other.stdin = stdin
	return &other
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) string {
	u.Helper()
	return testkit.Write(u, u.dir, name, text)
}

func (u *user) read(name string) string {
	u.Helper()
	return string(testkit.Read(u, u.path(name)))
}

func (u *user) exists(name string) bool {
	_, err := os.Lstat(u.path(name))
	return err == nil
}

// object compiles assembly into the file name.
func (u *user) object(name, source string) string {
	u.Helper()
	return testkit.Write(u, u.dir, name, testkit.Compile(u, "k.s", source))
}

func (u *user) report(name string) *result.Report {
	u.Helper()
	r, err := result.Read(u.path(name))
	if err != nil {
		u.Fatal(err)
	}
	return r
}

// command prepares a program, found in the user's PATH.
func (u *user) command(name string, args ...string) *exec.Cmd {
	u.Helper()
	path, err := u.env.LookPath(u.dir, name)
	if err != nil {
		u.Fatalf("%v (make test installs what the tests need)", err)
	}
	return &exec.Cmd{Path: path, Args: append([]string{name}, args...), Dir: u.dir, Env: u.env, Stdin: strings.NewReader(u.stdin)}
}

// An outcome is what a program printed, on both streams, and its exit status.
type outcome struct {
	testing.TB
	line, text string
	status     int
}

func (u *user) exec(name string, args ...string) outcome {
	u.Helper()
	var out bytes.Buffer
	cmd := u.command(name, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	if err := cmd.Run(); err != nil && cmd.ProcessState == nil {
		u.Fatal(err)
	}
	return outcome{u.TB, proc.Quote(cmd.Args...), out.String(), cmd.ProcessState.ExitCode()}
}

func (u *user) hotlit(args ...string) outcome {
	u.Helper()
	return u.exec("hotlit", args...)
}

// want checks the exit status, and that the output matches each regular expression.
func (o outcome) want(status int, patterns ...string) outcome {
	o.Helper()
	if o.status != status {
		o.Fatalf("%s: exit status %d, want %d\n%s", o.line, o.status, status, o.text)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(o.text) {
			o.Errorf("%s: the output does not match %q\n%s", o.line, pattern, o.text)
		}
	}
	return o
}

func (o outcome) lacks(pattern string) outcome {
	o.Helper()
	if regexp.MustCompile("(?m)" + pattern).MatchString(o.text) {
		o.Errorf("%s: the output matches %q\n%s", o.line, pattern, o.text)
	}
	return o
}

// results returns each test's result from the lines of a log.
func (o outcome) results() map[string]string {
	results := map[string]string{}
	for _, m := range regexp.MustCompile(`(?m)^([A-Z]+): \S+ :: (.+) \(\d+ of \d+`).FindAllStringSubmatch(o.text, -1) {
		results[m[2]] = m[1]
	}
	return results
}

// A stanza that the built-in rewriter passes, and its instruction.
const (
	dsLoad   = "ds_load_2addr_stride64_b32 v[0:1], v2 offset0:1 offset1:3\n"
	dsStanza = "stanza ds.s\n\n-- ds.s --\n" + dsLoad + `// BEFORE:     ds_load_2addr_stride64_b32
// CHECK:      ds_load_b32 v0, v2 offset:256
// CHECK-NEXT: ds_load_b32 v1, v2 offset:768
// CHECK-NEXT: s_wait_dscnt 0x0
`
)
