package hotswap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hotlit/hotlit/internal/backend/comgr"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// A program that imports only this package must be able to serve as a library's worker.
func init() { proc.Serve(proc.Roles{comgr.Role: worker.Main(comgr.Open)}) }

// ErrUnusable is wrapped by the error for a library that cannot be loaded or has no hotswap entry point.
var ErrUnusable = errors.New("unusable rewriter")

// Library returns the rewriter in a shared library with comgr's C API.
//
// The library is loaded in child processes, which are this program started
// again, so its crash is an error and not ours. They are kept between calls and
// end with this process. It works on Linux only.
func Library(path string) Rewriter {
	abs := proc.Abs("", path)
	return &library{
		pool:    worker.Pool{Role: comgr.Role, Arg: abs, Name: path},
		preload: sync.OnceValue(func() []string { return sanitizers(abs) }),
	}
}

type library struct {
	pool    worker.Pool
	preload func() []string
}

func (l *library) Rewrite(ctx context.Context, req Request) (Result, error) {
	return l.RewriteUnder(ctx, worker.Policy{}, req)
}

// RewriteUnder is Rewrite for hotlit itself, which limits and debugs the processes.
func (l *library) RewriteUnder(ctx context.Context, policy worker.Policy, req Request) (Result, error) {
	env, policy := l.setting(req.environment(), policy)
	call := worker.Request{Object: req.Object, Source: req.Source, Target: req.Target, NullArgs: req.NullArgs, Dir: req.Dir}
	if o := req.Options; o != nil {
		call.WithOptions, call.OptionsSize, call.Flags = true, o.Size, uint64(o.Flags)
	}
	reply, err := l.pool.Call(ctx, policy, call, env)
	if reply.Unusable {
		err = fmt.Errorf("%w %s: %s", ErrUnusable, l.pool.Name, reply.Problem)
	} else if err == nil && reply.Problem != "" {
		err = fmt.Errorf("%s: %s", l.pool.Name, reply.Problem)
	}
	if err != nil {
		return Result{Log: reply.Log}, err
	}
	return answer(Status(reply.Status), reply.Object, reply.Log, reply.Usage), nil
}

// Prepare loads the library in some processes, for the calls that hotlit is about to make in an environment.
func (l *library) Prepare(workers int, policy worker.Policy, env proc.Env) {
	if env, policy = l.setting(env, policy); !policy.Fresh && policy.Debugger == nil {
		l.pool.Prepare(workers, env)
	}
}

// setting returns what the library needs in place of a caller's environment and policy.
func (l *library) setting(env proc.Env, policy worker.Policy) (proc.Env, worker.Policy) {
	if runtimes := l.preload(); len(runtimes) > 0 {
		env = env.Prepend("LD_PRELOAD", runtimes...)
	}
	// comgr writes these as the process exits.
	if env.Get("AMD_COMGR_TIME_STATISTICS") != "" || env.Get("AMD_COMGR_REDIRECT_LOGS") != "" {
		policy.Fresh = true
	}
	return env, policy
}

// sanitizers returns the sanitizer runtimes that a library loads, which refuse
// to work unless they are first in the process.
func sanitizers(path string) []string {
	var found []string
	for _, lib := range files.Libraries(path, os.Environ()) {
		name := filepath.Base(lib)
		for _, prefix := range []string{"libasan.", "libtsan.", "liblsan.", "libhwasan.", "libclang_rt."} {
			if strings.HasPrefix(name, prefix) {
				found = append(found, lib)
			}
		}
	}
	return found
}

func (r Request) environment() proc.Env {
	if r.Env == nil {
		return os.Environ()
	}
	return r.Env
}

// answer builds a Result, taking the reason for a refusal from the log.
func answer(status Status, object []byte, log string, usage worker.Usage) Result {
	res := Result{Status: status, Log: log, Usage: Usage(usage)}
	if status == Success {
		res.Object = object
	} else if _, cause, found := strings.Cut(log, "error: "); found {
		res.Reason, _, _ = strings.Cut(cause, "\n")
	} else {
		log = strings.TrimSpace(log)
		res.Reason = log[strings.LastIndexByte(log, '\n')+1:]
	}
	return res
}
