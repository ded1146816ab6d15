package fuzz

import (
	"context"
	"errors"
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/run/runner"
	"github.com/hotlit/hotlit/internal/test/config"
	"github.com/hotlit/hotlit/internal/test/session"
)

// An outcome is what became of one object.
type outcome struct {
	// err says why it did not pass, in words.
	err error
	// faults are the causes that count against the rewriter. A refusal is one only if the other rewriter does better.
	faults []result.CauseCount
	// refusal has the reason, if the rewriter refused.
	refusal  []result.CauseCount
	unproven []result.CauseCount
	// retried says that the rewriter crashed, but not again in a fresh process.
	retried bool
}

func (f *fuzzer) examine(ctx context.Context, object []byte, limit time.Duration) outcome {
	o := f.try(ctx, f.session, object, limit)
	if o.refusal != nil && f.against != nil && f.try(ctx, f.against, object, limit).err == nil {
		o.faults = o.refusal
	}
	return o
}

// try rewrites, verifies and rewrites again. A panic in the verifier costs one object, and is a find like any other.
func (f *fuzzer) try(ctx context.Context, s *session.Session, object []byte, limit time.Duration) outcome {
	test := s.NewTest(sourceName, &config.Config{}, s.Root)
	test.StartEnv = s.Rewriter.Env
	trial, err := runner.Within(ctx, limit, func(ctx context.Context) (trial session.Trial, err error) {
		defer runner.Recover(&err)
		return test.NewCall().Try(ctx, object, f.task)
	})
	o := outcome{err: err, faults: session.CausesOf(err), retried: len(test.Record().Retries) > 0}
	if errors.As(err, new(*session.Refusal)) {
		o.refusal, o.faults = o.faults, nil
	}
	if trial.Report != nil && !f.task.Strict {
		o.unproven = result.VerifierCauses(trial.Report, verify.Unproven)
	}
	return o
}
