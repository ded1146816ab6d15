package audit

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

const (
	// minRuns is how many measurements it takes to know the noise.
	minRuns = 3
	// A change of time must pass all three: deviations of the noise, a share of
	// the time, and a floor. Among thousands of objects, some pass the first by chance.
	deviations = 3
	minShare   = 0.1
	minChange  = 2 * time.Millisecond

	// minMemoryRatio is above what the start of a small process varies by.
	minMemoryRatio = 1.5

	shownDiffs = 3
)

// A cost is the CPU time of one object, or of many, in nanoseconds.
type cost struct {
	time, variance float64
	// noiseUnknown is set if some of it was measured too few times.
	noiseUnknown bool
}

func costOf(t result.Trial) cost {
	if t.CPUStats == nil || t.CPUStats.Runs < minRuns {
		return cost{time: float64(t.CPU), noiseUnknown: true}
	}
	deviation := float64(t.CPUStats.StdDev)
	return cost{time: float64(t.CPU), variance: deviation * deviation}
}

func (c cost) plus(d cost) cost {
	return cost{c.time + d.time, c.variance + d.variance, c.noiseUnknown || d.noiseUnknown}
}

// exceeds reports whether c is more than d by more than noise could make it.
func (c cost) exceeds(d cost) bool {
	both := c.plus(d)
	return !both.noiseUnknown && c.time-d.time > max(deviations*math.Sqrt(both.variance), minShare*d.time, float64(minChange))
}

func judgeTime(was, now cost) string {
	switch {
	case was.plus(now).noiseUnknown:
		return fmt.Sprintf("not judged without --repeat %d or more on both sides", minRuns)
	case now.exceeds(was):
		return "slower, beyond the noise"
	case was.exceeds(now):
		return "faster, beyond the noise"
	}
	return "within the noise"
}

// A pairing is an object with the trial that it is compared with.
type pairing struct {
	name string
	was  *result.Comparison
	now  result.Trial
}

func (p pairing) timeRatio() float64   { return float64(p.now.CPU) / float64(p.was.CPU) }
func (p pairing) memoryRatio() float64 { return float64(p.now.PeakMemory) / float64(p.was.PeakMemory) }

func succeeded(t result.Trial) bool {
	return t.Outcome == result.Patched || t.Outcome == result.Unchanged
}

// comparison returns the facts first, then the tables and listings.
func comparison(other string, identity fact, tried []result.Entry, pick func(result.Entry) *result.Comparison) []section {
	var pairs []pairing
	unpaired := 0
	for _, e := range tried {
		if was := pick(e); was != nil {
			pairs = append(pairs, pairing{e.Name, was, e.Trial})
		} else if e.Outcome != result.Unreadable {
			unpaired++
		}
	}
	facts := section{title: "Compared with " + other, facts: []fact{identity}}
	facts.add("objects in both", fmt.Sprint(len(pairs)))
	facts.add("only here", nonzero(unpaired))
	details := slices.Concat(outcomeChanges(&facts, pairs), byteChanges(&facts, pairs), costChanges(&facts, pairs))
	return append([]section{facts}, details...)
}

func outcomeChanges(facts *section, pairs []pairing) []section {
	columns := []string{"object", "there", "here"}
	worse, better := section{title: "New here", columns: columns}, section{title: "Mended here", columns: columns}
	refusals := 0
	for _, p := range pairs {
		row := []string{p.name, describe(p.was.Trial), describe(p.now)}
		switch {
		case succeeded(p.now) && !succeeded(p.was.Trial):
			better.rows = append(better.rows, row)
		case !succeeded(p.now) && !holds(p.was.Trial, p.now):
			if worse.rows = append(worse.rows, row); p.now.Outcome == result.Refused {
				refusals++
			}
		}
	}
	facts.add("new refusals", fmt.Sprint(refusals))
	facts.add("other new faults", fmt.Sprint(len(worse.rows)-refusals))
	facts.add("mended", nonzero(len(better.rows)))
	return []section{worse, better}
}

func byteChanges(facts *section, pairs []pairing) (listings []section) {
	changed := section{title: "Changed bytes", columns: []string{"object", "there", "here"}}
	first := section{title: "First differences (there | here)"}
	for _, p := range pairs {
		if !changedBytes(p.was.Trial, p.now) {
			continue
		}
		if changed.rows = append(changed.rows, []string{p.name, string(p.was.Outcome), string(p.now.Outcome)}); len(changed.rows) <= shownDiffs {
			first.listing += terminal.Name(p.name) + "\n" + terminal.Indent(p.was.Differences, "  ")
		}
	}
	facts.add("changed bytes", fmt.Sprint(len(changed.rows)))
	return []section{changed, first}
}

// costChanges leaves out an object that either side gave no output for: giving up is quick.
func costChanges(facts *section, pairs []pairing) []section {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pairing) bool {
		return p.was.OutputSHA256 == "" || p.now.OutputSHA256 == "" || p.was.CPU == 0 || p.now.CPU == 0
	})
	if len(pairs) == 0 {
		return nil
	}
	var was, now cost
	var wasPeak, nowPeak int64
	for _, p := range pairs {
		was, now = was.plus(costOf(p.was.Trial)), now.plus(costOf(p.now))
		wasPeak, nowPeak = max(wasPeak, p.was.PeakMemory), max(nowPeak, p.now.PeakMemory)
	}
	facts.add("CPU time", fmt.Sprintf("%.2fx (%s there, %s here): %s", now.time/was.time, timeText(time.Duration(was.time)), timeText(time.Duration(now.time)), judgeTime(was, now)))
	if wasPeak > 0 && nowPeak > 0 {
		facts.add("peak memory", fmt.Sprintf("%.2fx (%s there, %s here)", float64(nowPeak)/float64(wasPeak), bytesText(wasPeak), bytesText(nowPeak)))
	}

	columns := []string{"ratio", "there", "here", "object"}
	slower, larger := section{title: "Slower, beyond the noise", columns: columns}, section{title: "More memory", columns: columns}
	judged := !was.plus(now).noiseUnknown
	if !judged {
		slower.title = "More CPU time, which may be noise"
	}
	slices.SortStableFunc(pairs, func(a, b pairing) int { return cmp.Compare(b.timeRatio(), a.timeRatio()) })
	for _, p := range pairs {
		was, now := costOf(p.was.Trial), costOf(p.now)
		if !judged {
			was, now = cost{time: was.time}, cost{time: now.time}
		}
		if now.exceeds(was) && (judged || len(slower.rows) < top) {
			slower.rows = append(slower.rows, []string{fmt.Sprintf("%.2fx", p.timeRatio()), timeText(p.was.CPU), timeText(p.now.CPU), p.name})
		}
	}
	pairs = slices.DeleteFunc(pairs, func(p pairing) bool { return p.was.PeakMemory == 0 || p.memoryRatio() < minMemoryRatio })
	slices.SortStableFunc(pairs, func(a, b pairing) int { return cmp.Compare(b.memoryRatio(), a.memoryRatio()) })
	for _, p := range pairs {
		larger.rows = append(larger.rows, []string{fmt.Sprintf("%.2fx", p.memoryRatio()), bytesText(p.was.PeakMemory), bytesText(p.now.PeakMemory), p.name})
	}
	return []section{slower, larger}
}
