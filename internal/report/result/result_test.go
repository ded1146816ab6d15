package result

import (
	"testing"
	"time"
)

func TestSummarize(t *testing.T) {
	got := *Summarize([]time.Duration{900, 200, 400, 500})
	cv := got.CV
	if want := (Stats{Runs: 4, Min: 200, Max: 900, Median: 450, StdDev: 294, CV: cv}); got != want || cv < 0.588 || cv > 0.589 {
		t.Errorf("got %+v", got)
	}
	if got, want := *Summarize([]time.Duration{0, 0}), (Stats{Runs: 2}); got != want {
		t.Errorf("got %+v", got)
	}
}
