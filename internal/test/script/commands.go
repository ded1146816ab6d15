package script

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/test/command"
)

// maxOutput bounds what is kept of one stream of one command.
const maxOutput = 64 << 20

type scriptCommand = func(ts *testscript.TestScript, negated bool, args []string)

func (r *run) commands() map[string]scriptCommand {
	table := map[string]scriptCommand{
		ours + "begin": func(ts *testscript.TestScript, _ bool, _ []string) { r.ts = ts },
		ours + "env":   r.plain("KEY=VALUE...", r.setEnv),
		ours + "stdin": r.plain("FILE", r.setStdin),
		ours + "kill":  r.plain("[-INT|-KILL] [NAME]", r.kill),
		ours + "wait":  r.adapt("wait", command.Command{Usage: "[NAME]", Run: r.wait}),
		ours + "exec":  r.adapt("exec", command.Command{Usage: "PROGRAM [ARG...] [&]", Run: r.exec, Asserts: true}),
	}
	if r.test.Update {
		table[ours+"cmp"] = r.cmpOrUpdate
	}
	for name, cmd := range command.Table() {
		table[name] = r.adapt(name, cmd)
	}
	return table
}

// check ends the script on an error.
func (r *run) check(usage string, err error) {
	if errors.Is(err, command.ErrUsage) {
		err = fmt.Errorf("usage: %s %s", r.lines[r.current-1].name, usage)
	}
	if r.failure = err; err != nil {
		r.ts.Fatalf("failed")
	}
}

// plain is for commands that print nothing and cannot be negated.
func (r *run) plain(usage string, f func(args []string) error) scriptCommand {
	return func(_ *testscript.TestScript, negated bool, args []string) {
		if negated {
			r.check("", errors.New("this command cannot be negated"))
		}
		r.check(usage, f(args))
	}
}

// adapt is the one place that applies "!" and replaces the last command's output.
func (r *run) adapt(name string, cmd command.Command) scriptCommand {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		stdout, stderr := proc.Capture{Limit: maxOutput}, proc.Capture{Limit: maxOutput}
		c := &command.Call{Test: r.test, Args: args, Dir: ts.MkAbs("."), Env: r.env, Stdout: &stdout, Stderr: &stderr}
		previous := ts.ReadFile("stdout")
		if name == "filecheck" {
			c.Stdin = strings.NewReader(previous)
		}
		if r.stdin != nil && (name == "filecheck" || name == "exec") {
			c.Stdin, r.stdin = strings.NewReader(*r.stdin), nil
		}
		err := cmd.Run(r.ctx, c)
		if r.ctx.Err() != nil && !errors.Is(err, context.Cause(r.ctx)) {
			err = context.Cause(r.ctx)
		}
		if negated && command.IsFailure(err) && !errors.As(err, new(proc.Exit)) {
			fmt.Fprintln(&stderr, err) // so that the script can check why
		}
		r.cut = !stdout.Whole() || !stderr.Whole()
		_, _ = ts.Stdout().Write(stdout.Bytes())
		_, _ = ts.Stderr().Write(stderr.Bytes())
		for _, text := range []string{stdout.String(), stderr.String()} {
			if text != "" {
				fmt.Fprintln(&r.test.Log, command.Excerpt(text))
			}
		}
		if name == "filecheck" { // like stdout and cmp, it leaves the text for the next check
			_, _ = io.WriteString(ts.Stdout(), previous)
		}
		if errors.Is(err, errStarted) {
			r.background[len(r.background)-1].negated = negated
			return
		}
		if cmd.Asserts || negated {
			r.test.Assert()
		}
		r.check(cmd.Usage, applyNegation(err, negated))
	}
}

func applyNegation(err error, negated bool) error {
	switch {
	case negated && err == nil:
		return errors.New("it succeeded, and ! expects it to fail")
	case negated && command.IsFailure(err):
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
	text := r.ts.ReadFile(args[0])
	r.stdin = &text
	return nil
}
