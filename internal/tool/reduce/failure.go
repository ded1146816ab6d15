package reduce

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/command"
	"github.com/hotlit/hotlit/internal/test/config"
)

var errDiffers = command.Failuref("the output differs from that of --against")

// A bench runs objects through the rewriter, and through one that stands for a correct one.
type bench struct {
	suspect, reference *command.Session
	// against is set if the user named the reference, whose bytes are then the right ones.
	against   bool
	asked     command.Asked
	variables []string
	timeout   time.Duration
	memory    int64
}

// signature is command.Signature, except that one rule stands for a rejection:
// the others that a fault breaks depend on the code around it.
func signature(err error) string {
	if rejected, ok := errors.AsType[*command.Rejected](err); ok {
		return fmt.Sprintf("%v: %s", rejected.Verdict, command.Rules(rejected.Report, rejected.Verdict)[0])
	}
	return command.Signature(err)
}

// matches reports whether err is the failure that want names.
func matches(err error, want string) bool {
	if rejected, ok := errors.AsType[*command.Rejected](err); ok {
		for _, rule := range command.Rules(rejected.Report, rejected.Verdict) {
			if fmt.Sprintf("%v: %s", rejected.Verdict, rule) == want {
				return true
			}
		}
	}
	return err != nil && command.Signature(err) == want
}

// isVerdict tells the rewriter's failure from a fault of the input or the machine.
func isVerdict(err error) bool {
	return command.IsFailure(err) || err != nil && command.ResultOf(err) != result.Fail
}

// call gives f a process of its own, so that no candidate's fate depends on another's.
func (b *bench) call(ctx context.Context, s *command.Session, f func(context.Context, *command.Call) ([]byte, error)) ([]byte, error) {
	return runner.Within(ctx, b.timeout, func(ctx context.Context) ([]byte, error) {
		pin := new(worker.Pin)
		defer pin.Close()
		c := s.NewTest("", &config.Config{}, s.Root).NewCall()
		c.Env = c.Env.With(b.variables...)
		return f(worker.With(ctx, func(p *worker.Policy) { p.Pin, p.MemoryLimit = pin, b.memory }), c)
	})
}

func (b *bench) patch(ctx context.Context, s *command.Session, object []byte) ([]byte, error) {
	return b.call(ctx, s, func(ctx context.Context, c *command.Call) ([]byte, error) {
		res, err := c.Patch(ctx, object, b.asked)
		return res.Object, err
	})
}

func (b *bench) trial(ctx context.Context, s *command.Session, object []byte) error {
	_, err := b.call(ctx, s, func(ctx context.Context, c *command.Call) ([]byte, error) {
		_, err := c.Try(ctx, object, b.asked)
		return nil, err
	})
	return err
}

// observe returns how the rewriter fails on an object, or nil.
func (b *bench) observe(ctx context.Context, object []byte) error {
	if !b.against {
		return b.trial(ctx, b.suspect, object)
	}
	got, err := b.patch(ctx, b.suspect, object)
	if err != nil {
		return err
	}
	want, err := b.patch(ctx, b.reference, object)
	switch {
	case err != nil:
		return fmt.Errorf("--against %v gives nothing to compare with: %s", b.reference.Rewriter, err.Error())
	case !bytes.Equal(got, want):
		return errDiffers
	}
	return nil
}

// sound reports whether the reference copes with an object.
func (b *bench) sound(ctx context.Context, object []byte) bool {
	return b.reference != nil && b.trial(ctx, b.reference, object) == nil
}

// count observes an object several times, and returns how often it failed as wanted.
func (b *bench) count(ctx context.Context, object []byte, want string, runs int) (seen int) {
	for range runs {
		if matches(b.observe(ctx, object), want) {
			seen++
		}
	}
	return seen
}
