package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

const (
	// top is the length of a ranking, and maxRows that of any other table.
	top     = 5
	maxRows = 20
)

// A section is part of a summary: facts, a table or a listing, under a title.
type section struct {
	title   string
	facts   []fact
	columns []string
	rows    [][]string
	listing string
}

type fact struct{ label, value string }

// add leaves out a fact with nothing to say.
func (s *section) add(label, value string) {
	if value != "" {
		s.facts = append(s.facts, fact{label, value})
	}
}

// summarize depends on the report alone, so that merged shards give what one run would.
func summarize(r *result.Report) []section {
	tried := slices.DeleteFunc(slices.Clone(r.Objects), func(e result.Entry) bool { return e.Object == nil })
	slices.SortFunc(tried, func(a, b result.Entry) int { return cmp.Compare(a.Name, b.Name) })
	sections := []section{overview(r, tried)}
	for _, outcome := range result.Outcomes[2:] {
		sections = append(sections, byCause(tried, outcome))
	}
	sections = append(sections, sitesPerPatch(tried),
		ranking("Slowest, by CPU time", tried, func(e result.Entry) int64 { return int64(e.CPU) }),
		ranking("Largest, by peak memory", tried, func(e result.Entry) int64 { return e.PeakMemory }))
	if r.Against != nil {
		sections = append(sections, comparison("the other rewriter", fact{"rewriter", r.Against.Description}, tried,
			func(e result.Entry) *result.Comparison { return e.Against })...)
	}
	if b := r.Audit.Baseline; b.File != "" {
		compared := comparison("the baseline", fact{"report", fmt.Sprintf("%s, of %s", b.File, b.Rewriter)}, tried,
			func(e result.Entry) *result.Comparison { return e.Baseline })
		compared[0].add("only there", nonzero(b.Absent))
		sections = append(sections, compared...)
	}
	return slices.DeleteFunc(sections, func(s section) bool { return len(s.facts)+len(s.rows)+len(s.listing) == 0 })
}

func overview(r *result.Report, tried []result.Entry) section {
	outcomes := map[result.Outcome]int{}
	var objects, copies, excused int
	var size int64
	for _, e := range tried {
		if outcomes[e.Outcome]++; e.SHA256 != "" {
			objects, copies, size = objects+1, copies+e.Copies, size+e.Size
		}
		if e.Result == result.XFail {
			excused++
		}
	}
	s := section{title: "Summary"}
	s.add("objects", fmt.Sprintf("%d distinct, %s", objects, bytesText(size)))
	s.add("further copies", nonzero(copies))
	for _, outcome := range result.Outcomes {
		s.add(string(outcome), nonzero(outcomes[outcome]))
	}
	s.add("not run", nonzero(len(r.Objects)-len(tried)))
	s.add("excused by the baseline", nonzero(excused))
	s.add("passed over", counts(r.Audit.PassedOver))
	s.add("flags", proc.Quote(r.Audit.Flags...))
	if r.Shard.Count > 1 {
		s.add("shard", fmt.Sprintf("%d/%d", r.Shard.Index, r.Shard.Count))
	}
	return s
}

// byCause groups an outcome's objects, the commonest cause first. Its example is the smallest object.
func byCause(tried []result.Entry, outcome result.Outcome) section {
	count, example := map[string]int{}, map[string]result.Entry{}
	for _, e := range tried {
		if e.Outcome != outcome {
			continue
		}
		causes := e.Causes
		if len(causes) == 0 {
			causes = []string{result.Generalize(strings.TrimPrefix(firstLine(e.Message), e.Name+": "))}
		}
		for _, cause := range causes {
			if count[cause]++; count[cause] == 1 || e.Size < example[cause].Size {
				example[cause] = e
			}
		}
	}
	by := "reason"
	if outcome == result.Wrong || outcome == result.Unproven {
		by = "rule"
	}
	s := section{title: strings.ToUpper(string(outcome[:1])) + string(outcome[1:]) + ", by " + by, columns: []string{"objects", "smallest", by}}
	for _, cause := range commonestFirst(count) {
		s.rows = append(s.rows, []string{fmt.Sprint(count[cause]), example[cause].Name, cause})
	}
	return s
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

func sitesPerPatch(tried []result.Entry) section {
	sites, objects := map[string]int{}, map[string]int{}
	for _, e := range tried {
		for patch, n := range e.Sites {
			sites[patch] += n
			objects[patch]++
		}
	}
	s := section{title: "Sites that need a patch", columns: []string{"sites", "objects", "patch"}}
	for _, patch := range commonestFirst(sites) {
		s.rows = append(s.rows, []string{fmt.Sprint(sites[patch]), fmt.Sprint(objects[patch]), patch})
	}
	return s
}

func ranking(title string, tried []result.Entry, by func(result.Entry) int64) section {
	measured := slices.DeleteFunc(slices.Clone(tried), func(e result.Entry) bool { return by(e) == 0 })
	slices.SortStableFunc(measured, func(a, b result.Entry) int { return cmp.Compare(by(b), by(a)) })
	s := section{title: title, columns: []string{"CPU", "peak memory", "size", "object"}}
	for _, e := range measured[:min(len(measured), top)] {
		s.rows = append(s.rows, []string{timeText(e.CPU), bytesText(e.PeakMemory), bytesText(e.Size), e.Name})
	}
	return s
}

func commonestFirst(count map[string]int) []string {
	return slices.SortedFunc(maps.Keys(count), func(a, b string) int { return cmp.Or(cmp.Compare(count[b], count[a]), cmp.Compare(a, b)) })
}

// counts returns a list such as "3 gfx942, 2 other files".
func counts(count map[string]int) string {
	var parts []string
	for _, kind := range commonestFirst(count) {
		if kind == otherFile {
			parts = append(parts, terminal.Count(count[kind], kind))
		} else {
			parts = append(parts, fmt.Sprint(count[kind], " ", kind))
		}
	}
	return strings.Join(parts, ", ")
}

func nonzero(n int) string {
	if n == 0 {
		return ""
	}
	return fmt.Sprint(n)
}

func timeText(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.2f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func bytesText(n int64) string {
	switch {
	case n == 0:
		return "-"
	case n < 1<<20:
		return fmt.Sprintf("%.1f KiB", float64(n)/(1<<10))
	}
	return fmt.Sprintf("%.1f MiB", float64(n)/(1<<20))
}
