// Package sites picks, from all that a rewrite changed, the few places that a report shows.
package sites

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/hotlit/hotlit/elfcheck/verify"
	"github.com/hotlit/hotlit/internal/host/lazy"
	"github.com/hotlit/hotlit/internal/report/result"
)

// MaxObjectSize bounds the objects whose changes are listed, which takes many times their size.
const MaxObjectSize = 16 << 20

// Of returns a change in full.
func Of(c verify.Change) result.Site {
	site := result.Site{Kernel: c.Kernel, Address: c.Address, Field: c.Field}
	line := instructionLine
	if c.Field != "" {
		line = func(value string) result.Line { return result.Line{Text: value} }
	}
	for _, text := range c.Before {
		site.Before = append(site.Before, line(text))
	}
	for _, text := range c.After {
		site.After = append(site.After, line(text))
	}
	return site
}

func instructionLine(text string) result.Line {
	address, instruction, _ := strings.Cut(text, "  ")
	return result.Line{Address: parseAddress(address), Text: instruction}
}

func parseAddress(hex string) uint64 {
	address, _ := strconv.ParseUint(hex, 0, 64)
	return address
}

// Near returns the last site at or before an address of the input, or else the first change.
func Near(changes []verify.Change, address uint64) *result.Site {
	if len(changes) == 0 {
		return nil
	}
	nearest := changes[0]
	for _, c := range changes {
		if c.Field == "" && c.Address <= address {
			nearest = c
		}
	}
	return shortened(Of(nearest))
}

// A reason names further instructions of the output as "TEXT at ADDRESS".
var namedInReason = lazy.Regexp(`\bat (0x[0-9a-f]+)\b`)

// About returns the change that a finding is about, with the instructions that
// it names marked. It returns nil if the rewrite changed none of them.
func About(changes []verify.Change, f verify.Finding) *result.Site {
	if f.Instruction == "" {
		return nil
	}
	// The finding's address may be the input's or the output's, so the text must agree too.
	subject := result.Line{Address: f.Address, Text: f.Instruction}
	isSubject := func(l result.Line) bool { return l.Address == subject.Address && l.Mnemonic() == subject.Mnemonic() }
	var named []uint64
	for _, m := range namedInReason().FindAllStringSubmatch(f.Reason, -1) {
		named = append(named, parseAddress(m[1]))
	}
	isNamed := func(l result.Line) bool {
		return slices.Contains(named, l.Address) && strings.Contains(f.Reason, l.Mnemonic())
	}

	var related *result.Site
	for _, c := range changes {
		site := Of(c)
		hasNamed := mark(site.After, isNamed)
		switch {
		case mark(site.After, isSubject):
			return shortened(site)
		case slices.ContainsFunc(site.Before, isSubject):
			if !hasNamed { // The fault is in the replacement as a whole.
				mark(site.Before, isSubject)
			}
			return shortened(site)
		case hasNamed && related == nil:
			related = shortened(site)
		}
	}
	return related
}

// mark reports whether it marked a line.
func mark(lines []result.Line, faulty func(result.Line) bool) (marked bool) {
	for i := range lines {
		if faulty(lines[i]) {
			lines[i].Marked, marked = true, true
		}
	}
	return marked
}

const (
	// wholeLines is the length up to which a side is shown whole.
	wholeLines = 10
	// Of a longer one, these many lines stay at each end, and on each side of the first few marks.
	endLines, contextLines, maxMarks = 3, 2, 3
)

func shortened(site result.Site) *result.Site {
	site.Before, site.After = shorten(site.Before), shorten(site.After)
	return &site
}

func shorten(lines []result.Line) (kept []result.Line) {
	if len(lines) <= wholeLines {
		return lines
	}
	var marks []int
	for i, line := range lines {
		if line.Marked && len(marks) < maxMarks {
			marks = append(marks, i)
		}
	}
	stays := func(i int) bool {
		nearMark := slices.ContainsFunc(marks, func(m int) bool { return m-contextLines <= i && i <= m+contextLines })
		return nearMark || i < endLines || i >= len(lines)-endLines
	}
	for start := 0; start < len(lines); {
		end := start
		for !stays(end) { // The last line stays.
			end++
		}
		if end-start < 2 { // A line that says so would be no shorter.
			kept = append(kept, lines[start])
			start++
		} else {
			kept = append(kept, result.Line{Text: fmt.Sprintf("... %d more instructions", end-start)})
			start = end
		}
	}
	return kept
}
