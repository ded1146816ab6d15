package audit

import (
	"strings"
	"testing"
	"time"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/report/result"
)

func TestSlowdownMustExceedTheNoise(t *testing.T) {
	measured := func(milliseconds []time.Duration) cost {
		var samples []time.Duration
		for _, ms := range milliseconds {
			samples = append(samples, ms*time.Millisecond)
		}
		stats := result.Summarize(samples)
		return costOf(result.Trial{CPU: stats.Median, CPUStats: stats})
	}
	for _, c := range []struct {
		was, now []time.Duration
		want     string
	}{
		{[]time.Duration{99, 100, 101}, []time.Duration{129, 130, 131}, "slower"},
		{[]time.Duration{129, 130, 131}, []time.Duration{99, 100, 101}, "faster"},
		{[]time.Duration{80, 100, 120}, []time.Duration{129, 130, 131}, "within"},
		{[]time.Duration{100, 100, 100}, []time.Duration{105, 105, 105}, "within"},
		{[]time.Duration{1, 1, 1}, []time.Duration{2, 2, 2}, "within"},
		{[]time.Duration{100, 100}, []time.Duration{900, 900, 900}, "not judged"},
	} {
		if got := judgeTime(measured(c.was), measured(c.now)); !strings.HasPrefix(got, c.want) {
			t.Errorf("%d ms, then %d ms: got %q, want %q", c.was, c.now, got, c.want)
		}
	}
}

func TestDifferencesIgnoreWhereATrampolineLies(t *testing.T) {
	change := func(after ...string) []verify.Change {
		return []verify.Change{{Kernel: "k", Address: 0x10, Before: []string{"0x10  s_clause 0x1"}, After: after}}
	}
	was := change("0x10  s_branch 3 <0x20>", "0x20  s_nop 0")
	if got := differences(was, change("0x10  s_branch 7 <0x30>", "0x30  s_nop 0")); got != "" {
		t.Errorf("a moved trampoline differs:\n%s", got)
	}
	for want, now := range map[string][]verify.Change{
		"| 0x20  s_nop 1\n":      change("0x10  s_branch 3 <0x20>", "0x20  s_nop 1"),
		"| 0x10  s_clause 0x1\n": nil,
	} {
		if got := differences(was, now); !strings.HasPrefix(got, "k 0x10: s_clause 0x1\n") || !strings.Contains(got, want) {
			t.Errorf("want %q in\n%s", want, got)
		}
	}
}

func TestABaselineOfTheFirstReleaseStillServes(t *testing.T) {
	old := result.Trial{Outcome: result.Wrong, Causes: []string{"residue"}, OutputSHA256: "same"}
	now := func(rule, output string) result.Trial {
		cause := result.Cause{Class: result.ClassWrong, Rule: rule, Kind: "some-kind"}
		return result.Trial{Outcome: result.Wrong, Causes: []string{rule}, OutputSHA256: output, Found: []result.CauseCount{{Cause: cause, Sites: 1}}}
	}
	if !holds(old, now("residue", "other")) || !holds(old, now("hazards", "same")) {
		t.Error("an old fault counts as new")
	}
	if holds(old, now("hazards", "other")) {
		t.Error("a new fault is excused")
	}
}
