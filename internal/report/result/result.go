// Package result is the one model of results behind the terminal, JSON, JUnit and HTML.
package result

import (
	"math"
	"slices"
	"time"
)

// A Result is a test's verdict, by lit's names.
type Result string

// The results.
const (
	Pass        Result = "PASS"
	XFail       Result = "XFAIL"
	Unsupported Result = "UNSUPPORTED"
	Fail        Result = "FAIL"
	XPass       Result = "XPASS"
	Timeout     Result = "TIMEOUT"
	Crash       Result = "CRASH"
	Flaky       Result = "FLAKY"
	Unresolved  Result = "UNRESOLVED"
)

// Results lists every result, in the order of a summary.
var Results = []Result{Pass, XFail, Unsupported, Fail, XPass, Timeout, Crash, Flaky, Unresolved}

// Failed is true also for a result that this version does not know.
func (r Result) Failed() bool { return r != Pass && r != XFail && r != Unsupported }

// An Entry is the outcome of one test, or of one object in an audit.
type Entry struct {
	Name     string        `json:"name"`
	Result   Result        `json:"result"`
	Duration time.Duration `json:"duration_ns"`
	// Rewrite is the time spent inside the rewriter.
	Rewrite time.Duration `json:"rewrite_ns"`
	// RewriteTotal adds what Rewrite leaves out: the other runs of --repeat, and in an audit the second rewrite and --against.
	RewriteTotal time.Duration `json:"rewrite_total_ns,omitempty"`
	// RewriteStats sums up Rewrite over the runs of --repeat.
	RewriteStats *Stats `json:"rewrite_stats,omitempty"`

	// Line is where in the test it failed, and Message why it failed or was skipped.
	Line    int    `json:"line,omitempty"`
	Message string `json:"message,omitempty"`
	// Failures has each step that failed. Line is that of the first, and Message joins theirs.
	Failures []Failure `json:"failures,omitempty"`
	// Unproven has each step with a rewrite that the verifier could not decide, and that did not fail for it.
	Unproven []Failure `json:"unproven,omitempty"`
	// Mended has the known failures that are gone.
	Mended []Failure `json:"mended,omitempty"`
	// Compared is set for a test under --against.
	Compared *Compared `json:"compared,omitempty"`
	// Coverage is what the test's rewrites reached, under --coverage.
	Coverage Coverage `json:"coverage,omitempty"`
	// Warnings fail under --ci; Notes never do.
	Warnings []string `json:"warnings,omitempty"`
	Notes    []string `json:"notes,omitempty"`
	// Log holds the commands that ran and what they printed. It is kept for failures.
	Log    string `json:"log,omitempty"`
	Rerun  string `json:"rerun,omitempty"`
	Bundle string `json:"bundle,omitempty"`

	// Resumed is set if the result was taken from a state file.
	Resumed bool `json:"resumed,omitempty"`
	// NotRun is set, with Unresolved, if the run ended before this test did.
	NotRun bool `json:"not_run,omitempty"`

	*Object
}

// FirstNew returns the index of the first failure that is not a known one, or -1.
func (e Entry) FirstNew() int {
	return slices.IndexFunc(e.Failures, func(f Failure) bool { return !f.Known() })
}

// ID tells one entry from all others of its run: an object's hash, or else the name.
func (e Entry) ID() string {
	if e.Object != nil && e.SHA256 != "" {
		return e.SHA256
	}
	return e.Name
}

// Stats sums up repeated measurements.
type Stats struct {
	Runs   int           `json:"runs"`
	Min    time.Duration `json:"min_ns"`
	Max    time.Duration `json:"max_ns"`
	Median time.Duration `json:"median_ns"`
	StdDev time.Duration `json:"stddev_ns"`
	// CV is the coefficient of variation: the standard deviation over the mean.
	CV float64 `json:"cv"`
}

// Summarize takes at least one sample. Its deviation is that of a sample, not of a population.
func Summarize(samples []time.Duration) *Stats {
	sorted := slices.Sorted(slices.Values(samples))
	n := len(sorted)
	s := &Stats{Runs: n, Min: sorted[0], Max: sorted[n-1], Median: (sorted[(n-1)/2] + sorted[n/2]) / 2}
	var mean, squares float64
	for _, d := range sorted {
		mean += float64(d) / float64(n)
	}
	for _, d := range sorted {
		squares += (float64(d) - mean) * (float64(d) - mean)
	}
	if n > 1 && mean > 0 {
		deviation := math.Sqrt(squares / float64(n-1))
		s.StdDev, s.CV = time.Duration(math.Round(deviation)), deviation/mean
	}
	return s
}
