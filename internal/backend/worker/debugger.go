package worker

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"mvdan.cc/sh/v3/shell"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/host/tempdir"
)

// A Debugger is a command line for gdb or lldb, or any prefix such as
// valgrind. It shares our terminal and our process group. As a flag it finds its program.
type Debugger []string

// Set implements pflag.Value.
func (d *Debugger) Set(line string) error {
	words, err := shell.Fields(line, nil)
	if err != nil {
		return err
	}
	if len(words) == 0 {
		return errors.New("want a command such as gdb or valgrind")
	}
	if words[0], err = proc.Env(os.Environ()).LookPath("", words[0]); err != nil {
		return err
	}
	*d = words
	return nil
}

// Type implements pflag.Value.
func (*Debugger) Type() string { return "command" }

func (d Debugger) String() string { return proc.Quote(d...) }

// is also accepts such names as rocgdb and lldb-22.
func (d Debugger) is(kind string) bool {
	name, _, _ := strings.Cut(filepath.Base(d[0]), "-")
	return strings.HasSuffix(name, kind)
}

// Interactive reports whether the debugger waits for commands before it runs its program.
func (d Debugger) Interactive() bool { return d.is("gdb") || d.is("lldb") }

var interacting atomic.Bool

// InDebugger reports whether an interactive debugger has the terminal.
func InDebugger() bool { return interacting.Load() }

// command returns the debugger's command for a program. An interactive one needs
// our standard output for itself, so it sends the program's to the file stdout, if given.
func (d Debugger) command(ctx context.Context, program *exec.Cmd, stdout string) *exec.Cmd {
	args, env := slices.Concat(d[1:], program.Args), proc.Env(program.Env)
	own := slices.DeleteFunc(slices.Clone(d[1:]), func(word string) bool { return word == "--args" || word == "--" })
	if d.Interactive() {
		env = env.Without("LD_PRELOAD") // a sanitizer's runtime is for the program alone
	}
	preload := proc.Env(program.Env).Get("LD_PRELOAD")
	switch {
	case d.is("gdb"):
		line := proc.Quote(program.Args[1:]...)
		if stdout != "" {
			line += " >" + proc.Quote(stdout)
		}
		// Scripts are off while gdb loads us, or it warns at length of Go's.
		args = []string{"-q", "-return-child-result", "-iex", "set auto-load python-scripts off", "-ex", "set auto-load python-scripts on",
			"-ex", "set breakpoint pending on", "-ex", "set args " + line}
		if preload != "" {
			args = append(args, "-ex", "set exec-wrapper env "+proc.Quote("LD_PRELOAD="+preload))
		}
		// A last command that fails, as bt does after a clean exit, would replace the program's status.
		args = slices.Concat(args, own, []string{"-ex", "echo"}, program.Args[:1])
	case d.is("lldb"):
		args = nil
		if stdout != "" {
			args = append(args, "-O", "settings set target.output-path "+proc.Quote(stdout))
		}
		if preload != "" {
			args = append(args, "-O", "env "+proc.Quote("LD_PRELOAD="+preload))
		}
		args = slices.Concat(args, own, []string{"--"}, program.Args)
	}
	cmd := exec.CommandContext(ctx, d[0], args...)
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = program.Dir, env, os.Stdin, os.Stdout, os.Stderr
	return cmd
}

func (d Debugger) run(ctx context.Context, cmd *exec.Cmd) error {
	interacting.Store(d.Interactive())
	defer interacting.Store(false)
	err := proc.Classify(d[0], cmd.Run())
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

func (d Debugger) unfinished(program string) *proc.Crash {
	return &proc.Crash{Program: program, Cause: "the call did not finish under " + filepath.Base(d[0])}
}

// program is Run under the debugger. The program's standard error is ours.
func (d Debugger) program(ctx context.Context, program *exec.Cmd) error {
	if !d.Interactive() {
		cmd := d.command(ctx, program, "")
		cmd.Stdout = program.Stdout
		return d.run(ctx, cmd)
	}
	stdout, err := os.CreateTemp("", "hotlit-stdout-")
	if err != nil {
		return err
	}
	defer func() { _, _ = stdout.Close(), os.Remove(stdout.Name()) }()
	err = d.run(ctx, d.command(ctx, program, stdout.Name()))
	if errors.Is(err, proc.Exit(255)) { // gdb's status if its program did not exit
		return d.unfinished(program.Args[0])
	}
	if _, copyErr := io.Copy(program.Stdout, stdout); copyErr != nil {
		return copyErr
	}
	return err
}

// call is Pool.Call under the debugger. It goes through files, not pipes, so
// that the debugger need not pass descriptors on and can run the call again.
func (d Debugger) call(ctx context.Context, pool *Pool, req Request, env proc.Env) (reply Reply, err error) {
	temp, err := tempdir.Make()
	if err != nil {
		return reply, err
	}
	defer temp.Remove()
	dir := temp.Path
	if err := store(filepath.Join(dir, "request"), &req, req.Object); err != nil {
		return reply, err
	}
	worker, err := proc.Self(pool.Role, pool.Arg, dir)
	if err != nil {
		return reply, err
	}
	// What Go does around the call is of no interest, and valgrind takes much of it for faults.
	worker.Env = env.With("GOTRACEBACK=none", "GODEBUG=asyncpreemptoff=1")
	if d.is("valgrind") {
		var rules []byte
		for _, kind := range strings.Fields("Cond Value8 Addr1 Addr2 Addr4 Addr8 Addr16 Addr32") {
			rules = fmt.Appendf(rules, "{\nhotlit\nMemcheck:%s\nobj:%s\n}\n", kind, worker.Path)
		}
		path := filepath.Join(dir, "go.supp")
		if err := files.Write(path, rules); err != nil {
			return reply, err
		}
		d = slices.Insert(slices.Clone(d), 1, "--suppressions="+path)
	}
	end := d.run(ctx, d.command(ctx, worker, ""))
	reply.Object, err = load(filepath.Join(dir, "reply"), &reply)
	switch {
	case ctx.Err() != nil:
		return reply, end
	case err != nil:
		return reply, d.unfinished(pool.Name)
	case end != nil && !d.Interactive(): // as valgrind --error-exitcode reports a fault
		return reply, &proc.Crash{Program: pool.Name, Cause: fmt.Sprintf("%s ended with %v", filepath.Base(d[0]), end)}
	}
	return reply, nil
}

// serveOnce is the worker's side of Debugger.call.
func serveOnce(handler Handler, dir string) int {
	var req Request
	var err error
	if req.Object, err = load(filepath.Join(dir, "request"), &req); err == nil {
		reply := answer(handler, req)
		err = store(filepath.Join(dir, "reply"), &reply, reply.Object)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	handler.Exit()
	return 0
}

func store(path string, m message, blob []byte) error {
	var b bytes.Buffer
	if err := send(&b, m, blob); err != nil {
		return err
	}
	return files.Write(path, b.Bytes())
}

func load(path string, m message) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer closeAll(f)
	return receive(f, m)
}
