package terminal

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hotlit/hotlit/internal/report/result"
)

// An ending is what is printed of a run's failures once it is over.
type ending struct {
	*Display
	noun   string
	groups result.Groups
	failed []*result.Entry
	// exemplified has the group that each example stands for.
	exemplified map[*result.CauseCount]*result.Group
	// related has the new causes that get no example, since a like instruction's has been shown.
	related []*result.Group
	// printed has the entries whose details and rerun line have been given.
	printed map[*result.Entry]bool
	// folded is set if a failure was only counted.
	folded bool
}

// End prints each new cause once, the other causes in brief, the caller's
// summary, the notes, the list of what failed, and the counts.
func (d *Display) End(r *result.Report, summary string) {
	end := ending{Display: d, noun: r.Noun(), groups: r.Groups(),
		exemplified: map[*result.CauseCount]*result.Group{}, printed: map[*result.Entry]bool{}}
	entries := r.Entries()
	for i := range entries {
		e := &entries[i]
		if e.NotRun {
			continue
		}
		if d.github {
			d.annotate(*e)
		}
		if e.Result.Failed() {
			end.failed = append(end.failed, e)
		}
	}
	end.printExamples()
	end.printCauses("The same faults, in related instructions", end.related)
	end.printCauses("Known causes", end.groups.Known)
	end.printCauses("Unproven, by cause", end.groups.Unproven)
	d.Printf("%s", Text(summary))
	d.coverage(r)
	d.notes(r)
	end.printList()
	d.counts(r)
}

// printExamples starts with the example of the commonest cause.
func (end *ending) printExamples() {
	hasNewCause := map[*result.Entry]bool{}
	families := map[result.Cause]bool{}
	var examples []*result.Entry
	for _, group := range end.groups.New {
		for _, o := range group.Occurrences {
			hasNewCause[o.Entry] = true
		}
		family := familyOf(group.Cause)
		if group.Cause.Mnemonic != "" && families[family] && !end.showsLogs() {
			end.related = append(end.related, group)
			end.folded = true
			continue
		}
		families[family] = true
		end.exemplified[group.Occurrences[0].Count] = group
		examples = append(examples, group.Occurrences[0].Entry)
		end.folded = end.folded || len(group.Occurrences) > 1
	}
	for _, e := range examples {
		end.printEntry(e)
	}
	for _, e := range end.failed {
		// Without a new cause it has mended a known one, or comes from a report that holds no causes.
		if end.showsLogs() || !hasNewCause[e] {
			end.printEntry(e)
		}
	}
}

// familyOf cuts a cause's mnemonic to its first two words, so that all widths of cluster_load are one.
// One bug of a patch has a cause for each of its opcodes, and their examples would crowd out other bugs.
func familyOf(cause result.Cause) result.Cause {
	words := strings.Split(cause.Mnemonic, "_")
	cause.Mnemonic = strings.Join(words[:min(len(words), 2)], "_")
	return cause
}

// showsLogs is true when the user has asked for every failing test in full.
func (d *Display) showsLogs() bool { return d.Verbose || d.All }

func (end *ending) printEntry(e *result.Entry) {
	if end.printed[e] {
		return
	}
	end.printed[e] = true
	text := "\n" + end.heading(*e)
	if end.showsLogs() {
		text += Indent(e.Log, "  | ")
	}
	for i := range e.Failures {
		text += end.failure(&e.Failures[i])
	}
	text += end.prose(e.Remarks()) + end.remarks(*e)
	if e.Resumed {
		text += "  this result is from the state file; --retry-failed runs it again\n"
	}
	if e.Bundle != "" {
		text += "  bundle: " + Name(e.Bundle) + "\n"
	}
	end.Printf("%s  rerun: %s\n", text, Name(e.Rerun))
}

// failure returns the causes of which a failure is the example. The others are printed elsewhere.
func (end *ending) failure(f *result.Failure) string {
	var lines []string
	shown := len(f.Causes) == 0
	siblings := result.Siblings{}
	for i := range f.Causes {
		count := &f.Causes[i]
		group := end.exemplified[count]
		if count.Known || group == nil && !end.showsLogs() {
			continue
		}
		shown = true
		switch {
		case count.Finding == nil:
		case siblings.Admit(count.Cause):
			lines = append(lines, Finding(*count, "  ", end.width))
		default:
			lines = append(lines, Wrap(headline(*count), "  ", "      ", end.width))
		}
		if group != nil && len(group.Occurrences) > 1 {
			lines = append(lines, end.spread(group))
		}
	}
	if !shown {
		return ""
	}
	// The causes of one check, such as elfcheck's keys, have nothing between their counts.
	return end.prose(f.Words()) + Changed(f.Site, "  ", end.width) + strings.Join(slices.Compact(lines), "")
}

// spread says how much an example stands for.
func (end *ending) spread(group *result.Group) string {
	return fmt.Sprintf("    in all, %s have this cause\n", Spread(group, end.noun))
}

// Spread counts what has a cause, as in "12 sites in 5 objects".
func Spread(group *result.Group, noun string) string {
	entries := Count(group.Entries, noun)
	switch {
	case group.Sites == group.Entries:
		return entries
	case group.Cause.FromVerifier():
		return Count(group.Sites, "site") + " in " + entries
	}
	return Count(group.Sites, "failure") + " in " + entries
}

// printCauses gives two lines to each cause that gets no example.
func (end *ending) printCauses(title string, groups []*result.Group) {
	if len(groups) == 0 {
		return
	}
	text := "\n" + title + "\n"
	for _, group := range groups {
		text += Wrap(group.Cause.String(), "  ", "      ", end.width)
		where := Spread(group, end.noun) + ": " + group.Occurrences[0].Place()
		if len(group.Occurrences) > 1 {
			where += " and others"
		}
		text += Wrap(where, "    ", "      ", end.width)
	}
	end.Printf("%s", text)
}
