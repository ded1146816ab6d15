package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/hotlit/hotlit/internal/report/result"
)

// Options say how much to show.
type Options struct {
	// Plain rules out colour and the progress line.
	Plain bool
	// Verbose shows every command, All also what passing tests printed, and Succinct only failures.
	Verbose, All, Succinct bool
	// AsLit keeps Verbose to the tests that fail, as lit's -v is.
	AsLit bool
}

// A Display prints one run. Its methods may be called from any goroutine.
type Display struct {
	Options
	w      io.Writer
	width  int
	colour bool
	github bool

	mu          sync.Mutex
	total, done int
	progress    *progress // nil unless on a terminal
}

// New returns a display that prints to w.
func New(w io.Writer, opts Options) *Display {
	d := &Display{Options: opts, w: w, width: Width(w), github: os.Getenv("GITHUB_ACTIONS") == "true"}
	if f, ok := w.(*os.File); ok && !opts.Plain && canRedraw(f) {
		d.colour = os.Getenv("NO_COLOR") == ""
		d.progress = &progress{terminal: f, running: map[string]time.Time{}}
	}
	return d
}

func canRedraw(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

// isUneventful reports whether an entry has no failure, warning or doubt to show.
func isUneventful(e result.Entry) bool {
	return !e.Result.Failed() && len(e.Warnings) == 0 && len(unprovenLines(e)) == 0
}

// Printf prints above the progress line. The caller makes foreign text safe.
func (d *Display) Printf(format string, args ...any) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.print(fmt.Sprintf(format, args...))
}

func (d *Display) print(text string) {
	if d.github { // it takes these for commands, wherever they came from
		lines := strings.SplitAfter(strings.ReplaceAll(text, "##[", "## ["), "\n")
		for i, line := range lines {
			if strings.HasPrefix(strings.TrimSpace(line), "::") {
				lines[i] = strings.Replace(line, "::", "| ::", 1)
			}
		}
		text = strings.Join(lines, "")
	}
	if d.progress != nil && d.progress.shown {
		text, d.progress.shown = clearLine+text, false
	}
	io.WriteString(d.w, text)
}

// Begin starts the count, and on a terminal the progress line, which stop removes.
func (d *Display) Begin(total, workers int) (stop func()) {
	d.total = total
	if d.progress == nil {
		return func() {}
	}
	return d.every(redrawInterval, func(now time.Time) {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.progress.draw(d.progress.line(d.done, d.total, workers, now))
	})
}

// Started notes that a test is running.
func (d *Display) Started(name string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.progress != nil {
		d.progress.running[name] = time.Now()
	}
}

// Finished prints a test's line.
func (d *Display) Finished(e result.Entry) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.done++
	if d.progress != nil {
		d.progress.finished(e)
	}
	if d.Succinct && isUneventful(e) {
		return
	}
	var b strings.Builder
	if d.progress != nil {
		b.WriteString(d.heading(e))
	} else {
		fmt.Fprintf(&b, "%s: hotlit :: %s (%d of %d)\n", e.Result, Name(e.Name), d.done, d.total)
	}
	if !e.Result.Failed() { // a failure's details come last
		b.WriteString(d.prose(e.Message) + d.remarks(e))
		showsCommands := d.Verbose && !d.AsLit
		for line := range strings.Lines(e.Log) {
			isCommand := strings.HasPrefix(line, "> ")
			if d.All || showsCommands && isCommand {
				b.WriteString(Indent(line, "  "))
			}
		}
	}
	d.print(b.String())
}

// prose indents a message. A terminal would break a long line anywhere, so there it is
// wrapped between words. A log keeps the line whole, for those who search it.
func (d *Display) prose(text string) string {
	text = Indent(text, "  ")
	if d.progress == nil {
		return text
	}
	var b strings.Builder
	for line := range strings.Lines(strings.ReplaceAll(text, "\t", "    ")) {
		words := strings.TrimLeft(line, " ")
		indent := line[:len(line)-len(words)]
		b.WriteString(Wrap(strings.TrimSuffix(words, "\n"), indent, indent+"    ", d.width))
	}
	return b.String()
}

func (d *Display) paint(code, text string) string {
	if !d.colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

func colourOf(r result.Result) string {
	switch {
	case r.Failed():
		return "1;31"
	case r == result.Pass:
		return "32"
	}
	return "33"
}

func (d *Display) heading(e result.Entry) string {
	return fmt.Sprintf("%s %5.2fs  %s\n", d.paint(colourOf(e.Result), fmt.Sprintf("%-7s", e.Result)), e.Duration.Seconds(), Name(e.Name))
}

// unprovenLines names a test's unproven rewrites. An audit has a table of them.
func unprovenLines(e result.Entry) (lines []string) {
	if e.Object == nil {
		for _, u := range e.Unproven {
			lines = append(lines, fmt.Sprintf("%s:%d: %s", e.Name, u.Line, result.Headline(u.Causes)))
		}
	}
	return lines
}

func (d *Display) remarks(e result.Entry) string {
	var b strings.Builder
	for _, warning := range e.Warnings {
		b.WriteString(d.prose("warning: " + warning))
	}
	for _, line := range unprovenLines(e) {
		b.WriteString(d.prose(line))
	}
	for _, note := range e.Notes {
		b.WriteString(d.prose(note))
	}
	if s := e.RewriteStats; s != nil {
		fmt.Fprintf(&b, "  rewrite time over %d runs, in ns: min %d, median %d, max %d, stddev %d, cv %.3f\n",
			s.Runs, s.Min, s.Median, s.Max, s.StdDev, s.CV)
	}
	return b.String()
}
