package fuzz

import (
	"context"
	"time"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/space"
)

const (
	// reductionTime bounds the work on one find. Only hangs and slow rewriters come near it.
	reductionTime = 20 * time.Second
	// hangTime is how long a candidate gets before it is taken to hang. The written test gets the full limit.
	hangTime = 500 * time.Millisecond
)

// reduce returns the smallest scene that still has a cause. If ctx ends, that is the smallest so far.
func (f *fuzzer) reduce(ctx context.Context, scene *space.Scene, cause result.Cause) *space.Scene {
	limit := f.run.Timeout.Duration
	if cause.Class == result.ClassTimeout {
		limit = min(limit, hangTime)
	}
	deadline := time.Now().Add(reductionTime)
	// Many candidates come to the same object, such as those that differ in a label or an unused bank.
	verdicts := map[string]bool{}
	return scene.Shrink(func(candidate *space.Scene) bool {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		object := candidate.Program().Object()
		key := files.Hash(object)
		if _, tried := verdicts[key]; !tried {
			verdicts[key] = result.HasCause(f.examine(ctx, object, limit).faults, cause)
		}
		return verdicts[key]
	})
}
