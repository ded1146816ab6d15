package rewriter

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/amdgpu/isa"
	"github.com/hotlit/hotlit/internal/amdgpu/tinyelf"
	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/host/proc"
)

const probeTimeout = 3 * time.Second

// Prepare lets a library be loaded for some jobs at once, while the first call is made. Other kinds have nothing to load.
func (c *Chosen) Prepare(jobs int, policy worker.Policy) {
	type preparer interface {
		Prepare(workers int, policy worker.Policy, env proc.Env)
	}
	if library, ok := c.Backend.(preparer); ok {
		library.Prepare(min(jobs, runtime.NumCPU()), policy, c.Env)
	}
}

// Probe names a library that cannot rewrite, and comgr's stub, with which every
// negative test would pass. A crash or a hang is left for the tests to report.
func (c *Chosen) Probe(ctx context.Context) error {
	if c.Kind == Builtin || c.Kind == Command {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	object := tinyelf.Build(isa.Encode(isa.S_ENDPGM).Append(nil))
	const b0, a0 = hotswap.GFX1250 + ":gfx1250-b0-specific+", hotswap.GFX1250 + ":gfx1250-b0-specific-"
	// Some libraries need the steppings spelt out, and a plain copy takes any bytes.
	for _, pair := range [][2]string{{hotswap.GFX1250, hotswap.GFX1250}, {b0, a0}, {b0, b0}} {
		res, err := c.RewriteUnder(ctx, worker.Policy{}, hotswap.Request{Object: object, Source: pair[0], Target: pair[1], Env: c.Env})
		if errors.Is(err, hotswap.ErrUnusable) {
			return err
		}
		if crash, ok := errors.AsType[*proc.Crash](err); ok && c.Kind == Driver && crash.Cause == "it ended with exit status 127" {
			return fmt.Errorf("rewriter %s cannot start: %s", c.Spec, crash.Stderr)
		}
		if err != nil || res.Status != hotswap.InvalidArgument {
			return nil
		}
	}
	return fmt.Errorf("rewriter %s answers INVALID_ARGUMENT to every valid request: it is comgr's stub, left since hotswap was removed; use an older build", c.Spec)
}
