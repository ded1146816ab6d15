// Package summary sums up an audit, or a comparison of two rewriters, in
// sections that a terminal, Markdown and a web page all show. It depends on
// the report alone, so that merged shards give what one run would.
package summary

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

// A Section is part of a summary: facts, a table or differences, under a title.
type Section struct {
	Title   string
	Facts   []Fact
	Columns []string
	// Rows has the first few, and MoreRows counts the rest.
	Rows     [][]string
	MoreRows int
	Diffs    []Diff
}

// A Fact is a label with its value.
type Fact struct{ Label, Value string }

// A Diff is how the outputs for one object, or one line of a test, differ.
type Diff struct {
	Name string
	result.Difference
}

// add leaves out a fact with nothing to say.
func (s *Section) add(label, value string) {
	if value != "" {
		s.Facts = append(s.Facts, Fact{label, value})
	}
}

func (s *Section) addRow(cells ...string) {
	if len(s.Rows) < maxRows {
		s.Rows = append(s.Rows, cells)
	} else {
		s.MoreRows++
	}
}

func (s *Section) rowCount() int { return len(s.Rows) + s.MoreRows }

// Sections returns nothing for a run of tests without --against.
func (o Options) Sections(r *result.Report) (sections []Section) {
	switch {
	case len(r.Objects) > 0:
		sections = o.ofAudit(r)
	case r.Against != nil:
		sections = o.ofTests(r)
	}
	return slices.DeleteFunc(sections, func(s Section) bool { return len(s.Facts)+len(s.Rows)+len(s.Diffs) == 0 })
}

func (o Options) ofAudit(r *result.Report) []Section {
	tried := slices.DeleteFunc(slices.Clone(r.Objects), func(e result.Entry) bool { return e.Object == nil })
	slices.SortFunc(tried, func(a, b result.Entry) int { return cmp.Compare(a.Name, b.Name) })
	sections := []Section{overview(r, tried), sitesPerPatch(tried)}
	if o.Stats {
		sections = append(sections,
			ranking("Slowest, by CPU time", tried, func(e result.Entry) int64 { return int64(e.CPU) }),
			ranking("Largest, by peak memory", tried, func(e result.Entry) int64 { return e.PeakMemory }))
	}
	if r.Against != nil {
		sections = append(sections, o.comparison("the other rewriter", Fact{"rewriter", r.Against.Description}, tried,
			func(e result.Entry) *result.Comparison { return e.Against })...)
	}
	if b := r.Audit.Baseline; b.File != "" {
		compared := o.comparison("the baseline", Fact{"report", fmt.Sprintf("%s, of %s", b.File, b.Rewriter)}, tried,
			func(e result.Entry) *result.Comparison { return e.Baseline })
		compared[0].add("only there", nonzero(b.Absent))
		sections = append(sections, compared...)
	}
	return sections
}

func overview(r *result.Report, tried []result.Entry) Section {
	outcomes := map[result.Outcome]int{}
	var objects, copies, excused int
	var size int64
	for _, e := range tried {
		outcomes[e.Outcome]++
		if e.SHA256 != "" {
			objects++
			copies += e.Copies
			size += e.Size
		}
		if e.Result == result.XFail {
			excused++
		}
	}
	s := Section{Title: "Summary"}
	s.add("objects", fmt.Sprintf("%d distinct, %s", objects, bytesText(size)))
	s.add("further copies", nonzero(copies))
	for _, outcome := range result.Outcomes {
		s.add(string(outcome), nonzero(outcomes[outcome]))
	}
	s.add("not run", nonzero(len(r.Objects)-len(tried)))
	s.add("excused by the baseline", nonzero(excused))
	s.add("passed over", PassedOver(r.Audit.PassedOver))
	s.add("flags", proc.Quote(r.Audit.Flags...))
	if r.Shard.Count > 1 {
		s.add("shard", fmt.Sprintf("%d/%d", r.Shard.Index, r.Shard.Count))
	}
	return s
}

func sitesPerPatch(tried []result.Entry) Section {
	sites, objects := map[string]int{}, map[string]int{}
	for _, e := range tried {
		for patch, n := range e.Sites {
			sites[patch] += n
			objects[patch]++
		}
	}
	s := Section{Title: "Sites that need a patch", Columns: []string{"sites", "objects", "patch"}}
	for _, patch := range commonestFirst(sites) {
		s.addRow(fmt.Sprint(sites[patch]), fmt.Sprint(objects[patch]), patch)
	}
	return s
}

func ranking(title string, tried []result.Entry, by func(result.Entry) int64) Section {
	measured := slices.DeleteFunc(slices.Clone(tried), func(e result.Entry) bool { return by(e) == 0 })
	slices.SortStableFunc(measured, func(a, b result.Entry) int { return cmp.Compare(by(b), by(a)) })
	s := Section{Title: title, Columns: []string{"CPU", "peak memory", "size", "object"}}
	for _, e := range measured[:min(len(measured), top)] {
		s.addRow(timeText(e.CPU), bytesText(e.PeakMemory), bytesText(e.Size), e.Name)
	}
	return s
}

func commonestFirst(count map[string]int) []string {
	return slices.SortedFunc(maps.Keys(count), func(a, b string) int { return cmp.Or(cmp.Compare(count[b], count[a]), cmp.Compare(a, b)) })
}

// PassedOver returns a list such as "3 gfx942, 2 other files".
func PassedOver(count map[string]int) string {
	var parts []string
	for _, kind := range commonestFirst(count) {
		if kind == result.OtherFile {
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
