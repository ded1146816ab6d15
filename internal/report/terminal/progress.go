package terminal

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/hotlit/hotlit/internal/report/result"
)

const (
	clearLine = "\r\x1b[K"
	// slow is how long a test runs before it is named.
	slow     = time.Second
	barWidth = 20
)

// progress is the last line of a terminal.
type progress struct {
	terminal  *os.File
	shown     bool
	running   map[string]time.Time
	durations []time.Duration // sorted
	failed    int
}

func (p *progress) finished(e result.Entry) {
	delete(p.running, e.Name)
	if e.Result.Failed() {
		p.failed++
	}
	if !e.Resumed {
		i, _ := slices.BinarySearch(p.durations, e.Duration)
		p.durations = slices.Insert(p.durations, i, e.Duration)
	}
}

func (p *progress) draw(text string) {
	width, _, _ := term.GetSize(int(p.terminal.Fd()))
	line := []rune(text)
	// A line that wrapped could not be cleared.
	io.WriteString(p.terminal, clearLine+string(line[:min(len(line), cmp.Or(width, 80)-1)]))
	p.shown = true
}

func (p *progress) line(done, total, workers int, now time.Time) string {
	filled := barWidth * done / max(total, 1)
	line := fmt.Sprintf("[%s%s] %d/%d", strings.Repeat("=", filled), strings.Repeat(" ", barWidth-filled), done, total)
	if p.failed > 0 {
		line += fmt.Sprintf(", %d failed", p.failed)
	}
	if n := len(p.durations); n > 0 {
		rounds := (total - done + workers - 1) / workers
		line += fmt.Sprintf(", ETA %v", (p.durations[n/2] * time.Duration(rounds)).Round(time.Second))
	}
	separator := "; slow: "
	for _, name := range slices.SortedFunc(maps.Keys(p.running), func(a, b string) int { return p.running[a].Compare(p.running[b]) }) {
		if age := now.Sub(p.running[name]); age >= slow {
			line += fmt.Sprintf("%s%s (%v)", separator, Name(name[strings.LastIndexByte(name, '/')+1:]), age.Truncate(time.Second))
			separator = ", "
		}
	}
	return line
}
