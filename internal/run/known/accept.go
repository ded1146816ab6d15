package known

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hotlit/hotlit/internal/host/files"
	"github.com/hotlit/hotlit/internal/report/result"
	"github.com/hotlit/hotlit/internal/report/terminal"
)

// A Change counts the causes that Accept has added, removed, or given another number of sites.
type Change struct{ Added, Removed, Recounted int }

func (c Change) String() string {
	if c == (Change{}) {
		return "no change"
	}
	return fmt.Sprintf("%s added, %d removed, %d with another number of sites", terminal.Count(c.Added, "cause"), c.Removed, c.Recounted)
}

// Accept makes the file hold exactly the failures of these results, and drops
// the orphans. Entries for whatever did not run are left alone.
func (f *File) Accept(results []result.Entry, orphans []Orphan) (change Change) {
	for _, orphan := range orphans {
		f.replace(orphan.subject, nil, &change)
	}
	for i := range results {
		if e := &results[i]; conclusive(e) {
			who := f.subjectOfResult(e)
			f.replace(who, f.entriesOf(who.kind, e), &change)
		}
	}
	return change
}

func (f *File) entriesOf(kind Kind, e *result.Entry) (entries []*entry) {
	found := causesByStep(e)
	for _, step := range slices.Sorted(maps.Keys(found)) {
		next := &entry{kind: kind, path: f.pathOf(e.Name), detail: step}
		if kind == Object {
			next.detail = e.SHA256[:min(len(e.SHA256), hashDigits)]
		}
		for _, count := range found[step] {
			next.causes = append(next.causes, knownCause{cause: count.Cause, sites: count.Sites})
		}
		if len(next.causes) > 0 {
			entries = append(entries, next)
		}
	}
	return entries
}

// replace gives a subject new entries, which take over the comments of the old ones.
func (f *File) replace(who subject, entries []*entry, change *Change) {
	old := f.entries[who]
	for _, e := range old {
		change.Removed += len(e.causes)
	}
	for _, next := range entries {
		was := entryFor(old, next.step())
		if was != nil {
			next.remarks = was.remarks
		}
		for i := range next.causes {
			now := &next.causes[i]
			before := was.find(now.cause)
			if before == nil {
				change.Added++
				continue
			}
			now.remarks = before.remarks
			change.Removed--
			if now.sites != before.sites {
				change.Recounted++
			}
		}
	}
	if len(entries) == 0 {
		delete(f.entries, who)
	} else {
		f.entries[who] = entries
	}
}

// Write replaces the file atomically.
func (f *File) Write() error { return files.Replace(f.Path, f.Text()) }
