package rewriter

import (
	"context"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/backend/worker"
)

// BuiltinRole names the worker that Isolate starts.
const BuiltinRole = "builtin"

// OpenBuiltin returns the handler of that worker.
func OpenBuiltin(string) worker.Handler { return builtinWorker{} }

// Isolate moves the built-in rewriter into a process of its own, as the other
// kinds are, so that it can be limited and measured. Windows has no workers.
func (c *Chosen) Isolate() {
	if c.Kind == Builtin && runtime.GOOS != "windows" {
		c.Backend = isolated{&worker.Pool{Role: BuiltinRole, Name: string(Builtin)}}
	}
}

type isolated struct{ pool *worker.Pool }

func (r isolated) RewriteUnder(ctx context.Context, policy worker.Policy, req hotswap.Request) (hotswap.Result, error) {
	call := worker.Request{Object: req.Object, Source: req.Source, Target: req.Target, NullArgs: req.NullArgs, Dir: req.Dir}
	if o := req.Options; o != nil {
		call.WithOptions, call.OptionsSize, call.Flags = true, o.Size, uint64(o.Flags)
	}
	reply, err := r.pool.Call(ctx, policy, call, req.Env)
	if err == nil && reply.Problem != "" {
		err = errors.New(reply.Problem)
	}
	if err != nil {
		return hotswap.Result{Log: reply.Log}, err
	}
	res := hotswap.Result{Status: hotswap.Status(reply.Status), Log: reply.Log, Reason: reply.Reason, Usage: hotswap.Usage(reply.Usage)}
	if res.Status == hotswap.Success {
		res.Object = reply.Object
	}
	return res, nil
}

type builtinWorker struct{}

func (builtinWorker) Exit() {}

func (builtinWorker) Rewrite(call worker.Request) worker.Reply {
	debug.SetGCPercent(GCPercent(int64(len(call.Object))))
	req := hotswap.Request{Object: call.Object, Source: call.Source, Target: call.Target, NullArgs: call.NullArgs}
	if call.WithOptions {
		req.Options = &hotswap.Options{Size: call.OptionsSize, Flags: hotswap.Flags(call.Flags)}
	}
	res, err := builtin.New().Rewrite(context.Background(), req)
	if err != nil {
		return worker.Reply{Problem: err.Error()}
	}
	io.WriteString(os.Stderr, res.Log)
	return worker.Reply{Object: res.Object, Status: int32(res.Status), Reason: res.Reason}
}

// GCPercent is the collector's setting for work on an object of some size. By
// default garbage may equal what is live: too much beside a large object, and
// beside a small one so little that collecting it takes much of the time.
func GCPercent(size int64) int { return int(min(max((2<<30)/max(size, 1), 10), 400)) }
