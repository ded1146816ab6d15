package session

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/hotswap"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/test/config"
)

func TestOnlyFailuresSatisfyNegation(t *testing.T) {
	no, crash := Failuref("no"), &proc.Crash{}
	for i, c := range []struct {
		err  error
		want bool
	}{
		{no, true}, {fmt.Errorf("a: %w", no), true}, {Join(no, no), true},
		{nil, false}, {crash, false}, {NotFailure(no), false}, {Join(no, crash), false}, {Join(no, NotFailure(no)), false},
	} {
		if IsFailure(c.err) != c.want {
			t.Errorf("case %d, %v: want %v", i, c.err, c.want)
		}
	}
}

func TestCausesLeaveOutWhatVaries(t *testing.T) {
	for want, err := range map[string]error{
		"crash: SIGABRT: Assertion `n < 8' failed": &proc.Crash{Program: "/a", Cause: "SIGABRT", Stderr: "a.cpp:12: Assertion `n < 8' failed."},
		"refused: ERROR: no _ for _ at _":          &Failure{&Refusal{hotswap.Error, "no v12 for 'gemm' at 0x1a"}},
		"timeout":                                  fmt.Errorf("the rewriter %w", Timeout(time.Second)),
		"unstable":                                 Failuref("%w (8 bytes, then 12)", ErrUnstable),
		"error: _: no such file":                   &Located{File: "t", Line: 3, Err: errors.New("/tmp/hotlit-12x/a.co: no such file\nmore")},
	} {
		if got := result.Headline(CausesOf(err)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestStepNames(t *testing.T) {
	names := StepNames{}
	got := []string{names.Name("a.s", "a.s"), names.Name("a.s", "a.s  --raw"), names.Name("a.s", "a.s"), names.Name("%not a:word", "x")}
	want := []string{"a.s", StepNames{}.Name("a.s", "a.s --raw"), "a.s~2", "notaword@2d7116"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEntryOfAnUnprovenRewrite(t *testing.T) {
	for _, c := range []struct {
		kind     string
		ci       bool
		want     result.Result
		warnings int
	}{{"undescribed", true, result.Pass, 0}, {notFollowed, false, result.Pass, 1}, {notFollowed, true, result.Fail, 0}} {
		test := (&Session{CI: c.ci}).NewTest("t.txtar", &config.Config{}, "")
		test.Begin(Step{Name: "a.s", Line: 7}, "stanza a.s")
		causes := []verify.Cause{{Verdict: verify.Unproven, Kind: c.kind, Sites: 2}}
		test.noteVerified(Verified{Report: &verify.Report{Rules: []verify.RuleResult{{Name: "flow", Verdict: verify.Unproven, Causes: causes}}}})
		e, _ := test.Entry(result.Pass, nil)
		if e.Result != c.want || len(e.Warnings) != c.warnings || len(e.Unproven) != 1 || e.Unproven[0].Step != "a.s" {
			t.Errorf("%+v: got %+v", c, e)
		}
		if e.Result.Failed() && (e.Line != 7 || result.Headline(e.Failures[0].Causes) != "unproven: flow not-followed") {
			t.Errorf("%+v: got %+v", c, e)
		}
	}
}

func TestAFailureDoesNotExcuseARetriedCrash(t *testing.T) {
	test := (&Session{CI: true}).NewTest("t.txtar", &config.Config{}, "")
	test.noteRetry(&proc.Crash{Cause: "SIGSEGV"})
	if e, _ := test.Entry(result.Fail, Failuref("no")); len(e.Failures) != 2 || len(e.Warnings) != 0 {
		t.Errorf("got %+v", e)
	}
}
