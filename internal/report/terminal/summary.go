package terminal

import (
	"fmt"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

// notes prints the remarks on the run as a whole.
func (d *Display) notes(r *result.Report) {
	if len(r.Notes) > 0 {
		d.Printf("\n")
	}
	for _, note := range r.Notes {
		d.Printf("note: %s\n", Name(note))
	}
}

var resultWords = map[result.Result]string{
	result.Pass: "passed", result.XFail: "failed as expected", result.Unsupported: "skipped", result.Fail: "failed",
	result.XPass: "passed unexpectedly", result.Timeout: "timed out", result.Crash: "crashed", result.Flaky: "flaky", result.Unresolved: "unresolved",
}

// A Tally is a count for the summary, such as "3 passed".
type Tally struct {
	Text string
	// Result is one whose colour the count takes.
	Result result.Result
}

// Tallies returns the counts of a run that are not zero.
func Tallies(r *result.Report) (tallies []Tally) {
	counts := map[result.Result]int{}
	var notRun, resumed, warnings, unproven int
	for _, e := range r.Entries() {
		warnings += len(e.Warnings)
		unproven += len(e.Unproven)
		if e.NotRun {
			notRun++
			continue
		}
		counts[e.Result]++
		if e.Resumed {
			resumed++
		}
	}
	add := func(n int, like result.Result, text string) {
		if n > 0 {
			tallies = append(tallies, Tally{text, like})
		}
	}
	for _, result := range result.Results {
		add(counts[result], result, fmt.Sprint(counts[result], " ", resultWords[result]))
	}
	add(notRun, result.Unresolved, fmt.Sprint(notRun, " not run"))
	add(unproven, result.XFail, Count(unproven, "unproven rewrite"))
	add(warnings, result.XFail, Count(warnings, "warning"))
	add(resumed, result.Unsupported, fmt.Sprint(resumed, " from the state file"))
	return tallies
}

// Elapsed says how long a run took, and how much of its work was the rewriter's.
func Elapsed(r *result.Report) string {
	text := fmt.Sprintf("%.2fs", r.Duration.Seconds())
	if share := r.RewriterShare(); share > 0 {
		text += fmt.Sprintf(" (%.0f%% rewriting)", 100*share)
	}
	return text
}

// counts prints the last line.
func (d *Display) counts(r *result.Report) {
	var parts []string
	for _, tally := range Tallies(r) {
		parts = append(parts, d.paint(colourOf(tally.Result), tally.Text))
	}
	if len(parts) == 0 {
		parts = []string{"nothing in this shard"}
	}
	prefix := ""
	if r.Interrupted {
		prefix = "interrupted: "
	}
	d.Printf("\n%s%s in %s; rewriter: %s\n", prefix, strings.Join(parts, ", "), Elapsed(r), Name(r.Rewriter.Description))
}
