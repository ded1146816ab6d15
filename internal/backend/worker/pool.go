package worker

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"github.com/hotlit/hotlit/internal/host/proc"
)

// A Pool keeps workers alive between calls. A library reads its variables
// once, so a worker serves one environment. Idle workers end with this process.
type Pool struct {
	Role, Arg string // see Main
	Name      string // the rewriter, for messages

	mu   sync.Mutex
	idle []*process // oldest first
}

// Prepare starts some workers, so that they load the rewriter side by side before they are called.
// Whatever keeps one from starting is left for a call to report.
func (pool *Pool) Prepare(workers int, env proc.Env) {
	for range workers {
		if p, err := pool.start(env.WithoutDirs()); err == nil {
			pool.keep(p)
		}
	}
}

// Call sends one request to a worker whose environment is env.
func (pool *Pool) Call(ctx context.Context, policy Policy, req Request, env proc.Env) (Reply, error) {
	// A worker changes its directory for each call, so callers that differ only in that can share one.
	env = env.WithoutDirs()
	req.Dir = proc.Abs("", req.Dir)
	if policy.Debugger != nil {
		return policy.Debugger.call(ctx, pool, req, env)
	}
	if pin := policy.Pin; pin != nil {
		if pin.held == nil {
			var err error
			if pin.held, err = pool.start(env); err != nil {
				return Reply{}, err
			}
		}
		return pin.held.call(ctx, req, env, policy)
	}
	var firstCrash error
	if p := pool.take(env, policy); p != nil {
		isUnused := p.calls == 0
		reply, err := pool.use(ctx, p, req, policy)
		if isUnused || !errors.As(err, new(*proc.Crash)) {
			return reply, err
		}
		firstCrash = err // an earlier call may be to blame
	}
	p, err := pool.start(env)
	if err != nil {
		return Reply{}, err
	}
	reply, err := pool.use(ctx, p, req, policy)
	if err == nil && firstCrash != nil {
		if policy.Retried == nil {
			return reply, firstCrash
		}
		policy.Retried(firstCrash)
	}
	return reply, err
}

func (pool *Pool) take(env proc.Env, policy Policy) *process {
	pool.mu.Lock()
	defer pool.mu.Unlock()
	i := slices.IndexFunc(pool.idle, func(p *process) bool { return slices.Equal(p.env, env) })
	if i < 0 || policy.Fresh {
		return nil
	}
	p := pool.idle[i]
	pool.idle = slices.Delete(pool.idle, i, i+1)
	return p
}

func (pool *Pool) use(ctx context.Context, p *process, req Request, policy Policy) (Reply, error) {
	reply, err := p.call(ctx, req, p.env, policy)
	if err != nil || policy.lastCall() {
		return reply, err
	}
	if ctx.Err() != nil { // it may have been killed just after it answered
		p.kill()
		return reply, context.Cause(ctx)
	}
	if reply.Spent {
		p.kill()
	} else {
		pool.keep(p)
	}
	return reply, nil
}

func (pool *Pool) keep(p *process) {
	const idlePerCore = 4
	pool.mu.Lock()
	defer pool.mu.Unlock()
	pool.idle = append(pool.idle, p)
	if len(pool.idle) > idlePerCore*runtime.NumCPU() {
		pool.idle[0].kill()
		pool.idle = slices.Delete(pool.idle, 0, 1)
	}
}
