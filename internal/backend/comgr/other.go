//go:build !linux

package comgr

import "github.com/hotlit/hotlit/internal/backend/worker"

// Open returns a handler that says why it cannot serve.
func Open(string) worker.Handler { return unsupported{} }

type unsupported struct{}

func (unsupported) Rewrite(worker.Request) worker.Reply {
	return worker.Reply{Problem: "a library can be loaded on Linux only; name its hotswap-rewrite driver instead", Unusable: true}
}

func (unsupported) Exit() {}
