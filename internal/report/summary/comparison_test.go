package summary

import (
	"strings"
	"testing"
	"time"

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
