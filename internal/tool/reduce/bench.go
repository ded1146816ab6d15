package reduce

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/hotlit/hotlit/internal/backend/worker"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/rewriter"
	"github.com/hotlit/hotlit/internal/test/session"
)

var errDiffers = session.Failuref("the output differs from that of --against")

// A bench runs objects through two rewriters: the suspect, and a reference
// that stands for a correct one. It has no reference if the suspect is the
// built-in rewriter and the user named no other.
type bench struct {
	suspect, reference *session.Session
	// compares is set if any output but the reference's bytes is the failure.
	compares  bool
	task      rewriter.Task
	variables []string
	timeout   time.Duration
}

// hasCause reports whether want is among the causes of err.
func hasCause(err error, want result.Cause) bool {
	return result.HasCause(session.CausesOf(err), want)
}

// isVerdict tells the rewriter's failure from a fault of the input or the machine.
func isVerdict(err error) bool {
	got := session.ResultOf(err)
	return session.IsFailure(err) || got == result.Crash || got == result.Timeout
}

// call gives f a process of its own, so that no candidate's fate depends on another's.
func (b *bench) call(ctx context.Context, s *session.Session, f func(context.Context, *session.Call) ([]byte, error)) ([]byte, error) {
	return runner.Within(ctx, b.timeout, func(ctx context.Context) ([]byte, error) {
		c := s.NewTest("", &config.Config{}, s.Root).NewCall()
		c.Env = c.Env.With(b.variables...)
		c.Pin = new(worker.Pin)
		defer c.Pin.Close()
		return f(ctx, c)
	})
}

func (b *bench) patch(ctx context.Context, s *session.Session, object []byte) ([]byte, error) {
	return b.call(ctx, s, func(ctx context.Context, c *session.Call) ([]byte, error) {
		res, err := c.Patch(ctx, object, b.task)
		return res.Object, err
	})
}

func (b *bench) trial(ctx context.Context, s *session.Session, object []byte) error {
	_, err := b.call(ctx, s, func(ctx context.Context, c *session.Call) ([]byte, error) {
		_, err := c.Try(ctx, object, b.task)
		return nil, err
	})
	return err
}

// observe returns how the suspect fails on an object, or nil.
func (b *bench) observe(ctx context.Context, object []byte) error {
	if !b.compares {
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

// referenceCopes reports whether there is a reference, and it rewrites the object correctly.
func (b *bench) referenceCopes(ctx context.Context, object []byte) bool {
	return b.reference != nil && b.trial(ctx, b.reference, object) == nil
}
