package reduce

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
	"github.com/hotlit/hotlit/internal/run/bundle"
	"github.com/hotlit/hotlit/internal/test/session"
)

const (
	// firstRuns of the input look for a failure that comes and goes.
	firstRuns = 5
	// flakyRuns is how many chances such a failure gets from then on.
	flakyRuns = 10
)

// findCause sees how the input fails, and settles the cause that every candidate must have.
func (r *reduction) findCause(ctx context.Context, in input) error {
	r.printf("rewriter: %v", r.suspect.Rewriter)
	var failure error
	runs := 0
	for ; failure == nil && runs < firstRuns; runs++ {
		failure = r.observe(ctx, in.object)
	}
	switch {
	case failure == nil && r.compares:
		return session.Failuref("%s does not fail: the output is the same as that of %v; no file written", r.Input, r.reference.Rewriter)
	case failure == nil:
		return session.Failuref("%s does not fail: it is rewritten, verified and stable; no file written. "+
			"To reduce a difference, such as a failed check, name a correct rewriter with --against", r.Input)
	case !isVerdict(failure):
		return fmt.Errorf("%s: %w", r.Input, failure)
	}

	causes := session.CausesOf(failure)
	if r.Cause == "" {
		r.want = defaultCause(causes, in.bundle)
	} else if err := r.chooseCause(causes); err != nil {
		return err
	}
	r.printf("failure:  %s", r.want)
	if others := r.otherCauses(causes); len(others) > 0 && r.Cause == "" {
		fmt.Fprintf(r.out, "other causes, one of which --cause WORDS would keep in its place:%s\n", listCauses(others))
	}
	if b := in.bundle; b != nil && !r.compares && !b.SameFailure(causes) {
		r.printf("warning: the bundle recorded another failure, %s, from rewriter: %s", b.Evidence.Signature, b.Rewriter.Description)
	}
	if r.wantsHang() {
		r.printf("each candidate that hangs takes %v; a lower --timeout is quicker", r.timeout)
	}
	// To wait for a hang again is worth its time only if a run has passed.
	if runs > 1 || !r.wantsHang() {
		r.lookForFlakes(ctx, in.object, runs, firstRuns)
	}
	return nil
}

// defaultCause returns the first cause that the bundle recorded, if there is one, and else the first of all.
func defaultCause(causes []result.CauseCount, b *bundle.Bundle) result.Cause {
	for _, count := range causes {
		if b != nil && b.Recorded(count.Cause) {
			return count.Cause
		}
	}
	return causes[0].Cause
}

// chooseCause takes the cause that --cause spells out, or else the only one that has all of its words.
func (r *reduction) chooseCause(causes []result.CauseCount) error {
	var fitting []result.CauseCount
	for _, count := range causes {
		text := count.Cause.String()
		if text == r.Cause {
			r.want = count.Cause
			return nil
		}
		isMissing := func(word string) bool { return !strings.Contains(text, word) }
		if !slices.ContainsFunc(strings.Fields(r.Cause), isMissing) {
			fitting = append(fitting, count)
		}
	}
	switch len(fitting) {
	case 0:
		return session.Failuref("%s does not fail with --cause %q; no file written. Its causes are:%s", r.Input, r.Cause, listCauses(causes))
	case 1:
		r.want = fitting[0].Cause
		return nil
	}
	return fmt.Errorf("--cause %q fits %d causes; add a word that tells them apart:%s", r.Cause, len(fitting), listCauses(fitting))
}

func (r *reduction) otherCauses(causes []result.CauseCount) []result.CauseCount {
	return slices.DeleteFunc(slices.Clone(causes), func(count result.CauseCount) bool { return count.Cause == r.want })
}

// listCauses starts a line for each cause.
func listCauses(causes []result.CauseCount) string {
	var b strings.Builder
	for _, count := range causes {
		fmt.Fprintf(&b, "\n  %s", terminal.Name(count.Cause.String()))
		if count.Sites > 1 {
			fmt.Fprintf(&b, " (%d sites)", count.Sites)
		}
	}
	return b.String()
}

func (r *reduction) wantsHang() bool       { return r.want.Class == result.ClassTimeout }
func (r *reduction) wantsDifference() bool { return hasCause(errDiffers, r.want) }

// lookForFlakes brings the runs of an object up to total. Of those done, only the last failed.
func (r *reduction) lookForFlakes(ctx context.Context, object []byte, done, total int) {
	seen := min(done, 1)
	for range total - done {
		if hasCause(r.observe(ctx, object), r.want) {
			seen++
		}
	}
	if seen < total && ctx.Err() == nil {
		r.chances = flakyRuns
		r.printf("warning: the failure comes and goes (%d of %d runs), so the test may be larger than it need be, and may pass by chance", seen, total)
	}
}

// showsCause gives an object all of its chances to fail with the wanted cause.
func (r *reduction) showsCause(ctx context.Context, object []byte) bool {
	for range r.chances {
		if hasCause(r.observe(ctx, object), r.want) {
			return true
		}
	}
	return false
}
