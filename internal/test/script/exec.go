package script

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/session"
)

// These stand in for testscript's exec, wait and kill, under which a missing
// program or a crash satisfies "!", output is unbounded, and a timeout leaves
// grandchildren running.

// errStarted tells the adapter that the verdict comes with wait.
var errStarted = errors.New("started in the background")

// A job is a program in the background.
type job struct {
	name           string
	step           session.Step
	killed         bool
	cmd            *exec.Cmd
	stdout, stderr proc.Capture
	done           chan struct{}
	err            error // set before done closes
}

func (r *run) exec(ctx context.Context, c *session.Call) error {
	if len(c.Args) == 0 || c.Args[0] == "&" {
		return command.ErrUsage
	}
	r.giveInput(c, nil)
	last := c.Args[len(c.Args)-1]
	if inBackground := strings.HasPrefix(last, "&") && strings.HasSuffix(last, "&") && last != "&&"; inBackground {
		return r.start(ctx, c, strings.Trim(last, "&"))
	}
	var stderr proc.Capture
	c.Stderr = io.MultiWriter(&stderr, c.Stderr)
	if r.tty {
		return verdict(r.execOnTerminal(c), &stderr)
	}
	name := c.Args[0]
	return verdict(proc.SeeThroughShell(name, command.Program(ctx, c)), &stderr)
}

// verdict makes a program's own report of failure, and nothing else, a Failure.
func verdict(err error, stderr *proc.Capture) error {
	if crash, ok := errors.AsType[*proc.Crash](err); ok && crash.Stderr == "" {
		crash.Stderr = session.Excerpt(stderr.String())
	}
	exit, exited := errors.AsType[proc.Exit](err)
	if !exited {
		return err
	}
	printed := strings.TrimRight("\n"+session.Excerpt(stderr.String()), "\n")
	if exit.CouldNotStart() {
		return fmt.Errorf("%w, which says that a program could not start%s", exit, printed)
	}
	failure := &exitFailure{exit: exit, printed: printed}
	if ours, ok := errors.AsType[*command.Exited](err); ok {
		failure.cause = ours.Cause
	}
	return &session.Failure{Err: failure}
}

// An exitFailure is a program's exit status. If the program is one of ours, it has the refusal or mismatch behind that too.
type exitFailure struct {
	exit    proc.Exit
	printed string
	cause   error
}

func (e *exitFailure) Error() string   { return e.exit.Error() + e.printed }
func (e *exitFailure) Unwrap() []error { return session.Parts(session.Join(e.exit, e.cause)) }

// execOnTerminal leaves the program to testscript, which holds the terminal that ttyin made.
func (r *run) execOnTerminal(c *session.Call) error {
	if r.tty = false; c.Stdin != nil {
		return errors.New("stdin and ttyin cannot serve the same exec")
	}
	c.UsesUnknown("it runs a program on a terminal")
	err := r.ts.Exec(c.Args[0], c.Args[1:]...)
	_, _ = io.WriteString(c.Stdout, r.ts.ReadFile("stdout"))
	_, _ = io.WriteString(c.Stderr, r.ts.ReadFile("stderr"))
	return proc.Classify(c.Args[0], err)
}

func (r *run) start(ctx context.Context, c *session.Call, name string) error {
	if name != "" && len(r.jobs(name)) > 0 {
		return fmt.Errorf("there is already a background program %q", name)
	}
	c.UsesUnknown("it runs a program in the background")
	path, err := c.Env.LookPath(c.Dir, c.Args[0])
	if err != nil {
		return err
	}
	j := &job{name: name, step: c.Step(), cmd: exec.Command(path, c.Args[1:len(c.Args)-1]...), done: make(chan struct{})}
	j.stdout.Limit, j.stderr.Limit = maxOutput, maxOutput
	j.cmd.Dir, j.cmd.Env, j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = c.Dir, c.Env, c.Stdin, &j.stdout, &j.stderr
	p, err := proc.Start(ctx, j.cmd)
	if err != nil {
		return err
	}
	go func() {
		j.err = p.Wait()
		close(j.done)
	}()
	r.background = append(r.background, j)
	return errStarted
}

// jobs returns the job of that name, or all if it is empty.
func (r *run) jobs(name string) []*job {
	return slices.DeleteFunc(slices.Clone(r.background), func(j *job) bool { return name != "" && j.name != name })
}

func (r *run) named(args []string) ([]*job, error) {
	if len(args) > 1 {
		return nil, command.ErrUsage
	}
	jobs := r.jobs(strings.Join(args, ""))
	if len(args) == 1 && len(jobs) == 0 {
		return nil, fmt.Errorf("there is no background program %q", args[0])
	}
	return jobs, nil
}

func (r *run) wait(ctx context.Context, c *session.Call) error {
	jobs, err := r.named(c.Args)
	if err != nil {
		return err
	}
	for _, j := range jobs {
		<-j.done
		r.test.Assert()
		r.background = slices.DeleteFunc(r.background, func(other *job) bool { return other == j })
		_, _ = c.Stdout.Write(j.stdout.Bytes())
		_, _ = c.Stderr.Write(j.stderr.Bytes())
		if !j.stdout.Whole() || !j.stderr.Whole() {
			return fmt.Errorf("%s printed more than %d MiB in the background", j.cmd.Args[0], maxOutput>>20)
		}
		if err := cmp.Or(command.CollectShims(ctx, r.test), j.verdict()); err != nil {
			return err
		}
	}
	return nil
}

// verdict says whether a job that has ended did as its line expects.
func (j *job) verdict() error {
	err := proc.SeeThroughShell(j.cmd.Args[0], j.err)
	if j.endedByKill() {
		err = proc.Exit(1)
	}
	if err := applyNegation(verdict(err, &j.stderr), j.step.Negated); err != nil {
		return fmt.Errorf("%s: %w", j.cmd.Args[0], session.NotFailure(err))
	}
	return nil
}

// endedByKill reports whether a job died of the signal that the script sent it.
func (j *job) endedByKill() bool {
	crash, crashed := errors.AsType[*proc.Crash](j.err)
	return j.killed && crashed && (crash.Cause == "SIGKILL" || crash.Cause == "SIGINT")
}

// lastChance is how long the jobs that nobody waited for are given to end. It
// lets one that fails at once be seen, even on a script's last line.
const lastChance = 200 * time.Millisecond

// settleBackground judges the jobs that nobody waited for. One that is still running, as a server is, has no verdict.
func (r *run) settleBackground() (err error) {
	if len(r.background) == 0 || r.ctx.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.ctx, lastChance)
	defer cancel()
	for _, j := range r.background {
		select {
		case <-j.done:
		case <-ctx.Done():
		}
	}
	for _, j := range r.background {
		select {
		case <-j.done:
			// A program that the script has killed may exit as it likes, but not crash.
			if failure := j.verdict(); !j.killed || session.ResultOf(failure) == result.Crash {
				r.test.FailAt(j.step, failure)
			}
		default:
		}
	}
	return command.CollectShims(r.ctx, r.test)
}

func (r *run) kill(args []string) error {
	signal := os.Kill
	if len(args) > 0 && strings.HasPrefix(args[0], "-") {
		if signal = map[string]os.Signal{"-INT": os.Interrupt, "-KILL": os.Kill}[args[0]]; signal == nil {
			return command.ErrUsage
		}
		args = args[1:]
	}
	jobs, err := r.named(args)
	for _, j := range jobs {
		j.killed = true
		_ = j.cmd.Process.Signal(signal) // it may have ended
	}
	return err
}

// reap waits for what is left once the context has ended.
func (r *run) reap() {
	for _, j := range r.background {
		<-j.done
	}
}
