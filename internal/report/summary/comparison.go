package summary

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/hotlit/hotlit/internal/report/result"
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

	shownDiffs    = 3
	detailedDiffs = 100
	// The signs are those of a site whose sides do not fit beside each other.
	differencesTitle = "First differences: there (left or -) and here (right or +)"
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
func (o Options) comparison(other string, identity Fact, tried []result.Entry, pick func(result.Entry) *result.Comparison) []Section {
	var pairs []pairing
	unpaired := 0
	for _, e := range tried {
		if was := pick(e); was != nil {
			pairs = append(pairs, pairing{e.Name, was, e.Trial})
		} else if e.Outcome != result.Unreadable {
			unpaired++
		}
	}
	facts := Section{Title: "Compared with " + other, Facts: []Fact{identity}}
	facts.add("objects in both", fmt.Sprint(len(pairs)))
	facts.add("only here", nonzero(unpaired))
	details := slices.Concat(outcomeChanges(&facts, pairs), o.byteChanges(&facts, pairs), o.costChanges(&facts, pairs))
	return append([]Section{facts}, details...)
}

func outcomeChanges(facts *Section, pairs []pairing) []Section {
	columns := []string{"object", "there", "here"}
	worse, better := Section{Title: "New here", Columns: columns}, Section{Title: "Mended here", Columns: columns}
	refusals := 0
	for _, p := range pairs {
		row := []string{p.name, p.was.Describe(), p.now.Describe()}
		switch {
		case succeeded(p.now) && !succeeded(p.was.Trial):
			better.addRow(row...)
		case !succeeded(p.now) && !p.was.Holds(p.now):
			worse.addRow(row...)
			if p.now.Outcome == result.Refused {
				refusals++
			}
		}
	}
	facts.add("new refusals", fmt.Sprint(refusals))
	facts.add("other new faults", fmt.Sprint(worse.rowCount()-refusals))
	facts.add("mended", nonzero(better.rowCount()))
	return []Section{worse, better}
}

func (o Options) byteChanges(facts *Section, pairs []pairing) []Section {
	changed := Section{Title: "Changed bytes", Columns: []string{"object", "there", "here"}}
	first := Section{Title: differencesTitle}
	for _, p := range pairs {
		if !p.was.OtherBytes(p.now) {
			continue
		}
		changed.addRow(p.name, string(p.was.Outcome), string(p.now.Outcome))
		if len(first.Diffs) < shownDiffs || o.Detailed && len(first.Diffs) < detailedDiffs {
			first.Diffs = append(first.Diffs, Diff{p.name, differenceOf(p.was)})
		}
	}
	facts.add("changed bytes", fmt.Sprint(changed.rowCount()))
	return []Section{changed, first}
}

// differenceOf also reads a report of the first release, which has only the text.
func differenceOf(c *result.Comparison) result.Difference {
	if len(c.Difference.Sites) == 0 {
		return result.Difference{Remark: c.Differences}
	}
	return c.Difference
}

// costChanges leaves out an object that either side gave no output for: giving up is quick.
func (o Options) costChanges(facts *Section, pairs []pairing) []Section {
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pairing) bool {
		bothGaveOutput := p.was.OutputSHA256 != "" && p.now.OutputSHA256 != ""
		bothWereTimed := p.was.CPU != 0 && p.now.CPU != 0
		return !bothGaveOutput || !bothWereTimed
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
	timeVerdict := judgeTime(was, now)
	if o.Stats || now.exceeds(was) || was.exceeds(now) {
		there, here := timeText(time.Duration(was.time)), timeText(time.Duration(now.time))
		timeVerdict = fmt.Sprintf("%.2fx (%s there, %s here): %s", now.time/was.time, there, here, timeVerdict)
	}
	facts.add("CPU time", timeVerdict)
	if wasPeak > 0 && nowPeak > 0 {
		if ratio := float64(nowPeak) / float64(wasPeak); o.Stats || max(ratio, 1/ratio) >= minMemoryRatio {
			facts.add("peak memory", fmt.Sprintf("%.2fx (%s there, %s here)", ratio, bytesText(wasPeak), bytesText(nowPeak)))
		}
	}

	sections := []Section{moreMemory(pairs)}
	if judged := !was.plus(now).noiseUnknown; judged || o.Stats {
		sections = slices.Insert(sections, 0, slower(pairs, judged))
	}
	return sections
}

var ratioColumns = []string{"ratio", "there", "here", "object"}

// slower lists every object that is slower beyond the noise, or if that is unknown the worst few.
func slower(pairs []pairing, noiseKnown bool) Section {
	s := Section{Title: "Slower, beyond the noise", Columns: ratioColumns}
	if !noiseKnown {
		s.Title = "More CPU time, which may be noise"
	}
	slices.SortStableFunc(pairs, func(a, b pairing) int { return cmp.Compare(b.timeRatio(), a.timeRatio()) })
	for _, p := range pairs {
		was, now := costOf(p.was.Trial), costOf(p.now)
		if !noiseKnown {
			was, now = cost{time: was.time}, cost{time: now.time}
		}
		if now.exceeds(was) && (noiseKnown || len(s.Rows) < top) {
			s.addRow(fmt.Sprintf("%.2fx", p.timeRatio()), timeText(p.was.CPU), timeText(p.now.CPU), p.name)
		}
	}
	return s
}

func moreMemory(pairs []pairing) Section {
	s := Section{Title: "More memory", Columns: ratioColumns}
	pairs = slices.DeleteFunc(slices.Clone(pairs), func(p pairing) bool { return p.was.PeakMemory == 0 || p.memoryRatio() < minMemoryRatio })
	slices.SortStableFunc(pairs, func(a, b pairing) int { return cmp.Compare(b.memoryRatio(), a.memoryRatio()) })
	for _, p := range pairs {
		s.addRow(fmt.Sprintf("%.2fx", p.memoryRatio()), bytesText(p.was.PeakMemory), bytesText(p.now.PeakMemory), p.name)
	}
	return s
}
