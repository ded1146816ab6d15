package runner

import (
	"context"
	"runtime"
	"time"

	"github.com/hotlit/hotlit/internal/test/session"
)

// abandonAfter is how long a job may ignore the end of its context, as it would in a read that blocks.
const abandonAfter = 2 * time.Second

// Within runs f under a time limit, unless that is 0, and then kills whatever
// f left running. If f outlasts its context it is left behind, and the error is the cause.
func Within[T any](ctx context.Context, limit time.Duration, f func(context.Context) (T, error)) (result T, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if limit > 0 {
		var stop func()
		ctx, stop = context.WithTimeoutCause(ctx, limit, session.Timeout(limit))
		defer stop()
	}
	type outcome struct {
		result T
		err    error
	}
	done := make(chan outcome, 1)
	go func() {
		growStack()
		result, err := f(ctx)
		done <- outcome{result, err}
	}()
	select {
	case o := <-done:
		return o.result, o.err
	case <-ctx.Done():
	}
	select {
	case o := <-done:
		return o.result, o.err
	case <-time.After(abandonAfter):
		return result, context.Cause(ctx)
	}
}

// growStack gives a new goroutine the stack that a test needs. To grow it now
// is nearly free. Later, deep in the test's calls, every frame has to be moved, and several times.
//
//go:noinline
func growStack() {
	var room [20 << 10]byte
	runtime.KeepAlive(&room)
}
