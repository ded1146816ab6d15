package result

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An Occurrence is one cause of one failure.
type Occurrence struct {
	Entry   *Entry
	Failure *Failure
	Count   *CauseCount
}

// Place returns a test's file and line, or an object's name.
func (e *Entry) Place(line int) string {
	if line == 0 {
		return e.Name
	}
	return fmt.Sprintf("%s:%d", e.Name, line)
}

// Place returns where the failure is.
func (o Occurrence) Place() string { return o.Entry.Place(o.Failure.Line) }

// size is that of the input, or 0 if it is not known.
func (o Occurrence) size() int64 {
	switch {
	case o.Entry.Object != nil:
		return o.Entry.Size
	case o.Count.Finding != nil:
		return int64(o.Count.Finding.InputSize)
	}
	return 0
}

// A Group is all that has one cause.
type Group struct {
	Cause Cause
	// Occurrences has the smallest input first.
	Occurrences []Occurrence
	// Entries counts the tests or objects, and Sites the sites in all of them.
	Entries, Sites int
}

// Groups are a run's failures by cause. Each list has the commonest first.
type Groups struct{ New, Known, Mended, Unproven []*Group }

// Groups sorts the report's failures by cause.
func (r *Report) Groups() Groups {
	var fresh, known, mended, unproven grouping
	entries := r.Entries()
	for i := range entries {
		e := &entries[i]
		for _, o := range occurrences(e, e.Failures) {
			if o.Count.Known || !e.Result.Failed() {
				known.add(o, "")
			} else {
				fresh.add(o, o.details())
			}
		}
		for _, o := range occurrences(e, e.Mended) {
			mended.add(o, "")
		}
		for _, o := range occurrences(e, e.Unproven) {
			unproven.add(o, "")
		}
	}
	return Groups{New: fresh.sorted(), Known: known.sorted(), Mended: mended.sorted(), Unproven: unproven.sorted()}
}

func occurrences(e *Entry, failures []Failure) (all []Occurrence) {
	for i := range failures {
		for j := range failures[i].Causes {
			all = append(all, Occurrence{e, &failures[i], &failures[i].Causes[j]})
		}
	}
	return all
}

// details tells apart the failures whose cause is only a headline. Two sources
// that do not compile have one cause, and still one error must not stand for the other.
func (o Occurrence) details() string {
	if class := o.Count.Cause.Class; class != ClassCheck && class != ClassError {
		return ""
	}
	// The first line has the place and the command.
	_, rest, _ := strings.Cut(o.Failure.Words(), "\n")
	return Generalize(strings.ReplaceAll(rest, o.Entry.Name, ""))
}

type groupKey struct {
	cause   Cause
	details string
}

type grouping struct {
	groups []*Group
	byKey  map[groupKey]*Group
}

// add takes the occurrences of each entry in a row.
func (g *grouping) add(o Occurrence, details string) {
	if g.byKey == nil {
		g.byKey = map[groupKey]*Group{}
	}
	key := groupKey{o.Count.Cause, details}
	group := g.byKey[key]
	if group == nil {
		group = &Group{Cause: key.cause}
		g.byKey[key] = group
		g.groups = append(g.groups, group)
	}
	if n := len(group.Occurrences); n == 0 || group.Occurrences[n-1].Entry != o.Entry {
		group.Entries++
	}
	group.Sites += o.Count.Sites
	group.Occurrences = append(group.Occurrences, o)
}

func (g *grouping) sorted() []*Group {
	for _, group := range g.groups {
		slices.SortStableFunc(group.Occurrences, func(a, b Occurrence) int { return cmp.Compare(a.size(), b.size()) })
	}
	slices.SortStableFunc(g.groups, func(a, b *Group) int { return cmp.Compare(b.Entries, a.Entries) })
	return g.groups
}

// Remarks returns what an entry's message says besides its failures' own
// messages, such as that a cause is not among the known ones.
func (e *Entry) Remarks() string {
	rest := e.Message + "\n"
	for _, f := range e.Failures {
		rest = strings.Replace(rest, f.Message+"\n", "", 1)
	}
	return strings.TrimSpace(rest)
}

// Siblings counts the causes of one failure that differ only in their mnemonic.
// An output that is damaged throughout has one for every instruction that it uses.
type Siblings map[Cause]int

// Admit counts a cause, and reports whether it is among the first few, which are worth showing in full.
func (s Siblings) Admit(cause Cause) bool {
	const inFull = 3
	cause.Mnemonic = ""
	s[cause]++
	return s[cause] <= inFull
}
