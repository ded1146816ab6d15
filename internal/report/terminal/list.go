package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/host/proc"
	"github.com/hotlit/hotlit/internal/report/result"
)

// printList names every failure. One test that has been printed in full needs no list.
func (end *ending) printList() {
	if len(end.failed) == 0 || len(end.failed) == 1 && !end.folded {
		return
	}
	var rows []listRow
	var places []string
	for _, e := range end.failed {
		for _, row := range listRows(e) {
			rows = append(rows, row)
			places = append(places, row.place)
		}
	}
	// One long name must not push every cause off the screen.
	placeWidth := min(widest(places), end.width*2/5)
	command := end.sharedRerun()

	var b strings.Builder
	fmt.Fprintf(&b, "\nFailed: %s", Count(len(end.failed), end.noun))
	if n := len(end.groups.New); n > 0 {
		fmt.Fprintf(&b, ", with %s", Count(n, "new cause"))
	}
	b.WriteString("\n")
	for i, row := range rows {
		b.WriteString(end.listLine(row, placeWidth))
		e := row.entry
		if lastOfEntry := i+1 == len(rows) || rows[i+1].entry != e; !lastOfEntry || end.printed[e] {
			continue
		}
		b.WriteString(Indent(end.remarks(*e), "  "))
		if e.Bundle != "" {
			b.WriteString("    bundle: " + Name(e.Bundle) + "\n")
		}
		if e.Rerun != command+proc.Quote(e.Name) {
			b.WriteString("    rerun: " + Name(e.Rerun) + "\n")
		}
	}
	if command != "" {
		fmt.Fprintf(&b, "  to rerun one: %s%s\n", Name(command), strings.ToUpper(end.noun))
	}
	end.Printf("%s", b.String())
}

// sharedRerun returns the command that repeats a failure which was only counted, up to its name.
func (end *ending) sharedRerun() string {
	for _, e := range end.failed {
		if command, found := strings.CutSuffix(e.Rerun, " "+proc.Quote(e.Name)); found && !end.printed[e] {
			return command + " "
		}
	}
	return ""
}

// A listRow is one line of a test that failed, or an object.
type listRow struct {
	entry  *result.Entry
	place  string
	causes []result.CauseCount
}

func listRows(e *result.Entry) (rows []listRow) {
	for _, f := range e.Failures {
		fresh := slices.DeleteFunc(slices.Clone(f.Causes), func(c result.CauseCount) bool { return c.Known })
		place := Name(e.Place(f.Line))
		switch last := len(rows) - 1; {
		case len(fresh) == 0:
		case last >= 0 && rows[last].place == place:
			rows[last].causes = result.AddCauses(rows[last].causes, fresh...)
		default:
			rows = append(rows, listRow{e, place, fresh})
		}
	}
	if len(rows) == 0 {
		return []listRow{{entry: e, place: Name(e.Place(e.Line))}}
	}
	return rows
}

func (end *ending) listLine(row listRow, placeWidth int) string {
	label := fmt.Sprintf("%-7s", row.entry.Result)
	line := fmt.Sprintf("%-*s", placeWidth, row.place)
	if len(row.causes) > 0 {
		const gaps = len("  ") + len(" ") + len("  ")
		room := end.width - gaps - len(label) - columns(line)
		// A long name stays whole, to be copied. A cause cut to its first word would say nothing.
		const leastRoom = 24
		if room >= leastRoom {
			line += "  " + briefCauses(row.causes, room)
		}
	}
	return "  " + end.paint(colourOf(row.entry.Result), label) + " " + strings.TrimRight(line, " ") + "\n"
}

// briefCauses names the first cause and counts the others. Where room is short, the kind says more than the mnemonic.
func briefCauses(causes []result.CauseCount, width int) string {
	first, more := causes[0].Cause, ""
	if len(causes) > 1 {
		more = fmt.Sprintf(" (+%d)", len(causes)-1)
	}
	width -= len(more)
	if columns(first.String()) > width {
		first.Mnemonic = ""
	}
	return clip(Name(first.String()), width) + more
}
