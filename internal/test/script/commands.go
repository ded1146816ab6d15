package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// maxOutput bounds what is kept of one stream of one command.
const maxOutput = 64 << 20

// An input is the text that stdin has set for the next command.
type input struct {
	text string
	from io.Writer // the stream of the command that printed it, if one did
}

func (r *run) commands() map[string]Func {
	table := map[string]Func{
		ours + "begin": func(ts *testscript.TestScript, _ bool, _ []string) { r.ts = ts },
		ours + "end":   func(*testscript.TestScript, bool, []string) { r.ended = true },
		ours + "env":   r.plain("KEY=VALUE...", r.setEnv),
		ours + "stdin": r.plain("FILE", r.setStdin),
		ours + "kill":  r.plain("[-INT|-KILL] [NAME]", r.kill),
		ours + "wait":  r.adapt(command.Command{Name: "wait", Usage: "[NAME]", Run: r.wait}),
		ours + "exec":  r.adapt(command.Command{Name: "exec", Usage: "PROGRAM [ARG...] [&]", Run: r.exec, Asserts: true}),
	}
	if r.test.Update {
		table[ours+"cmp"] = r.cmpOrUpdate
	}
	for _, cmd := range command.All {
		table[cmd.Name] = r.adapt(cmd)
	}
	for name, f := range r.Commands {
		table[name] = r.users(f)
	}
	return table
}

// users adapts a command of the user's, of which we know only that it may check something and set variables.
func (r *run) users(f Func) Func {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		r.test.Assert()
		r.stdout, r.stderr, r.cut = nil, nil, false
		defer func() { r.env = environOf(ts) }()
		f(ts, negated, args)
	}
}

// environOf returns a script's variables, which testscript has no call to list.
func environOf(ts *testscript.TestScript) (env proc.Env) {
	for _, entry := range reflect.ValueOf(ts).Elem().FieldByName("env").Seq2() {
		env = append(env, entry.String())
	}
	return env
}

// check fails the line on an error.
func (r *run) check(usage string, err error) {
	if errors.Is(err, command.ErrUsage) {
		err = fmt.Errorf("usage: %s %s", r.lines[r.current-1].name, usage)
	}
	if r.failure = err; err != nil {
		r.ts.Fatalf("failed")
	}
}

// plain is for commands that print nothing and cannot be negated.
func (r *run) plain(usage string, f func(args []string) error) Func {
	return func(_ *testscript.TestScript, negated bool, args []string) {
		if negated {
			r.check("", errors.New("this command cannot be negated"))
		}
		r.check(usage, f(args))
	}
}

// adapt is the one place that applies "!" and replaces the last command's output.
func (r *run) adapt(cmd command.Command) Func {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		stdout, stderr := &proc.Capture{Limit: maxOutput}, &proc.Capture{Limit: maxOutput}
		c := &session.Call{Test: r.test, Args: args, Dir: ts.MkAbs("."), Env: r.env, Stdout: stdout, Stderr: stderr}
		previous := input{ts.ReadFile("stdout"), r.stdout}
		if cmd.ReadsOutput {
			r.giveInput(c, &previous)
		}
		err := cmd.Call(r.ctx, c)
		if r.ctx.Err() != nil && !errors.Is(err, context.Cause(r.ctx)) {
			err = context.Cause(r.ctx)
		}
		if negated && session.IsFailure(err) && !errors.As(err, new(proc.Exit)) {
			fmt.Fprintln(stderr, err) // so that the script can check why
		}
		r.keepOutput(stdout, stderr)
		if cmd.ReadsOutput {
			_, _ = io.WriteString(ts.Stdout(), previous.text)
			r.stdout = previous.from
		}
		if errors.Is(err, errStarted) {
			return
		}
		if cmd.Asserts || negated {
			r.test.Assert()
		}
		r.check(cmd.Usage, applyNegation(err, negated))
	}
}

// giveInput gives a call the text that stdin has set, or else fallback, which may be nil.
func (r *run) giveInput(c *session.Call, fallback *input) {
	if in := cmp.Or(r.stdin, fallback); in != nil {
		c.Stdin, c.StdinFrom = strings.NewReader(in.text), in.from
	}
	r.stdin = nil
}

// keepOutput makes a command's output the one that later lines check, and logs it.
func (r *run) keepOutput(stdout, stderr *proc.Capture) {
	r.stdout, r.stderr, r.cut = stdout, stderr, !stdout.Whole() || !stderr.Whole()
	_, _ = r.ts.Stdout().Write(stdout.Bytes())
	_, _ = r.ts.Stderr().Write(stderr.Bytes())
	for _, text := range []string{stdout.String(), stderr.String()} {
		if text != "" {
			fmt.Fprintln(&r.test.Log, session.Excerpt(text))
		}
	}
}

func applyNegation(err error, negated bool) error {
	switch {
	case negated && err == nil:
		return errors.New("it succeeded, and ! expects it to fail")
	case negated && session.IsFailure(err):
		return nil
	}
	return err
}

func (r *run) expanded(words []string) []string {
	out := make([]string, len(words))
	for i, word := range words {
		out[i] = os.Expand(word, r.env.Get)
	}
	return out
}

// setEnv is testscript's env, which gives no way to list what was set.
func (r *run) setEnv(args []string) error {
	if len(args) == 0 {
		fmt.Fprintln(&r.test.Log, strings.Join(r.env.Without(), "\n"))
	}
	for _, arg := range args {
		if key, value, ok := strings.Cut(arg, "="); ok {
			r.ts.Setenv(key, value)
			r.env = r.env.With(arg)
		} else {
			fmt.Fprintf(&r.test.Log, "%s=%s\n", key, r.env.Get(key))
		}
	}
	return nil
}

func (r *run) setStdin(args []string) error {
	if len(args) != 1 {
		return command.ErrUsage
	}
	printedTo := map[string]io.Writer{"stdout": r.stdout, "stderr": r.stderr}
	r.stdin = &input{r.ts.ReadFile(args[0]), printedTo[args[0]]}
	return nil
}
