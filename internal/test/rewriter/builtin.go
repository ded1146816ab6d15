package rewriter

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/hotswap/builtin"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
)

// inProcess is the built-in rewriter, timed, and with a panic costing one test as a library's crash does.
type inProcess struct{}

func (inProcess) RewriteUnder(ctx context.Context, _ worker.Policy, req hotswap.Request) (res hotswap.Result, err error) {
	start := time.Now()
	defer func() {
		if r := recover(); r != nil {
			err = &proc.Crash{Program: string(Builtin), Cause: fmt.Sprint("panic: ", r), Stderr: string(debug.Stack())}
		}
		res.Usage.Wall = time.Since(start)
	}()
	return builtin.New().Rewrite(ctx, req)
}
