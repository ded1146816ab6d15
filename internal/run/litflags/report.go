package litflags

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// slowest is how many tests --time-tests lists, as in lit.
const slowest = 20

// Lists returns what --time-tests and the --show flags add to the summary.
func (o *Options) Lists(r *result.Report) string {
	var b strings.Builder
	ran := slices.DeleteFunc(slices.Clone(r.Tests), func(e result.Entry) bool { return e.NotRun })
	for _, shown := range result.Results {
		tests := slices.DeleteFunc(slices.Clone(ran), func(e result.Entry) bool { return e.Result != shown })
		if !slices.Contains(o.Shown, shown) || len(tests) == 0 {
			continue
		}
		fmt.Fprintf(&b, "\n%s (%d):\n", shown, len(tests))
		for _, e := range tests {
			fmt.Fprintf(&b, "  %s\n", terminal.Name(e.Name))
		}
	}
	if o.TimeTests && len(ran) > 0 {
		slices.SortStableFunc(ran, func(a, b result.Entry) int { return cmp.Compare(b.Duration, a.Duration) })
		b.WriteString("\nslowest tests:\n")
		for _, e := range ran[:min(len(ran), slowest)] {
			fmt.Fprintf(&b, "  %6.2fs  %s\n", e.Duration.Seconds(), terminal.Name(e.Name))
		}
	}
	return b.String()
}

// litReport is the JSON that lit writes for -o. Times are in seconds.
type litReport struct {
	// Version is that of the lit whose format this is.
	Version [3]int    `json:"__version__"`
	Elapsed float64   `json:"elapsed"`
	Tests   []litTest `json:"tests"`
}

type litTest struct {
	Code    result.Result `json:"code"`
	Elapsed float64       `json:"elapsed"`
	Name    string        `json:"name"`
	Output  string        `json:"output"`
}

// StartOutput checks that -o can be written, and removes an earlier run's report, which must not stand for this run.
func (o *Options) StartOutput() error {
	const reportStart = "{\n  \"__version__\": "
	if info, err := os.Lstat(o.Output); err == nil && info.Mode().IsRegular() && files.HasPrefix(o.Output, reportStart) {
		return os.Remove(o.Output)
	}
	return report.Files{JSON: o.Output}.Check()
}

// WriteOutput writes the report for -o, if one is wanted. litName turns a test's name into lit's.
func (o *Options) WriteOutput(r *result.Report, litName func(string) string) error {
	if o.Output == "" {
		return nil
	}
	all := litReport{Version: [3]int{22, 1, 0}, Elapsed: r.Duration.Seconds(), Tests: []litTest{}}
	for _, e := range r.Tests {
		code := e.Result
		if code == result.Crash || code == result.Flaky { // lit has neither
			code = result.Fail
		}
		all.Tests = append(all.Tests, litTest{code, e.Duration.Seconds(), litName(e.Name), e.Log + e.Message})
	}
	var text bytes.Buffer
	if err := result.WriteJSON(&text, all); err != nil {
		return err
	}
	return files.Replace(o.Output, text.Bytes())
}
