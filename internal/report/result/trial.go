package result

import (
	"fmt"
	"slices"
	"strings"
)

// Describe returns a trial's causes, or else its outcome.
func (t Trial) Describe() string {
	if len(t.Found) > 0 {
		return Headline(t.Found)
	}
	if len(t.Causes) == 0 {
		return string(t.Outcome)
	}
	return fmt.Sprintf("%s (%s)", t.Outcome, strings.Join(t.Causes, ", "))
}

// OtherBytes reports whether both trials gave an output, and not the same.
func (t Trial) OtherBytes(other Trial) bool {
	return t.OutputSHA256 != "" && other.OutputSHA256 != "" && t.OutputSHA256 != other.OutputSHA256
}

// excusable are the outcomes that an earlier trial can hold. The others may not be the rewriter's fault, or may not recur.
var excusable = []Outcome{Unproven, Refused, Wrong, Crashed, TimedOut}

// Holds reports whether a later failure of the same object is nothing new beside this one.
func (t Trial) Holds(now Trial) bool {
	if t.Outcome != now.Outcome || !slices.Contains(excusable, now.Outcome) {
		return false
	}
	// The first release's reports have only rules. This verifier may put the
	// same fault under another rule, but the same bytes have no new fault.
	if t.RulesOnly() && t.OutputSHA256 == now.OutputSHA256 {
		return true
	}
	newRule := slices.ContainsFunc(now.Causes, func(cause string) bool { return !slices.Contains(t.Causes, cause) })
	newCause := slices.ContainsFunc(now.Found, func(count CauseCount) bool { return !t.Covers(count) })
	return !newRule && (len(t.Found) == 0 || !newCause)
}

// RulesOnly reports whether a trial names the verifier's rules that failed, and not their causes.
func (t Trial) RulesOnly() bool {
	return len(t.Found) == 0 && (t.Outcome == Wrong || t.Outcome == Unproven)
}

// Covers reports whether the trial has a cause, at as many sites.
func (t Trial) Covers(count CauseCount) bool { return count.Sites <= SitesOf(t.Found, count.Cause) }
