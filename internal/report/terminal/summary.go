package terminal

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
)

// Failures prints each failure with the command that repeats it.
func (d *Display) Failures(r *result.Report) {
	for _, e := range r.Entries() {
		if d.github && !e.NotRun {
			d.annotate(e)
		}
		if !e.Result.Failed() || e.NotRun {
			continue
		}
		text := "\n" + d.heading(e)
		if d.Verbose || d.All {
			text += Indent(e.Log, "  | ")
		}
		text += Indent(e.Message, "  ") + d.remarks(e)
		if e.Resumed {
			text += "  this result is from the state file; --retry-failed runs it again\n"
		}
		if e.Bundle != "" {
			text += "  bundle: " + Name(e.Bundle) + "\n"
		}
		d.Printf("%s  rerun: %s\n", text, Name(e.Rerun))
	}
}

var resultWords = map[result.Result]string{
	result.Pass: "passed", result.XFail: "failed as expected", result.Unsupported: "skipped", result.Fail: "failed",
	result.XPass: "passed unexpectedly", result.Timeout: "timed out", result.Crash: "crashed", result.Flaky: "flaky", result.Unresolved: "unresolved",
}

// Summary prints the last line: the counts that are not zero, and the rewriter.
func (d *Display) Summary(r *result.Report) {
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
	var parts []string
	add := func(n int, colour, text string) {
		if n > 0 {
			parts = append(parts, d.paint(colour, text))
		}
	}
	for _, result := range result.Results {
		add(counts[result], colourOf(result), fmt.Sprint(counts[result], " ", resultWords[result]))
	}
	add(notRun, "1;31", fmt.Sprint(notRun, " not run"))
	add(unproven, "33", Count(unproven, "unproven rewrite"))
	add(warnings, "33", Count(warnings, "warning"))
	add(resumed, "0", fmt.Sprint(resumed, " from the state file"))
	if len(parts) == 0 {
		parts = []string{"nothing in this shard"}
	}
	prefix := ""
	if r.Interrupted {
		prefix = "interrupted: "
	}
	d.Printf("\n%s%s in %.2fs; rewriter: %s\n", prefix, strings.Join(parts, ", "), r.Duration.Seconds(), Name(r.Rewriter.Description))
}

func (d *Display) annotate(e result.Entry) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	file := e.Name
	if root, path := os.Getenv("GITHUB_WORKSPACE"), proc.Abs("", file); root != "" && files.Within(root, path) {
		file, _ = filepath.Rel(root, path)
	}
	emit := func(level, message string) {
		fmt.Fprintf(d.w, "::%s file=%s,line=%d,title=%s::%s\n", level, property.Replace(Name(file)), max(e.Line, 1), e.Result, data.Replace(Text(message)))
	}
	for _, warning := range e.Warnings {
		emit("warning", warning)
	}
	for _, line := range unprovenLines(e) {
		emit("notice", line)
	}
	if e.Result.Failed() {
		emit("error", e.Message)
	}
}
