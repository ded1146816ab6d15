package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A process is one running worker.
type process struct {
	name              string
	env               proc.Env
	pid               int
	calls             uint64
	requests, replies *os.File
	log               *logReader
	cancel            context.CancelFunc
	ended             chan error
}

func (pool *Pool) start(env proc.Env) (*process, error) {
	cmd, err := proc.Self(pool.Role, pool.Arg)
	if err != nil {
		return nil, err
	}
	var requests, replies, log pipe
	if err := errors.Join(requests.open(), replies.open(), log.open()); err != nil {
		closeAll(requests.r, requests.w, replies.r, replies.w, log.r, log.w)
		return nil, err
	}
	defer closeAll(requests.r, replies.w, log.w)
	cmd.Env = env
	cmd.ExtraFiles = []*os.File{requests.r, replies.w}
	cmd.Stdout, cmd.Stderr = log.w, log.w
	ctx, cancel := context.WithCancel(context.Background())
	child, err := proc.Start(ctx, cmd)
	if err != nil {
		cancel()
		closeAll(requests.w, replies.r, log.r)
		return nil, err
	}
	// This makes the file block. A caller then waits in the kernel, which wakes it on the core that the worker has just left.
	replies.r.Fd()
	p := &process{name: pool.Name, env: env, pid: cmd.Process.Pid, requests: requests.w, replies: replies.r,
		log: readLog(log.r), cancel: cancel, ended: make(chan error, 1)}
	go func() {
		p.ended <- child.Wait()
		cancel() // whatever it forked would hold the pipes open
	}()
	return p, nil
}

type pipe struct{ r, w *os.File }

func (p *pipe) open() (err error) {
	p.r, p.w, err = os.Pipe()
	return err
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

func (p *process) kill() {
	p.cancel()
	closeAll(p.requests, p.replies)
}

// call leaves the process dead if it returns an error. After its last call the
// process exits, and what it prints on the way joins the log.
func (p *process) call(ctx context.Context, req Request, env proc.Env, policy Policy) (Reply, error) {
	limit := policy.MemoryLimit
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(ctx, p.cancel)()
	defer watchMemory(p.pid, limit, func() { cancel(overLimit(p.name, limit)) })()

	if policy.Pin != nil { // Any other process has been chosen for its environment.
		req.Setenv = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return slices.Contains(p.env, entry) })
	}
	reply, err := p.exchange(req)
	if err == nil {
		reply.Log = p.log.take()
		if limit > 0 && reply.Usage.PeakMemory > limit {
			cancel(overLimit(p.name, limit))
		} else if !policy.lastCall() {
			return reply, nil
		}
	}
	defer p.kill()
	pipeClosed := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.As(err, new(*os.PathError))
	if err != nil && !pipeClosed {
		cancel(&proc.Crash{Program: p.name, Cause: "it damaged its reply: " + err.Error()})
	}
	closeAll(p.requests)
	end := <-p.ended
	reply.Log += p.log.takeRest()
	switch {
	case ctx.Err() != nil:
		return reply, context.Cause(ctx)
	case err != nil || end != nil:
		return reply, crashOf(p.name, end, reply.Log)
	}
	return reply, nil
}

// exchange sends a request, and accepts no reply but that request's.
func (p *process) exchange(req Request) (reply Reply, err error) {
	p.calls++
	req.Serial = p.calls
	makeRoom(req.Object)
	if err := send(p.requests, &req, req.Object); err != nil {
		return Reply{}, err
	}
	if reply.Object, err = receive(p.replies, &reply); err != nil {
		return Reply{}, err
	}
	if reply.Serial != req.Serial {
		return Reply{}, errors.New("it answers another request")
	}
	return reply, nil
}

// crashOf names the signal. Go's runtime catches a fault in C, prints its name
// and its own goroutines, and exits with status 2; only the name is of use.
func crashOf(name string, end error, log string) *proc.Crash {
	crash := &proc.Crash{Program: name, Cause: "it exited during the call"}
	if signalled, ok := errors.AsType[*proc.Crash](end); ok {
		crash.Cause = signalled.Cause
	} else if end != nil {
		crash.Cause = fmt.Sprintf("it ended with %v", end)
	}
	if m := regexp.MustCompile(`(SIG[A-Z]+): [^\n]+\nPC=`).FindStringSubmatchIndex(log); m != nil {
		crash.Cause, log = log[m[2]:m[3]], log[:m[0]]
	}
	var stderr proc.Capture
	_, _ = io.WriteString(&stderr, strings.TrimRight(log, "\n"))
	crash.Stderr = stderr.String()
	return crash
}
