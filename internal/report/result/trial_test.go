package result

import "testing"

func TestABaselineOfTheFirstReleaseStillServes(t *testing.T) {
	old := Trial{Outcome: Wrong, Causes: []string{"residue"}, OutputSHA256: "same"}
	now := func(rule, output string) Trial {
		cause := Cause{Class: ClassWrong, Rule: rule, Kind: "some-kind"}
		return Trial{Outcome: Wrong, Causes: []string{rule}, OutputSHA256: output, Found: []CauseCount{{Cause: cause, Sites: 1}}}
	}
	if !old.Holds(now("residue", "other")) || !old.Holds(now("hazards", "same")) {
		t.Error("an old fault counts as new")
	}
	if old.Holds(now("hazards", "other")) {
		t.Error("a new fault is excused")
	}
}
