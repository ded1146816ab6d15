package session

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/config"
)

// notFollowed is the kind of the verifier's finding for code that it could not judge at all.
const notFollowed = "not-followed"

// Entry returns a test's entry for the report. got and err are what running it
// gave. Entry applies --strict and --ci, under which a pass may become a
// failure, and returns the error that is then behind the result.
func (t *Test) Entry(got result.Result, err error) (result.Entry, error) {
	record := t.Record()
	e := result.Entry{Result: got, Log: t.Log.String(), Notes: record.Notes}
	e.Unproven = t.Unproven()

	var promoted error
	if t.Config.Defaults.Strict {
		promoted = joinLocated(record.Doubts)
	} else {
		e.Notes = append(e.Notes, texts(record.Doubts)...)
	}
	if warnings := slices.Concat(record.Warnings, t.Unfollowed(e.Unproven)); t.CI {
		promoted = Join(promoted, joinLocated(warnings))
	} else {
		e.Warnings = texts(warnings)
	}

	var retried error
	if t.CI && len(record.Retries) > 0 {
		retried = errors.New(strings.Join(record.Retries, "\n"))
	} else {
		e.Warnings = append(e.Warnings, record.Retries...)
	}

	switch {
	case got.Failed(): // the failure may be a known one, which must not excuse these
		err = Join(err, promoted, retried)
	case promoted != nil:
		e.Result, err = result.Fail, Join(promoted, retried)
	case retried != nil:
		e.Result, err = result.Flaky, retried
	case t.CI && got == result.Unsupported && !t.Config.ExpectsSkip(t.File):
		e.Result, err = result.Fail, fmt.Errorf("%w\nunder --ci a skip fails unless expected-skips in %s lists the test", err, config.Name)
	}
	if err != nil {
		e.Message, e.Line = err.Error(), LineOf(t.File, Parts(err)[0])
	}
	if e.Result.Failed() {
		e.Failures = FailuresOf(t.File, err)
	}
	return e, err
}

func texts(list []*Located) (all []string) {
	for _, e := range list {
		all = append(all, e.Error())
	}
	return all
}

// FailuresOf returns each of the failures that a test's error holds.
func FailuresOf(file string, err error) (all []result.Failure) {
	for _, part := range Parts(err) {
		f := result.Failure{Line: LineOf(file, part), Message: part.Error(), Causes: CausesOf(part)}
		if located, ok := errors.AsType[*Located](part); ok {
			f.Step = located.Step
		}
		if shown, ok := errors.AsType[illustrated](part); ok {
			shown.illustrate(&f)
		}
		all = append(all, f)
	}
	return all
}

// Unproven returns the rewrites that the verifier could not decide, and that did not fail for it.
func (t *Test) Unproven() (all []result.Failure) {
	for _, v := range t.Record().Verified {
		undecided := &Rejected{Report: v.Report, Verdicts: []verify.Verdict{verify.Unproven}}
		expectedToBeWrong := v.Step.Negated && v.Report.Count(verify.Wrong) > 0
		if len(undecided.Causes()) > 0 && !v.Task.Strict && !expectedToBeWrong {
			all = append(all, result.Failure{Step: v.Step.Name, Line: v.Step.Line, Message: undecided.Error(), Causes: undecided.findings()})
		}
	}
	return all
}

// Unfollowed returns a warning for each rewrite with code that the verifier could not even follow.
func (t *Test) Unfollowed(unproven []result.Failure) (warnings []*Located) {
	for _, f := range unproven {
		causes := slices.DeleteFunc(slices.Clone(f.Causes), func(c result.CauseCount) bool { return c.Cause.Kind != notFollowed })
		if len(causes) > 0 {
			warnings = append(warnings, &Located{File: t.File, Line: f.Line, Step: f.Step, Err: notFollowedError(causes)})
		}
	}
	return warnings
}

type notFollowedError []result.CauseCount

func (e notFollowedError) Causes() []result.CauseCount { return e }

func (e notFollowedError) Error() string {
	return "the verifier could not follow the rewritten code, so it judged nothing there: " + e[0].Example
}
